//! Limits how many jobs one user starts in a day.

use jiff::Timestamp;
use perfsheriff_core::model::Duration;
use perfsheriff_core::text::units;
use serde::{Deserialize, Serialize};
use store::Record;

use crate::state::{Result, TickContext, mistake};

const DAY: Duration = Duration::days(1);

/// When a user's jobs of the last day were accepted.
#[derive(Serialize, Deserialize)]
struct Usage {
    user: String,
    times: Vec<Timestamp>,
}

impl Record for Usage {
    const KIND: &'static str = "job-usage";

    fn key(&self) -> String {
        self.user.clone()
    }
}

/// A user's jobs of the last day. `None` stands for the bot itself.
async fn usage(tick: &TickContext<'_>, user: Option<&str>) -> Result<Usage> {
    let user = user.unwrap_or_default().to_lowercase();
    let mut times = tick.batch.get::<Usage>(&user).await?.map(|usage| usage.times).unwrap_or_default();
    times.retain(|&time| DAY.after(time) > tick.clock.now);
    times.sort_unstable();
    Ok(Usage { user, times })
}

/// Counts a job that was accepted at that time.
pub async fn count(tick: &mut TickContext<'_>, user: Option<&str>, accepted: Timestamp) -> Result<()> {
    let mut usage = usage(tick, user).await?;
    usage.times.push(accepted);
    Ok(tick.batch.put(&usage)?)
}

/// Fails with a mistake if `jobs` more jobs would exceed the user's quota.
pub async fn check(tick: &TickContext<'_>, user: Option<&str>, jobs: usize) -> Result<()> {
    let Usage { times, .. } = usage(tick, user).await?;
    let quota = tick.bot.config.jobs.quota;
    let Some(last_to_expire) = (times.len() + jobs).checked_sub(quota + 1) else { return Ok(()) };
    let advice = |&time: &Timestamp| format!(" Ask again after {}.", units::minute(DAY.after(time)));
    let advice = times.get(last_to_expire).map(advice).unwrap_or_default();
    mistake(format!("That would pass your quota of {} a day.{advice}", units::count(quota, "job", "jobs")))
}
