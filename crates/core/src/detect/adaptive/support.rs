//! Steps in related series, which make a like step easier to believe and to place.

use std::collections::HashMap;

use super::fit::Fit;
use super::place::Hint;
use crate::detect::Context;
use crate::detect::state::State;
use crate::detect::step::opposite;
use crate::detect::track::Track;
use crate::model::{Direction, Point, Range, SeriesIndex, Verdict};

/// Who else stepped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Witness {
    /// The whole suite of this platform.
    Suite,
    /// A benchmark of the same class on another platform.
    Platform,
    /// Another series of the same class on this platform.
    Sibling,
    /// A benchmark of another class on this platform, which helps to place a step but not to believe it.
    Neighbour,
}

/// With each step, its series if only one on this platform took it: none is its own witness.
type Steps = HashMap<(Range, Direction, Witness), Option<SeriesIndex>>;

/// The recent steps on a platform and beside it.
#[derive(Default)]
pub struct Support<'a> {
    by_class: HashMap<&'a str, Steps>,
    everywhere: Steps,
}

impl<'a> Support<'a> {
    pub fn new(state: &State, context: &Context<'a>, points: &[Point]) -> Self {
        let mut support = Self::default();
        let is_recent = |range: &Range| range.compare > points[0].commit;
        for (index, memory) in &state.series {
            let Some(series) = context.series.get(*index) else { continue };
            let credible = memory.steps.iter().filter(|step| step.verdict != Some(Verdict::Noise));
            for step in credible.filter(|step| is_recent(&step.range)) {
                support.add(*index, &series.class, &step.range, step.direction, step.whole_suite);
            }
        }
        for seen in context.elsewhere {
            if seen.is_noise || seen.platform.branch != context.platform.branch {
                continue;
            }
            let steps = support.by_class.entry(&seen.class).or_default();
            steps.insert((seen.range.clone(), seen.direction, Witness::Platform), None);
            let back = seen.recovery.clone();
            steps.extend(back.map(|range| ((range, opposite(seen.direction), Witness::Platform), None)));
        }
        support
    }

    /// Takes in a step on this platform.
    pub fn add(
        &mut self,
        index: SeriesIndex,
        class: &'a str,
        range: &Range,
        direction: Direction,
        whole_suite: bool,
    ) {
        let anywhere = if whole_suite { Witness::Suite } else { Witness::Neighbour };
        for (steps, witness) in
            [(self.by_class.entry(class).or_default(), Witness::Sibling), (&mut self.everywhere, anywhere)]
        {
            steps
                .entry((range.clone(), direction, witness))
                .and_modify(|only| *only = None)
                .or_insert(Some(index));
        }
    }

    /// The steps that bear on a series, as places in its track.
    pub fn for_series(&self, index: SeriesIndex, class: &str, track: &Track, points: &[Point]) -> Witnesses {
        let steps = self.by_class.get(class).into_iter().flatten().chain(&self.everywhere);
        let others = steps.filter(|(_, only)| **only != Some(index)).map(|(step, _)| step);
        let hint = |(range, direction, witness): &(Range, Direction, Witness)| {
            (Hint { starts: track.starts(points, range), direction: *direction }, *witness)
        };
        let (hints, kinds) = others.map(hint).unzip();
        Witnesses { hints, kinds }
    }
}

#[derive(Default)]
pub struct Witnesses {
    pub hints: Vec<Hint>,
    kinds: Vec<Witness>,
}

impl Witnesses {
    /// The witnesses of the step that `fit` found. The least is the weightiest.
    pub fn of(&self, fit: &Fit) -> impl Iterator<Item = Witness> {
        let agreeing = self
            .hints
            .iter()
            .zip(&self.kinds)
            .filter(|(hint, _)| hint.agrees(fit.place.start, fit.direction));
        agreeing.map(|(_, kind)| *kind)
    }
}
