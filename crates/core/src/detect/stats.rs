//! Robust summaries of a few values.

use crate::model::{self, Noise, NoiseKind};

/// From this relative spread on, a series is called noisy.
const NOISY: f64 = 0.03;
/// Up to this many values, [`sort_few`] beats the standard sort.
const FEW: usize = 24;

/// A series' level (its median) and how much it varies. `None` without values.
///
/// The values should hold no step. Gaps (NaN) are passed over.
pub fn level_and_noise(values: &[f64]) -> Option<(f64, Noise)> {
    let values = sorted(values.iter().copied().filter(|value| value.is_finite()));
    if values.is_empty() {
        return None;
    }
    let level = quantile(&values, 0.5);
    let reference = if level > 0.0 { level } else { mean(&values) };
    let relative = if reference > 0.0 { (spread(&values) / reference).min(f64::MAX) } else { 0.0 };
    let kind = match relative {
        _ if has_two_modes(&values) && relative >= NOISY / 3.0 => NoiseKind::TwoModes,
        NOISY.. => NoiseKind::Noisy,
        _ => NoiseKind::Steady,
    };
    Some((level, Noise { relative, kind }))
}

/// Whether sorted values fall in two sizeable groups, far apart for their widths.
fn has_two_modes(sorted: &[f64]) -> bool {
    let least = (sorted.len() / 6).max(4);
    let middle_half = |group: &[f64]| quantile(group, 0.75) - quantile(group, 0.25);
    (least..=sorted.len().saturating_sub(least)).any(|split| {
        let (low, high) = sorted.split_at(split);
        quantile(high, 0.1) - quantile(low, 0.9) > 1.5 * (middle_half(low) + middle_half(high))
    })
}

pub(super) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    if values.len() <= FEW {
        sort_few(&mut values);
        return values;
    }
    // Integers sort faster. Flipping all but the sign of a negative float's bits orders them alike.
    let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let mut keys: Vec<i64> = values.into_iter().map(|value| flip(value.to_bits().cast_signed())).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip(key).cast_unsigned())).collect()
}

/// An insertion sort without branches, which the processor would mispredict on noisy values.
pub(super) fn sort_few(values: &mut [f64]) {
    for count in 1..values.len() {
        let mut carried = values[count];
        for value in &mut values[..count] {
            let met = *value;
            *value = if met < carried { met } else { carried };
            carried = if met > carried { met } else { carried };
        }
        values[count] = carried;
    }
}

/// The median; NaN without values.
pub(super) fn median(values: &[f64]) -> f64 {
    model::median(&mut values.to_vec()).unwrap_or(f64::NAN)
}

pub(super) fn mean(values: &[f64]) -> f64 {
    let share = (values.len() as f64).recip();
    values.iter().map(|value| value * share).sum::<f64>().min(f64::MAX)
}

/// A level times a factor, kept finite since levels are stored as JSON.
pub(super) fn scale(level: f64, factor: f64) -> f64 {
    (level * factor).min(f64::MAX)
}

/// Interpolates between sorted values, of which there is at least one.
pub(super) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (low, high) = (sorted[place as usize], sorted[(place as usize + 1).min(sorted.len() - 1)]);
    low + (high - low) * (place - (place as usize) as f64)
}

/// A standard deviation of sorted values that ignores the outer tenth on each side.
pub(super) fn spread(sorted: &[f64]) -> f64 {
    (quantile(sorted, 0.9) - quantile(sorted, 0.1)) / 2.563
}

/// The standard deviation that the middle half of sorted values suggests, or half their [`spread`].
pub(super) fn bulk(sorted: &[f64]) -> f64 {
    ((quantile(sorted, 0.75) - quantile(sorted, 0.25)) / 1.349).max(spread(sorted) / 2.0)
}

/// The mean of the middle half. Unlike the median it does not jump between two modes.
pub(super) fn centre(values: &[f64]) -> f64 {
    let values = sorted(values.iter().copied());
    let outer = (values.len() + 1) / 4;
    mean(&values[outer..values.len() - outer])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_values_and_many_are_sorted_alike() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..3 * FEW {
            let mut values = Vec::from_iter((0..count).map(|_| f64::from(random.i8(-9..9)) / 4.0));
            let ours = sorted(values.clone());
            values.sort_by(f64::total_cmp);
            assert_eq!(ours, values);
        }
    }
}
