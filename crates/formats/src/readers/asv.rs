//! asv's result files, versions 1 and 2: one a commit, machine and environment.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::model::class_of;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Format;
use crate::budget::MemoryBudget;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Members, Number, Texts};
use crate::limits::{check_name, excerpt};
use crate::source::Source;
use crate::{Facts, spelling, units};

pub const FORMAT: Format = Format { name: "asv", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    source.outline.has(&["commit_hash", "results"]) || source.outline.has(&["commit_hash", "env_name"])
}

#[derive(Deserialize)]
struct File<'a> {
    commit_hash: String,
    date: Option<Value>,
    #[serde(default)]
    params: Texts,
    #[serde(default)]
    env_vars: Texts,
    /// Version 2 only.
    result_columns: Option<Vec<String>>,
    #[serde(borrow)]
    results: Members<&'a RawValue>,
    /// Version 1 keeps these two apart from the results.
    #[serde(default)]
    benchmark_version: Texts,
    #[serde(default)]
    started_at: HashMap<String, Number>,
}

/// One benchmark function, with a value for each combination of its parameters.
#[derive(Default)]
struct Row {
    /// Null is a failure, and NaN a skip.
    result: Vec<Option<Number>>,
    params: Vec<Vec<String>>,
    samples: Vec<Option<Vec<Number>>>,
    version: Option<String>,
    started_at: Option<Number>,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let mut file: File<'_> = json::parse(source.text)?;
    let mut draft = platform(file.params.0, file.env_vars.0);
    draft.facts.commit = Some(file.commit_hash);
    draft.facts.time = source.json_time(file.date).context("date")?;
    let declared = LazyCell::new(|| declared_units(source));
    for (name, raw) in file.results.0 {
        let mut row = row(source.text, raw, file.result_columns.as_deref())
            .with_context(|| format!("benchmark {:?}", excerpt(&name)))?;
        row.version = row.version.or_else(|| file.benchmark_version.0.remove(&name));
        let started = row.started_at.or_else(|| file.started_at.remove(&name)).filter(|at| at.0 > 0.0);
        let started = started.and_then(|at| Timestamp::from_millisecond(at.0 as i64).ok());
        draft.measured_at = draft.measured_at.into_iter().chain(started).min();
        let (metric, unit) = match kind(&name) {
            Some(kind) => kind,
            None => {
                let declared = declared.as_ref().map_err(|error| anyhow!("its benchmarks.json: {error}"))?;
                let unit = declared.get(&name).map_or(units::UNKNOWN, String::as_str);
                (units::metric_name(unit), unit)
            }
        };
        add_cases(&mut draft, &name, row, metric, unit, source.budget)?;
    }
    draft.alone()
}

/// Python's version, the requirements and the variables define the platform; hardware does not.
fn platform(mut params: BTreeMap<String, String>, variables: BTreeMap<String, String>) -> Draft {
    let mut draft = Draft { archived: true, ..Draft::of("asv") };
    for key in ["cpu", "num_cpu"] {
        draft.note(key, params.remove(key));
    }
    // The amount differs by a few pages from boot to boot.
    params.remove("ram");
    let machine = params.remove("machine").filter(|name| !spelling::is_hosted_runner(name));
    let (os, arch) = (params.remove("os"), params.remove("arch"));
    let unpinned = |version: String| if version.is_empty() { "latest".to_owned() } else { version };
    let config = params.into_iter().map(|(key, version)| (key, unpinned(version))).chain(variables).collect();
    Draft { facts: Facts { machine, os, arch, config, ..Facts::default() }, ..draft }
}

fn row(text: &str, raw: &RawValue, columns: Option<&[String]>) -> Result<Row> {
    let cells: Vec<(String, &RawValue)> = match (columns, raw.get().as_bytes().first()) {
        (Some(columns), Some(b'[')) => {
            columns.iter().cloned().zip(json::parse_part::<Vec<&RawValue>>(text, raw.get())?).collect()
        }
        (_, Some(b'{')) => json::parse_part::<Members<_>>(text, raw.get())?.0,
        _ => vec![("result".to_owned(), raw)],
    };
    let mut row = Row::default();
    for (column, cell) in cells.iter().map(|(column, cell)| (column, cell.get())).filter(|c| c.1 != "null") {
        match column.as_str() {
            "result" if cell.starts_with('[') => row.result = json::parse_part(text, cell)?,
            "result" => row.result = vec![json::parse_part(text, cell)?],
            "params" => row.params = json::parse_part(text, cell)?,
            "samples" => row.samples = json::parse_part(text, cell)?,
            "version" => row.version = json::text_of(json::parse_part(text, cell)?),
            "started_at" => row.started_at = json::parse_part(text, cell)?,
            _ => {}
        }
    }
    Ok(row)
}

/// Cases are named as asv shows and filters them: `module.Class.time_sort(100, 'int')`.
fn add_cases(
    draft: &mut Draft,
    function: &str,
    row: Row,
    metric: &str,
    unit: &str,
    budget: &MemoryBudget,
) -> Result<()> {
    if row.result.is_empty() {
        draft.failed.push(function.to_owned());
        return Ok(());
    }
    let combinations = row.params.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let results = row.result.len();
    ensure!(
        combinations == results,
        "{:?} has {results} results for {combinations} cases",
        excerpt(function)
    );
    let mut samples = row.samples.into_iter();
    for (values, result) in row.params.iter().multi_cartesian_product().zip(row.result) {
        let name = match values.as_slice() {
            [] => function.to_owned(),
            _ => format!("{function}({})", values.iter().join(", ")),
        };
        check_name(&name)?;
        budget.spend_on_benchmark(&name)?;
        budget.spend(row.version.as_ref().map_or(0, String::len) as u64)?;
        budget.spend_on_metric(metric, unit)?;
        let samples = json::numbers(samples.next().flatten());
        match result {
            None => draft.failed.push(name),
            Some(Number(skipped)) if skipped.is_nan() => {}
            Some(Number(value)) => draft.cases.push(Case {
                class: Some(class_of(function).to_owned()),
                version: row.version.clone(),
                ..Case::new(name, vec![Measure::new(metric, unit, value).with_samples(samples)])
            }),
        }
    }
    Ok(())
}

/// The metric and unit that a function's prefix implies.
fn kind(name: &str) -> Option<(&'static str, &'static str)> {
    let function = name.rsplit('.').next()?.to_lowercase();
    [("time", ("time", "s")), ("peakmem", ("peak memory", "bytes")), ("mem", ("memory", "bytes"))]
        .into_iter()
        .find_map(|(prefix, kind)| function.starts_with(prefix).then_some(kind))
}

/// The units in `benchmarks.json`, which only `track_` functions need.
fn declared_units(source: &Source<'_>) -> Result<HashMap<String, String>> {
    #[derive(Deserialize)]
    struct Declared {
        unit: String,
    }
    let text = source.companion("benchmarks.json").or_else(|| source.companion("../benchmarks.json"));
    let Members::<&RawValue>(entries) = text.as_deref().map(json::parse).transpose()?.unwrap_or_default();
    let unit =
        |raw: &RawValue| serde_json::from_str::<Declared>(raw.get()).ok().map(|declared| declared.unit);
    Ok(entries.into_iter().filter_map(|(name, raw)| Some((name, unit(raw)?))).collect())
}
