//! Makes benchmarks of the rows of a suite's runs. The action writes a row for each figure.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use itertools::Itertools;
use perfsheriff_core::model::Better;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::draft::{Case, Measure, repeats};
use crate::limits::excerpt;
use crate::readers::go;
use crate::{json, units};

#[derive(Deserialize)]
#[serde(expecting = "an object with a name, a unit and a value")]
pub struct Row {
    name: String,
    /// Google Benchmark's estimates of complexity have none.
    #[serde(default, deserialize_with = "json::null_as_nan")]
    value: Option<f64>,
    unit: String,
    /// Go's `GOMAXPROCS`.
    #[serde(default, rename = "extra", deserialize_with = "procs")]
    procs: Option<u32>,
}

/// From `1000 times\n4 procs`. Go does not print a count of one.
fn procs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let extra = Value::deserialize(deserializer)?;
    let extra = extra.as_str().unwrap_or_default();
    let count = extra.lines().find_map(|line| line.trim().strip_suffix(" procs")?.parse().ok());
    Ok(count.or(extra.ends_with(" times").then_some(1)))
}

impl Row {
    fn value(&self) -> Result<f64> {
        self.value.with_context(|| format!("benchmark {:?} has no value", excerpt(&self.name)))
    }
}

/// What each name meant in the first run that had it. It keeps that meaning, and any other gets a longer name.
#[derive(Default)]
pub struct Suite {
    /// Each name's first `GOMAXPROCS`, or `None` if the name began with several.
    procs: HashMap<String, Option<u32>>,
    repeats: repeats::FirstCounts,
}

impl Suite {
    /// The benchmarks of one run. Call it for each run, oldest first.
    pub fn cases(&mut self, tool: &str, rows: Vec<Row>) -> Result<Vec<Case>> {
        let mut cases = match tool {
            "go" => self.go_cases(&rows)?,
            "googlecpp" => google_cases(&rows)?,
            _ => rows.into_iter().map(|row| plain_case(tool, row)).collect::<Result<_>>()?,
        };
        self.repeats.number_changed(&mut cases);
        Ok(cases)
    }

    /// A line of several figures gives a row that holds them all, and then a row `NAME - UNIT` for each.
    fn go_cases(&mut self, rows: &[Row]) -> Result<Vec<Case>> {
        let mut lines: Vec<(Case, Option<u32>)> = Vec::new();
        let mut in_first_row = HashSet::new();
        for row in rows {
            let line_name = row.name.strip_suffix(&row.unit).and_then(|name| name.strip_suffix(" - "));
            let name = line_name.unwrap_or(&row.name);
            // `-count` repeats a line at once. A name that comes back later is another package's.
            if lines.last().is_none_or(|(case, procs)| case.name != name || *procs != row.procs) {
                lines.push((Case::new(name, Vec::new()), row.procs));
                in_first_row.clear();
            }
            if line_name.is_some() && in_first_row.contains(row.unit.as_str()) {
                continue;
            }
            let mut words = row.unit.split_whitespace();
            let first = (row.value()?, words.next().unwrap_or_default());
            let others = words.tuples().filter_map(|(value, unit)| Some((value.parse().ok()?, unit)));
            let (case, _) = lines.last_mut().expect("a line was begun");
            for (value, unit) in [first].into_iter().chain(others) {
                let is_main = case.measures.first().is_none_or(|main| main.unit == unit);
                let metric = if is_main { units::metric_name(unit) } else { go::metric_name(unit) };
                case.add_sample(metric, unit, value)?;
                in_first_row.extend(line_name.is_none().then_some(unit));
            }
        }
        let counts = lines.iter().filter_map(|(case, procs)| Some((&case.name, (*procs)?))).into_group_map();
        for (name, counts) in counts {
            self.procs.entry(name.clone()).or_insert_with(|| counts.into_iter().all_equal_value().ok());
        }
        let named = |(mut case, procs): (Case, Option<u32>)| {
            if let Some(procs) = procs.filter(|_| self.procs.get(&case.name) != Some(&procs)) {
                // The package may follow, in brackets.
                case.name.insert_str(case.name.find(' ').unwrap_or(case.name.len()), &format!("-{procs}"));
            }
            without_lone_samples(case)
        };
        Ok(lines.into_iter().map(named).collect())
    }
}

/// Repetitions are the samples of one benchmark, and their aggregates say nothing more.
fn google_cases(rows: &[Row]) -> Result<Vec<Case>> {
    let names: HashSet<&str> = rows.iter().map(|row| row.name.as_str()).collect();
    let is_derived = |row: &Row| match row.name.rsplit_once('_') {
        Some((_, "BigO" | "RMS")) => true,
        Some((case, suffix @ ("mean" | "median" | "stddev" | "cv"))) => {
            names.contains(format!("{case}_stddev").as_str()) && (suffix != "mean" || names.contains(case))
        }
        _ => false,
    };
    let mut cases: Vec<Case> = Vec::new();
    for row in rows.iter().filter(|row| !is_derived(row)) {
        if cases.last().is_none_or(|case| case.name != row.name) {
            cases.push(Case::new(&row.name, Vec::new()));
        }
        let case = cases.last_mut().expect("a case was begun");
        case.add_sample(units::metric_name(&row.unit), &row.unit, row.value()?)?;
    }
    Ok(cases.into_iter().map(without_lone_samples).collect())
}

fn without_lone_samples(mut case: Case) -> Case {
    for measure in case.measures.iter_mut().filter(|measure| measure.samples.len() == 1) {
        measure.value = measure.samples.pop();
    }
    case
}

fn plain_case(tool: &str, row: Row) -> Result<Case> {
    // A custom suite has one direction for all that it holds, which a time or a rate knows better.
    let unit_tells = units::common(&row.unit).is_some_and(|(common, _)| common != units::BYTES);
    let better = match tool {
        "customBiggerIsBetter" if !unit_tells => Some(Better::Higher),
        "customSmallerIsBetter" if !unit_tells => Some(Better::Lower),
        _ => None,
    };
    let measure = Measure { better, ..Measure::unnamed(&row.unit, row.value()?) };
    Ok(Case::new(row.name, vec![measure]))
}
