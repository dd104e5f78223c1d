//! Ends the rows whose series is no longer measured, and takes them up again if it comes back.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::detect::{self, ENDING_POINTS, WINDOW};
use perfsheriff_core::model::{
    Commit, Departure, DepartureCause, Incident, PlatformId, Point, Position, SeriesIndex,
};

use crate::state::TickContext;

/// How far the other platforms of a branch have gone on after a platform's last commit.
struct Lag {
    commits: usize,
    /// In microseconds.
    time: Position,
    /// The same time, in the platform's usual pauses between two commits.
    pauses: Position,
}

const RETIRED: Lag = Lag { commits: 30, time: 5 * 86_400 * 1_000_000, pauses: 5 };
const OVERDUE: Lag = Lag { commits: ENDING_POINTS, time: 0, pauses: 2 };
/// How many of a platform's last commits show its usual pause.
const PAUSE_SAMPLE: usize = 20;

pub(super) async fn update(tick: &mut TickContext<'_>) -> Result<()> {
    let mut platforms = Platforms::default();
    for (id, followed) in tick.batch.followed_series().await? {
        let mut is_stale = false;
        for series in followed {
            is_stale |=
                platforms.recent(tick, &series.platform).await?.lacks(series.index) != series.has_departed;
        }
        if is_stale && let Some(mut incident) = tick.batch.incident(&id).await? {
            review(tick, &mut incident, &mut platforms).await?;
            tick.save_incident(&incident).await?;
        }
    }
    Ok(())
}

async fn review(tick: &TickContext<'_>, incident: &mut Incident, platforms: &mut Platforms) -> Result<()> {
    let followed = incident.changes.iter_mut().filter(|change| change.state().is_unresolved());
    for (platform, changes) in followed.into_group_map_by(|change| change.platform.id()) {
        let recent = platforms.recent(tick, &platform).await?;
        let indices = changes.iter().map(|change| change.series_index);
        let lacking = indices.filter(|index| !has_value(&recent.points, *index)).collect_vec();
        let points = points_since_last_of(tick, &platform, &lacking).await?;
        let departures = detect::departures(&tick.bot.store.series(&platform).await?, &points, &lacking);
        for change in changes {
            change.departure = departures.get(&change.series_index).or(recent.retired.as_ref()).cloned();
        }
    }
    Ok(())
}

/// A platform's newest points, reaching back a whole window before the last value of each of the series.
async fn points_since_last_of(
    tick: &TickContext<'_>,
    platform: &PlatformId,
    series: &[SeriesIndex],
) -> Result<Vec<Point>> {
    if series.is_empty() {
        return Ok(Vec::new());
    }
    let mut count = 2 * WINDOW;
    loop {
        let points = tick.bot.store.points_until(platform, tick.clock.horizon, count).await?;
        if points.len() < count || series.iter().all(|index| has_value(&points[WINDOW..], *index)) {
            return Ok(points);
        }
        count *= 2;
    }
}

fn has_value(points: &[Point], index: SeriesIndex) -> bool {
    points.iter().rev().any(|point| point.values(index).next().is_some())
}

/// What a platform measured last.
struct Recent {
    points: Vec<Point>,
    retired: Option<Departure>,
}

impl Recent {
    fn lacks(&self, index: SeriesIndex) -> bool {
        self.retired.is_some() || !has_value(&self.points, index)
    }
}

/// A cache of what each platform measured last.
#[derive(Default)]
pub struct Platforms {
    /// Each platform's branch and newest commit.
    newest: HashMap<PlatformId, (String, Commit)>,
    recent: HashMap<PlatformId, Recent>,
}

impl Platforms {
    async fn recent(&mut self, tick: &TickContext<'_>, id: &PlatformId) -> Result<&Recent> {
        if !self.recent.contains_key(id) {
            let points = tick.bot.store.points_until(id, tick.clock.horizon, ENDING_POINTS).await?;
            let is_retired = self.is_behind(tick, id, RETIRED).await?;
            let last = points.last().filter(|_| is_retired).map(|point| point.commit.hash.clone());
            let retired = last.map(|last| Departure { last, cause: DepartureCause::PlatformRetired });
            self.recent.insert(id.clone(), Recent { points, retired });
        }
        Ok(&self.recent[id])
    }

    /// Whether a platform has fallen behind the others, even if not yet far enough to be retired.
    pub async fn is_overdue(&mut self, tick: &TickContext<'_>, id: &PlatformId) -> Result<bool> {
        self.is_behind(tick, id, OVERDUE).await
    }

    /// Whether a platform lags behind the others of its branch by at least `min`, in all three respects.
    async fn is_behind(&mut self, tick: &TickContext<'_>, id: &PlatformId, min: Lag) -> Result<bool> {
        let (store, horizon) = (&tick.bot.store, tick.clock.horizon);
        if self.newest.is_empty() {
            for stored in store.platforms().await? {
                let newest = store.commits_until(&stored.id, horizon, 1).await?.pop();
                self.newest.extend(newest.map(|commit| (stored.id, (stored.platform.branch, commit))));
            }
        }
        let Some((branch, last)) = self.newest.get(id) else { return Ok(false) };
        let ahead =
            self.newest.iter().filter(|(_, other)| other.0 == *branch && other.1 > *last).collect_vec();
        let lag = ahead.iter().map(|(_, (_, newest))| newest.position.saturating_sub(last.position)).max();
        let Some(lag) = lag.filter(|lag| *lag >= min.time) else { return Ok(false) };

        let own = store.commits_until(id, horizon, PAUSE_SAMPLE).await?;
        let gaps = own.windows(2).map(|pair| pair[1].position.saturating_sub(pair[0].position));
        let usual = gaps.sorted().nth(own.len().saturating_sub(1) / 2).unwrap_or(0);
        let mut missed = BTreeSet::new();
        for (other, _) in ahead {
            missed.extend(store.commits_after(other, last, min.commits).await?);
            missed.retain(|commit| commit.position <= horizon);
            if missed.len() >= min.commits {
                return Ok(lag >= usual.saturating_mul(min.pauses));
            }
        }
        Ok(false)
    }
}
