//! Which part of the project a benchmark belongs to.

use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use super::decisions::Decisions;
use super::mutes::Mutes;
use crate::model::{Change, Incident, Pattern, Series, Verdict};

/// With more area labels than this, nobody would feel responsible.
const MAX_AREAS: usize = 3;

/// One `[[areas]]` entry of the config.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Area {
    pub label: String,
    #[serde(default)]
    pub benchmarks: Vec<Pattern>,
    #[serde(default)]
    pub owners: Vec<String>,
    /// Globs or folders that hold the area's code. Commits that change them rank higher as suspects.
    #[serde(default)]
    pub paths: Vec<Pattern>,
}

impl Area {
    pub fn holds(&self, series: &Series) -> bool {
        self.benchmarks.iter().any(|pattern| pattern.matches(&series.benchmark))
    }
}

/// The area labels of an incident's issue: the one that a maintainer chose, or those of the worst rows.
pub fn labels<'a>(
    incident: &Incident,
    decisions: &'a Decisions,
    mutes: &Mutes,
    areas_of: impl Fn(&Series) -> Vec<&'a str>,
) -> Vec<&'a str> {
    if let Some(chosen) = &decisions.area {
        return vec![chosen];
    }
    let mut rows = ranked_rows(incident);
    let counts = |change: &&Change| change.verdict != Some(Verdict::Noise) && !mutes.cover(change);
    if rows.iter().any(counts) {
        rows.retain(counts);
    }
    let found = rows
        .into_iter()
        .map(|change| &change.series)
        .unique_by(|series| &series.benchmark)
        .flat_map(areas_of);
    found.unique_by(|label| label.to_lowercase()).take(MAX_AREAS).collect()
}

/// The configured areas of the worst rows.
pub fn areas_of<'a>(incident: &Incident, areas: &'a [Area]) -> Vec<&'a Area> {
    let owning = |change: &Change| areas.iter().filter(|area| area.holds(&change.series)).collect_vec();
    let found = ranked_rows(incident).into_iter().flat_map(owning);
    found.unique_by(|area| area.label.to_lowercase()).take(MAX_AREAS).collect()
}

/// Open rows first, each group worst first. Empty if the environment explains the incident.
fn ranked_rows(incident: &Incident) -> Vec<&Change> {
    let rows = incident.worst_first().into_iter().filter(|_| !incident.follows_environment());
    rows.sorted_by_key(|change| !change.is_open()).collect()
}

/// `@login` or `@org/team`, if that is what `name` is, with or without its `@`.
pub fn mention(name: &str) -> Option<String> {
    let name_pattern = regex!(r"(?-u)^@?([[:alnum:]][\w-]{0,38}(?:/[\w.-]{1,100})?)$");
    name_pattern.captures(name.trim()).map(|found| format!("@{}", &found[1]))
}
