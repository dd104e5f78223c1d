//! Delays detection while GitHub cannot say how new commits are ordered, or which have left the branch.
//!
//! Otherwise the runs from before and after a rewrite would be judged as one series, and the changes found
//! in it would match no existing issue.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::Duration;
use serde::{Deserialize, Serialize};
use store::Record;

use super::pause::give_up;
use crate::state::TickContext;
use crate::state::cursor::runs_judged;

/// Points wait until an outage has lasted both this long…
const MAX_WAIT: Duration = Duration::seconds(3_600);
/// …and for more than this many ticks.
const MAX_TICKS: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
struct Outage {
    /// How many ticks in a row have met it. With none, there is no outage.
    ticks: u32,
    since: Timestamp,
    cause: String,
}

impl Record for Outage {
    const KIND: &'static str = "history-outage";
}

/// Records whether this tick's requests for the commit history failed.
pub(super) async fn note(tick: &mut TickContext<'_>, failure: Option<github::Error>) -> Result<()> {
    let known: Outage = tick.batch.single().await?;
    let outage = match failure {
        // A rate limit says when it ends, and pauses the whole tick.
        Some(limit @ github::Error::RateLimited { .. }) => return give_up(tick, limit).await.map(drop),
        Some(error) => Outage {
            ticks: known.ticks.saturating_add(1),
            since: if known.ticks == 0 { tick.clock.wall } else { known.since },
            cause: error.to_string(),
        },
        None if known.ticks == 0 => return Ok(()),
        None => Outage::default(),
    };
    tick.batch.put(&outage)?;
    tick.batch.commit().await
}

/// Why new points are to wait, if they are. The tick must have seen GitHub's issues first.
pub(super) async fn reason_to_wait(tick: &TickContext<'_>) -> Result<Option<String>> {
    let Outage { ticks, since, cause } = tick.batch.single().await?;
    if ticks == 0 || (ticks > MAX_TICKS && tick.clock.wall >= MAX_WAIT.after(since)) {
        return Ok(None);
    }
    // The very first import has nothing to contradict.
    let has_past = tick.batch.has_filed_any().await? || !runs_judged(&tick.batch).await?.is_empty();
    Ok(has_past.then(|| format!("new runs wait until GitHub shows their branch: {cause}")))
}
