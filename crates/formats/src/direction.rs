//! Which direction is better, going by a name, where the file does not say.

use perfsheriff_core::model::Better;
use perfsheriff_core::model::quantity::{LoadMetric, is_size};
use regex::regex;

use crate::units::{self, is_rate};

/// Events of which fewer are better, although a faster program has more of them a second.
const FAULTS: [&str; 16] = [
    "miss",
    "false",
    "error",
    "fault",
    "fail",
    "alloc",
    "retry",
    "retries",
    "stall",
    "collision",
    "mispredict",
    "drop",
    "loss",
    "timeout",
    "evict",
    "abort",
];
const COSTS: [&str; 24] = [
    "time",
    "latency",
    "duration",
    "ns",
    "us",
    "ms",
    "sec",
    "second",
    "cycle",
    "instruction",
    "branches",
    "memory",
    "mem",
    "rss",
    "heap",
    "peak",
    "size",
    "overhead",
    "inv",
    "inverse",
    "cpi",
    "p50",
    "p95",
    "p99",
];
const GAINS: [&str; 11] = [
    "throughput",
    "bandwidth",
    "bw",
    "speed",
    "speedup",
    "ipc",
    "mips",
    "recall",
    "accuracy",
    "success",
    "coverage",
];

/// The unit counts before the metric's name. Where neither tells, lower is better.
pub fn of_metric(metric: &str, unit: &str) -> Better {
    let is_errors = || LoadMetric::named(metric) == Some(LoadMetric::Errors);
    if unit == units::NANOSECONDS || is_size(unit) || is_errors() {
        return Better::Lower;
    }
    Name::of(unit).direction().or_else(|| Name::of(metric).direction()).unwrap_or(Better::Lower)
}

/// The unit and direction of a Google Benchmark counter, of which the file gives only the name.
pub fn of_counter(counter: &str) -> (&str, Better) {
    match counter {
        "bytes_per_second" => return ("bytes/s", Better::Higher),
        "items_per_second" => return ("items/s", Better::Higher),
        "max_bytes_used" | "total_allocated_bytes" | "net_heap_growth" => {
            return (units::BYTES, Better::Lower);
        }
        _ => {}
    }
    let name = Name::of(counter);
    let unit = if name.is_per_time() && counter.contains('/') {
        counter
    } else if name.is_rate() {
        "count/s"
    } else {
        "count"
    };
    // Google Benchmark's manual calls a count per second `FooRate`.
    let otherwise = if name.has(&["rate"]) { Better::Higher } else { Better::Unknown };
    (unit, name.direction().unwrap_or(otherwise))
}

struct Name<'a> {
    text: &'a str,
    /// The words before a slash or `per`, and the one after it.
    amount: Vec<String>,
    per: Option<String>,
}

impl<'a> Name<'a> {
    fn of(text: &'a str) -> Self {
        let mut words = words(text).into_iter();
        let amount = words.by_ref().take_while(|word| word != "per").collect();
        Self { text, amount, per: words.next() }
    }

    fn has(&self, listed: &[&str]) -> bool {
        let is_listed =
            |word: &str| listed.iter().any(|one| word == *one || word.strip_suffix('s') == Some(*one));
        self.amount.iter().any(|word| is_listed(word))
    }

    fn is_per_time(&self) -> bool {
        self.per.as_ref().is_some_and(|per| is_rate(&format!("x/{per}")))
    }

    fn is_rate(&self) -> bool {
        self.is_per_time() || self.amount.iter().any(|word| is_rate(word)) || is_rate(self.text)
    }

    fn direction(&self) -> Option<Better> {
        if self.amount.iter().any(|word| FAULTS.iter().any(|start| word.starts_with(start))) {
            let is_errors = LoadMetric::named(self.text) == Some(LoadMetric::Errors);
            return Some(if self.is_rate() && !is_errors { Better::Unknown } else { Better::Lower });
        }
        // A count of hits grows with the work done, and their share does not.
        let is_hit_rate =
            self.has(&["hit"]) && (self.text.contains('%') || self.has(&["rate", "ratio", "pct", "percent"]));
        let is_gain = (is_hit_rate || self.has(&GAINS)) && !self.has(&["time", "latency"]);
        if self.is_rate() || self.per.as_deref() == Some("cycle") || is_gain {
            Some(Better::Higher)
        } else {
            self.has(&COSTS).then_some(Better::Lower)
        }
    }
}

/// A name's words in lower case, with `per` for a slash. `rowsPerSec` and `Rows/sec` have the same words.
fn words(name: &str) -> Vec<String> {
    regex!(r"\p{Lu}*[\p{Ll}0-9]+|\p{Lu}+|/")
        .find_iter(name)
        .map(|word| word.as_str().to_lowercase().replace('/', "per"))
        .collect()
}
