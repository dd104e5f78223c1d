//! What each column of a table holds, from its heading or from the config.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use perfsheriff_core::model::quantity::LoadMetric;
use serde::{Deserialize, Serialize};

use crate::units;

/// The `[formats.csv]` table of the config. Headings match whatever their case and punctuation.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The heading of each column that is not recognised by its name.
    pub columns: BTreeMap<Role, String>,
    /// Headings of further columns of values, each with its unit.
    pub metrics: BTreeMap<String, String>,
    /// Headings of columns that belong to the benchmark's name.
    pub parameters: Vec<String>,
    /// Headings of columns that belong to the platform.
    pub config: Vec<String>,
    /// The unit of values that come without one.
    pub unit: Option<String>,
    /// `.` or `,`, for a file that could mean either.
    pub decimal_mark: Option<DecimalMark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Name,
    Value,
    Unit,
    Metric,
    Better,
    Class,
    Version,
    Commit,
    Time,
    Branch,
    Machine,
    Os,
    Arch,
}

/// The usual headings, the likelier first.
const HEADINGS: [(Role, &[&str]); 13] = [
    (
        Role::Name,
        &["benchmark", "benchmark name", "name", "test", "test name", "bench", "case", "method", "command"],
    ),
    (
        Role::Value,
        &[
            "value",
            "score",
            "result",
            "mean",
            "median",
            "average",
            "avg",
            "real time",
            "duration",
            "elapsed",
            "latency",
        ],
    ),
    (Role::Unit, &["unit", "units", "time unit"]),
    (Role::Metric, &["metric", "measure", "metric name"]),
    (Role::Better, &["better"]),
    (Role::Class, &["class", "group"]),
    (Role::Version, &["benchmark version"]),
    (
        Role::Commit,
        &[
            "commit",
            "commit hash",
            "commit sha",
            "commit id",
            "git commit",
            "git sha",
            "git hash",
            "sha",
            "hash",
            "revision",
            "rev",
        ],
    ),
    (Role::Time, &["commit time", "commit date", "timestamp", "datetime", "date time", "date", "time"]),
    (Role::Branch, &["branch"]),
    (Role::Machine, &["machine", "runner", "queue"]),
    (Role::Os, &["os"]),
    (Role::Arch, &["arch", "architecture"]),
];
/// What load tests call a name.
const SCENARIOS: [&str; 7] = ["scenario", "endpoint", "label", "route", "url", "workload", "request"];
const PARAMETERS: [&str; 7] = ["params", "parameters", "args", "size", "input", "threads", "mode"];
/// Words in the headings of columns that describe the measuring and not the benchmark.
const STATISTICS: [&str; 20] = [
    "min",
    "max",
    "stddev",
    "std",
    "stdev",
    "sd",
    "error",
    "mean",
    "median",
    "range",
    "variance",
    "iteration",
    "iterations",
    "sample",
    "samples",
    "run",
    "repeat",
    "repetition",
    "trial",
    "notes",
];

/// A column of measured values.
pub struct Values {
    pub index: usize,
    /// `None` for the main column, whose metric is named in each row or after its unit.
    pub metric: Option<String>,
    pub unit: Option<String>,
    /// Only its heading suggests that it holds values, so it may hold remarks instead.
    pub is_guess: bool,
}

pub struct Columns {
    roles: HashMap<Role, usize>,
    /// The main one first.
    pub values: Vec<Values>,
    pub parameters: Vec<usize>,
    pub config: Vec<usize>,
    /// The columns that have no known meaning, but might tell two rows apart.
    pub unknown: Vec<usize>,
}

impl Columns {
    /// `None` unless the row has headings for a name and a value, or those of a load test.
    pub fn of(row: &[&str], settings: &Settings) -> Option<Self> {
        let mut free: Vec<Heading> =
            row.iter().enumerate().map(|(index, text)| Heading::new(index, text)).collect();
        let mut mapped = |name: &String| take(&mut free, |heading| heading.words == words(name));
        let mut roles: HashMap<Role, Heading> =
            settings.columns.iter().filter_map(|(role, name)| Some((*role, mapped(name)?))).collect();
        let mut further: Vec<Heading> = (settings.metrics.iter())
            .filter_map(|(name, unit)| Some(Heading { unit: Some(unit.clone()), ..mapped(name)? }))
            .collect();
        let mut parameters: Vec<usize> =
            settings.parameters.iter().filter_map(&mut mapped).map(|h| h.index).collect();
        let config = settings.config.iter().filter_map(&mut mapped).map(|heading| heading.index).collect();

        for (role, names) in HEADINGS {
            let fits = |heading: &Heading, name| {
                heading.stem == name && (role == Role::Value || heading.unit.is_none())
            };
            if !roles.contains_key(&role) {
                let found = names.iter().find_map(|&name| take(&mut free, |heading| fits(heading, name)));
                roles.extend(found.map(|heading| (role, heading)));
            }
        }
        parameters.extend(free.extract_if(.., |heading| heading.is_parameter()).map(|heading| heading.index));
        let has = |kind| free.iter().chain(roles.get(&Role::Value)).any(|heading| heading.load == Some(kind));
        let is_load_test = has(LoadMetric::Throughput) && has(LoadMetric::Latency);
        let errors: Vec<Heading> = free.extract_if(.., |heading| heading.is_errors(is_load_test)).collect();
        free.retain(|heading| !heading.is_statistic());
        further.extend(free.extract_if(.., |heading| heading.unit.is_some()));
        let mut guessed: Vec<Heading> = free.extract_if(.., |heading| heading.load.is_some()).collect();
        guessed.extend(errors.into_iter().map(Heading::into_errors));
        let is_scenario = |heading: &Heading| SCENARIOS.contains(&heading.stem.as_str());
        if !roles.contains_key(&Role::Name) && guessed.iter().chain(&further).any(|it| it.load.is_some()) {
            roles.extend(take(&mut free, is_scenario).map(|heading| (Role::Name, heading)));
        }

        // With no other column of values, `time` is how long it took and not when.
        let is_time = |heading: &Heading| heading.stem == "time";
        let main = roles.remove(&Role::Value).or_else(|| take(&mut free, is_time)).or_else(|| {
            let only_choice =
                further.is_empty() && !is_load_test && roles.get(&Role::Time).is_some_and(is_time);
            only_choice.then(|| roles.remove(&Role::Time))?
        });
        // A duration is the main metric, wherever its column stands.
        let common_unit =
            |heading: &Heading| heading.unit.as_deref().and_then(units::common).map(|(unit, _)| unit);
        further.sort_by_key(|heading| common_unit(heading) != Some(units::NANOSECONDS));
        let is_measured = main.is_some()
            || !further.is_empty()
            || guessed.iter().any(|it| it.load == Some(LoadMetric::Latency));
        let main = main.map(|h| Values { index: h.index, metric: None, unit: h.unit, is_guess: false });
        let named =
            |h: Heading, is_guess| Values { index: h.index, metric: Some(h.stem), unit: h.unit, is_guess };
        let further = further.into_iter().map(|heading| named(heading, false));
        let guessed = guessed.into_iter().map(|heading| named(heading, true));
        let values: Vec<Values> = main.into_iter().chain(further).chain(guessed).collect();
        let unknown = free.iter().map(|heading| heading.index).collect();
        let roles: HashMap<Role, usize> =
            roles.into_iter().map(|(role, heading)| (role, heading.index)).collect();
        let is_table = (roles.contains_key(&Role::Name) || is_load_test) && is_measured;
        is_table.then_some(Self { roles, values, parameters, config, unknown })
    }

    pub fn index(&self, role: Role) -> Option<usize> {
        self.roles.get(&role).copied()
    }
}

struct Heading {
    index: usize,
    words: String,
    /// The words without the unit.
    stem: String,
    unit: Option<String>,
    load: Option<LoadMetric>,
}

impl Heading {
    /// Knows a unit in `Time (ms)`, `time_ms` and `ns/op`.
    fn new(index: usize, text: &str) -> Self {
        // In a heading, `min` is the minimum.
        let is_unit = |unit: &str| !unit.eq_ignore_ascii_case("min") && units::is_known(unit);
        let bracketed =
            text.strip_suffix([')', ']', '）']).and_then(|text| text.rsplit_once(['(', '[', '（']));
        let whole =
            if words(text).contains(" per ") { words(text).replace(" per ", "/") } else { text.to_owned() };
        let (stem, unit) = match (bracketed, whole.rsplit_once(['_', ' '])) {
            (Some((stem, "UTC" | "utc")), _) => (stem, None),
            (Some(("p" | "P", _)), _) => (text, None),
            (Some((stem, unit)), _) | (_, Some((stem, unit))) if bracketed.is_some() || is_unit(unit) => {
                (stem, Some(unit.trim()))
            }
            _ if is_unit(&whole) => (units::metric_name(&whole), Some(whole.as_str())),
            _ => (text, None),
        };
        let unit = unit.map(str::to_owned);
        let load = LoadMetric::named(text).or_else(|| LoadMetric::named(stem));
        let mut heading = Self { index, words: words(text), stem: words(stem), unit, load };
        // Without its punctuation, `99%` or `p(99)` would no longer name a percentile.
        if load == Some(LoadMetric::Latency) && LoadMetric::named(&heading.stem) != load {
            heading.stem = stem.trim().to_lowercase();
        }
        if heading.words == "error" && text.contains('%') {
            heading.unit = Some("%".to_owned());
        }
        heading
    }

    /// Outside a load test, `Error %` is the margin of a mean.
    fn is_errors(&self, is_load_test: bool) -> bool {
        self.load == Some(LoadMetric::Errors)
            || is_load_test && self.words == "error" && self.unit.as_deref() == Some("%")
            || is_load_test && self.words == "failed"
    }

    /// A load test's `mean latency` is what it measures.
    fn is_statistic(&self) -> bool {
        let is_level = |word: &str| self.load.is_some() && ["mean", "median"].contains(&word);
        self.stem.split(' ').any(|word| STATISTICS.contains(&word) && !is_level(word))
    }

    /// `Failures/s` is no throughput, and a count does not take the unit of its row.
    fn into_errors(self) -> Self {
        let stem = match LoadMetric::named(&self.stem) {
            Some(LoadMetric::Errors) => self.stem,
            _ if self.words == "error" => "error rate".to_owned(),
            _ if self.words == "failed" => "failed requests".to_owned(),
            _ => self.words.clone(),
        };
        let is_share = ["rate", "ratio", "pct", "percent"].iter().any(|word| stem.contains(word));
        let unit = self.unit.unwrap_or_else(|| if is_share { units::UNKNOWN } else { "count" }.to_owned());
        Self { stem, unit: Some(unit), ..self }
    }

    fn is_parameter(&self) -> bool {
        self.unit.is_none() && PARAMETERS.contains(&self.stem.as_str())
            || ["param ", "parameter "].iter().any(|prefix| self.stem.starts_with(prefix))
    }
}

fn take(free: &mut Vec<Heading>, wanted: impl Fn(&Heading) -> bool) -> Option<Heading> {
    free.iter().position(wanted).map(|place| free.remove(place))
}

fn words(heading: &str) -> String {
    let heading = heading.to_lowercase();
    heading.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).join(" ")
}
