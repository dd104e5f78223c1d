//! Judges together the benchmarks that share a metric and their numbers of launches.
//!
//! A shift must pass two tests. One is Student's t at a Bonferroni level, with each variance
//! steadied by the family's. The other is Westfall and Young's: its t must beat the largest t in
//! the family under nearly every other split of the launches into two sides. That one assumes
//! nothing of the noise's shape, or of how benchmarks move together.

use statrs::function::gamma::digamma;

use super::scale::{Scaled, mean};
use super::{MIN_NOISE, Precision, error_share, few_launches, splits, student};

/// How much stricter Student's test is where the launches are too few for the splits to back it.
const CAUTION: f64 = 5.0;

/// The precision of each member's shift. Shifts under `min_shift` are never reported.
pub(super) fn precisions(
    family: &[&Scaled],
    risk_a_row: f64,
    min_shift: f64,
    suite_range: f64,
) -> Vec<Precision> {
    let [base, head] = family[0].launches();
    let risk = risk_a_row * family.iter().filter(|member| !member.is_constant()).count().max(1) as f64;
    let fit = |split: &[usize]| Fit::new(family, split, risk);
    let observed = fit(&(base..base + head).collect::<Vec<_>>());

    let others = splits::others(base, head);
    // A change is reported only if the true split is among this many most extreme ones.
    let allowed = (risk * (others.len() + 1) as f64) as usize;
    let mut critical =
        student(observed.freedom, if allowed == 0 { risk_a_row / CAUTION } else { risk_a_row });
    if observed.largest_t(min_shift) > critical {
        let mut largest: Vec<f64> = others.iter().map(|split| fit(split).largest_t(min_shift)).collect();
        largest.sort_by(|a, b| b.total_cmp(a));
        // Equal values must not win by rounding.
        critical = critical.max(largest[allowed.saturating_sub(1)] * (1.0 + 1e-9));
    }
    let bound = student(observed.freedom, 0.1);
    let noise_floor = if allowed == 0 { few_launches::noise_floor(family, suite_range) } else { 0.0 };
    observed.shifts.iter().map(|&(_, error)| Precision { error, critical, bound, noise_floor }).collect()
}

/// A family under one split of its launches.
struct Fit {
    /// Each member's shift and its standard error.
    shifts: Vec<(f64, f64)>,
    freedom: f64,
}

impl Fit {
    fn new(family: &[&Scaled], split: &[usize], risk: f64) -> Self {
        let [base, head] = family[0].launches();
        let own_freedom = (base + head - 2) as f64;
        let mut shifts: Vec<(f64, f64)> = family.iter().map(|member| member.split(split)).collect();
        let prior = Prior::new(shifts.iter().map(|&(_, variance)| variance), own_freedom);

        // A value that flickers between two readings can fall into two constant sides by chance.
        let flickering = family.iter().zip(&shifts).filter(|(member, it)| it.1 > 0.0 && member.has_ties());
        let flukes = flickering.count() as f64 / (2f64.powi((base + head - 1) as i32) - 1.0);
        let constant_is_exact = flukes < risk / CAUTION;

        let share = error_share(base, head);
        for (member, (_, spread)) in family.iter().zip(&mut shifts) {
            let variance = match *spread {
                0.0 if constant_is_exact || member.is_constant() => continue,
                0.0 => prior.variance,
                own => prior.steady(own, own_freedom),
            };
            *spread = variance.sqrt().max(MIN_NOISE) * share;
        }
        Self { shifts, freedom: own_freedom + prior.freedom }
    }

    fn largest_t(&self, min_shift: f64) -> f64 {
        let reportable = self.shifts.iter().filter(|(shift, error)| *error > 0.0 && shift.abs() >= min_shift);
        reportable.map(|(shift, error)| shift.abs() / error).fold(0.0, f64::max)
    }
}

/// A prior for each member's variance, fitted to the moments of the family's log variances (Smyth).
struct Prior {
    variance: f64,
    /// Its weight in degrees of freedom: the more alike the variances, the more.
    freedom: f64,
}

impl Prior {
    fn new(variances: impl Iterator<Item = f64>, own_freedom: f64) -> Self {
        let logs: Vec<f64> =
            variances.filter(|&it| it > 0.0).map(|it| it.max(MIN_NOISE.powi(2)).ln()).collect();
        let others = logs.len() as f64 - 1.0;
        let centre = mean(logs.iter().copied());
        if others < 1.0 {
            return Self { variance: centre.exp(), freedom: 0.0 };
        }
        let half = own_freedom / 2.0;
        let trigamma = 1.0 / half + 0.5 / half.powi(2) + 1.0 / (6.0 * half.powi(3));
        let excess =
            (logs.iter().map(|log| (log - centre).powi(2)).sum::<f64>() / others - trigamma).max(1e-3);
        // Twice the inverse of the trigamma function, from the first two terms of its series.
        let freedom = (1.0 + (1.0 + 2.0 * excess).sqrt()) / excess;
        let bias = |freedom: f64| digamma(freedom / 2.0) - (freedom / 2.0).ln();
        Self {
            variance: (centre - bias(own_freedom) + bias(freedom)).exp(),
            // Few launches or few benchmarks cannot show that the variances are alike.
            freedom: freedom.min(own_freedom.powi(2) / 4.0).min(others / 4.0),
        }
    }

    /// Raises a variance that is small by luck. A large one is never lowered.
    fn steady(&self, own: f64, own_freedom: f64) -> f64 {
        own.max((own * own_freedom + self.variance * self.freedom) / (own_freedom + self.freedom))
    }
}
