//! Commits, their order, and ranges of them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A commit's place in history: the microsecond at which it is taken to have landed.
///
/// That is the commit's time unless ancestry says otherwise. The commit table is the authority.
pub type Position = i64;

/// Commits compare by position, then by hash.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Commit {
    pub position: Position,
    pub hash: String,
    pub time: Timestamp,
}

impl Commit {
    /// When the commit is taken to have landed.
    pub fn landed(&self) -> Timestamp {
        Timestamp::from_microsecond(self.position).unwrap_or(self.time)
    }
}

/// The commits of `(baseline, compare]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Range {
    pub baseline: Commit,
    pub compare: Commit,
}

impl Range {
    /// Whether the two share a commit. Ranges that merely touch do not.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.baseline < other.compare && other.baseline < self.compare
    }

    pub fn intersection(&self, other: &Self) -> Option<Self> {
        self.overlaps(other).then(|| Self {
            baseline: (&self.baseline).max(&other.baseline).clone(),
            compare: (&self.compare).min(&other.compare).clone(),
        })
    }

    /// The narrowest range that holds both ranges.
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            baseline: (&self.baseline).min(&other.baseline).clone(),
            compare: (&self.compare).max(&other.compare).clone(),
        }
    }

    /// The commits that all ranges hold; if they share none, their hull.
    pub fn shared_by<'a>(ranges: impl Iterator<Item = &'a Self> + Clone) -> Option<Self> {
        let mut rest = ranges.clone();
        let first = rest.next()?.clone();
        rest.try_fold(first, |shared, range| shared.intersection(range)).or_else(|| Self::hull_of(ranges))
    }

    /// The narrowest range that holds them all.
    pub fn hull_of<'a>(mut ranges: impl Iterator<Item = &'a Self>) -> Option<Self> {
        let first = ranges.next()?.clone();
        Some(ranges.fold(first, |hull, range| hull.hull(range)))
    }

    pub fn commits_mut(&mut self) -> [&mut Commit; 2] {
        [&mut self.baseline, &mut self.compare]
    }
}

/// Whether `name` is a valid branch name that git cannot mistake for an option or a revision.
pub fn is_branch_name(name: &str) -> bool {
    let is_fine = |part: &str| !part.is_empty() && !part.starts_with(['.', '-']) && !part.ends_with(".lock");
    name.split('/').all(is_fine)
        && !name.contains("..")
        && !name.contains(|letter: char| letter.is_control() || " ~^:?*[\\{".contains(letter))
}
