//! Series that end, and those that take their place.

use serde::{Deserialize, Serialize};

use super::SeriesIndex;

/// The end of a change's series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    /// The hash of the last commit at which it was measured.
    pub last: String,
    pub cause: DepartureCause,
}

/// A `level` is that at which the successor began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DepartureCause {
    Removed,
    Renamed { to: String, level: f64 },
    NewVersion { level: f64 },
    PlatformRetired,
}

/// The earlier name or version whose runs stand in for a young series' past.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    /// The same name means an earlier version.
    pub benchmark: String,
    /// Its series, then those that it took the place of in turn.
    pub series: Vec<SeriesIndex>,
    /// Whether the change lies just where the one took the place of the other.
    pub ends_at_step: bool,
}
