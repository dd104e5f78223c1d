//! What libtest's `#[bench]` prints, and criterion with `--output-format bencher`.

use anyhow::{Context, Result, bail, ensure};
use regex::{Regex, regex};

use super::Format;
use super::cargo_targets::{self, Targets};
use crate::draft::{Case, Drafts, Measure};
use crate::number;
use crate::source::Source;

pub const FORMAT: Format = Format { name: "libtest", recognise, read };

/// What a benchmark prints can stand before `bench:`, or push it to a later line.
fn result_pattern() -> &'static Regex {
    regex!(r"(?m)(?:^|\.\.\. +)bench:\s+([0-9].*)|bench: +([0-9][0-9,.]* \S+ \(\+/-.*)")
}

fn recognise(source: &Source<'_>) -> bool {
    let text = source.text;
    let is_failed_test = |line: &str| line.starts_with("test ") && line.contains(" ... ") && is_failure(line);
    text.contains("bench:") && result_pattern().is_match(text)
        || text.contains(cargo_targets::CRASH) && text.lines().any(is_failed_test)
}

fn is_failure(line: &str) -> bool {
    line.trim_end().ends_with("FAILED") || line.contains(cargo_targets::CRASH)
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    // Only libtest itself counts what it measured; its imitators take other arguments.
    let genuine =
        source.text.lines().any(|line| line.contains(" measured;") && !line.contains(" 0 measured;"));
    let mut targets = Targets::default();
    let mut running = None;
    for (line, number) in source.lines() {
        let line = line.trim();
        if let Some((name, _)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ...")) {
            running = Some(name.trim());
        }
        if let Some(found) = result_pattern().captures(line) {
            let name = running.take().with_context(|| format!("line {number}: a result without a name"))?;
            let result = found.get(1).or(found.get(2)).map_or("", |result| result.as_str());
            let case = Case::new(name, measures(result).with_context(|| format!("line {number}"))?);
            source.budget.spend_on_case(&case)?;
            targets.add(case);
        } else if is_failure(line) {
            targets.fail(running.take());
        } else if line.starts_with("test ") && (line.ends_with("... ok") || line.contains("... ignored")) {
            running = None;
        } else if let Some(target) = cargo_targets::started_by(line) {
            targets.start(target);
        }
    }
    targets.into_draft(if genuine { "libtest" } else { "cargo" }).alone()
}

/// From `1,234.50 ns/iter (+/- 12.00) = 810 MB/s`.
fn measures(result: &str) -> Result<Vec<Measure>> {
    let (result, throughput) = result.split_once(" = ").unwrap_or((result, ""));
    ensure!(result.contains("(+/-"), "the line is truncated");
    let figure = |text: &str| match text.split_whitespace().collect::<Vec<_>>().as_slice() {
        [value, unit, ..] => Ok(Measure::unnamed(unit, number::grouped(value, '.')?)),
        _ => bail!("the line is truncated"),
    };
    [result, throughput].into_iter().filter(|text| !text.is_empty()).map(figure).collect()
}
