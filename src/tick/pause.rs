//! Leaves GitHub alone for as long as its rate limit asks.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::Record;

use crate::state::TickContext;

/// GitHub has asked to be left alone until then, by the wall clock.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pause(pub Timestamp);

impl Record for Pause {
    const KIND: &'static str = "pause";
}

/// Why GitHub is to be left alone, if it is.
pub(super) async fn reason(tick: &TickContext<'_>) -> Result<Option<String>> {
    let Pause(until) = tick.batch.single().await?;
    let is_paused = tick.bot.writer().is_some() && tick.clock.wall < until;
    Ok(is_paused.then(|| format!("GitHub's rate limit lifts at {until:.0}")))
}

/// Drops the unfinished step, and notes how long GitHub wants to be left alone.
pub(super) async fn give_up(tick: &mut TickContext<'_>, error: github::Error) -> Result<String> {
    tick.batch.discard();
    if let github::Error::RateLimited { wait } = error {
        tick.batch.put(&Pause(tick.clock.wall_now().checked_add(wait)?))?;
        tick.batch.commit().await?;
    }
    Ok(error.to_string())
}
