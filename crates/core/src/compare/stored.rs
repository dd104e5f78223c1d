//! The noise of a series' history, for a comparison with too few launches to show its own.

use itertools::Itertools;

use super::scale::mean;
use super::{MIN_NOISE, Measured, Precision, error_share, student};

const MIN_RUNS: usize = 8;

/// A history's rare outliers are mostly unseen, so its tails are taken to be as heavy as Student's t with
/// this many degrees of freedom.
const FREEDOM: f64 = 3.5;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct StoredNoise {
    /// The standard deviation from run to run, as a share of the level.
    relative: f64,
}

impl StoredNoise {
    /// From the values of a series' runs in commit order.
    pub fn of(history: impl IntoIterator<Item = f64>) -> Option<Self> {
        let step = |(a, b): (f64, f64)| if a == b { 0.0 } else { ((b - a) / a.midpoint(b)).powi(2) };
        let mut steps: Vec<f64> = history.into_iter().tuple_windows().map(step).collect();
        if steps.len() + 1 < MIN_RUNS {
            return None;
        }
        // A real change makes one large step, where an outlier makes two and so still counts.
        steps.sort_by(f64::total_cmp);
        steps.pop();
        Some(Self { relative: (mean(steps.into_iter()) / 2.0).sqrt().max(MIN_NOISE) })
    }

    pub(super) fn precision(self, measured: &Measured, risk: f64) -> Precision {
        Precision {
            error: self.relative * error_share(measured.base.len(), measured.head.len()),
            critical: student(FREEDOM, risk),
            bound: student(FREEDOM, 0.1),
            noise_floor: 0.0,
        }
    }
}
