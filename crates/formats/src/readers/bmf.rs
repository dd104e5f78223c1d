//! Bencher Metric Format: benchmark, then measure, then value.

use anyhow::Result;
use serde::Deserialize;

use super::Format;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Members, Number};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "bmf", recognise, read };

/// The format has no marker, so nothing but its own keys may stand at the third level.
fn recognise(source: &Source<'_>) -> bool {
    let outline = &source.outline;
    !outline.is_array
        && outline.has_at(2, &["value"])
        && outline.has_only_at(2, &["value", "lower_value", "upper_value"])
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a value")]
struct Metric {
    value: Number,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let Members::<Members<Metric>>(benchmarks) = json::parse(source.text)?;
    let case = |(name, Members(metrics)): (String, Members<Metric>)| {
        let mut measures: Vec<Measure> =
            metrics.iter().map(|(key, metric)| measure(key, metric.value.0)).collect();
        measures.sort_by_key(|measure| measure.name != "time");
        Case::new(name, measures)
    };
    Draft { cases: benchmarks.into_iter().map(case).collect(), ..Draft::default() }.alone()
}

fn measure(key: &str, value: f64) -> Measure {
    match key.to_lowercase().as_str() {
        "latency" => Measure::new("time", "ns", value),
        "throughput" => Measure::new("throughput", "ops/s", value),
        _ => Measure::new(key, key, value),
    }
}
