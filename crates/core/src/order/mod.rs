//! The order of commits: by ancestry where it is known, and else by time.

pub mod estimate;
pub mod graph;
pub mod presence;

use crate::model::Position;

/// What a commit's position has been worked out from so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum PlacedBy {
    #[default]
    Nothing,
    Time,
    /// Git or GitHub was asked for its ancestry, whether or not it knew the commit.
    Ancestry,
}

/// A commit's position, and the facts that it follows from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub hash: String,
    /// The branch on which it was first seen.
    pub branch: String,
    pub time: Position,
    /// When it was first measured, if `time` is only its author's.
    pub measured: Option<Position>,
    /// The position that ancestry gives it.
    pub landed: Option<Position>,
    pub position: Position,
    pub stage: PlacedBy,
}
