//! The `[health]` table of the config.

use perfsheriff_core::model::Duration;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub enabled: bool,
    pub label: String,
    /// In how many points in a row a benchmark must fail.
    pub failures: usize,
    /// The fewest commits, measured by other platforms, that a platform must miss to count as silent.
    pub missed_commits: usize,
    /// How long a platform has to measure a commit before that counts as missed.
    pub grace: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            label: "perf-health".to_owned(),
            failures: 2,
            missed_commits: 10,
            grace: Duration::seconds(12 * 3600),
        }
    }
}
