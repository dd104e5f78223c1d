//! How much memory reading one file may take.
//!
//! A megabyte of gzip can hold millions of benchmarks, and a process that runs out of memory cannot
//! report it. So the cost of each step is estimated, and spent before the step is taken.

use std::cell::Cell;

use anyhow::{Result, ensure};
use perfsheriff_core::model::Run;

use crate::draft::{Case, Measure};

const MIN_BYTES: u64 = 640 << 20;
const MAX_BYTES: u64 = 2 << 30;
/// A long history that is not packed takes less than this many times its size.
const BYTES_PER_STORED_BYTE: u64 = 30;

/// A text is there as bytes, and in up to two copies as it is cleaned and parsed.
pub const COPIES: u64 = 3;
const RUN_BYTES: usize = 2000;
const BENCHMARK_BYTES: usize = 800;
const METRIC_BYTES: usize = 250;
const OBJECT_BYTES: u64 = 400;

pub struct MemoryBudget {
    limit: u64,
    spent: Cell<u64>,
}

impl MemoryBudget {
    /// The budget of a file that has this size before it is unpacked.
    pub fn for_file(bytes: usize) -> Self {
        let limit = (bytes as u64).saturating_mul(BYTES_PER_STORED_BYTE).clamp(MIN_BYTES, MAX_BYTES);
        Self { limit, spent: Cell::new(bytes as u64) }
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent.get())
    }

    pub fn spend(&self, bytes: u64) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        check(self.spent.get(), self.limit)
    }

    /// What is spent during `work` is free again after it.
    pub fn refund_after<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.spent.get();
        let outcome = work();
        self.spent.set(before);
        outcome
    }

    /// As [`Self::refund_after`], for one file of an archive. A file that exceeds the budget fails alone,
    /// unless earlier files have taken much of the budget. Then the whole archive fails.
    pub fn refund_after_entry<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let (outcome, peak) = self.refund_after(|| (work(), self.spent.get()));
        if self.spent.get() > self.limit / 8 {
            check(peak, self.limit)?;
        }
        Ok(outcome)
    }

    /// Spends the cost of decoding and parsing bytes that are in memory already.
    pub fn spend_on_text(&self, bytes: &[u8]) -> Result<()> {
        self.spend((COPIES - 1) * bytes.len() as u64 + cost_of_parts(bytes))
    }

    /// Spends the cost of a run whose facts take that many bytes.
    pub fn spend_on_run(&self, facts: usize) -> Result<()> {
        self.spend((RUN_BYTES + facts) as u64)
    }

    /// The name counts three times, since it is also kept as a key and as a class.
    pub fn spend_on_benchmark(&self, name: &str) -> Result<()> {
        self.spend((BENCHMARK_BYTES + 3 * name.len()) as u64)
    }

    pub fn spend_on_case(&self, case: &Case) -> Result<()> {
        self.spend_on_benchmark(&case.name)?;
        case.measures.iter().try_for_each(|measure| self.spend_on_metric(&measure.name, &measure.unit))
    }

    /// Spends the cost of a metric's newest sample. The first sample pays for the metric itself.
    pub fn spend_on_sample(&self, measure: &Measure) -> Result<()> {
        match measure.samples.len() {
            1 => self.spend_on_metric(&measure.name, &measure.unit),
            // A list doubles as it grows.
            _ => self.spend(2 * size_of::<f64>() as u64),
        }
    }

    pub fn spend_on_metric(&self, name: &str, unit: &str) -> Result<()> {
        self.spend((METRIC_BYTES + name.len() + unit.len()) as u64)
    }

    /// Spends the cost of runs that are kept while the next file of an archive is read.
    pub fn spend_on_kept(&self, runs: &[Run]) -> Result<()> {
        for run in runs {
            let facts = run.config.iter().chain(&run.environment).chain(&run.links);
            let texts = facts.flat_map(|(key, value)| [key, value]).chain(&run.failed);
            self.spend_on_run(texts.map(|text| text.len() + size_of::<String>() * 3).sum())?;
            for benchmark in &run.benchmarks {
                self.spend_on_benchmark(&benchmark.name)?;
                self.spend(benchmark.disassembly.as_ref().map_or(0, String::len) as u64)?;
                for metric in &benchmark.metrics {
                    self.spend_on_metric(&metric.name, &metric.unit)?;
                    self.spend(size_of_val(metric.samples.as_slice()) as u64)?;
                }
            }
        }
        Ok(())
    }
}

/// A JSON value is parsed at once, so it gets the least budget however large its file is.
pub fn check_json_value(text: &str) -> Result<()> {
    let is_small = text.len() as u64 * OBJECT_BYTES <= MIN_BYTES;
    if is_small { Ok(()) } else { check(cost_of_parts(text.as_bytes()), MIN_BYTES) }
}

fn check(spent: u64, limit: u64) -> Result<()> {
    ensure!(
        spent <= limit,
        "it holds too much: reading it would take more than the limit of {} MiB of memory; split it into smaller files",
        limit >> 20
    );
    Ok(())
}

/// What the objects, lists, members and lines of a text take once they are parsed.
fn cost_of_parts(bytes: &[u8]) -> u64 {
    let cost = |byte: &u8| match byte {
        b'{' => OBJECT_BYTES,
        b'[' => 100,
        b':' => 64,
        b',' => 32,
        b'\n' => 16,
        // A byte that is no UTF-8 becomes three, in each copy.
        0x80.. => 4,
        _ => 0,
    };
    bytes.iter().map(cost).sum()
}
