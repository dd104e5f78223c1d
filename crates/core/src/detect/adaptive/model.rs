//! Weighs two hypotheses about a series' newest runs: the level stayed, or it stepped.

use super::density::{self, Density};
use super::fit::{LEVEL_RUNS, baseline};
use crate::detect::stats::{bulk, centre, sorted};
use crate::detect::step::Segment;

/// The most evidence that one run gives in full, since any run may be a new kind of outlier.
const RUN_CAP: f64 = 2.8;
/// The share of a run's evidence beyond `RUN_CAP` that counts, up to `BEYOND_CAP`.
const BEYOND_SHARE: f64 = 0.25;
const BEYOND_CAP: f64 = 0.7;
/// What a run adds to the cap when the step is far beyond all that a steady series ever did.
const NOVELTY_BONUS: f64 = 2.0;
/// The most evidence from a run that fits neither level but is nearer the new one. It is doubled for a run
/// far outside the series' past range, since a new level may be erratic.
const STRAY_CAP: f64 = 1.0;
/// The evidence that each of the fifth to eighth runs costs: more runs have more ways to look shifted.
const LENGTH_COST: f64 = 0.3;
/// The variance of a level that wanders, as a multiple of its share of the noise's variance.
const WANDER_WEIGHT: f64 = 5.0;
/// Two levels are one if they differ by less than this share of the step.
const SAME_LEVEL: f64 = 0.25;
/// A step is sharp if no run of either side lies in this share of it.
const SHARP: f64 = 0.6;

/// The noise before a supposed step, and the levels on both sides of it, in scores.
pub struct Model<'a> {
    pub segment: &'a Segment<'a>,
    /// Where the supposed step begins. The noise and the old level are learned from earlier observations.
    pub split: usize,
    pub density: Density,
    level: f64,
    pub shift: f64,
}

impl<'a> Model<'a> {
    pub fn new(segment: &'a Segment<'a>, split: usize) -> Self {
        let scores = &segment.history.scores;
        let density = Density::new(&density::residuals(segment, scores, split), segment.limits.relative);
        let level = centre(&scores[baseline(segment, split)]);
        Self { segment, split, density, level, shift: centre(&scores[split..segment.end]) - level }
    }

    /// The logarithms of how likely observation `at` is with the step, and without it.
    pub fn likelihoods(&self, at: usize) -> [f64; 2] {
        let own = (at < self.split).then(|| at - self.segment.first);
        let residual = self.segment.history.scores[at] - self.level;
        [residual - self.shift, residual].map(|residual| self.density.log_at(residual, own))
    }

    /// The logarithm of the odds for a lasting step at `start`: the lesser of two tests.
    pub fn evidence(&self, start: usize) -> f64 {
        if self.is_temporary(start) || self.is_gradual() {
            0.0
        } else {
            self.against_outliers(start).min(self.against_wander(start))
        }
    }

    /// Whether one side of the step is only a short excursion from the series' usual level.
    fn is_temporary(&self, start: usize) -> bool {
        let (scores, end) = (&self.segment.history.scores, self.segment.end);
        let usual = centre(&scores[self.segment.since()..self.split]);
        let latest = centre(&scores[start.max(end.saturating_sub(8))..end]);
        (self.level + self.shift - usual) / self.shift < 0.5 || (latest - self.level) / self.shift < 0.5
    }

    /// Whether the series drifted: little of the difference between the levels arose near the step. This is
    /// checked only while the old level has too few runs to measure its wander.
    fn is_gradual(&self) -> bool {
        let (scores, split) = (&self.segment.history.scores, self.split);
        let (before, after) = (self.segment.since().max(split.saturating_sub(5))..split, split..split + 5);
        let is_young = split - self.segment.since() < LEVEL_RUNS;
        is_young
            && after.end < self.segment.end
            && (centre(&scores[after]) - centre(&scores[before])) / self.shift < 0.4
    }

    /// The sum of each run's evidence, given the shape of the noise.
    fn against_outliers(&self, start: usize) -> f64 {
        let cap = RUN_CAP + NOVELTY_BONUS * self.density.novelty(self.shift);
        let floor = self.density.log_at(0.0, None) - cap;
        let weigh = |at: usize| {
            let [moved, unmoved] = self.likelihoods(at);
            let distance = (self.segment.history.scores[at] - self.level) * self.shift.signum();
            let stray_cap = STRAY_CAP * (1.0 + self.density.novelty(distance.max(0.0)));
            let surprise = (floor - unmoved).max(0.0);
            let tempered = unmoved + surprise - (BEYOND_SHARE * surprise).min(BEYOND_CAP);
            (moved - tempered).max((moved - unmoved).min(stray_cap))
        };
        let after = start..self.segment.end;
        let cost = LENGTH_COST * (after.len().clamp(4, 8) - 4) as f64;
        after.map(weigh).sum::<f64>() - cost
    }

    /// The evidence against the uncertainty of the old level, which new runs cannot reduce. The fewer runs
    /// the old level rests on, the heavier the tails of this Student's t.
    fn against_wander(&self, start: usize) -> f64 {
        let after = sorted(self.segment.history.scores[start..self.segment.end].iter().copied());
        let deviation = self.density.bulk.max(bulk(&after));
        let runs = baseline(self.segment, self.split).len() as f64;
        let wander = density::wander(self.segment, self.split, self.density.bulk);
        // With many runs after the step, all runs of the old level count, not just the latest.
        let vouching = if after.len() > 12 { (self.split - self.segment.since()) as f64 } else { runs };
        let variance = deviation.powi(2) * (2.0 / vouching + WANDER_WEIGHT * wander);
        // A short old level may be part of a drift. If it is not, earlier levels show the noise too.
        let is_firm = self.has_returned() || self.is_sharp(&after);
        let known = if is_firm { (self.split - self.segment.first).min(LEVEL_RUNS) as f64 } else { runs };
        let freedom = 0.6 * known;
        (freedom + 1.0) / 2.0 * (self.shift.powi(2) / variance / freedom).ln_1p()
    }

    /// Whether the old level is the one that the series had two steps ago, as after a revert.
    fn has_returned(&self) -> bool {
        let [older @ .., left, _] = self.segment.cuts else { return false };
        let earlier = baseline(&Segment { cuts: older, ..*self.segment }, *left);
        !earlier.is_empty()
            && ((centre(&self.segment.history.scores[earlier]) - self.level) / self.shift).abs() < SAME_LEVEL
    }

    /// Whether the sorted scores `after` the step stand well apart from all of the old level.
    fn is_sharp(&self, after: &[f64]) -> bool {
        let nearest = if self.shift > 0.0 { after[0] } else { after[after.len() - 1] };
        let before = &self.segment.history.scores[baseline(self.segment, self.split)];
        before.iter().all(|score| (nearest - score) / self.shift > SHARP)
    }
}
