//! The input and the output that both detectors share.

use super::adaptive::Reasons;
use super::cpu_scaling::{environment_changes, scaling};
use super::history::History;
use super::settings::{Detector, Limits};
use crate::model::{Change, Direction, Noise, Point, Range, Rule, RuleOutcome};

/// The part of a history in which a step is sought.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub history: &'a History,
    /// Where the history that shows the noise begins.
    pub first: usize,
    /// Where known steps begin, in order, between `first` and `end`.
    pub cuts: &'a [usize],
    /// One past the last observation.
    pub end: usize,
    pub limits: Limits,
}

impl Segment<'_> {
    /// Where the present level begins.
    pub fn since(&self) -> usize {
        self.cuts.last().copied().unwrap_or(self.first)
    }
}

/// A step in a history. Its places are observations.
#[derive(Clone, Debug)]
pub struct Step {
    /// The likeliest first observation of the new level.
    pub start: usize,
    /// The new level may begin as early as this, and as late as `latest`.
    pub earliest: usize,
    pub latest: usize,
    pub direction: Direction,
    pub before: f64,
    pub after: f64,
    /// The standard error of the step's size, as a share of the level.
    pub error: f64,
    pub noise: Noise,
    pub confidence: f64,
    /// Whether most of the platform's timings moved with it.
    pub whole_suite: bool,
    pub justification: Justification,
}

/// Why a step counts.
#[derive(Clone, Debug)]
pub enum Justification {
    Rules(Vec<Rule>),
    /// Put into words only for a change that is raised; most steps are estimates of known ones.
    Weighed(Box<Reasons>),
}

impl Step {
    pub fn rules(&self) -> Vec<Rule> {
        match &self.justification {
            Justification::Rules(rules) => rules.clone(),
            Justification::Weighed(reasons) => reasons.rules(self),
        }
    }

    pub fn range(&self, history: &History, points: &[Point]) -> Range {
        history.range(points, self.earliest, self.latest)
    }

    /// Fills in the fields of `change` that follow from the step.
    pub fn describe(
        &self,
        change: Change,
        history: &History,
        points: &[Point],
        detector: Detector,
    ) -> Change {
        let range = self.range(history, points);
        Change {
            direction: self.direction,
            environment: environment_changes(points, &range),
            range,
            before: self.before,
            after: self.after,
            noise: self.noise,
            confidence: self.confidence,
            detector: detector.name().to_owned(),
            rules: self.rules().into_iter().chain(scaling(points)).collect(),
            whole_suite: self.whole_suite,
            ..change
        }
    }
}

/// The direction of a move in scores.
pub fn direction_of(shift: f64) -> Direction {
    if shift > 0.0 { Direction::Regression } else { Direction::Improvement }
}

pub fn opposite(direction: Direction) -> Direction {
    match direction {
        Direction::Regression => Direction::Improvement,
        Direction::Improvement => Direction::Regression,
    }
}

pub fn rule(name: &str, holds: bool, numbers: &[(&str, f64)], explanation: String) -> Rule {
    let finite = numbers.iter().filter(|(_, number)| number.is_finite());
    Rule {
        name: name.to_owned(),
        outcome: if holds { RuleOutcome::Holds } else { RuleOutcome::Fails },
        numbers: finite.map(|(key, number)| ((*key).to_owned(), *number)).collect(),
        explanation,
    }
}

/// A share as a percentage of about three digits: `5%`, `31.4%`, `152%`.
pub fn percent(share: f64) -> String {
    let percent = 100.0 * share.abs();
    let decimals = [1.0, 100.0].iter().filter(|bound| percent < **bound).count();
    let digits = format!("{percent:.decimals$}");
    let digits = if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{digits}%")
}

/// Where `value` stands against `reference`: `31.4% above`.
pub fn offset(value: f64, reference: f64) -> String {
    if reference == 0.0 {
        return if value == 0.0 { "zero, like" } else { "above the zero of" }.to_owned();
    }
    format!("{} {}", percent(value / reference - 1.0), if value < reference { "below" } else { "above" })
}

/// `1 run`, `3 runs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
