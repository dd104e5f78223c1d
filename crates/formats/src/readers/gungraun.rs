//! What Gungraun prints, and iai-callgrind, as it was called before; also its JSON summaries.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::Format;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::json::{self, Number};
use crate::limits::excerpt;
use crate::number;
use crate::source::Source;

pub const FORMAT: Format = Format { name: "gungraun", recognise, read };

/// The new figure, then a bar and the old one, or the change in brackets.
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"^\s+{LABEL}\s+([0-9][0-9.]*)\s*([|(]|$)")).expect("the pattern is valid")
});
/// A long label has a line to itself.
static LONE_LABEL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"^\s+{LABEL}\s*$")).expect("the pattern is valid"));
/// perf's events may have modifiers, as in `cycles:u`.
const LABEL: &str = r"([A-Za-z](?:[^:|]|:[a-zA-Z])*):";

fn recognise(source: &Source<'_>) -> bool {
    // Tools such as DHAT count no instructions.
    let signs = ["  Instructions:", "=== PERF ===", "Gungraun result: ", "Iai-Callgrind result: "];
    let is_count = |line: &str| {
        FIGURE.captures(line).is_some_and(|found| &found[1] == "Instructions" || &found[3] == "|")
    };
    signs.iter().any(|sign| source.text.contains(sign)) && source.text.lines().any(is_count)
        || !summaries(source).is_empty()
}

fn summaries<'a>(source: &Source<'a>) -> Vec<&'a str> {
    let is_summary = |text: &&str| text.contains("\"benchmark_exe\"");
    let messages = if is_summary(&source.text) { source.messages() } else { Vec::new() };
    messages.into_iter().filter(is_summary).collect()
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let mut draft = Draft::of("gungraun");
    for text in summaries(source) {
        draft.cases.push(json::parse_part::<Summary>(source.text, text)?.into_case()?);
    }
    let (mut case, mut compared) = (Case::default(), false);
    // How many of the case's metrics Valgrind's tools gave, once perf's have begun.
    let mut before_perf = None;
    let mut above = "";
    for (line, number) in source.lines() {
        let label = std::mem::replace(&mut above, line);
        let goes_on =
            line.trim_start().starts_with(|c: char| c.is_ascii_digit()) && LONE_LABEL.is_match(label);
        let whole = if goes_on { Cow::Owned(format!("{label} {line}")) } else { Cow::Borrowed(line) };
        if let Some(found) = FIGURE.captures(&whole).filter(|_| !compared) {
            let cut_off = found[3].is_empty() && source.text.ends_with(line);
            ensure!(!cut_off, "line {number}: the line is truncated");
            let value = number::plain(&found[2]).with_context(|| format!("line {number}"))?;
            if case.measures.is_empty() {
                source.budget.spend_on_benchmark(&case.name)?;
            }
            source.budget.spend_on_metric(&found[1], "")?;
            add(&mut case, &found[1], value, before_perf.unwrap_or(0));
        } else if line.contains("=== PERF ===") {
            before_perf = before_perf.or(Some(case.measures.len()));
        } else if line.trim_start().starts_with("Comparison with") {
            compared = true;
        } else if is_heading(line, &case) {
            let done = std::mem::replace(&mut case, Case::new(name_in(line), Vec::new()));
            draft.cases.extend(Some(done).filter(|case| !case.measures.is_empty()));
            (compared, before_perf) = (false, None);
        }
    }
    draft.cases.extend(Some(case).filter(|case| !case.measures.is_empty()));
    draft.alone()
}

/// What a benchmark prints stands between its heading and its figures.
fn is_heading(line: &str, current: &Case) -> bool {
    let Some(word) = line.split(' ').next().filter(|word| !word.is_empty()) else { return false };
    word.contains("::") || !current.measures.is_empty() || !current.name.contains("::")
}

/// From `file::group::function id:(arguments)`, without the arguments, which are cut to fit.
fn name_in(heading: &str) -> String {
    let mut words = heading.split_whitespace();
    let path = words.next().unwrap_or_default();
    let id = words.next().and_then(|word| word.split(':').next());
    let id =
        id.filter(|id| !id.is_empty() && id.chars().all(|letter| letter.is_alphanumeric() || letter == '_'));
    id.map_or_else(|| path.to_owned(), |id| format!("{path} {id}"))
}

/// With several threads or processes, the last figure is their total. The first `kept` metrics are
/// another tool's, and stay.
fn add(case: &mut Case, label: &str, value: f64, kept: usize) {
    // perf's figures have a unit in brackets, with a prefix that is picked for each run.
    let (label, unit) =
        label.strip_suffix(']').and_then(|label| label.rsplit_once(" [")).unwrap_or((label, ""));
    let mut name = label.trim().to_lowercase();
    if case.measures[..kept].iter().take(100).any(|known| known.name == name) {
        name = format!("perf {name}");
    }
    // The simulated caches are summed up in the estimated cycles; alone, a few hits come and go.
    if ["hits", "accesses", "read+write", "rate"].iter().any(|ending| name.ends_with(ending)) {
        return;
    }
    let (factor, unit) = match unit {
        "" => (1.0, if name.contains("bytes") { "bytes" } else { "count" }),
        "kHz" => (1e3, "Hz"),
        other => number::without_prefix(other),
    };
    let measure = Measure::new(&name, unit, value * factor);
    match case.measures.iter_mut().take(100).find(|known| known.name == name) {
        Some(known) => *known = measure,
        None => case.measures.push(measure),
    }
}

#[derive(Deserialize)]
struct Summary {
    module_path: String,
    id: Option<String>,
    /// One for each of Valgrind's tools.
    profiles: Vec<Value>,
}

/// The keys of a summary, each with what the text calls it.
const METRICS: [(&str, &str); 6] = [
    ("Ir", "instructions"),
    ("EstimatedCycles", "estimated cycles"),
    ("TotalBytes", "total bytes"),
    ("TotalBlocks", "total blocks"),
    ("AtTGmaxBytes", "at t-gmax bytes"),
    ("Errors", "errors"),
];

impl Summary {
    fn into_case(self) -> Result<Case> {
        let name =
            self.id.map_or_else(|| self.module_path.clone(), |id| format!("{} {id}", self.module_path));
        let mut case = Case::new(name, Vec::new());
        for (key, label) in METRICS {
            let metric = self.profiles.iter().find_map(|profile| find(find(profile, "total")?, key));
            if let Some(figure) = metric.and_then(new_figure) {
                let place = || format!("benchmark {:?}, {key}", excerpt(&case.name));
                let Number(value) = Number::deserialize(figure).with_context(place)?;
                add(&mut case, label, value, 0);
            }
        }
        Ok(case)
    }
}

/// The layout around the keys changes from version to version.
fn find<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    match value {
        Value::Object(members) => {
            members.get(key).or_else(|| members.values().find_map(|inner| find(inner, key)))
        }
        Value::Array(items) => items.iter().find_map(|inner| find(inner, key)),
        _ => None,
    }
}

fn new_figure(metric: &Value) -> Option<&Value> {
    let figure =
        find(metric, "new").or_else(|| find(metric, "Left")).or_else(|| find(metric, "Both")?.get(0))?;
    Some(figure.get("Int").unwrap_or(figure))
}
