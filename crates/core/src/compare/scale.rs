//! Puts a series' launches on a scale where noise and shifts are shares of the level.

use itertools::Itertools;
use serde::Serialize;

use super::{Measured, student};

/// The mean of one side's launches.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Level {
    /// Geometric, unless a launch gave zero.
    pub mean: f64,
    /// Half the width of the mean's 95% interval, from the spread between launches.
    pub error: Option<f64>,
    pub launches: usize,
}

impl Level {
    pub(super) fn of(values: &[f64], geometric: bool) -> Option<Self> {
        let (first, launches) = (*values.first()?, values.len());
        let centre = if geometric {
            first * mean(values.iter().map(|value| (value / first).ln())).exp()
        } else {
            mean(values.iter().copied())
        };
        let freedom = launches as f64 - 1.0;
        let spread = mean(values.iter().map(|value| (value - centre).powi(2)));
        let error = (launches > 1).then(|| student(freedom, 0.05) * (spread / freedom).sqrt());
        Some(Self { mean: centre, error, launches })
    }
}

/// The launches of both sides as logarithms or, where one is zero, as shares of their mean.
pub(super) struct Scaled {
    /// The base's launches, then the head's, less the mean of all.
    values: Vec<f64>,
    base: usize,
    logarithmic: bool,
    /// Whether the base is all zeros, from which there is no ratio.
    from_zero: bool,
    sum_of_squares: f64,
    distinct: usize,
    /// The mean of all launches, which is geometric if the values are logarithms.
    level: f64,
}

impl Scaled {
    pub fn new(measured: &Measured) -> Self {
        let raw = || measured.base.iter().chain(&measured.head).copied();
        let distinct = raw().map(f64::to_bits).unique().count();
        let logarithmic = raw().all(|value| value > 0.0);
        let level = mean(raw());
        let scale = |value: f64| match (distinct, logarithmic) {
            (1, _) => 0.0,
            (_, true) => value.ln(),
            (_, false) => value / level,
        };
        let centre = mean(raw().map(scale));
        let values: Vec<f64> = raw().map(|value| scale(value) - centre).collect();
        Self {
            sum_of_squares: values.iter().map(|value| value * value).sum(),
            values,
            base: measured.base.len(),
            logarithmic,
            from_zero: measured.base.iter().all(|&value| value == 0.0),
            distinct,
            level: if logarithmic && distinct > 1 { centre.exp() } else { level },
        }
    }

    /// How many launches the base and the head have.
    pub fn launches(&self) -> [usize; 2] {
        [self.base, self.values.len() - self.base]
    }

    pub fn is_logarithmic(&self) -> bool {
        self.logarithmic
    }

    pub fn is_constant(&self) -> bool {
        self.distinct == 1
    }

    /// Whether two launches gave the very same value, as counts and coarse timers do.
    pub fn has_ties(&self) -> bool {
        self.distinct < self.values.len()
    }

    /// The head's mean less the base's.
    pub fn shift(&self) -> f64 {
        let (base, head) = self.values.split_at(self.base);
        mean(head.iter().copied()) - mean(base.iter().copied())
    }

    /// The larger of the two sides' ranges from lowest to highest launch.
    pub fn range(&self) -> f64 {
        let (base, head) = self.values.split_at(self.base);
        let range = |side: &[f64]| side.iter().minmax().into_option().map_or(0.0, |(low, high)| high - low);
        range(base).max(range(head))
    }

    /// The level of the lower side, in the series' unit.
    pub fn smaller_level(&self) -> f64 {
        let (base, head) = self.values.split_at(self.base);
        let lower = mean(base.iter().copied()).min(mean(head.iter().copied()));
        self.level * if self.logarithmic { lower.exp() } else { 1.0 + lower }
    }

    /// The shift that a difference of that much in the series' unit makes.
    pub fn shift_by(&self, difference: f64) -> f64 {
        if self.logarithmic { (difference / self.smaller_level()).ln_1p() } else { difference / self.level }
    }

    /// The shift and the variance within the sides, if the launches at `head` were the head's.
    pub fn split(&self, head: &[usize]) -> (f64, f64) {
        let count = self.values.len() as f64;
        let weight = self.base as f64 * head.len() as f64 / count;
        let shift = head.iter().map(|&launch| self.values[launch]).sum::<f64>() / weight;
        let within = self.sum_of_squares - weight * shift * shift;
        let only_rounding = within <= self.sum_of_squares * 1e-11;
        (shift, if only_rounding { 0.0 } else { within / (count - 2.0) })
    }

    /// Head over base, with `margin` added to the shift.
    pub fn ratio(&self, margin: f64) -> Option<f64> {
        if self.launches().contains(&0) || (self.from_zero && !self.is_constant()) {
            return None;
        }
        let shift = self.shift() + margin;
        let ratio = if self.logarithmic {
            shift.exp()
        } else {
            (1.0 + shift / (1.0 + mean(self.values[..self.base].iter().copied()))).max(0.0)
        };
        ratio.is_finite().then_some(ratio)
    }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
