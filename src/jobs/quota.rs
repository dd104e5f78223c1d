//! Limits how many jobs one user starts in a day.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::mistake;
use crate::config::Duration;
use crate::render::units;
use crate::store::Record;
use crate::tick::Desk;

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

/// A user's usage of the last day, or the bot's own.
async fn usage(desk: &Desk<'_>, user: Option<&str>) -> Result<Usage> {
    let user = user.unwrap_or_default().to_lowercase();
    let mut times = desk.batch.get::<Usage>(&user).await?.map(|usage| usage.times).unwrap_or_default();
    times.retain(|&time| DAY.after(time) > desk.clock.now);
    times.sort_unstable();
    Ok(Usage { user, times })
}

/// Counts a job that was accepted at that time.
pub(super) async fn count(desk: &mut Desk<'_>, user: Option<&str>, accepted: Timestamp) -> Result<()> {
    let mut usage = usage(desk, user).await?;
    usage.times.push(accepted);
    desk.batch.put(&usage)
}

/// Refuses that many further jobs if they would pass the quota.
pub(super) async fn check(desk: &Desk<'_>, user: Option<&str>, jobs: usize) -> Result<()> {
    let Usage { times, .. } = usage(desk, user).await?;
    let quota = desk.bot.config.jobs.quota;
    if let Some(last_to_expire) = (times.len() + jobs).checked_sub(quota + 1) {
        let until = times
            .get(last_to_expire)
            .map(|&time| format!(" Ask again after {}.", units::minute(DAY.after(time))));
        let quota = units::count(quota, "job", "jobs");
        return mistake(format!("That would pass your quota of {quota} a day.{}", until.unwrap_or_default()));
    }
    Ok(())
}
