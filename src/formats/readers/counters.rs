//! What the name of a Google Benchmark counter tells of it. The file gives neither unit nor direction.

use std::sync::LazyLock;

use regex::Regex;

use crate::formats::units;
use crate::model::Better;

/// Events of which fewer are better, although a faster program has more of them a second.
const FAULTS: [&str; 15] = [
    "miss",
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
const GAINS: [&str; 8] = ["throughput", "bandwidth", "bw", "speed", "speedup", "ipc", "recall", "accuracy"];

pub fn unit_and_direction(name: &str) -> (&str, Better) {
    match name {
        "bytes_per_second" => return ("bytes/s", Better::Higher),
        "items_per_second" => return ("items/s", Better::Higher),
        "max_bytes_used" | "total_allocated_bytes" | "net_heap_growth" => {
            return (units::BYTES, Better::Lower);
        }
        _ => {}
    }
    let words = words(name);
    let mut parts = words.splitn(2, |word| word == "per");
    let (amount, per) = (parts.next().unwrap_or_default(), parts.next().and_then(<[_]>::first));
    let has = |listed: &[&str]| {
        amount.iter().any(|word| listed.iter().any(|one| word == one || word.strip_suffix('s') == Some(one)))
    };
    let is_fault = amount.iter().any(|word| FAULTS.iter().any(|start| word.starts_with(start)));
    let is_rate = |unit: &str| units::usual_direction(unit) == Better::Higher;
    let per_time = per.is_some_and(|per| is_rate(&format!("x/{per}")));
    if per_time || amount.iter().any(|word| is_rate(word)) || is_rate(name) {
        let unit = if per_time && name.contains('/') { name } else { "count/s" };
        return (unit, if is_fault { Better::Unknown } else { Better::Higher });
    }
    let better = if is_fault {
        Better::Lower
    } else if per.is_some_and(|per| per == "cycle") || has(&GAINS) && !has(&["time", "latency"]) {
        Better::Higher
    } else if has(&COSTS) {
        Better::Lower
    } else if has(&["rate"]) {
        Better::Higher
    } else {
        Better::Unknown
    };
    ("count", better)
}

/// In lower case, with `per` for a slash: `rowsPerSec` and `Rows/sec` have the same.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\p{Lu}*[\p{Ll}0-9]+|\p{Lu}+|/").expect("the pattern is valid"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase().replace('/', "per")).collect()
}
