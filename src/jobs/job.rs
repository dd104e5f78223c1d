//! A job as it is stored, and what a runner can say of it.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::Duration;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use store::Record;

use crate::bench::{Failure, Outcome, Request};
use crate::config::jobs::Target;
use crate::state::TickContext;
use crate::state::outbox::Thread;

/// One comparison on one target. It is stored from its acceptance until its runner is done with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The same in every database. It names the workflow run or the folder, by which the job is found again.
    pub id: String,
    pub accepted: Timestamp,
    /// Counts up from the last job that is stored. Jobs start in this order.
    #[serde(default)]
    pub turn: i64,
    pub origin: Origin,
    pub target: Target,
    pub request: Request,
    pub state: State,
    /// Nobody waits for it any more, but its runner has yet to be stopped.
    pub abandoned: bool,
    /// It was taken up from a marker, and can be answered only if its runner already has it.
    #[serde(default)]
    pub must_not_start: bool,
    /// Its head is that of a pull request that is not merged.
    #[serde(default)]
    pub is_unmerged: bool,
}

/// Who asked, and where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// `None` where the bot asked by itself.
    pub user: Option<String>,
    #[serde(default)]
    pub asked_at: Option<Timestamp>,
    pub asked_on: Thread,
    pub answer_on: Thread,
    /// The key of the bisection that it is a step of.
    pub bisection: Option<String>,
}

impl Origin {
    pub fn new(user: Option<&str>, thread: &Thread, asked_at: Timestamp) -> Self {
        Self {
            user: user.map(str::to_owned),
            asked_at: Some(asked_at),
            asked_on: thread.clone(),
            answer_on: thread.clone(),
            bisection: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// This database has not started it. One that was lost may have.
    Queued,
    /// Stored before the runner is told, so that after a crash the job is looked for and not started again.
    Starting { since: Timestamp, last_try: Timestamp },
    /// The runner has it. `run` is the id of its workflow run, once that is known.
    Running { since: Timestamp, run: Option<u64> },
}

impl Job {
    /// `occasion` names the command and target, or the step of a bisection.
    pub fn id_of(occasion: &str, request: &Request) -> String {
        hex::encode(&Sha256::digest(format!("{occasion} {} {}", request.base, request.head))[..16])
    }

    pub fn new(id: String, accepted: Timestamp, origin: Origin, target: Target, request: Request) -> Self {
        Self {
            id,
            accepted,
            turn: 0,
            origin,
            request: Request { target: target.name.clone(), ..request },
            target,
            state: State::Queued,
            abandoned: false,
            must_not_start: false,
            is_unmerged: false,
        }
    }

    /// Stores the job behind all others.
    pub async fn enqueue(self, tick: &mut TickContext<'_>) -> Result<()> {
        let last = tick.batch.all::<Self>().await?.pop();
        tick.batch.put(&Self { turn: last.map_or(0, |last| last.turn + 1), ..self })
    }

    /// The key of the comment that answers it.
    pub fn answer_key(&self) -> String {
        format!("job-{}", self.id)
    }

    /// A job that could not even be started runs out of time too.
    pub fn deadline(&self, timeout: Duration) -> Timestamp {
        timeout.after(self.started().unwrap_or(self.accepted))
    }

    /// When its runner was first told of it.
    pub fn started(&self) -> Option<Timestamp> {
        match self.state {
            State::Queued => None,
            State::Starting { since, .. } | State::Running { since, .. } => Some(since),
        }
    }
}

impl Record for Job {
    const KIND: &'static str = "job";

    fn key(&self) -> String {
        self.id.clone()
    }

    fn rank(&self) -> i64 {
        self.turn
    }
}

/// How a job ended.
pub struct Ending {
    pub outcome: Outcome,
    /// Markdown for each place that has its log, artifacts or profiles.
    pub links: Vec<String>,
}

impl Ending {
    pub fn never_started() -> Self {
        Self::failed("the bot lost its database before the job had started; ask for it again")
    }

    pub fn failed(cause: impl std::fmt::Display) -> Self {
        Self { outcome: Outcome::failed(Failure::new(cause)), links: Vec::new() }
    }
}
