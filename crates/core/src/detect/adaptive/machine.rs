//! How fast the whole machine was at each point, as its timings show it.

use std::collections::BTreeMap;

use super::density::residuals;
use crate::detect::history::History;
use crate::detect::stats::{median, quantile};
use crate::detect::step::Segment;
use crate::model::{Better, Series, SeriesIndex};

/// With fewer timings than this, what they share says nothing of the machine.
const MIN_SERIES: usize = 6;
const MAX_SERIES: usize = 48;
/// The most votes that one class has.
const CLASS_VOTES: usize = 3;

/// For each point, the score by which the typical timing was worse than usual.
pub struct MachineSpeed {
    slowness: Vec<f64>,
}

impl MachineSpeed {
    /// Estimates the speed from a sample of `timings`. `None` if there are too few.
    pub fn new(
        series: &[Series],
        timings: &[SeriesIndex],
        points: usize,
        history: impl Fn(SeriesIndex) -> History,
    ) -> Option<Self> {
        if timings.len() < MIN_SERIES {
            return None;
        }
        let mut classes: BTreeMap<&str, Class> = BTreeMap::new();
        for &index in timings.iter().step_by(timings.len().div_ceil(MAX_SERIES)) {
            let (history, class) = (history(index), classes.entry(&series[index].class).or_default());
            let usual = median(&history.scores);
            class.0.extend(
                history.points.iter().zip(&history.scores).map(|(point, score)| (*point, score - usual)),
            );
        }
        classes.values_mut().for_each(|class| class.0.sort_by_key(|(point, _)| *point));
        // No class has more votes than the second largest, or its own step would pass for the machine's.
        let mut sizes: Vec<usize> = classes.values().map(|class| class.at(points - 1).len()).collect();
        sizes.sort_unstable();
        let most = sizes.iter().rev().nth(1).map_or(CLASS_VOTES, |size| (*size).clamp(1, CLASS_VOTES));
        let (mut votes, mut scores) = (Vec::new(), Vec::new());
        let at = |point: usize| {
            votes.clear();
            for class in classes.values() {
                scores.clear();
                scores.extend(class.at(point).iter().map(|(_, score)| score));
                vote(&mut scores, most, &mut votes);
            }
            votes.sort_unstable_by(f64::total_cmp);
            // On a tie, the vote that is nearer to no change.
            let middle = votes.get(votes.len().saturating_sub(1) / 2).zip(votes.get(votes.len() / 2));
            middle.map_or(0.0, |(low, high)| 0.0_f64.clamp(*low, *high))
        };
        Some(Self { slowness: (0..points).map(at).collect() })
    }

    /// The machine's slowness at each observation of `history`, as a history.
    pub fn beside(&self, history: &History) -> History {
        let scores: Vec<f64> = history.points.iter().map(|point| self.slowness[*point]).collect();
        let values = scores.iter().map(|score| score.exp()).collect();
        History { points: history.points.clone(), values, scores, better: Better::Lower }
    }
}

/// The point of each observation in a class, in order, and how much worse than usual it was.
#[derive(Default)]
struct Class(Vec<(usize, f64)>);

impl Class {
    fn at(&self, point: usize) -> &[(usize, f64)] {
        let rest = &self.0[self.0.partition_point(|(other, _)| *other < point)..];
        &rest[..rest.iter().take_while(|(other, _)| *other == point).count()]
    }
}

/// Adds at most `count` evenly spaced quantiles of `scores` to `votes`.
fn vote(scores: &mut [f64], count: usize, votes: &mut Vec<f64>) {
    if scores.len() <= count {
        return votes.extend_from_slice(scores);
    }
    scores.sort_unstable_by(f64::total_cmp);
    votes.extend((1..=count).map(|rank| quantile(scores, rank as f64 / (count + 1) as f64)));
}

/// The segment's history with the machine's part taken out of its scores.
///
/// Series follow the machine to different degrees, so the degree is learned from before `split`.
pub fn without_machine(segment: &Segment<'_>, machine: &History, split: usize) -> History {
    let history = segment.history;
    let (own, shared) =
        (residuals(segment, &history.scores, split), residuals(segment, &machine.scores, split));
    // Until slow runs show otherwise, a timing is taken to follow the machine in full.
    let prior = 0.02;
    let together: f64 = own.iter().zip(&shared).map(|(own, shared)| own * shared).sum();
    let alone: f64 = shared.iter().map(|shared| shared * shared).sum();
    let degree = ((together + prior) / (alone + prior)).clamp(0.0, 1.5);
    let scores =
        history.scores.iter().zip(&machine.scores).map(|(own, shared)| own - degree * shared).collect();
    History { scores, ..history.clone() }
}
