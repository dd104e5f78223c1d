//! The order of commits: by ancestry where it is known, and else by time.

pub mod estimate;
pub mod graph;
pub mod presence;

use crate::model::Position;

/// How far a commit's place is worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    New,
    /// By time.
    Estimated,
    /// By ancestry, if anyone knew it.
    Asked,
}

/// All that is known of a commit's place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    pub hash: String,
    /// The branch on which it was first seen.
    pub branch: String,
    pub time: Position,
    /// When it was first measured, if `time` is only its author's.
    pub measured: Option<Position>,
    /// Where ancestry puts it.
    pub landed: Option<Position>,
    pub position: Position,
    pub stage: Stage,
}
