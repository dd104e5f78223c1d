//! Follows the commit table when commits that may already have been judged change places.

use std::collections::HashMap;

use anyhow::Result;

use super::detection::{Memory, PendingFindings};
use super::outline::put_incident;
use super::platform_scan::Cursor;
use crate::model::{Commit, Finding, Incident, PlatformId, Position};
use crate::store::Batch;

/// For each platform, the number of the last run that detection has taken into account.
pub async fn runs_judged(batch: &Batch) -> Result<Vec<(PlatformId, i64)>> {
    Ok(batch.all::<Cursor>().await?.into_iter().map(|cursor| (cursor.platform, cursor.runs_seen)).collect())
}

/// Gives every stored mention of a commit in `moved` (by hash) its new position, and rewinds
/// detection to `earliest`, the lowest position that any of them had or has. Safe to do twice.
pub async fn follow_moves(
    batch: &mut Batch,
    moved: &HashMap<String, Position>,
    earliest: Position,
) -> Result<()> {
    batch.exclude_detection().await?;
    let follow = |commit: &mut Commit| {
        if let Some(&position) = moved.get(&commit.hash) {
            commit.position = position;
        }
    };
    for mut cursor in batch.all::<Cursor>().await? {
        cursor.rewind_to(Some(earliest));
        batch.put(&cursor)?;
    }
    for mut memory in batch.all::<Memory>().await? {
        memory.state.for_each_commit(follow);
        batch.put(&memory)?;
    }
    for mut incident in batch.ranked::<Incident>(earliest..=Position::MAX).await? {
        incident.changes.iter_mut().flat_map(|change| change.commits_mut()).for_each(follow);
        let claimed = incident.claim.iter_mut().flat_map(|claim| &mut claim.ranges);
        claimed.flat_map(|range| range.commits_mut()).for_each(follow);
        put_incident(batch, &incident)?;
    }
    for mut pending in batch.all::<PendingFindings>().await? {
        for finding in pending.findings.iter_mut().flatten() {
            match finding {
                Finding::Change(change) => change.commits_mut().for_each(follow),
                Finding::Recovered { recovery, .. } => {
                    recovery.range.commits_mut().into_iter().for_each(follow)
                }
            }
        }
        batch.put(&pending)?;
    }
    Ok(())
}
