//! Why a stored run is in no series.

use serde::{Deserialize, Serialize};

/// Where several reasons apply, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exclusion {
    /// A maintainer called the run wrong.
    Discarded,
    /// The run's file now gives other numbers for the same commit and platform.
    Replaced,
    /// Its commit is not on its branch.
    Dropped,
}

impl Exclusion {
    pub const ALL: [Self; 3] = [Self::Discarded, Self::Replaced, Self::Dropped];

    /// The database holds these names.
    pub fn name(self) -> &'static str {
        match self {
            Self::Discarded => "discarded",
            Self::Replaced => "replaced",
            Self::Dropped => "dropped",
        }
    }
}
