//! BenchmarkDotNet's JSON reports, full and brief. Each job is a run.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use perfsheriff_core::model::Better;
use serde::Deserialize;

use super::Format;
use super::disassembly::Listings;
use crate::Facts;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "benchmarkdotnet", recognise, read };

/// Parts of a job that say how to sample, not what is measured.
const SAMPLING: [&str; 8] = [
    "IterationCount",
    "IterationTime",
    "WarmupCount",
    "LaunchCount",
    "InvocationCount",
    "UnrollFactor",
    "PowerPlanMode",
    "RelativeError",
];

fn recognise(source: &Source<'_>) -> bool {
    source.outline.has(&["HostEnvironmentInfo"])
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Report {
    #[serde(default)]
    host_environment_info: Host,
    benchmarks: Vec<Benchmark>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Host {
    os_version: Option<String>,
    /// An object with a `Value` in version 0.9.
    processor_name: serde_json::Value,
    #[serde(alias = "ClrVersion")]
    runtime_version: Option<String>,
    architecture: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Benchmark {
    display_info: Option<String>,
    namespace: Option<String>,
    r#type: String,
    method: String,
    parameters: Option<String>,
    full_name: Option<String>,
    statistics: Option<Statistics>,
    memory: Option<Memory>,
    metrics: Option<Vec<Diagnosis>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Statistics {
    original_values: Option<Vec<Number>>,
    mean: Number,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Memory {
    bytes_allocated_per_operation: Option<Number>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Diagnosis {
    value: Number,
    descriptor: Descriptor,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Descriptor {
    id: String,
    unit: Option<String>,
    the_greater_the_better: bool,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let Report { host_environment_info: host, benchmarks } = json::parse(source.text)?;
    ensure!(!benchmarks.is_empty(), "no results: it holds no benchmark");
    let measured = benchmarks.iter().filter(|benchmark| benchmark.statistics.is_some());
    let mut listings = Listings::beside(source, measured.map(|b| (b.r#type.as_str(), b.method.as_str())));
    let mut jobs = IndexMap::new();
    for benchmark in benchmarks {
        let job = benchmark.display_info.as_deref().map(job).unwrap_or_default();
        let draft = jobs.entry(job.clone()).or_insert_with(|| host.draft(job));
        if draft.cases.is_empty() && draft.failed.is_empty() {
            let facts = draft.environment.values().chain(&draft.facts.os).chain(&draft.facts.arch);
            source.budget.spend_on_run(facts.map(String::len).sum())?;
        }
        if benchmark.statistics.is_some() {
            let disassembly = listings.next(&benchmark.r#type, &benchmark.method);
            draft.cases.push(Case { disassembly, ..benchmark.into_case() });
        } else {
            draft.failed.push(benchmark.name());
        }
    }
    Ok(jobs.into_values().map(Ok).collect())
}

impl Host {
    fn draft(&self, job: String) -> Draft {
        let config = Some(("job".to_owned(), job)).filter(|(_, job)| !job.is_empty()).into_iter().collect();
        let (os, arch) = (self.os_version.clone(), self.architecture.clone());
        let facts = Facts { os, arch, config, ..Facts::default() };
        let mut draft = Draft { facts, ..Draft::of("benchmarkdotnet") };
        draft.note("cpu", self.processor_name.as_str().or(self.processor_name["Value"].as_str()));
        draft.note("runtime", self.runtime_version.as_ref());
        draft
    }
}

/// From `Type.Method: Job-ABCDEF(Server=True, IterationCount=3) [Size=1]`, what lasts: `Server=True`.
fn job(display_info: &str) -> String {
    // A method's description stands in quotes, and may hold a colon.
    let described = display_info.split(": ").next().is_some_and(|start| start.contains(".'"));
    let job = display_info.split_once(if described { "': " } else { ": " }).map_or("", |(_, job)| job);
    let job = job.split(" [").next().unwrap_or_default();
    let (id, settings) = job.strip_suffix(')').and_then(|job| job.split_once('(')).unwrap_or((job, ""));
    let generated = id == "DefaultJob" || id.starts_with("Job-");
    let defining = |setting: &&str| match setting.split_once('=') {
        Some((key, value)) => value != id && !SAMPLING.iter().any(|ending| key.ends_with(ending)),
        None => !setting.is_empty(),
    };
    Some(id).filter(|_| !generated).into_iter().chain(settings.split(", ").filter(defining)).join(", ")
}

impl Benchmark {
    fn name(&self) -> String {
        let name = self.full_name.clone().unwrap_or_else(|| {
            let parts = [self.namespace.as_deref().unwrap_or_default(), &self.r#type, &self.method];
            parts.iter().filter(|part| !part.is_empty()).join(".")
        });
        match self.parameters.as_deref() {
            Some(parameters) if !parameters.is_empty() && !name.ends_with(')') => {
                let pairs = parameters.split('&').map(|pair| pair.replacen('=', ": ", 1)).join(", ");
                format!("{name}({pairs})")
            }
            _ => name,
        }
    }

    fn into_case(self) -> Case {
        let name = self.name();
        let time = self.statistics.map(|statistics| {
            Measure::new("time", "ns", statistics.mean.0)
                .with_samples(json::numbers(statistics.original_values))
        });
        let allocated = self.memory.and_then(|memory| memory.bytes_allocated_per_operation);
        let allocated =
            allocated.filter(|bytes| bytes.0 >= 0.0).map(|bytes| Measure::new("allocated", "bytes", bytes.0));
        let diagnosed = self.metrics.into_iter().flatten().filter_map(Diagnosis::into_measure);
        Case::new(name, time.into_iter().chain(allocated).chain(diagnosed).collect())
    }
}

impl Diagnosis {
    fn into_measure(self) -> Option<Measure> {
        let Descriptor { id, unit, the_greater_the_better } = self.descriptor;
        let name = match id.as_str() {
            // Collections only echo the allocated bytes.
            "" | "Allocated Memory" | "Gen0Collects" | "Gen1Collects" | "Gen2Collects" => return None,
            "InstructionRetired" => "instructions",
            other => other,
        };
        let better = Some(if the_greater_the_better { Better::Higher } else { Better::Lower });
        let measure = Measure::new(name, unit.as_deref().unwrap_or("Count"), self.value.0);
        (self.value.0 >= 0.0).then_some(Measure { better, ..measure })
    }
}

#[cfg(test)]
mod tests {
    use super::job;

    #[test]
    fn a_job_is_known_by_what_lasts() {
        assert_eq!(job("A.B: DefaultJob [Text=a: (b)]"), "");
        assert_eq!(job("A.B: Job-RIPEJG(Server=True, IterationCount=3) [Size=256]"), "Server=True");
        assert_eq!(job("A.B: Job-ABCDEF(InvocationCount=1, UnrollFactor=1)"), "");
        assert_eq!(job("A.'Parse: fast': .NET 8.0(Runtime=.NET 8.0)"), ".NET 8.0");
        assert_eq!(job("A.B: ShortRun(Jit=RyuJit, WarmupCount=3)"), "ShortRun, Jit=RyuJit");
    }
}
