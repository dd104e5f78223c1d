//! What a runner can say of a job.

use crate::bench::{Failure, Outcome};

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
