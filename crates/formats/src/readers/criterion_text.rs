//! What criterion prints.

use anyhow::{Context, Result, bail};
use regex::{Captures, regex};

use super::Format;
use super::cargo_targets::{self, Targets};
use crate::draft::{Case, Drafts, Measure};
use crate::number;
use crate::source::Source;

pub const FORMAT: Format = Format { name: "criterion", recognise, read };

/// Finds an interval of times or rates. One of changes in percent has no space after its first figure.
fn interval_in(line: &str) -> Option<Captures<'_>> {
    regex!(r"(?:^|\s)(time|thrpt):\s+\[\s*([0-9][0-9.,]*(?:\s.*)?)$").captures(line)
}

fn recognise(source: &Source<'_>) -> bool {
    let text = source.text;
    text.contains("time:") && text.lines().any(|line| interval_in(line).is_some())
        || text.contains(": Warming up for ") && text.contains(cargo_targets::CRASH)
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let mut targets = Targets::default();
    let (mut above, mut running) = ("", None::<&str>);
    // A benchmark may catch its panic, and then has a result.
    let mut panicked = None;
    for (line, number) in source.lines() {
        // In a terminal, the result overwrites the progress.
        let line = line.trim_end().rsplit('\r').next().unwrap_or_default();
        if let Some(found) = interval_in(line) {
            let (value, unit) = middle(&found[2]).with_context(|| format!("line {number}"))?;
            source.budget.spend_on_metric(&found[1], unit)?;
            let before = line[..found.get_match().start()].trim();
            if &found[1] == "time" {
                let name = if before.is_empty() { above } else { before };
                // What the benchmark printed without a line break stands before its name.
                let name = running.take().filter(|running| name.ends_with(running.trim())).unwrap_or(name);
                source.budget.spend_on_benchmark(name)?;
                targets.add(Case::new(name, vec![Measure::unnamed(unit, value)]));
                panicked = None;
            } else if let Some(case) = targets.last_case() {
                // criterion picks a prefix for each run, and a series must keep its unit.
                let (factor, unit) = number::without_prefix(unit);
                case.measures.push(Measure::new("throughput", unit, value * factor));
            }
        } else if let Some((name, _)) =
            line.split_once("Benchmarking ").and_then(|(_, rest)| rest.split_once(": Warming up"))
        {
            targets.fail(panicked.take());
            running = Some(name);
        } else if line.contains("panicked at") || line.contains(cargo_targets::CRASH) {
            panicked = running.or(panicked);
        } else if let Some(target) = cargo_targets::started_by(line) {
            targets.fail(panicked.take());
            running = None;
            targets.start(target);
        } else if !line.is_empty() {
            above = line.trim();
        }
    }
    targets.fail(panicked);
    targets.into_draft("criterion").alone()
}

fn middle(interval: &str) -> Result<(f64, &str)> {
    let figures = interval.split_once(']').map(|(figures, _)| figures.split_whitespace().collect::<Vec<_>>());
    match figures.as_deref() {
        Some(&[_, _, value, unit, _, _]) => Ok((number::plain(value)?, unit)),
        Some(_) => bail!("expected three figures in the brackets, each with its unit"),
        None => bail!("the line is truncated"),
    }
}
