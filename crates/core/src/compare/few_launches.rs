//! The smallest shift that counts when there are too few launches for the permutation test.
//!
//! Many benchmarks land on one of two levels in each launch. All launches of the base then fall on
//! one level, and all of the head on the other, in one comparison of 8 with two launches a side, and
//! in one of 32 with three. Such a benchmark looks steady and changed.

use super::scale::Scaled;

/// From this many launches of both sides together, the permutation test suffices.
const ENOUGH: usize = 10;
/// From this many launches, the test keeps the risk for each metric, though not for several together.
const ENOUGH_FOR_A_METRIC: usize = 8;
/// From this many launches, one benchmark with two levels stays within the risk, however far apart they are.
const ENOUGH_FOR_A_BENCHMARK: usize = 6;

/// The least ratio that is a change with two launches a side, and with three.
const MIN_RATIOS: [f64; 2] = [3.0, 1.25];
/// A shift must exceed this many times the widest range within one side of any benchmark.
const RANGE_MARGIN: f64 = 1.5;

/// The smallest shift that counts in a family. Most benchmarks with two levels show both within one side,
/// which reveals how far apart such levels can be. `suite_range` is the widest range of any metric.
pub(super) fn noise_floor(family: &[&Scaled], suite_range: f64) -> f64 {
    let launches: usize = family[0].launches().iter().sum();
    let range = widest_range(family.iter().copied());
    match launches {
        ENOUGH.. => 0.0,
        ENOUGH_FOR_A_METRIC.. => RANGE_MARGIN * range,
        _ => {
            let ratio = MIN_RATIOS[usize::from(launches >= ENOUGH_FOR_A_BENCHMARK)];
            ratio.ln().max(RANGE_MARGIN * range.max(suite_range))
        }
    }
}

pub(super) fn widest_range<'a>(series: impl Iterator<Item = &'a Scaled>) -> f64 {
    series.map(Scaled::range).fold(0.0, f64::max)
}
