//! Tells a series that has ended from one that is measured now and then.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::WINDOW;
use super::stats::median;
use super::succession::{self, Links, RENAME_POINTS};
use crate::model::{Departure, DepartureCause, Point, Series, SeriesIndex};

/// A series has ended once it misses this many points, and three times its longest recent gap.
pub const ENDING_POINTS: usize = 10;

/// Whether a series has missed more of the newest `points` than it usually does.
pub fn is_overdue(points: &[Point], index: SeriesIndex) -> bool {
    succession::last_point(points, index)
        .is_none_or(|last| points.len() - 1 - last > longest_gap(&points[..=last], index))
}

/// How each of the `wanted` series ended, if it has. `points` reach from well before the end to the newest.
pub fn departures(
    series: &[Series],
    points: &[Point],
    wanted: &[SeriesIndex],
) -> HashMap<SeriesIndex, Departure> {
    let key = |index: usize| (&series[index].benchmark, &series[index].metric, &series[index].unit);
    let versions = (0..series.len()).into_group_map_by(|index| key(*index));
    let by_last = wanted.iter().filter_map(|index| Some((succession::last_point(points, *index)?, *index)));
    let mut departures = HashMap::new();
    for (last, indices) in by_last.into_group_map() {
        let (before, after) = points.split_at(last + 1);
        let (renames, undisturbed) = (renames(series, points, last), without_new_failures(before, after));
        let level = |index: usize| {
            let values = after.iter().filter_map(|point| point.value(index)).take(5).collect_vec();
            (!values.is_empty()).then(|| median(&values))
        };
        for index in indices {
            let new_version = versions[&key(index)].iter().find_map(|other| level(*other));
            let renamed = renames.get(&index).and_then(|new| Some((&series[*new].benchmark, level(*new)?)));
            let (cause, missed) = match (new_version, renamed) {
                (Some(level), _) => (DepartureCause::NewVersion { level }, after.len()),
                (_, Some((to, level))) => (DepartureCause::Renamed { to: to.clone(), level }, after.len()),
                _ => (DepartureCause::Removed, undisturbed),
            };
            if missed >= ENDING_POINTS.max(3 * longest_gap(before, index)) {
                departures.insert(index, Departure { last: points[last].commit.hash.clone(), cause });
            }
        }
    }
    departures
}

/// The most points in a row that the series missed, of the last window of `points`.
fn longest_gap(points: &[Point], index: SeriesIndex) -> usize {
    let measured = points.iter().tail(WINDOW).positions(|point| point.has(index));
    measured.tuple_windows().map(|(earlier, later)| later - earlier - 1).max().unwrap_or(0)
}

/// Maps each series that was renamed soon after point `last` to its successor.
fn renames(series: &[Series], points: &[Point], last: usize) -> HashMap<SeriesIndex, SeriesIndex> {
    let mut links = Links::new();
    for end in (last + 2..=points.len()).take(RENAME_POINTS) {
        links.extend(succession::newest(series, &points[end.saturating_sub(WINDOW)..end], &links));
    }
    links.into_iter().map(|(new, old)| (old, new)).collect()
}

/// How many points of `after` remain once the leading points with new failures are skipped. A crash also
/// hides the benchmarks that would have run after it.
fn without_new_failures(before: &[Point], after: &[Point]) -> usize {
    fn failures(point: &Point) -> impl Iterator<Item = &String> {
        point.runs.iter().flat_map(|run| &run.failed)
    }
    let known: HashSet<&String> = before.last().into_iter().flat_map(failures).collect();
    after.iter().skip_while(|point| failures(point).any(|name| !known.contains(name))).count()
}
