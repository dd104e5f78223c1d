//! pytest-benchmark's JSON.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Format;
use crate::Facts;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "pytest-benchmark", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    let outline = &source.outline;
    outline.has(&["machine_info"]) || outline.has(&["benchmarks"]) && outline.has_at(1, &["fullname"])
}

#[derive(Deserialize)]
struct Report {
    #[serde(default)]
    machine_info: Machine,
    commit_info: Option<Commit>,
    datetime: Option<Value>,
    benchmarks: Vec<Benchmark>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Machine {
    node: Option<String>,
    machine: Option<String>,
    system: Option<String>,
    release: Option<String>,
    python_implementation: Option<String>,
    python_version: Option<String>,
    cpu: Value,
}

#[derive(Default, Deserialize)]
struct Commit {
    id: Option<String>,
    time: Option<Value>,
    branch: Option<String>,
}

#[derive(Deserialize)]
struct Benchmark {
    fullname: String,
    stats: Statistics,
}

#[derive(Deserialize)]
struct Statistics {
    mean: Number,
    rounds: Option<Number>,
    /// Some tools cut it short, and leave a note in it.
    data: Option<Box<RawValue>>,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let Report { machine_info: machine, commit_info, datetime, benchmarks } = json::parse(source.text)?;
    let known = |commit: &Commit| !matches!(commit.id.as_deref(), None | Some("unversioned" | "unknown"));
    let commit = commit_info.filter(known).unwrap_or_default();
    let facts = Facts {
        commit: commit.id,
        time: source.json_time(commit.time).context("commit_info.time")?,
        // `(detached head)` and `(unknown)` are no branches.
        branch: commit.branch.filter(|name| !name.starts_with('(')),
        os: machine.system,
        arch: machine.machine,
        ..Facts::default()
    };
    let mut draft = Draft { facts, os_version: machine.release, ..Draft::of("pytest-benchmark") };
    draft.measured_at = source.json_time(datetime).context("datetime")?;
    draft.set_host(machine.node);
    draft.note("cpu", machine.cpu["brand_raw"].as_str().or(machine.cpu["brand"].as_str()));
    let runtime = [machine.python_implementation, machine.python_version].iter().flatten().join(" ");
    draft.note("runtime", Some(runtime));
    draft.cases = benchmarks.into_iter().map(case).collect();
    draft.alone()
}

fn case(Benchmark { fullname, stats }: Benchmark) -> Case {
    let data: Option<Vec<Number>> = stats.data.and_then(|data| serde_json::from_str(data.get()).ok());
    let samples =
        json::numbers(data.filter(|data| stats.rounds.is_none_or(|rounds| rounds.0 == data.len() as f64)));
    // An id in brackets may hold anything, unmatched brackets too.
    let test = fullname.split('[').next().unwrap_or_default();
    Case {
        class: test.rsplit_once("::").map(|(class, _)| class.to_owned()),
        source: test.split_once("::").map(|(file, _)| file.to_owned()).filter(|file| !file.is_empty()),
        ..Case::new(&fullname, vec![Measure::new("time", "s", stats.mean.0).with_samples(samples)])
    }
}
