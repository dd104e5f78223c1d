//! Updates incidents, the detector and health issues when runs move to another platform or series.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use perfsheriff_core::detect;
use perfsheriff_core::model::{Change, Commit, PlatformId, Point, SeriesIndex};
use serde::{Deserialize, Serialize};
use store::{Batch, Moved, MovedSeries, Record, Store};

use super::detection::DetectorRecord;
use super::grouping;
use crate::config::aliases;
use crate::health;
use crate::ingest::sources;
use crate::state::cursor::runs_judged;
use crate::state::records::{NewPhases, NewVerdict};
use crate::state::{Bot, Clock, TickContext, decisions};

/// How far the state has followed the log of moved runs. The log is part of the history, so a dry run
/// can add to it too.
#[derive(Default, Serialize, Deserialize)]
struct FollowedRunMoves {
    entry: i64,
    /// The platforms that it followed runs to, each with the number of its last run at the time.
    arrivals: BTreeMap<PlatformId, i64>,
}

impl Record for FollowedRunMoves {
    const KIND: &'static str = "followed-run-move";
}

/// Moves runs as the aliases and the hosts' names say, and the state after them. Only for the writer.
pub async fn place_runs(bot: &Bot, clock: &Clock) -> Result<()> {
    sources::place_runs(&bot.store, &bot.config.aliases, known_runs(&bot.store)).await?;

    let mut followed: FollowedRunMoves = bot.store.batch().single().await?;
    if bot.store.run_move_after(followed.entry).await?.is_none() {
        return Ok(());
    }
    bot.store.exclude_detection().await?;
    let mut tick = TickContext::new(bot, *clock);
    grouping::group_findings(&mut tick).await?;
    let mut incidents = tick.batch.incidents().await?;
    let mut verdicts: Vec<NewVerdict> = tick.batch.all().await?;
    let records = tick.batch.all::<DetectorRecord>().await?;
    let mut states: BTreeMap<_, _> = records.into_iter().map(|one| (one.platform, one.state)).collect();
    let platforms = bot.store.platforms().await?;
    while let Some((number, moved)) = bot.store.run_move_after(followed.entry).await? {
        let runs = MovedRuns::of(&bot.store, &moved).await?;
        let changes = incidents.iter_mut().flat_map(|incident| &mut incident.changes);
        let changes = changes.chain(verdicts.iter_mut().map(|news| &mut news.change));
        changes.for_each(|change| runs.move_change(change));
        runs.move_steps(&mut states);
        health::follow_move(&mut tick.batch, &moved).await?;
        followed.entry = number;
        if let Some(target) = platforms.iter().find(|one| one.platform == moved.to) {
            followed.arrivals.insert(target.id.clone(), target.runs);
        }
    }
    for news in verdicts {
        tick.batch.put(&NewVerdict { platform: news.change.platform.id(), ..news })?;
    }
    for (platform, state) in states {
        tick.batch.put(&DetectorRecord { platform, state })?;
    }
    for incident in &incidents {
        tick.save_incident(incident).await?;
    }
    for news in tick.batch.all::<NewPhases>().await? {
        decisions::repeat_phases(&mut tick, &news.incident).await?;
    }
    tick.batch.put(&followed)?;
    tick.batch.commit().await
}

/// The number of the last run that may have been judged before it was moved to that platform.
pub(super) async fn last_arrival(batch: &Batch, platform: &PlatformId) -> Result<i64> {
    Ok(batch.single::<FollowedRunMoves>().await?.arrivals.remove(platform).unwrap_or_default())
}

/// For each platform, the last run that the state may speak of: one that was judged there, or before it
/// was moved there. No detection starts after this.
async fn known_runs(store: &Store) -> Result<Vec<(PlatformId, i64)>> {
    store.exclude_detection().await?;
    let FollowedRunMoves { mut entry, arrivals: mut known } = store.batch().single().await?;
    for (platform, judged) in runs_judged(&store.batch()).await? {
        let last = known.entry(platform).or_default();
        *last = judged.max(*last);
    }
    while let Some((number, moved)) = store.run_move_after(entry).await? {
        known.insert(moved.to.id(), i64::MAX);
        entry = number;
    }
    Ok(known.into_iter().collect())
}

/// Moved runs, and what the platform that they left still has of their commits.
struct MovedRuns<'a> {
    moved: &'a Moved,
    left: HashMap<String, Point>,
}

impl<'a> MovedRuns<'a> {
    async fn of(store: &Store, moved: &'a Moved) -> Result<Self> {
        let mut left = HashMap::new();
        for hash in &moved.commits {
            let points = store.points_of(&moved.from.id(), store.commit(hash).await?.as_slice()).await?;
            left.extend(points.into_iter().map(|point| (hash.clone(), point)));
        }
        Ok(Self { moved, left })
    }

    /// Whether a step at `commit` moves too. It does once no run that shows its new level is left behind.
    fn takes(&self, series: SeriesIndex, commit: &Commit) -> bool {
        self.moved.commits.contains(&commit.hash)
            && self.left.get(&commit.hash).is_none_or(|point| point.value(series).is_none())
    }

    fn move_change(&self, change: &mut Change) {
        let Some(target) = self.moved.series.get(&change.series_index) else { return };
        if change.platform != self.moved.from || !self.takes(change.series_index, &change.range.compare) {
            return;
        }
        change.former.add(&change.platform, &change.series);
        (change.platform, change.series) = (self.moved.to.clone(), target.series.clone());
        change.series_index = target.index;
        if let Some(predecessor) = &mut change.predecessor {
            let moved = predecessor.series.iter().filter_map(|old| Some(self.moved.series.get(old)?.index));
            predecessor.series = moved.filter(|old| *old != target.index).collect();
        }
        let recovered = change.recovery.as_mut().map(|recovery| &mut recovery.level);
        for level in [&mut change.before, &mut change.after].into_iter().chain(recovered) {
            *level = converted(*level, target);
        }
    }

    fn move_steps(&self, states: &mut BTreeMap<PlatformId, detect::State>) {
        let Some(source) = states.get_mut(&self.moved.from.id()) else { return };
        let mut taken = Vec::new();
        for index in source.remembered() {
            if let Some(target) = self.moved.series.get(&index) {
                taken.push((target, source.take_steps(index, |commit| self.takes(index, commit))));
            }
        }
        let source = source.clone();
        let state = states.entry(self.moved.to.id()).or_default();
        state.share_horizon(&source);
        for (target, steps) in taken {
            state.add_steps(target.index, steps, |level| converted(level, target));
        }
    }
}

fn converted(level: f64, target: &MovedSeries) -> f64 {
    aliases::inverse(level).filter(|_| target.is_inverted).unwrap_or(level)
}
