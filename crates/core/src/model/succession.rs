//! Series that end, and those that take their place.

use serde::{Deserialize, Serialize};

use super::SeriesIndex;

/// The end of a change's series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    /// The hash of the last commit at which the series was measured.
    pub last: String,
    pub cause: DepartureCause,
}

/// `level` is the first level of the series that took over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DepartureCause {
    Removed,
    Renamed { to: String, level: f64 },
    NewVersion { level: f64 },
    PlatformRetired,
}

/// An earlier name or version of a benchmark, whose runs serve as the history of a new series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predecessor {
    /// If this equals the new series' name, the predecessor is an earlier version.
    pub benchmark: String,
    /// The predecessor's series, then the series that came before that.
    pub series: Vec<SeriesIndex>,
    /// Whether the change lies exactly where the new series took over.
    pub ends_at_step: bool,
}
