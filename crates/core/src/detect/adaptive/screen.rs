//! A cheap test that rules out most quiet series before the full test.

use super::fit::{LEVEL_RUNS, MIN_RUNS, REACH};
use crate::detect::settings::Limits;
use crate::detect::stats::sort_few;

/// How many of the newest observations the screen looks at.
pub const SCREEN_RUNS: usize = REACH + LEVEL_RUNS;
/// How many older values give the screen its level.
const PROBES: usize = 15;

/// Whether some run of the newest `values` lies mostly on one side of the older ones, and far enough
/// from them that a step might matter.
pub fn may_have_stepped(values: &[f64], limits: Limits) -> bool {
    let values = &values[values.len().saturating_sub(SCREEN_RUNS)..];
    let older = values.len().div_ceil(2).min(values.len().saturating_sub(MIN_RUNS));
    if older == 0 {
        return false;
    }
    let mut probes = [0.0; PROBES];
    let probes = &mut probes[..older.min(PROBES)];
    let count = probes.len();
    probes.iter_mut().enumerate().for_each(|(probe, value)| *value = values[probe * older / count]);
    sort_few(probes);
    let level = probes[count / 2];
    let margin = (limits.relative * level / (1.0 + limits.relative)).max(limits.absolute) / 2.0;
    let (low, high) = ((level - margin).min(probes[count / 4]), (level + margin).max(probes[count * 3 / 4]));
    let (mut above, mut below) = (0, 0);
    values.iter().rev().take(REACH).any(|value| {
        above += if *value > high { 1 } else { -1 };
        below += if *value < low { 1 } else { -1 };
        above.max(below) >= MIN_RUNS as i32
    })
}
