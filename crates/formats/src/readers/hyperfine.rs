//! hyperfine's JSON.

use anyhow::Result;
use itertools::Itertools;
use serde::Deserialize;

use super::Format;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number, Texts};
use crate::source::Source;

pub const FORMAT: Format = Format { name: "hyperfine", recognise, read };

fn recognise(source: &Source<'_>) -> bool {
    source.outline.has(&["results"]) && source.outline.has_at(1, &["command", "mean"])
}

#[derive(Deserialize)]
struct Report {
    results: Vec<Timing>,
}

#[derive(Deserialize)]
struct Timing {
    command: String,
    mean: Number,
    times: Option<Vec<Number>>,
    memory_usage_byte: Option<Vec<Number>>,
    /// Null where a signal ended the command.
    exit_codes: Option<Vec<Number>>,
    #[serde(default)]
    parameters: Texts,
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let mut draft = Draft::of("hyperfine");
    for timing in json::parse::<Report>(source.text)?.results {
        let name = timing.name();
        if timing.exit_codes.iter().flatten().any(|code| code.0 != 0.0) {
            draft.failed.push(name);
            continue;
        }
        let mut measures =
            vec![Measure::new("time", "s", timing.mean.0).with_samples(json::numbers(timing.times))];
        let memory = json::numbers(timing.memory_usage_byte);
        if memory.iter().any(|&bytes| bytes > 0.0) {
            measures.push(Measure::sampled("peak memory", "bytes", memory));
        }
        let selector = Some(timing.command).filter(|command| *command != name);
        draft.cases.push(Case { selector, ..Case::new(name, measures) });
    }
    draft.alone()
}

impl Timing {
    /// The command, and the parameters that do not show in it.
    fn name(&self) -> String {
        let hidden = self.parameters.0.iter().filter(|(_, value)| !self.command.contains(*value));
        match hidden.map(|(key, value)| format!("{key}={value}")).join(", ").as_str() {
            "" => self.command.clone(),
            parameters => format!("{} ({parameters})", self.command),
        }
    }
}
