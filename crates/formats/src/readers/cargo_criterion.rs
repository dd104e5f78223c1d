//! cargo-criterion's JSON messages, one a line.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::Format;
use super::criterion_folder::per_iteration;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number};
use crate::limits::excerpt;
use crate::source::Source;

pub const FORMAT: Format = Format { name: "cargo-criterion", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    is_result(source.text) && source.messages().into_iter().any(is_result)
}

fn is_result(message: &str) -> bool {
    message.contains("\"benchmark-complete\"")
}

#[derive(Deserialize)]
struct Message {
    id: String,
    iteration_count: Vec<Number>,
    measured_values: Vec<Number>,
    unit: String,
    typical: Estimate,
}

#[derive(Deserialize)]
struct Estimate {
    estimate: Number,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let mut draft = Draft::of("criterion");
    for text in source.messages().into_iter().filter(|text| is_result(text)) {
        let message: Message = json::parse_part(source.text, text)?;
        let samples = per_iteration(&message.measured_values, &message.iteration_count);
        let samples = samples.with_context(|| format!("benchmark {:?}", excerpt(&message.id)))?;
        let measure = Measure::unnamed(&message.unit, message.typical.estimate.0).with_samples(samples);
        draft.cases.push(Case::new(message.id, vec![measure]));
    }
    draft.alone()
}
