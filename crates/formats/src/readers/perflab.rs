//! The .NET performance lab's reports.

use anyhow::{Context, Result};
use perfsheriff_core::model::Better;
use serde::Deserialize;
use serde_json::Value;

use super::Format;
use crate::Facts;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number, Texts};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "perflab", recognise, read };

/// The name of the counter that only microbenchmarks have.
const TIME: &str = "Duration of single invocation";
const BOOKKEEPING: [&str; 3] = ["Duration", "Operations", "Overhead invocation"];

fn recognise(source: &Source<'_>) -> bool {
    let outline = &source.outline;
    outline.has(&["tests"]) && (outline.has_at(1, &["counters"]) || outline.has(&["inLab"]))
}

#[derive(Deserialize)]
struct Report {
    tests: Vec<Test>,
    run: Option<Launch>,
    os: Option<Os>,
    build: Option<Build>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Launch {
    queue: Option<String>,
    configurations: Texts,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Os {
    name: Option<String>,
    architecture: Option<String>,
    machine_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Build {
    branch: Option<String>,
    architecture: Option<String>,
    git_hash: Option<String>,
    time_stamp: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    name: Option<String>,
    #[serde(default)]
    additional_data: Texts,
    counters: Vec<Counter>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counter {
    name: String,
    #[serde(default)]
    default_counter: bool,
    #[serde(default)]
    higher_is_better: bool,
    metric_name: Option<String>,
    results: Option<Vec<Number>>,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let Report { tests, run, os, build } = json::parse(source.text)?;
    let (run, os, build) = (run.unwrap_or_default(), os.unwrap_or_default(), build.unwrap_or_default());
    let stamp = source.json_time(build.time_stamp).context("build.timeStamp")?;
    let facts = Facts {
        // Without a commit, the stamp is merely when the report was written.
        time: stamp.filter(|_| build.git_hash.is_some()),
        commit: build.git_hash,
        branch: build.branch,
        machine: run.queue,
        os: os.name,
        // An x86 build on an x64 machine is another platform.
        arch: build.architecture.or(os.architecture),
        config: run.configurations.0,
    };
    let micro = tests.iter().any(Test::is_micro);
    let mut draft = Draft { facts, ..Draft::of(if micro { "benchmarkdotnet" } else { "perflab" }) };
    draft.measured_at = stamp.filter(|_| draft.facts.time.is_none());
    draft.set_host(os.machine_name);
    draft.cases = tests.into_iter().map(Test::into_case).collect();
    draft.alone()
}

impl Test {
    fn is_micro(&self) -> bool {
        self.counters.iter().any(|counter| counter.name == TIME)
    }

    fn into_case(mut self) -> Case {
        if self.is_micro() {
            self.counters.retain(|counter| !BOOKKEEPING.contains(&counter.name.as_str()));
        }
        self.counters.sort_by_key(|counter| !counter.default_counter);
        let name = self.name.filter(|name| !name.is_empty()).unwrap_or_else(|| "(unnamed test)".to_owned());
        let measures = self.counters.into_iter().filter_map(Counter::into_measure).collect();
        Case { disassembly: self.additional_data.0.remove("disasm"), ..Case::new(name, measures) }
    }
}

impl Counter {
    fn into_measure(self) -> Option<Measure> {
        let samples = Some(json::numbers(self.results)).filter(|samples| !samples.is_empty())?;
        let name = if self.name == TIME { "time" } else { &self.name };
        let better = Some(if self.higher_is_better { Better::Higher } else { Better::Lower });
        Some(Measure { better, ..Measure::sampled(name, &self.metric_name.unwrap_or_default(), samples) })
    }
}
