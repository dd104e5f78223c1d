//! github-action-benchmark's custom JSON: an array of names, units and values.

use anyhow::Result;
use serde::Deserialize;

use super::Format;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "custom-json", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    source.outline.is_array && source.outline.has(&["name", "unit", "value"])
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a name, a unit and a value")]
struct Bench {
    name: String,
    value: Number,
    unit: String,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let benches: Vec<Bench> = json::parse(source.text)?;
    let case = |bench: Bench| Case::new(bench.name, vec![Measure::unnamed(&bench.unit, bench.value.0)]);
    Draft { cases: benches.into_iter().map(case).collect(), ..Draft::default() }.alone()
}
