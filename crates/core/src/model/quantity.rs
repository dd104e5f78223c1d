//! What a metric's name or unit says of the quantity that it measures.

/// Whether values in that unit are counts or sizes, which the speed of the machine does not move.
pub fn is_count_or_size(unit: &str) -> bool {
    if unit == "ns" {
        return false;
    }
    let unit = unit.to_lowercase();
    let words = ["count", "byte", "alloc", "instruction", "block", "object"];
    !is_rate(&unit) && words.iter().any(|word| unit.contains(word)) || is_size(&unit)
}

/// Whether a unit is an amount of bytes or bits, such as `kB`, `Mbit` or `KB/op`.
pub fn is_size(unit: &str) -> bool {
    let unit = unit.to_lowercase();
    let amount = unit.split('/').next().unwrap_or_default().trim();
    let prefixes =
        ["", "k", "m", "g", "t", "p", "ki", "mi", "gi", "ti", "pi", "kilo", "mega", "giga", "tera"];
    let mut bare = prefixes.iter().filter_map(|prefix| amount.strip_prefix(prefix));
    let is_amount = bare.any(|bare| matches!(bare, "b" | "bit" | "bits" | "byte" | "bytes"));
    !is_rate(&unit) && (is_amount || matches!(amount, "ki" | "mi" | "gi"))
}

fn is_rate(unit: &str) -> bool {
    let unit = unit.replace(" per ", "/").replace("_per_", "/");
    let periods = ["ns", "us", "µs", "μs", "ms", "s", "sec", "second", "min", "minute", "h", "hour"];
    unit.rsplit_once('/').is_some_and(|(_, per)| periods.contains(&per.trim()))
}

/// What a load test measures. Each can get worse while the others stay as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadMetric {
    Throughput,
    Latency,
    Errors,
}

impl LoadMetric {
    /// Recognises a metric name such as `req/s`, `latency_p99`, `95% Line` or `Failure Count`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace("p(", "p");
        let words: Vec<&str> = name
            .split(|it: char| !it.is_alphanumeric() && it != '%')
            .filter(|word| !word.is_empty())
            .collect();
        let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
        let is_figure = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_percentile = |word: &&str| {
            let rank = word.strip_prefix('p').or(word.strip_suffix('%')).or(word.strip_suffix("th"));
            rank.is_some_and(|rank| is_figure(rank) && (rank.len() > 1 || !word.starts_with('p')))
        };
        let is_counted = has(&["count", "rate", "ratio", "pct", "percent", "requests", "req", "reqs"]);
        if has(&["errors", "errs", "failures", "fails", "timeouts", "5xx", "4xx", "non2xx"])
            || is_counted && has(&["error", "err", "failure", "fail", "failed"])
        {
            Some(Self::Errors)
        } else if has(&["throughput", "rps", "qps", "tps"])
            || is_rate(&name) && has(&["req", "reqs", "requests", "queries", "transactions"])
        {
            Some(Self::Throughput)
        } else if has(&["latency", "percentile"])
            || has(&["response"]) && has(&["time"])
            || words.iter().any(is_percentile) && !has(&["ci", "confidence", "error"])
        {
            Some(Self::Latency)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_known_in_any_unit_but_not_as_rates() {
        for unit in ["bytes", "kB", "KB", "MB", "GiB", "TB", "kilobytes", "Mbit", "KB/op", "Mi"] {
            assert!(is_size(unit) && is_count_or_size(unit), "{unit}");
        }
        for unit in ["MB/s", "bytes per second", "kB/ms", "ms", "m", "ns", ""] {
            assert!(!is_count_or_size(unit), "{unit}");
        }
    }

    #[test]
    fn a_load_tests_metrics_are_known_by_name() {
        for (names, kind) in [
            (&["RPS", "Requests/sec", "throughput"][..], Some(LoadMetric::Throughput)),
            (&["p99", "p(95)", "latency_p999", "99.9%", "95th pct"], Some(LoadMetric::Latency)),
            (&["errors", "Failures/s", "error_rate", "Failure Count"], Some(LoadMetric::Errors)),
            (&["Error", "p1", "95% CI", "cpu time", "Score Error (99.9%)"], None),
        ] {
            names.iter().for_each(|name| assert_eq!(LoadMetric::named(name), kind, "{name}"));
        }
    }
}
