//! Tells which series took the place of which: a new version, or what looks like a new name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::stats::{median, scale};
use super::track::Track;
use crate::model::{Point, Series, SeriesIndex};

/// A new name appears within this many points of the old one's last.
pub const RENAME_POINTS: usize = 5;
/// Levels within this factor are alike. A benchmark whose own code changed may well move so far.
pub const ALIKE: f64 = 1.4;
/// Names that are merely similar are not one benchmark if their levels differ by more than this factor.
const UNRELATED: f64 = 4.0;
/// Two runs are of one level if they differ by less than this share.
const AGREEING: f64 = 0.1;
/// How many old names a new one is compared with, as a whole suite can be renamed at once.
const MOST_CANDIDATES: usize = 50;

/// For each series that took the place of another, that other.
pub type Links = BTreeMap<SeriesIndex, SeriesIndex>;

/// The series that came before `index`, the latest first.
pub fn predecessors(links: &Links, index: SeriesIndex) -> impl Iterator<Item = SeriesIndex> + '_ {
    std::iter::successors(links.get(&index), |earlier| links.get(earlier)).copied()
}

fn first_point(points: &[Point], index: SeriesIndex) -> Option<usize> {
    points.iter().position(|point| point.values(index).next().is_some())
}

pub fn last_point(points: &[Point], index: SeriesIndex) -> Option<usize> {
    points.iter().rposition(|point| point.values(index).next().is_some())
}

/// Drops the links whose old series is back or has left the window, and adds those of the newest point.
pub fn update(links: &mut Links, series: &[Series], points: &[Point]) {
    links.retain(|new, old| {
        last_point(points, *old).zip(first_point(points, *new)).is_some_and(|(last, first)| {
            // Those of the newest point are made anew, since it may have got more runs.
            last < first && first + 1 < points.len()
        })
    });
    links.extend(beginning(series, points, links));
}

/// The links of the series that begin at the newest point, given the `earlier` ones.
pub fn beginning(series: &[Series], points: &[Point], earlier: &Links) -> Links {
    let Some((newest, before)) = points.split_last() else { return Links::new() };
    let begins = |index: usize| {
        let level = newest.value(index).filter(|_| last_point(before, index).is_none())?;
        Some(End::new(series, index, before.len(), level))
    };
    let mut new = (0..series.len()).filter_map(begins).collect_vec();
    if new.is_empty() {
        return Links::new();
    }
    let replaced: HashSet<&SeriesIndex> = earlier.values().collect();
    let ends = |index: usize| {
        let last = last_point(points, index).filter(|last| *last < before.len())?;
        let values = before[..=last].iter().rev().filter_map(|point| point.value(index)).take(5);
        Some(End::new(series, index, last, median(&values.collect_vec())))
    };
    let old = (0..series.len()).filter(|index| !replaced.contains(index)).filter_map(ends);
    let old = old.sorted_by_key(|old| Reverse(old.point)).unique_by(End::name_and_measure).collect_vec();

    let versions: HashMap<_, _> = old.iter().map(|old| (old.name_and_measure(), old.index)).collect();
    let version = |new: &End<'_>| Some((new.index, *versions.get(&new.name_and_measure())?));
    let mut links: Links = new.iter().filter_map(version).collect();
    new.retain(|new| !links.contains_key(&new.index));

    let measured = series.iter().enumerate().filter(|(index, _)| newest.values(*index).next().is_some());
    let present: HashSet<&str> = measured.map(|(_, one)| one.benchmark.as_str()).collect();
    let failed: HashSet<&String> = newest.runs.iter().flat_map(|run| &run.failed).collect();
    let may_be_renamed = |old: &&End<'_>| {
        let name = &old.series.benchmark;
        old.point + RENAME_POINTS >= before.len()
            && !present.contains(name.as_str())
            && !failed.contains(name)
    };
    let old = old.iter().filter(may_be_renamed).into_group_map_by(|old| old.measure());
    for (measure, new) in new.iter().into_group_map_by(|new| new.measure()) {
        links.extend(old.get(&measure).into_iter().flat_map(|old| renames(&new, old)));
    }
    links
}

/// `track` with the runs of `old` scaled to the level at which its successor began, where that was much
/// better and lasted just two runs. They are too few for a level, and would hide the step behind them.
pub fn rebase(mut track: Track, points: &[Point], old: SeriesIndex) -> Option<Track> {
    let start = start_after(&track, points, old).filter(|start| *start > 0)?;
    let &[first, second, third] = track.scores.get(start..start + 3)? else { return None };
    let (before, far) = (start.saturating_sub(5)..start, first.max(second) + ALIKE.ln());
    let is_hidden =
        (first - second).abs() < AGREEING && third.min(median(&track.scores[before.clone()])) > far;
    let factor = track.level(start..start + 2) / track.level(before);
    (is_hidden && factor.is_normal()).then(|| {
        track.values[..start].iter_mut().for_each(|value| *value = scale(*value, factor));
        Track::new(track.better, track.points.into_iter().zip(track.values))
    })
}

/// The observation of `track` that follows the last of `old`.
pub fn start_after(track: &Track, points: &[Point], old: SeriesIndex) -> Option<usize> {
    last_point(points, old).map(|last| track.points.partition_point(|point| *point <= last))
}

/// Pairs new names with old ones: the most similar first, and of those the nearest in level.
fn renames(new: &[&End<'_>], old: &[&End<'_>]) -> Links {
    let by_word = old.iter().flat_map(|old| old.words.iter().map(move |word| (word, *old))).into_group_map();
    let mut pairs = Vec::new();
    for one in new {
        let rarest_first =
            one.words.iter().filter_map(|word| by_word.get(word)).sorted_by_key(|all| all.len());
        let candidates = rarest_first.flatten().chain(old).unique_by(|old| old.index).take(MOST_CANDIDATES);
        let plausible = candidates.filter(|other| one.may_rename(other, new.len() == 1 && old.len() == 1));
        pairs.extend(plausible.map(|old| (one.similarity(old), one.factor(old), one.index, old.index)));
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.total_cmp(&b.1)));
    let (mut links, mut taken) = (Links::new(), HashSet::new());
    for (.., new, old) in pairs {
        if !links.contains_key(&new) && taken.insert(old) {
            links.insert(new, old);
        }
    }
    links
}

/// The first point of a series that begins, or the last of one that ends.
struct End<'a> {
    index: SeriesIndex,
    series: &'a Series,
    point: usize,
    level: f64,
    words: BTreeSet<String>,
}

impl<'a> End<'a> {
    fn new(series: &'a [Series], index: SeriesIndex, point: usize, level: f64) -> Self {
        Self { index, series: &series[index], point, level, words: words(&series[index].benchmark) }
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

    fn factor(&self, other: &Self) -> f64 {
        if self.level == other.level {
            1.0
        } else {
            self.level.max(other.level) / self.level.min(other.level)
        }
    }

    /// The further apart the levels are, the more the names must agree. `is_only_pair` says that
    /// nothing else came or went.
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
fn words(name: &str) -> BTreeSet<String> {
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
