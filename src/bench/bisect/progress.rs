//! A bisection in words, for a comment or a terminal.

use perfsheriff_core::compare::ratio_with_interval;
use perfsheriff_core::text::markdown::shorten;
use serde::Serialize;

use super::{Bisection, Candidate, Conclusion, Step, StepResult};

/// All text is plain but for the commits, which are as the caller's function names them.
#[derive(Serialize)]
pub struct Progress {
    pub benchmark: String,
    pub metric: Option<String>,
    /// The ends of the present range, and how many commits it holds.
    pub good: String,
    pub bad: String,
    pub count: usize,
    /// The range's commits, if they are few.
    pub suspects: Vec<Suspect>,
    pub steps: Vec<Line>,
    pub culprit: Option<Suspect>,
    /// The ratio that the last step measured.
    pub ratio: String,
    /// Why a finished bisection has only a range.
    pub why: Option<String>,
    pub does_not_reproduce: bool,
}

#[derive(Serialize)]
pub struct Suspect {
    pub commit: String,
    pub subject: String,
}

#[derive(Serialize)]
pub struct Line {
    pub base: String,
    pub head: String,
    pub ratio: String,
    pub launches: usize,
    pub reading: String,
}

const MAX_SUSPECTS: usize = 10;

impl Bisection {
    pub fn progress(&self, name: impl Fn(&str) -> String) -> Progress {
        let commit = |place: usize| name(&self.commits[place].hash);
        let suspect =
            |it: &Candidate| Suspect { commit: name(&it.hash), subject: shorten(&it.subject, 100).into() };
        let line = |step: &Step| Line {
            base: commit(step.base),
            head: commit(step.head),
            ratio: if step.launches == 0 {
                String::new()
            } else {
                ratio_with_interval(step.ratio, step.interval)
            },
            launches: step.launches,
            reading: step.reading.words(),
        };
        let ((good, bad), why) = match &self.conclusion {
            Some(Conclusion::Range { good, bad, why }) => ((*good, *bad), Some(shorten(why, 400).into())),
            _ => (self.range(), None),
        };
        let suspects = &self.commits[good + 1..=bad];
        let filter = self.request.filters.first();
        Progress {
            benchmark: filter.map_or("*".into(), |it| shorten(&it.to_string(), 200).into()),
            metric: self.request.metric.as_ref().map(|metric| shorten(metric, 40).into()),
            good: commit(good),
            bad: commit(bad),
            count: suspects.len(),
            suspects: suspects.iter().filter(|_| suspects.len() <= MAX_SUSPECTS).map(suspect).collect(),
            steps: self.steps.iter().map(line).collect(),
            culprit: self.culprit().map(suspect),
            ratio: self.steps.last().map(|step| line(step).ratio).unwrap_or_default(),
            why,
            does_not_reproduce: self.conclusion == Some(Conclusion::DoesNotReproduce),
        }
    }

    pub fn culprit(&self) -> Option<&Candidate> {
        match self.conclusion {
            Some(Conclusion::Culprit(place)) => self.commits.get(place),
            _ => None,
        }
    }
}

impl StepResult {
    fn words(&self) -> String {
        match self {
            Self::Changed => "shows the change".to_owned(),
            Self::Unchanged => "does not show it".to_owned(),
            Self::Unsure => "unsure".to_owned(),
            Self::Broken(cause) => format!("skipped: {}", shorten(cause, 200)),
            Self::Failed(cause) => format!("failed: {}", shorten(cause, 200)),
        }
    }
}
