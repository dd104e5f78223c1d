//! JMH's JSON.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::Format;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Members, Number, Texts};
use crate::source::Source;
use crate::units;

pub const FORMAT: Format = Format { name: "jmh", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    let outline = &source.outline;
    outline.has(&["jmhVersion"]) || outline.has(&["benchmark", "primaryMetric"])
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Benchmark {
    benchmark: String,
    mode: String,
    threads: Option<Number>,
    jdk_version: Option<String>,
    vm_name: Option<String>,
    #[serde(default)]
    params: Texts,
    primary_metric: Score,
    #[serde(default)]
    secondary_metrics: Members<Score>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Score {
    score: Number,
    score_unit: String,
    /// By fork and iteration.
    raw_data: Option<Vec<Vec<Number>>>,
    /// By fork and iteration: values, each with how often it came.
    raw_data_histogram: Option<Vec<Vec<Histogram>>>,
}

type Histogram = Vec<(Number, Number)>;

fn read(source: &Source<'_>) -> Result<Drafts> {
    let benchmarks: Vec<Benchmark> = json::parse(source.text)?;
    ensure!(!benchmarks.is_empty(), "no results: it holds no benchmark");
    let mut draft = Draft::of("jmh");
    let runtime = [&benchmarks[0].vm_name, &benchmarks[0].jdk_version].into_iter().flatten().join(" ");
    draft.note("runtime", Some(runtime));
    draft.cases = benchmarks.into_iter().map(Benchmark::into_case).collect();
    draft.alone()
}

impl Benchmark {
    /// `shop.Index.find(size=10) [avgt, 4 threads]`.
    fn name(&self) -> String {
        let parameters = self.params.0.iter().map(|(key, value)| format!("{key}={value}")).join(", ");
        let parameters = if parameters.is_empty() { parameters } else { format!("({parameters})") };
        let threads =
            self.threads.filter(|count| count.0 > 1.0).map(|count| format!(", {} threads", count.0));
        format!("{}{parameters} [{}{}]", self.benchmark, self.mode, threads.unwrap_or_default())
    }

    fn into_case(self) -> Case {
        let name = self.name();
        let metric = units::metric_name(&self.primary_metric.score_unit);
        let secondary = self.secondary_metrics.0.into_iter().filter_map(|(key, score)| {
            let metric = match key.trim_start_matches('·') {
                "gc.alloc.rate.norm" => "allocated",
                // These grow with the number of operations, so a faster benchmark would look worse.
                other if other.starts_with("gc.") => return None,
                // The extremes of a sample are mere chance.
                other if other.ends_with("p0.00") || other.ends_with("p1.00") => return None,
                other => other,
            };
            // Profilers that print text leave a NaN here.
            (score.score.0 >= 0.0).then(|| score.into_measure(metric))
        });
        Case::new(name, [self.primary_metric.into_measure(metric)].into_iter().chain(secondary).collect())
    }
}

impl Score {
    fn into_measure(self, name: &str) -> Measure {
        let plain = self.raw_data.into_iter().flatten().flatten().map(|sample| sample.0);
        let means =
            self.raw_data_histogram.into_iter().flatten().flatten().filter(|bins| !bins.is_empty()).map(mean);
        Measure::new(name, &self.score_unit, self.score.0).with_samples(plain.chain(means).collect())
    }
}

fn mean(bins: Histogram) -> f64 {
    let total: f64 = bins.iter().map(|(value, count)| value.0 * count.0).sum();
    total / bins.iter().map(|(_, count)| count.0).sum::<f64>()
}
