//! What an issue is about, as its marker records it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Claim, Commit, Culprit, Direction, IncidentId, IssueRef, NameFilter, PlatformId, Position,
};
use crate::triage::phases::Phases;

/// Holds enough to rebuild the bot's state from an issue's marker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Incident(IncidentSubject),
    Health(Problem),
    Benchmarks(JobSubject),
}

/// What a health issue's marker says it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    /// Holds `PLATFORM BENCHMARK` for each row, and `PLATFORM BENCHMARK COMMIT` for where it began to fail.
    Failing(NameFilter),
    Silent(LastMeasured),
}

/// The last commit that a silent platform measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastMeasured {
    pub platform: PlatformId,
    pub commit: Commit,
}

/// What a tracking issue for benchmark jobs is about. Further requests in it default to the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSubject {
    pub about: IssueRef,
    /// The base and the head. `None` for a pull request, whose commits are pinned anew each time.
    pub commits: Option<[String; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IncidentSubject {
    pub direction: Direction,
    pub claim: Claim,
    /// By the tick's clock.
    pub filed_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<IncidentId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub settled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub culprits: Vec<Culprit>,
    /// A reopening took back the verdicts up to this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Timestamp>,
    /// The largest factor that the issue or a comment has announced.
    #[serde(default)]
    pub worst: Option<f64>,
    /// How far detection had got on the rows' platforms. The first release did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged: Option<Position>,
    #[serde(default, skip_serializing_if = "Phases::is_empty")]
    pub phases: Phases,
}
