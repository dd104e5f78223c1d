//! criterion's `<benchmark>/new/sample.json`, which `benchmark.json` beside it names.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Format;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "criterion-folder", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    source.outline.has(&["sampling_mode", "iters"]) || source.outline.has(&["iters", "times"])
}

#[derive(Deserialize)]
struct Sample {
    iters: Vec<Number>,
    times: Vec<Number>,
}

#[derive(Deserialize)]
struct Identity {
    full_id: String,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let folder = source.folder_and_name().0.rsplit('/').next().filter(|folder| !folder.is_empty());
    // `base` and saved baselines repeat an earlier run.
    if !source.origin.named && folder.unwrap_or(source.origin.root_name) != "new" {
        return Ok(Vec::new());
    }
    let Sample { iters, times } = json::parse(source.text)?;
    let identity =
        source.companion("benchmark.json").context("benchmark.json, which names it, is not beside it")?;
    let Identity { full_id } = json::parse(&identity).context("benchmark.json beside it")?;
    let samples = per_iteration(&times, &iters)?;
    let mean = samples.iter().sum::<f64>() / samples.len() as f64;
    let case = Case::new(full_id, vec![Measure::new("time", "ns", mean).with_samples(samples)]);
    Draft { cases: vec![case], ..Draft::of("criterion") }.alone()
}

/// criterion stores the total of each batch.
pub fn per_iteration(totals: &[Number], counts: &[Number]) -> Result<Vec<f64>> {
    ensure!(totals.len() == counts.len(), "{} times for {} iteration counts", totals.len(), counts.len());
    Ok(totals.iter().zip(counts).map(|(total, count)| total.0 / count.0).collect())
}
