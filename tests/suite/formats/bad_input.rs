//! Each fault gets a message with the file, the place and the cause.

use super::harnesses::gzip;
use super::*;

fn summary(metric: &str) -> String {
    format!(
        r#"{{"commit": "a", "time": "2024-01-01", "benchmarks": [{{"name": "b", "metrics": [{metric}]}}]}}"#
    )
}

const GOOD: &str = r#"{"name": "time", "unit": "ns", "value": 1}"#;

#[test]
fn messages_name_the_place_and_the_cause() {
    let faults = [
        summary(r#"{"name": "time", "unit": "ns", "value": "1,5"}"#),
        summary(r#"{"name": "time", "value": 1}"#),
        summary(r#"{"name": "time", "unit": "ns"}"#),
        summary(r#"{"name": "time", "unit": "ns", "value": 1, "better": "faster"}"#),
        summary(r#"{"name": "time", "unit": "ns", "value": NaN}"#),
        summary(GOOD).replace("2024-01-01", "01/02/2024"),
        summary(GOOD).replace(r#""b""#, &format!("{:?}", "x".repeat(9000))),
        r#"{"commit": "a", "time": "2024-01-01", "benchmarks": []}"#.to_owned(),
        r#"{"HostEnvironmentInfo": {}, "Benchmarks": []}"#.to_owned(),
        r#"window.BENCHMARK_DATA = {"entries": {}}"#.to_owned(),
        "goos: linux\nPASS\n".to_owned(),
        "goos: linux\nBenchmarkA 10 1,5 ns/op\n".to_owned(),
        "BenchmarkA 10 15 ns/op\nBenchmarkB 10 15 ns/".to_owned(),
        "sort  time:   [1.0 ms 2.".to_owned(),
        "test sort ... bench: 1,2".to_owned(),
        "[".repeat(100_000),
        "{\n \"comm".to_owned(),
        " \n".to_owned(),
    ];
    insta::assert_snapshot!("messages", faults.map(|text| fault(&read(text))).join("\n"));
}

#[test]
fn a_bad_run_spoils_no_other() {
    let (good, bad) = (summary(GOOD), summary("{}"));
    for text in [format!("{good}\n{bad}\n{good}\n"), format!("[{good},\n{bad},\n{good}]")] {
        let reading = read(text);
        assert!(fault(&reading).starts_with("results.json: line 2, column "), "{reading:?}");
        assert_eq!(reading.runs.len(), 2);
    }
}

#[test]
fn bad_numbers_are_left_out() {
    let metrics = r#"{"name": "time", "unit": "s", "value": -1, "samples": [NaN, 1, -Infinity, 3, 1e308, null]},
        {"name": "size", "unit": "B", "value": Infinity}"#;
    let [run] = runs(read(summary(metrics))).try_into().unwrap();
    assert_eq!(described(&run.benchmarks[0]), "b in b: time 2000000000 ns (2)");
}

#[test]
fn truncated_json_is_a_fault_wherever_it_is_cut() {
    for (name, text) in samples().filter(|(name, _)| name.ends_with(".json") || name.ends_with(".js")) {
        let text = text.trim_end().as_bytes();
        for length in (30..text.len()).step_by(text.len() / 20) {
            let message = fault(&read_as(name, &text[..length], &options()));
            assert!(message.contains("truncated"), "{name} at {length}: {message}");
        }
    }
}

#[test]
fn damaged_and_deeply_nested_archives_are_refused() {
    let packed = gzip(summary(GOOD).as_bytes());
    assert!(fault(&read(&packed[..30])).contains("truncated or damaged"));
    assert!(fault(&read(b"PK\x03\x04 and no more")).contains("truncated or damaged"));
    assert!(fault(&read(gzip(&gzip(&gzip(&packed))))).contains("nested deeper than the limit of 3"));
}

#[test]
fn a_huge_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(formats::MAX_FILE_BYTES + 1).unwrap();
    let reading = formats::read_paths(&[file.path().to_owned()], &options()).next().unwrap();
    assert!(fault(&reading).ends_with("holds more than the limit of 1 GiB"));
}

#[test]
fn other_files_are_passed_over() {
    for (name, text) in [
        ("LICENSE", "Benchmark results are provided as is, without warranty"),
        (".gitkeep", ""),
        ("machine.json", r#"{"machine": "lab-1", "version": 1}"#),
        ("package.json", r#"{"name": "a", "config": {"port": {"value": 1, "doc": "x"}}}"#),
        ("people.csv", "name,team\nAna,core\n"),
        ("build.log", "[1/9] Building\n[2/9"),
    ] {
        assert_eq!(runs(read_as(name, text, &options())), [], "{name}");
    }
}

/// `start`, and then `part` that many thousand times. Members of gzip may follow each other.
fn expanding(start: &str, part: &str, thousands: usize) -> Vec<u8> {
    [gzip(start.as_bytes()), gzip(part.repeat(1000).as_bytes()).repeat(thousands)].concat()
}

#[test]
fn a_small_file_that_expands_too_far_is_refused() {
    let benchmark = format!(r#"{{"name":"b","metrics":[{GOOD}]}},"#);
    for (name, packed) in [
        ("one-run.json.gz", expanding(r#"{"commit":"a","benchmarks":["#, &benchmark, 500)),
        ("many-runs.jsonl.gz", expanding("", &format!("{}\n", summary(GOOD)), 300)),
        ("wide.csv.gz", expanding("name,ms\n", &format!("a,1{}\n", ",".repeat(2000)), 11)),
    ] {
        let reading = read_as(name, packed, &options());
        assert!(fault(&reading).contains("MiB of memory") && reading.runs.is_empty(), "{name}");
    }
}

#[test]
fn a_file_of_bad_runs_is_given_up() {
    let reading = read(format!("{}\n{}", summary(GOOD), "x\n".repeat(2000)));
    assert!(fault(&reading).contains("1000 or more of its runs are bad, the first: line 2"), "{reading:?}");
}

#[test]
fn names_that_repeat_a_long_prefix_count_in_full() {
    let lines = (0..30_000).map(|number| format!("BenchmarkA{number} 1 1 ns/op\n"));
    let text = format!("pkg: {}\n{}", "p".repeat(8000), lines.collect::<String>());
    assert!(fault(&read(text)).contains("MiB of memory"));
}
