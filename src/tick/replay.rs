//! Ticks over a stored history with a simulated clock.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::{Commit, Position};

use super::{place_runs, process};
use crate::analysis::detection::ReplayCache;
use crate::analysis::rejudge::follow_exclusions;
use crate::analysis::reorder;
use crate::state::{Bot, Clock};

/// Reveals the store's commits one by one, with a tick after each, then ticks until nothing waits.
/// Returns how many changes were found.
pub async fn replay(bot: &Bot, progress: impl Fn(usize, usize)) -> Result<usize> {
    let branches = reorder::arrange(bot, &Clock::at(Timestamp::now()), None).await?;
    place_runs(bot, &Clock::at(Timestamp::now())).await?;
    branches.run().await?;
    follow_exclusions(bot, Clock::at(Timestamp::now())).await?;
    let commits = bot.store.commits(Position::MIN..=Position::MAX).await?;
    let clock_at = |commit: &Commit| Clock { horizon: commit.position, ..Clock::at(commit.landed()) };
    let (mut changes, mut waiting, mut replay_cache) = (0, 0, ReplayCache::default());
    for (done, commit) in commits.iter().enumerate() {
        progress(done, commits.len());
        let summary = process(bot, clock_at(commit), &mut replay_cache).await?;
        changes += summary.new_changes;
        waiting = summary.waiting;
    }
    while let Some(newest) = commits.last().filter(|_| waiting > 0) {
        waiting = process(bot, clock_at(newest), &mut replay_cache).await?.waiting;
    }
    Ok(changes)
}
