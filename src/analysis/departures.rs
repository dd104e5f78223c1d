//! Ends the rows whose series is no longer measured, and takes them up again if it comes back.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::detect::{self, ENDING_POINTS, WINDOW};
use perfsheriff_core::model::{
    Commit, Departure, DepartureCause, Incident, PlatformId, Point, Position, SeriesIndex,
};

use crate::state::TickContext;

/// A platform is retired once the others of its branch have measured this many commits after its last…
const RETIRING_COMMITS: usize = 30;
/// …over five days, or five of its usual pauses if that is longer.
const RETIRING_TIME: Position = 5 * 86_400 * 1_000_000;
const RETIRING_PAUSES: Position = 5;
/// How many of a platform's last commits show its usual pause.
const HABIT: usize = 20;

pub async fn update(tick: &mut TickContext<'_>) -> Result<()> {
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
        let lacking = indices.filter(|index| !recent.measures(*index)).collect_vec();
        let points = points_since_last_of(tick, &platform, &lacking).await?;
        let departures = detect::departures(&tick.bot.store.series(&platform).await?, &points, &lacking);
        for change in changes {
            change.departure = departures.get(&change.series_index).or(recent.retired.as_ref()).cloned();
        }
    }
    Ok(())
}

/// A platform's points from a window before any of the series was last measured.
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
    fn measures(&self, index: SeriesIndex) -> bool {
        has_value(&self.points, index)
    }

    fn lacks(&self, index: SeriesIndex) -> bool {
        self.retired.is_some() || !self.measures(index)
    }
}

/// Reads what is asked of each platform once.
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
            let is_retired =
                self.is_behind(tick, id, RETIRING_COMMITS, RETIRING_TIME, RETIRING_PAUSES).await?;
            let last = points.last().filter(|_| is_retired).map(|point| point.commit.hash.clone());
            let retired = last.map(|last| Departure { last, cause: DepartureCause::PlatformRetired });
            self.recent.insert(id.clone(), Recent { points, retired });
        }
        Ok(&self.recent[id])
    }

    /// Whether a platform has fallen behind the others, be it not yet for long enough to be retired.
    pub async fn is_overdue(&mut self, tick: &TickContext<'_>, id: &PlatformId) -> Result<bool> {
        self.is_behind(tick, id, ENDING_POINTS, 0, 2).await
    }

    /// Whether its branch has gone on without it for so many `commits`, this `time`, and so many of its
    /// usual `pauses`.
    async fn is_behind(
        &mut self,
        tick: &TickContext<'_>,
        id: &PlatformId,
        commits: usize,
        time: Position,
        pauses: Position,
    ) -> Result<bool> {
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
        let Some(lag) = lag.filter(|lag| *lag >= time) else { return Ok(false) };

        let own = store.commits_until(id, horizon, HABIT).await?;
        let gaps = own.windows(2).map(|pair| pair[1].position.saturating_sub(pair[0].position));
        let usual = gaps.sorted().nth(own.len().saturating_sub(1) / 2).unwrap_or(0);
        let mut missed = BTreeSet::new();
        for (other, _) in ahead {
            missed.extend(store.commits_after(other, last, commits).await?);
            missed.retain(|commit| commit.position <= horizon);
            if missed.len() >= commits {
                return Ok(lag >= usual.saturating_mul(pauses));
            }
        }
        Ok(false)
    }
}
