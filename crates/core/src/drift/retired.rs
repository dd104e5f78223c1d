//! Tells what is no longer measured, and so has no "now", from what is measured seldom.

use itertools::Itertools;

use crate::model::{Commit, Point, Position, SeriesIndex};

const DAY: Position = 86_400_000_000;
/// A platform is retired once the history has gone on without it for this long.
const MISSED_TIME: Position = 30 * DAY;
/// A platform is also retired after missing this many commits and a day, in which a queue would catch up.
const MISSED_COMMITS: i64 = 20;
/// A benchmark is retired once this many points of its platform lack it.
const MISSED_POINTS: i64 = 5;

/// `points` are the platform's last, and `commits` all that were measured, in order.
pub fn is_platform_retired(points: &[Point], commits: &[Commit]) -> bool {
    let Some(newest) = commits.last() else { return false };
    let times = points.iter().map(|point| point.commit.position).collect_vec();
    let place = |point: &Point| commits.partition_point(|commit| *commit < point.commit) as i64;
    let places = points.iter().map(place).collect_vec();
    has_stopped(&times, newest.position, MISSED_TIME)
        || has_stopped(&times, newest.position, DAY)
            && has_stopped(&places, commits.len() as i64 - 1, MISSED_COMMITS)
}

pub fn is_series_retired(points: &[Point], series: SeriesIndex) -> bool {
    let places = points.iter().positions(|point| point.value(series).is_some()).map(|place| place as i64);
    has_stopped(&places.collect_vec(), points.len() as i64 - 1, MISSED_POINTS)
}

/// Whether the gap after the last of `places` is at least `least`, and four times the usual gap.
fn has_stopped(places: &[i64], end: i64, least: i64) -> bool {
    let gaps = places.iter().tuple_windows().map(|(a, b)| b - a).sorted().collect_vec();
    // The upper quartile, so that a few long pauses do not count as usual.
    let habit = gaps.get(gaps.len().saturating_sub(1) * 3 / 4).copied().unwrap_or(0);
    places.last().is_none_or(|last| end - last >= least.max(habit.saturating_mul(4)))
}
