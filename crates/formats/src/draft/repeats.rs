//! Tells apart the benchmarks of a run that share a name.
//!
//! Their order alone would not do: when the first of two is removed, the second would carry on its series.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::Case;

/// Renames the cases that share both a name and a unit to `name #1 of 2`, `name #2 of 2`.
pub fn number(cases: &mut [Case]) {
    let mut seen = HashSet::with_capacity(cases.len());
    if !cases.iter().all(|case| seen.insert(&case.name)) {
        number_where(cases, |_, count| count > 1);
    }
}

/// How many benchmarks had each name and unit when a history first showed them.
#[derive(Default)]
pub struct FirstCounts(HashMap<(String, String), usize>);

impl FirstCounts {
    /// Renames cases to `name`, `name #2` while their count is as at first, and else to `name #1 of 3`.
    pub fn number_changed(&mut self, cases: &mut [Case]) {
        number_where(cases, |(name, unit), count| {
            *self.0.entry((name.to_owned(), unit.to_owned())).or_insert(count) != count
        });
        for (index, name) in by_order(cases.iter().map(|case| case.name.as_str())) {
            cases[index].rename(name);
        }
    }
}

fn number_where(cases: &mut [Case], mut is_wanted: impl FnMut((&str, &str), usize) -> bool) {
    let keys = cases.iter().map(|case| (&*case.name, case.measures.first().map_or("", |main| &*main.unit)));
    let mut names = Vec::new();
    for (key, places) in keys.zip(0_usize..).into_group_map() {
        let count = places.len();
        if is_wanted(key, count) {
            let numbered = places.into_iter().zip(1..);
            names.extend(numbered.map(|(at, n)| (at, format!("{} #{n} of {count}", key.0))));
        }
    }
    for (index, name) in names {
        cases[index].rename(name);
    }
}

/// New names, by index, for those that occurred before: `name #2`, `name #3`.
pub fn by_order<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Vec<(usize, String)> {
    let mut taken = HashSet::with_capacity(names.len());
    let repeats: Vec<_> = names.enumerate().filter(|(_, name)| !taken.insert(*name)).collect();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let rename = |(index, name)| {
        let count = counts.entry(name).or_insert(1);
        loop {
            *count += 1;
            let numbered = format!("{name} #{count}");
            if !taken.contains(numbered.as_str()) {
                return (index, numbered);
            }
        }
    };
    repeats.into_iter().map(rename).collect()
}
