//! Which changes belong in one incident.

use super::By;
use crate::model::{Change, Incident, Range};

/// The range that a new row must overlap. The rows of a settled incident need share no commit.
pub fn reach(incident: &Incident) -> Option<Range> {
    if incident.settled { incident.hull() } else { incident.range() }
}

/// Whether `change`, which is within reach of `incident`, belongs with its rows.
pub fn accepts(incident: &Incident, change: &Change, by: By) -> bool {
    let is_related = |row: &Change| row.range.overlaps(&change.range) && share_a_cause(row, change, by);
    incident.direction == change.direction && incident.changes.iter().rev().any(is_related)
}

pub fn should_merge(a: &Incident, b: &Incident, by: By) -> bool {
    let in_range = || a.range().zip(b.range()).is_some_and(|(a, b)| a.overlaps(&b));
    !a.settled
        && !b.settled
        && a.direction == b.direction
        && in_range()
        && a.changes.iter().any(|row| b.changes.iter().any(|other| share_a_cause(row, other, by)))
}

/// Expects two changes in one direction whose ranges overlap.
fn share_a_cause(a: &Change, b: &Change, by: By) -> bool {
    let (same_platform, same_class) = (a.platform == b.platform, a.series.class == b.series.class);
    // Branches have commits of their own, so ranges on two of them that overlap in time need not share one.
    let same_commits = a.range == b.range;
    let comparable = same_commits || a.platform.branch == b.platform.branch;
    // A change of one machine's environment explains nothing on another.
    let follows_environment = |change: &Change| change.whole_suite && !change.environment.is_empty();
    let same_kind = same_platform || follows_environment(a) == follows_environment(b);
    match by {
        By::Platform => same_platform,
        By::Class => same_class && comparable && same_kind,
        By::Cause => (same_platform || same_commits || same_class) && comparable && same_kind,
    }
}
