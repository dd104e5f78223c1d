//! The jobs of one `/perf bench`, as the marker of its reply holds them so that a new database can resume
//! them. A job is over once its answer or its cancellation is on GitHub.

use github::Access;
use jiff::Timestamp;
use perfsheriff_core::job::{Job, JobId, Origin, Request, Target};
use perfsheriff_core::model::{Duration, TicketId};
use perfsheriff_core::outbox::Thread;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::Record;

use super::{quota, source_repo};
use crate::state::{Result, TickContext};

/// A marker shares the 65,536 characters of a comment with its text.
const MAX_REQUEST_BYTES: usize = 30_000;
/// Nobody expects an older job to start.
const MAX_AGE_TO_START: Duration = Duration::days(7);
/// By then GitHub has deleted a run's artifacts.
const MAX_AGE_TO_ANSWER: Duration = Duration::days(90);

/// Markers hold this, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    pub user: String,
    /// By the tick's clock.
    pub at: Timestamp,
    /// The ticket that gets the answers, if they do not go to the command's thread.
    pub tracking: Option<TicketId>,
    /// Each job's id and the name of its target.
    pub jobs: Vec<(JobId, String)>,
    pub request: Request,
    /// Whether `request` is known to be complete and unaltered. If not, no job is started from it.
    pub is_whole: bool,
    pub is_unmerged: bool,
}

/// The id of a job that was cancelled. A rebuild may read of that before it reads of the job.
#[derive(Serialize, Deserialize)]
struct Cancelled(JobId);

impl Record for Cancelled {
    const KIND: &'static str = "job-cancelled";

    fn key(&self) -> String {
        self.0.0.clone()
    }
}

impl Accepted {
    /// Leaves out the code and the filters if they are too large for a marker.
    pub fn for_marker(self) -> Self {
        if json!(self.request).to_string().len() <= MAX_REQUEST_BYTES {
            return self;
        }
        Self { request: Request { code: None, filters: Vec::new(), ..self.request }, is_whole: false, ..self }
    }

    /// Lets the jobs start only if their command is found in the thread, and its author may still give it.
    /// A marker alone is not enough, because any workflow can comment under the login of Actions.
    pub async fn verify(&mut self, tick: &TickContext<'_>, has_command: bool) -> Result<()> {
        let config = &tick.bot.config;
        self.is_whole = match tick.bot.writer().filter(|_| has_command && self.can_start(tick.clock.now)) {
            Some(github) => {
                config.jobs.allows(&self.user)
                    || github.access_of(source_repo(config)?, &self.user).await? >= Access::Write
            }
            None => false,
        };
        Ok(())
    }

    fn can_start(&self, now: Timestamp) -> bool {
        self.is_whole && now <= MAX_AGE_TO_START.after(self.at)
    }

    /// Stores the jobs that are not stored yet. `on` and `asked_at` say where and when the command was given.
    pub async fn store(&self, tick: &mut TickContext<'_>, on: &Thread, asked_at: Timestamp) -> Result<()> {
        let now = tick.clock.now;
        if now > MAX_AGE_TO_ANSWER.after(self.at) {
            return Ok(());
        }
        let mut origin = Origin::new(Some(&self.user), on, asked_at);
        origin.answer_on = self.tracking.clone().map_or_else(|| on.clone(), Thread::Ticket);
        for (id, name) in &self.jobs {
            if tick.batch.job(id).await?.is_some() {
                continue;
            }
            // Only the config says where code runs.
            let target = tick.bot.config.jobs.target_named(name);
            let may_start = target.is_some() && self.can_start(now);
            let target = target.unwrap_or_else(|| Target { name: name.clone(), ..Target::default() });
            let job = Job {
                abandoned: tick.batch.get::<Cancelled>(&id.0).await?.is_some(),
                must_not_start: !may_start,
                is_unmerged: self.is_unmerged,
                ..Job::new(id.clone(), self.at, origin.clone(), target, self.request.clone())
            };
            tick.batch.queue_job(job).await?;
            quota::count(tick, Some(&self.user), self.at).await?;
        }
        Ok(())
    }
}

/// Marks the jobs as cancelled, so that they are stopped and get no answer.
pub async fn note_cancelled(tick: &mut TickContext<'_>, ids: &[JobId]) -> Result<()> {
    for id in ids {
        tick.batch.put(&Cancelled(id.clone()))?;
        if let Some(job) = tick.batch.job(id).await? {
            tick.batch.save_job(&Job { abandoned: true, ..job });
        }
    }
    Ok(())
}

/// Drops the jobs that another database has answered. The tick must have read its threads.
pub async fn forget_answered(tick: &mut TickContext<'_>) -> Result<()> {
    for job in tick.batch.jobs().await?.iter().filter(|job| !job.abandoned) {
        for thread in [&job.origin.answer_on, &job.origin.asked_on] {
            if tick.batch.has_comment(thread, &job.answer_key()).await? {
                tick.batch.remove_job(&job.id);
            }
        }
    }
    Ok(())
}
