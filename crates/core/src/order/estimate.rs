//! When a commit landed, going by when it was first measured.
//!
//! An author's time can lie months before the day on which a rebased commit landed. Where commits are
//! measured as they land, one that was not there at the last measurement has landed since. A history
//! that was measured afterwards says nothing of the kind, and keeps its times.

use crate::model::Position;

const HOUR: i64 = 3_600_000_000;
/// Measurements this close together form one batch, in which order means nothing.
const BATCH: i64 = 12 * HOUR;
/// How far to look back to tell whether commits are measured as they land.
const LOOKBACK: i64 = 30 * 24 * HOUR;
/// Fewer commits than this show neither regular measuring nor a backfill.
const MIN_COMMITS: usize = 3;
/// The microseconds over which the commits that are moved behind one measurement are spread.
const ROOM: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommitTimes {
    pub measured: Position,
    pub authored: Position,
}

/// The position of each of `commits`, which are sorted. It depends only on the measurements up to
/// the end of the commit's own batch, so later ones move nothing.
pub fn positions(commits: &[CommitTimes]) -> Vec<Position> {
    let before = |time: i64| commits.partition_point(|commit| commit.measured < time);
    // The commits so far that were no part of a backfill.
    let mut steady: Vec<CommitTimes> = Vec::new();
    let position = |commit: &CommitTimes| {
        let batch = before(commit.measured - BATCH)..before(commit.measured + BATCH);
        let recent = &steady[steady.partition_point(|old| old.measured < commit.measured - LOOKBACK)..];
        let previous_batch = commits[..batch.start].last().map(|last| last.measured);
        if is_backfill(&commits[batch], previous_batch.unwrap_or(commit.measured - BATCH), recent) {
            return commit.authored;
        }
        let missed = previous_batch.filter(|&measured_at| commit.authored < measured_at && keeps_up(recent));
        steady.push(*commit);
        missed.map_or(commit.authored, |measured_at| just_after(measured_at, commit.authored))
    };
    commits.iter().map(position).collect()
}

/// Whether commits are measured as they land: most were written after the measuring began.
fn keeps_up(recent: &[CommitTimes]) -> bool {
    let Some(first) = recent.first() else { return false };
    let later = &recent[recent.partition_point(|commit| commit.measured < first.measured + BATCH)..];
    let new = later.iter().filter(|commit| commit.authored > first.measured).count();
    new >= MIN_COMMITS && 2 * new >= later.len()
}

/// Whether a batch measured far more old commits than the usual batch measures at all.
fn is_backfill(batch: &[CommitTimes], previous_batch: Position, recent: &[CommitTimes]) -> bool {
    let batches = recent.chunk_by(|a, b| a.measured / (2 * BATCH) == b.measured / (2 * BATCH)).count();
    let usual = recent.len().div_ceil(batches.max(1));
    let most = MIN_COMMITS.max(2 * usual).max(batch.len() / 2);
    // A batch of only new commits is no backfill however large it is, or a busy project would never count.
    batch.iter().filter(|commit| commit.authored < previous_batch).nth(most).is_some()
}

/// A position just after a measurement. The commits that are put there keep the order of their times.
fn just_after(measured_at: Position, authored: Position) -> Position {
    let age = (measured_at - authored) as f64 / LOOKBACK as f64;
    measured_at + 1 + (ROOM as f64 / (1.0 + age)) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 24 * HOUR;

    /// Two commits a night; every third was written weeks before it landed.
    fn nightly(nights: std::ops::Range<i64>) -> Vec<CommitTimes> {
        let commit = |number: i64| {
            let measured = number / 2 * DAY + number % 2 * HOUR;
            let age = if number % 3 == 0 { (10 + number * 7 % 90) * DAY } else { 5 * HOUR };
            CommitTimes { measured, authored: measured - age }
        };
        (2 * nights.start..2 * nights.end).map(commit).collect()
    }

    fn moved(mut commits: Vec<CommitTimes>) -> Vec<CommitTimes> {
        commits.sort();
        let placed = commits.iter().zip(positions(&commits));
        placed.filter(|(commit, position)| commit.authored != *position).map(|(commit, _)| *commit).collect()
    }

    /// One commit a day up to `until`, measured from `start` on in a scattered order.
    fn backfill(count: i64, until: i64, start: i64, pace: i64) -> Vec<CommitTimes> {
        let commit =
            |n: i64| CommitTimes { measured: start + n * pace, authored: until - n * 37 % count * DAY };
        (0..count).map(commit).collect()
    }

    #[test]
    fn a_rebased_commit_stands_in_the_day_before_its_measurement() {
        let commits = nightly(0..60);
        for (commit, position) in commits.iter().zip(positions(&commits)).skip(10) {
            assert!((commit.measured - DAY - HOUR..commit.measured).contains(&position), "{commit:?}");
        }
    }

    #[test]
    fn a_backfill_keeps_its_times_at_any_pace() {
        for pace in [HOUR / 60, HOUR, 13 * HOUR, 3 * DAY] {
            assert_eq!(moved(backfill(200, 0, HOUR, pace)), [], "{pace}");
        }
    }

    #[test]
    fn a_backfill_amid_nightly_runs_keeps_its_times_and_leaves_them_alone() {
        for (count, until) in [(100, -10 * DAY), (6, 38 * DAY)] {
            let both = [nightly(0..60), backfill(count, until, 40 * DAY + 12 * HOUR + 1, HOUR / 60)].concat();
            let (moved, nightly) = (moved(both), nightly(0..60));
            assert!(moved.iter().all(|commit| nightly.contains(commit)));
            assert_eq!(moved.iter().filter(|commit| commit.measured >= 42 * DAY).count(), 12);
        }
    }

    #[test]
    fn later_nights_move_nothing() {
        assert_eq!(positions(&nightly(0..60))[..40], positions(&nightly(0..20)));
    }
}
