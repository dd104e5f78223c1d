//! The platforms that measured an incident's benchmarks across its range, and did not move.

use itertools::Itertools;
use perfsheriff_core::model::{Change, Commit, Incident, Platform, Point, Range, Series, median};
use store::StoredPlatform;

use crate::analysis::platform_scan::{MIN_POINTS_AFTER, POINTS_AFTER};
use crate::state::{Result, TickContext};

const POINTS_BEFORE: usize = 10;
const MAX_BENCHMARKS: usize = 20;
/// A series counts as unmoved if its step is less than this share of the change's, on a log scale.
const MAX_SHARE: f64 = 1.0 / 3.0;

pub async fn unmoved_platforms(tick: &TickContext<'_>, incident: &Incident) -> Result<Vec<Platform>> {
    let Some(range) = incident.range() else { return Ok(Vec::new()) };
    let changes = incident.worst_first().into_iter().unique_by(|change| series_name(&change.series));
    let changes = changes.take(MAX_BENCHMARKS).collect_vec();
    let mut unmoved = Vec::new();
    for platform in tick.bot.store.platforms().await? {
        if is_unaffected(&platform.platform, incident) && stayed(tick, &platform, &range, &changes).await? {
            unmoved.push(platform.platform);
        }
    }
    Ok(unmoved)
}

/// Whether the platform measures the incident's branch, and has none of its changes.
fn is_unaffected(platform: &Platform, incident: &Incident) -> bool {
    let moved = || incident.changes.iter().map(|change| &change.platform);
    moved().any(|other| other.branch == platform.branch) && moved().all(|other| other != platform)
}

fn series_name(series: &Series) -> (&str, &str, &str) {
    (&series.benchmark, &series.metric, &series.unit)
}

/// Whether the platform kept its level in the worst of the `changes` that it measures, and in four fifths
/// of all of them. The last fifth allows for noise.
async fn stayed(
    tick: &TickContext<'_>,
    platform: &StoredPlatform,
    range: &Range,
    changes: &[&Change],
) -> Result<bool> {
    let store = &tick.bot.store;
    let just_before_compare = Commit { hash: String::new(), ..range.compare.clone() };
    let mut after = store.points_after(&platform.id, &just_before_compare, POINTS_AFTER).await?;
    after.retain(|point| point.commit >= range.compare && point.commit.position <= tick.clock.horizon);
    if after.len() < MIN_POINTS_AFTER {
        return Ok(false);
    }
    let before = store.points_until(&platform.id, range.baseline.position, POINTS_BEFORE).await?;
    let series = store.series(&platform.id).await?;
    let has_stayed = |change: &&Change| {
        let lasted =
            |point: &Point| change.recovery.as_ref().is_none_or(|back| point.commit <= back.range.baseline);
        let after = &after[..after.partition_point(lasted)];
        let mut versions = series.iter().positions(|other| series_name(other) == series_name(&change.series));
        let (from, to) = versions.find_map(|index| level(&before, index).zip(level(after, index)))?;
        let is_slight = !tick.bot.config.detect.limits(&change.series).matters(from, to);
        let step = change.ratio().map_or(f64::INFINITY, f64::ln);
        Some(is_slight || (step.is_finite() && (to / from).ln().abs() < MAX_SHARE * step.abs()))
    };
    let verdicts = changes.iter().filter_map(has_stayed).collect_vec();
    Ok(verdicts.first() == Some(&true)
        && 5 * verdicts.iter().filter(|stayed| !**stayed).count() <= verdicts.len())
}

fn level(points: &[Point], series: usize) -> Option<f64> {
    let mut values = points.iter().filter_map(|point| point.value(series)).collect_vec();
    median(&mut values).filter(|_| values.len() >= MIN_POINTS_AFTER)
}
