//! Tells which series took the place of which: a new version, or what looks like a new name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::burst::HUGE;
use super::history::History;
use super::stats::{median, scale};
use crate::model::{Point, Series, SeriesIndex};

/// A new name appears within this many points of the old one's last, before or after it.
pub const RENAME_POINTS: usize = 5;
/// Levels within this factor are alike. A benchmark whose own code changed may well move so far.
pub const ALIKE: f64 = 1.4;
/// Names that are merely similar are not one benchmark if their levels differ by more than this factor.
const UNRELATED: f64 = 4.0;
/// Two runs are of one level if they differ by less than this share.
const AGREEING: f64 = 0.1;
/// How many old names a new one is compared with, as a whole suite can be renamed at once.
const MAX_CANDIDATES: usize = 50;

/// Maps a series to the one that it replaced.
pub type Links = BTreeMap<SeriesIndex, SeriesIndex>;

/// The series `index`, then its predecessors, the latest first.
pub fn chain(links: &Links, index: SeriesIndex) -> impl Iterator<Item = SeriesIndex> + '_ {
    std::iter::successors(Some(index), |series| links.get(series).copied())
}

fn first_point(points: &[Point], index: SeriesIndex) -> Option<usize> {
    points.iter().position(|point| point.has(index))
}

pub fn last_point(points: &[Point], index: SeriesIndex) -> Option<usize> {
    points.iter().rposition(|point| point.has(index))
}

/// Drops the links whose old series is back or has left the window, and adds the newest point's links.
pub fn update(links: &mut Links, series: &[Series], points: &[Point]) {
    links.retain(|new, old| {
        last_point(points, *old).zip(first_point(points, *new)).is_some_and(|(last, first)| {
            // The newest point's links are made anew, since it may have more runs now.
            last < first + RENAME_POINTS && last.max(first) + 1 < points.len()
        })
    });
    links.extend(newest(series, points, links));
}

/// The links that the newest point shows, given the `earlier` ones.
pub fn newest(series: &[Series], points: &[Point], earlier: &Links) -> Links {
    let mut links = beginning(series, points, earlier);
    let known = earlier.iter().chain(&links).map(|(new, old)| (*new, *old)).collect();
    links.extend(overlapping(series, points, &known));
    links
}

/// Links each young series that ran beside an older one at the same level, if the newest point lacks the
/// older.
fn overlapping(series: &[Series], points: &[Point], known: &Links) -> Links {
    let [.., previous, newest] = points else { return Links::new() };
    let end = |index: usize| Some(Endpoint::new(series, index, points.len() - 2, previous.value(index)?));
    let (goes_on, gone): (Vec<usize>, Vec<usize>) =
        (0..series.len()).filter(|index| previous.has(*index)).partition(|index| newest.has(*index));
    if gone.is_empty() {
        return Links::new();
    }
    let is_young = |index: &usize| {
        first_point(points, *index)
            .is_some_and(|first| first > 0 && first + RENAME_POINTS + 1 >= points.len())
    };
    let replaced: HashSet<&SeriesIndex> = known.values().collect();
    let new = goes_on.into_iter().filter(|index| !known.contains_key(index) && is_young(index));
    let old = gone.into_iter().filter(|index| !replaced.contains(index));
    let (new, old) = (new.filter_map(end).collect_vec(), old.filter_map(end).collect_vec());
    let mut links = renames(&new.iter().collect_vec(), &old.iter().collect_vec());
    links.retain(|new, old| {
        let agree = end(*new).zip(end(*old)).is_some_and(|(new, old)| new.agrees_with(&old));
        agree && first_point(points, *old) < first_point(points, *new)
    });
    links
}

/// The links of the series that begin at the newest point.
fn beginning(series: &[Series], points: &[Point], earlier: &Links) -> Links {
    let Some((newest, before)) = points.split_last() else { return Links::new() };
    let begins = |index: usize| {
        let level = newest.value(index).filter(|_| last_point(before, index).is_none())?;
        Some(Endpoint::new(series, index, before.len(), level))
    };
    let mut new = (0..series.len()).filter_map(begins).collect_vec();
    if new.is_empty() {
        return Links::new();
    }
    let replaced: HashSet<&SeriesIndex> = earlier.values().collect();
    let ends = |index: usize| {
        let last = last_point(points, index).filter(|last| *last < before.len())?;
        let values = before[..=last].iter().rev().filter_map(|point| point.value(index)).take(5);
        Some(Endpoint::new(series, index, last, median(&values.collect_vec())))
    };
    let old = (0..series.len()).filter(|index| !replaced.contains(index)).filter_map(ends);
    let old = old.sorted_by_key(|old| Reverse(old.point)).unique_by(Endpoint::name_and_measure).collect_vec();

    let versions: HashMap<_, _> = old.iter().map(|old| (old.name_and_measure(), old.index)).collect();
    let version = |new: &Endpoint<'_>| Some((new.index, *versions.get(&new.name_and_measure())?));
    let mut links: Links = new.iter().filter_map(version).collect();
    new.retain(|new| !links.contains_key(&new.index));

    let measured = series.iter().enumerate().filter(|(index, _)| newest.has(*index));
    let present: HashSet<&str> = measured.map(|(_, one)| one.benchmark.as_str()).collect();
    let failed: HashSet<&String> = newest.runs.iter().flat_map(|run| &run.failed).collect();
    let may_be_renamed = |old: &&Endpoint<'_>| {
        let name = &old.series.benchmark;
        old.point + RENAME_POINTS >= before.len()
            && !present.contains(name.as_str())
            && !failed.contains(name)
    };
    links.extend(renames(&new.iter().collect_vec(), &old.iter().filter(may_be_renamed).collect_vec()));
    links
}

/// Rescales the runs before series `new` to its first level, if that level was much better and lasted only
/// one or two runs. So few runs form no level of their own, and would hide the step that follows them.
pub fn rebase(mut history: History, points: &[Point], new: SeriesIndex) -> History {
    let start = start_of(&history, points, new).unwrap_or(0);
    let Some(&[first, second, third]) = history.scores.get(start..start + 3).filter(|_| start > 0) else {
        return history;
    };
    let end = if (first - second).abs() < AGREEING { start + 2 } else { start + 1 };
    let before = start.saturating_sub(2 * RENAME_POINTS)..start;
    let is_hidden = before.clone().chain(end..start + 3).all(|at| history.scores[at] > first + ALIKE.ln());
    let factor = history.level(start..end) / history.level(before);
    // A huge step so soon is the end of a wrong unit.
    if !is_hidden || third - first >= HUGE.ln() || !factor.is_normal() {
        return history;
    }
    history.values[..start].iter_mut().for_each(|value| *value = scale(*value, factor));
    History::new(history.better, history.points.into_iter().zip(history.values))
}

/// The observation of `history` at which series `new` takes over.
pub fn start_of(history: &History, points: &[Point], new: SeriesIndex) -> Option<usize> {
    first_point(points, new).map(|first| history.points.partition_point(|point| *point < first))
}

/// Pairs new names with old ones of the same metric and unit.
fn renames(new: &[&Endpoint<'_>], old: &[&Endpoint<'_>]) -> Links {
    let old = old.iter().copied().into_group_map_by(|old| old.measure());
    let new = new.iter().copied().into_group_map_by(|new| new.measure());
    new.iter().filter_map(|(measure, new)| Some(pair(new, old.get(measure)?))).flatten().collect()
}

/// Pairs new names with old ones greedily: by likeness of name, then by nearness of level.
fn pair(new: &[&Endpoint<'_>], old: &[&Endpoint<'_>]) -> Links {
    let by_word = old.iter().flat_map(|old| old.words.iter().map(move |word| (word, *old))).into_group_map();
    let mut pairs = Vec::new();
    for one in new {
        let rarest_first =
            one.words.iter().filter_map(|word| by_word.get(word)).sorted_by_key(|all| all.len());
        let candidates = rarest_first.flatten().chain(old).unique_by(|old| old.index).take(MAX_CANDIDATES);
        let plausible = candidates.filter(|other| one.may_rename(other, new.len() == 1 && old.len() == 1));
        pairs.extend(plausible.map(|old| (one.likeness(old), one.factor(old), one.index, old.index)));
    }
    pairs.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
    let (mut links, mut taken) = (Links::new(), HashSet::new());
    for (.., new, old) in pairs {
        if !links.contains_key(&new) && taken.insert(old) {
            links.insert(new, old);
        }
    }
    links
}

/// The first point of a series that begins, or the last of one that ends.
struct Endpoint<'a> {
    index: SeriesIndex,
    series: &'a Series,
    point: usize,
    level: f64,
    in_order: Vec<String>,
    words: BTreeSet<String>,
}

impl<'a> Endpoint<'a> {
    fn new(series: &'a [Series], index: SeriesIndex, point: usize, level: f64) -> Self {
        let in_order = words(&series[index].benchmark);
        let words = in_order.iter().cloned().collect();
        Self { index, series: &series[index], point, level, in_order, words }
    }

    fn measure(&self) -> (&'a str, &'a str) {
        (&self.series.metric, &self.series.unit)
    }

    fn name_and_measure(&self) -> (&'a str, (&'a str, &'a str)) {
        (&self.series.benchmark, self.measure())
    }

    /// The share of their words that the two names have in common.
    fn similarity(&self, other: &Self) -> f64 {
        let shared = self.words.intersection(&other.words).count();
        2.0 * shared as f64 / (self.words.len() + other.words.len()).max(1) as f64
    }

    /// The rank of `old` as this series' former name. A name that was only extended and kept its level ranks
    /// highest, as when a benchmark is split. Word order tells `Grid(2, 8)` from `Grid(8, 2)`.
    fn likeness(&self, old: &Self) -> (bool, u32, usize) {
        let (ours, theirs) = (self.in_order.iter(), old.in_order.iter());
        let leading = ours.clone().zip(theirs.clone()).take_while(|(a, b)| a == b).count();
        let trailing = ours.rev().zip(theirs.rev()).take_while(|(a, b)| a == b).count();
        let is_kept = old.words.is_subset(&self.words) && self.agrees_with(old);
        (is_kept, (1000.0 * self.similarity(old)) as u32, leading + trailing)
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.factor(other).ln() < AGREEING
    }

    fn factor(&self, other: &Self) -> f64 {
        if self.level == other.level {
            1.0
        } else {
            self.level.max(other.level) / self.level.min(other.level)
        }
    }

    /// Whether this series may be `old` renamed. The further apart the levels, the more the names must agree.
    /// `is_only_pair` says that no other series began or ended.
    fn may_rename(&self, old: &Self, is_only_pair: bool) -> bool {
        let (similarity, factor) = (self.similarity(old), self.factor(old));
        if factor < ALIKE {
            return similarity > 0.0 || is_only_pair;
        }
        let has_own_number = |a: &Self, b: &Self| {
            a.words.difference(&b.words).any(|word| word.starts_with(|first: char| first.is_numeric()))
        };
        let class = |end: &Self| Some(&end.series.class).filter(|class| **class != end.series.benchmark);
        let is_resized = has_own_number(self, old) && has_own_number(old, self);
        let is_extended = self.words.is_subset(&old.words) || old.words.is_subset(&self.words);
        let is_similar = similarity >= 0.5 || (is_only_pair && class(self) == class(old));
        !is_resized && (is_extended || (is_similar && factor <= UNRELATED))
    }
}

/// The words and numbers of a name, in lower case. `v2` is one word, as it gives no size.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        let begins_number = letter.is_numeric() && previous.is_alphabetic() && !"vV".contains(previous);
        if begins_number || (letter.is_uppercase() && previous.is_lowercase()) {
            spaced.push(' ');
        }
        spaced.extend(if letter.is_alphanumeric() { letter } else { ' ' }.to_lowercase());
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
