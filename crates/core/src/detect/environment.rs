//! Finds what changed in the environment across a step.

use std::collections::{BTreeMap, BTreeSet};

use super::cpu_scaling::LASTING_RUNS;
use crate::model::{EnvironmentChange, Point, Range};

/// The keys of the environment whose values differ for good across `range`.
pub fn environment_changes(points: &[Point], range: &Range) -> Vec<EnvironmentChange> {
    let (before, rest) = points.split_at(points.partition_point(|point| point.commit <= range.baseline));
    let after = &rest[rest.partition_point(|point| point.commit < range.compare)..];
    let before = values_by_key(before.iter().rev().take(10));
    let after = values_by_key(after.iter().take(LASTING_RUNS));
    let change = |(key, old): (&&str, &Vec<&str>)| {
        let new = after.get(key)?;
        let (olds, news) = (BTreeSet::from_iter(old), BTreeSet::from_iter(new));
        // A value that every run has to itself, such as a host name, explains nothing.
        let repeats = 2 * (olds.len() + news.len()) <= old.len() + new.len();
        // A rollout shows in a few runs before it holds for all.
        let early = old.iter().filter(|value| news.contains(value)).count();
        let is_rolled_out =
            news.len() == 1 && new.len() >= LASTING_RUNS && 3 * early <= old.len() && old[0] != new[0];
        let change = || EnvironmentChange {
            key: (*key).to_owned(),
            before: old[0].to_owned(),
            after: new[0].to_owned(),
        };
        (repeats && (early == 0 || is_rolled_out)).then(change)
    };
    before.iter().filter_map(change).collect()
}

fn values_by_key<'a>(points: impl Iterator<Item = &'a Point>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, value) in points.flat_map(|point| &point.runs).flat_map(|run| &run.environment) {
        values.entry(key).or_default().push(value);
    }
    values
}
