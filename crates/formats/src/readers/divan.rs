//! The tree that divan prints. Each figure is its median.
//!
//! divan prints a benchmark's name, runs it, and then prints its columns, so anything may stand between.

use anyhow::{Context, Result, ensure};
use regex::regex;

use super::{Format, cargo_targets};
use crate::budget::MemoryBudget;
use crate::draft::{Case, Draft, Drafts, Measure};
use crate::limits::{check_metrics, check_name};
use crate::source::Source;
use crate::{number, units};

pub const FORMAT: Format = Format { name: "divan", recognise, read };

const BAR: char = '│';
const BRANCHES: [&str; 2] = ["├─ ", "╰─ "];
/// What divan leaves out when it is zero: each metric, its unit, and its section.
const ALLOCATIONS: [(&str, &str, &str); 4] = [
    ("allocations", "count", "alloc:"),
    ("allocated", units::BYTES, "alloc:"),
    ("peak memory", units::BYTES, "max alloc:"),
    ("grown", units::BYTES, "grow:"),
];

fn recognise(source: &Source<'_>) -> bool {
    source.text.contains("│ slowest")
}

fn read(source: &Source<'_>) -> Result<Drafts> {
    let mut tree = Tree { draft: Draft::of("divan"), ..Tree::default() };
    for (line, number) in source.text.split_inclusive('\n').zip(1..) {
        tree.take(line, source.budget).with_context(|| format!("line {number}"))?;
    }
    tree.end_table();
    tree.draft.alone()
}

/// The state of a row that lacks its columns so far, going by the lines since its name.
#[derive(Clone, Copy, PartialEq)]
enum OpenRow {
    /// divan has ended the row, as it does for a function that returns without measuring.
    Ended,
    Running,
    Panicked,
}

#[derive(Default)]
struct Tree<'a> {
    draft: Draft,
    /// From the bench target down to the latest row.
    path: Vec<&'a str>,
    open: Option<OpenRow>,
    /// Where the first column starts, in characters.
    column: usize,
    /// The latest heading below a case, such as `alloc:`.
    section: &'a str,
    /// The index of the table's first case, and whether any of its cases has such a heading.
    first_case: usize,
    has_sections: bool,
}

impl<'a> Tree<'a> {
    fn take(&mut self, line: &'a str, budget: &MemoryBudget) -> Result<()> {
        let indent = line.len() - line.trim_start_matches([BAR, ' ']).len();
        // cargo draws trees too, but not inside a table.
        let row = BRANCHES.iter().find_map(|branch| line[indent..].strip_prefix(branch));
        let row = row.filter(|_| !self.path.is_empty());
        let indent = line[..indent].chars().count();
        let cells: Vec<&str> = row.unwrap_or(line).rsplitn(6, BAR).map(str::trim).collect();
        match (row, cells.as_slice()) {
            (_, &[_, _, _, _, "slowest", start]) => {
                // With `--no-fail-fast`, the next target's headings go on in the row of a panic.
                if row.is_some() {
                    self.start_row(indent, start)?;
                    self.open = Some(OpenRow::Panicked);
                }
                self.end_table();
                let before = start.trim_end_matches("fastest");
                let target = before.split_whitespace().next_back().unwrap_or_default();
                self.column = before[before.rfind(target).unwrap_or(0)..].chars().count();
                self.path = vec![target];
            }
            (Some(_), &[_, _, _, median, _, start]) => {
                self.start_row(indent, if median.is_empty() { start } else { without_last_figure(start) })?;
                self.take_time(median, budget)?;
            }
            (Some(row), _) => {
                let is_cut = cells.len() > 1 || !row.ends_with('\n') && !row.ends_with("  ");
                ensure!(!is_cut, "the line is truncated");
                let name = self.start_row(indent, row)?;
                let is_bare = row.ends_with('\n') && row.trim_end() == name;
                self.open = Some(if is_bare { OpenRow::Ended } else { OpenRow::Running });
                self.take_other(&row[name.len()..], false);
            }
            (None, &[_, samples, _, median, _, _]) if !samples.is_empty() => {
                if self.open.take().is_some() {
                    self.take_time(median, budget)?;
                }
            }
            (None, &[_, _, _, "", _, start]) => {
                self.section = start.trim_start_matches([BAR, ' ']);
                self.has_sections = true;
            }
            (None, &[_, _, _, median, _, _]) => self.take_detail(median, budget)?,
            (None, _) => self.take_other(line, line.trim().is_empty()),
        }
        Ok(())
    }

    /// `text` is the name, its padding, and whatever the benchmark has printed. Returns the name.
    fn start_row(&mut self, indent: usize, text: &'a str) -> Result<&'a str> {
        // The program has gone on, so the row before was no crash.
        self.open = None;
        self.section = "";
        // A name may hold two spaces, but it ends at least two before the first column.
        let widest = self.column.saturating_sub(indent + "├─ ".chars().count() + 2);
        let from = text.char_indices().nth(widest).map_or(text.len(), |(at, _)| at);
        let name = text[..text[from..].find("  ").map_or(text.len(), |gap| from + gap)].trim_end();
        self.path.truncate(indent / 3 + 1);
        self.path.push(name);
        check_name(&self.path.join("::")).map(|()| name)
    }

    /// A row without a time is a group, or ignored.
    fn take_time(&mut self, median: &str, budget: &MemoryBudget) -> Result<()> {
        let Some((value, unit)) = median.split_once(' ') else { return Ok(()) };
        let (factor, unit) = match unit {
            "m" => (60.0, "s"),
            "h" => (3600.0, "s"),
            "d" => (86400.0, "s"),
            other => (1.0, other),
        };
        let time = Measure::new("time", unit, number::plain(value)? * factor);
        let class = Some(self.path[..self.path.len() - 1].join("::"));
        let case = Case { class, ..Case::new(self.path.join("::"), vec![time]) };
        budget.spend_on_case(&case)?;
        ALLOCATIONS.iter().try_for_each(|(metric, unit, _)| budget.spend_on_metric(metric, unit))?;
        self.draft.cases.push(case);
        Ok(())
    }

    /// A counter's rate, or the count or size of allocations.
    fn take_detail(&mut self, median: &str, budget: &MemoryBudget) -> Result<()> {
        let (value, unit) = median.split_once(' ').unwrap_or((median, ""));
        let (factor, unit) = number::without_prefix(unit);
        let counted = if unit.is_empty() { "count" } else { units::BYTES };
        let allocation = ALLOCATIONS.iter().find(|known| (known.1, known.2) == (counted, self.section));
        let (metric, unit) = match (self.section, unit, allocation) {
            ("", "bytes/s", _) => ("throughput", unit),
            ("", rate, _) => (rate, rate),
            (_, _, Some(&(metric, unit, _))) => (metric, unit),
            _ => return Ok(()),
        };
        if let Some(case) = self.draft.cases.last_mut() {
            case.measures.push(Measure::new(metric, unit, number::plain(value)? * factor));
            check_metrics(case.measures.len())?;
            budget.spend_on_metric(metric, unit)?;
        }
        Ok(())
    }

    /// What a benchmark or cargo has printed. A table ends with a blank line.
    fn take_other(&mut self, text: &str, is_blank_line: bool) {
        if let Some(open) = self.open.as_mut() {
            if text.contains("panicked at") || text.contains(cargo_targets::CRASH) {
                *open = OpenRow::Panicked;
            } else if is_blank_line && *open == OpenRow::Running {
                *open = OpenRow::Ended;
            }
        }
        if cargo_targets::started_by(text).is_some() {
            self.end_table();
        }
    }

    fn end_table(&mut self) {
        if self.open.take().is_some_and(|open| open != OpenRow::Ended) {
            self.draft.failed.push(self.path.join("::"));
        }
        self.path.clear();
        // A table in which nothing allocates looks like one without the profiler, so the count is
        // always there for a first allocation to show against.
        let omitted =
            if std::mem::take(&mut self.has_sections) { &ALLOCATIONS[..] } else { &ALLOCATIONS[..1] };
        for case in &mut self.draft.cases[self.first_case..] {
            for (metric, unit, _) in omitted {
                if case.measures.iter().all(|measure| measure.name != *metric) {
                    case.measures.push(Measure::new(metric, unit, 0.0));
                }
            }
        }
        self.first_case = self.draft.cases.len();
    }
}

fn without_last_figure(text: &str) -> &str {
    &text[..regex!(r"[0-9.]+ \S+$").find(text).map_or(text.len(), |figure| figure.start())]
}
