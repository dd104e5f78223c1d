//! Rewinds detection when runs that it has judged leave their series, or return to them.
//!
//! The later rows are taken out of their incidents, and each issue keeps a claim on them. A new database
//! starts from the same claims, so it ends with the same issues.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use perfsheriff_core::detect::WINDOW;
use perfsheriff_core::model::{Change, Claim, Commit, IncidentId, PlatformId, Position, Verdict};
use perfsheriff_core::ticket::Ticket;
use serde::{Deserialize, Serialize};
use store::{Batch, Record, RunEntry};

use super::detection::DetectorRecord;
use super::{grouping, renaming};
use crate::state::cursor::Cursor;
use crate::state::records::NewVerdict;
use crate::state::{Bot, Clock, TickContext, exclusions, imports};

/// A change rests on the runs up to this many points from its range.
pub const REACH: usize = 30;

/// The exclusions that the bot's state has followed.
#[derive(Default, Serialize, Deserialize)]
struct FollowedExclusions {
    /// When they were worked out: the counts of journal entries and of runs, and the last reading of a file.
    basis: (usize, i64, i64),
    /// The excluded runs' digests.
    runs: BTreeSet<String>,
}

impl Record for FollowedExclusions {
    const KIND: &'static str = "followed-exclusions";
}

/// Marks an incident that lost rows to a rewind, until it has some again or is retracted.
#[derive(Serialize, Deserialize)]
pub struct Rejudged(pub IncidentId);

impl Record for Rejudged {
    const KIND: &'static str = "rejudged";

    fn key(&self) -> String {
        self.0.0.clone()
    }
}

/// Whether the journal has gained an exclusion since [`follow_exclusions`] last ran.
pub async fn is_due(batch: &Batch) -> Result<bool> {
    Ok(batch.single::<FollowedExclusions>().await?.basis.0 != exclusions::entry_count(batch).await?)
}

/// Brings the series in line with the journal, and rewinds detection where that changes what it judged.
pub(crate) async fn follow_exclusions(bot: &Bot, clock: Clock) -> Result<()> {
    let (mut tick, store) = (TickContext::new(bot, clock), &bot.store);
    let followed: FollowedExclusions = tick.batch.single().await?;
    let (stored, read_at, count) = store.exclusion_marks().await?;
    // A dry run shares the table of excluded runs, but not this record.
    let is_table_as_left = usize::try_from(count)? == followed.runs.len();
    if is_table_as_left && followed.basis == (exclusions::entry_count(&tick.batch).await?, stored, read_at) {
        return Ok(());
    }
    exclusions::note_replacements(store, &mut tick.batch).await?;
    let excluded = exclusions::in_force(store, &tick.batch).await?;
    let runs: BTreeSet<String> = excluded.keys().cloned().collect();
    if !is_table_as_left || runs != followed.runs {
        store.exclude_detection().await?;
        store.set_excluded(&excluded).await?;
        grouping::group_findings(&mut tick).await?;
        imports::derive_unrecorded(&mut tick).await?;
        let mut changed: BTreeMap<PlatformId, Vec<(i64, Position)>> = BTreeMap::new();
        let entries = store.run_entries().await?;
        for run in &entries {
            if runs.contains(&run.digest) != followed.runs.contains(&run.digest) {
                changed.entry(run.platform.clone()).or_default().push((run.number, run.commit.position));
            }
        }
        for (platform, runs) in changed {
            let cursor = tick.batch.get(&platform.0).await?.unwrap_or_else(|| Cursor::new(platform.clone()));
            // A moved run has a new number, but its rows have come with it.
            let last_judged = cursor.runs_seen.max(renaming::last_arrival(&tick.batch, &platform).await?);
            let judged = runs.into_iter().filter(|(number, _)| *number <= last_judged);
            if let Some((_, earliest)) = judged.min_by_key(|(_, position)| *position) {
                let stays = |run: &&RunEntry| {
                    run.platform == platform && run.number <= last_judged && run.exclusion.is_none()
                };
                let last_kept = entries.iter().rfind(stays).map_or(Position::MIN, |run| run.commit.position);
                rewind(&mut tick, cursor, earliest, last_kept).await?;
            }
        }
    }
    let basis = (exclusions::entry_count(&tick.batch).await?, stored, read_at);
    tick.batch.put(&FollowedExclusions { basis, runs })?;
    tick.batch.commit().await
}

/// Rewinds a platform to [`REACH`] points before `earliest`. `last_kept` is the last judged point left.
async fn rewind(
    tick: &mut TickContext<'_>,
    mut cursor: Cursor,
    earliest: Position,
    last_kept: Position,
) -> Result<()> {
    let (platform, before) = (cursor.platform.clone(), earliest.saturating_sub(1));
    let kept = tick.bot.store.commits_until(&platform, before, REACH).await?;
    let cut = kept.into_iter().next().unwrap_or(Commit { position: before, ..Commit::default() });
    cursor.rewind_to(Some(cut.position));
    cursor.judged = cursor.judged.min(Some(cut.position));
    // What the first import left out as too old must be left out again.
    cursor.imported = false;
    tick.batch.put(&cursor)?;

    let Some(mut detector) = tick.batch.get::<DetectorRecord>(&platform.0).await? else { return Ok(()) };
    detector.state.forget_after(&cut);
    let window = tick.bot.store.commits_until(&platform, cut.position, WINDOW).await?;
    let oldest = window.first().unwrap_or(&cut);
    let is_concerned = |change: &Change| {
        let last = change.recovery.as_ref().map_or(&change.range, |recovery| &recovery.range);
        last.compare >= *oldest && change.platform.id() == platform
    };
    let mut concerned = tick.batch.incidents().await?;
    concerned.retain(|incident| incident.changes.iter().any(is_concerned));
    concerned.sort_by_key(|incident| incident.sequence);
    let mut last_old = last_kept;
    for mut incident in concerned {
        let claim = Claim::of(&incident.changes);
        let is_late = |change: &mut Change| change.range.compare > cut && change.platform.id() == platform;
        let late: Vec<Change> = incident.changes.extract_if(.., is_late).collect();
        for change in &late {
            if change.historic {
                last_old = last_old.max(change.range.compare.position);
            }
            tick.batch.delete::<NewVerdict>(&change.id.0);
        }
        if !late.is_empty() && incident.filed.is_some() {
            let ticket = tick.batch.ticket(&incident.id.ticket()).await?;
            if ticket.issue.is_none() && !incident.settled && incident.id.split_command().is_none() {
                // Its issue is called off, as another database may have created one in its place. If
                // this very one exists after all, its marker brings the claim back.
                incident.filed = None;
                tick.save_ticket(&Ticket { draft: None, ..ticket }).await?;
            } else {
                incident.claim = Some(claim);
                tick.batch.put(&Rejudged(incident.id.clone()))?;
            }
        }
        for change in incident.changes.iter_mut().filter(|change| change.platform.id() == platform) {
            let was_recovered = change.recovery.take_if(|back| back.range.compare > cut).is_some();
            // The detector reports no recovery of noise, so the row cannot tell if it ended after the cut.
            let may_have_ended = change.verdict == Some(Verdict::Noise)
                && change.recovery.is_none()
                && change.range.compare >= *oldest;
            if was_recovered || may_have_ended {
                detector.state.follow_again(change);
            }
        }
        tick.save_incident(&incident).await?;
    }
    // The runs that take the place of the newest are news, however old their commits' dates.
    imports::admit_from(&mut tick.batch, &platform, last_old.saturating_add(1)).await?;
    tick.batch.put(&detector)
}
