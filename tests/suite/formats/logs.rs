//! Console output of benchmarks that print, return early or crash.

use super::*;

const GO_HEADER: &str = "goos: linux\ngoarch: amd64\npkg: shop/a\ncpu: Z80\n";
const GO_RESULT: &str = "BenchmarkOk-2   \t      10\t         5 ns/op\n";

fn go_failures(output: &str) -> Vec<String> {
    let log = format!("{GO_HEADER}{GO_RESULT}{output}exit status 2\nFAIL\tshop/a\t0.1s\nFAIL\n");
    let [run] = runs(read(log)).try_into().unwrap();
    assert_eq!(run.benchmarks.len(), 1);
    run.failed
}

#[test]
fn a_go_crash_is_a_failure() {
    let panic =
        |frame| format!("panic: boom\n\ngoroutine 7 [running]:\nshop/a.load()\n\t/a.go:3 +0x2\n{frame}\n");
    assert_eq!(go_failures(&panic("shop/a.BenchmarkLoad(0xc000?)")), ["shop/a.BenchmarkLoad"]);
    assert_eq!(go_failures(&panic("shop/a.BenchmarkLoad.func1(0xc000?)")), ["shop/a.BenchmarkLoad"]);
    assert_eq!(
        go_failures(&panic("created by shop/a.BenchmarkLoad in goroutine 6")),
        ["shop/a.BenchmarkLoad"]
    );
    assert_eq!(go_failures(&format!("BenchmarkLoad/big-2 \t{}", panic(""))), ["shop/a.BenchmarkLoad/big-2"]);
    assert_eq!(go_failures("2024/01/01 00:00:00 no data\n"), ["shop/a.Benchmark*"]);
    let unbuilt = format!("FAIL\tshop/b [build failed]\n{GO_HEADER}{GO_RESULT}PASS\nok  \tshop/a\t0.1s\n");
    assert_eq!(runs(read(unbuilt))[0].failed, ["shop/b.Benchmark*"]);
}

#[test]
fn neither_a_failures_parent_nor_a_skip_fails() {
    let output = "--- FAIL: BenchmarkSub/bad\n    a_test.go:7: no\n--- FAIL: BenchmarkSub\n\
                  BenchmarkSkip-2 \t       0\t       NaN ns/op\n--- BENCH: BenchmarkSkip-2\nFAIL\n";
    assert_eq!(go_failures(output), ["shop/a.BenchmarkSub/bad"]);
}

#[test]
fn what_a_go_benchmark_prints_changes_nothing() {
    let clean = runs(read(format!("{GO_HEADER}{GO_RESULT}PASS\n")));
    for text in [
        "...",
        "n=1",
        "a\tb",
        "commit: 12ms\n",
        "commit: 0ddba11\n",
        "branch: taken\n",
        "commit-time: 3ms\n",
        "cpu: 45%\n",
        "Benchmark data is loaded\n",
    ] {
        for count in ["      10", "1000000000"] {
            let log = format!("{text}{GO_HEADER}BenchmarkOk-2   \t{text}{count}\t         5 ns/op\nPASS\n");
            assert_eq!(runs(read(log)), clean, "{text}");
        }
    }
    assert_eq!(runs(read(format!("{GO_HEADER}n=1{GO_RESULT}PASS\n"))), clean);
}

#[test]
fn a_header_that_a_go_benchmark_prints_is_not_gos() {
    let log = |text| format!("{GO_HEADER}{text}{GO_RESULT}{text}{GO_RESULT}PASS\n");
    assert_eq!(runs(read(log("cpu: 45%\npkg: left-pad\n"))), runs(read(log(""))));
}

#[test]
fn a_log_is_not_taken_for_a_table() {
    let result = "BenchmarkOk-2 \t 10\t 5 ns/op\t 7 qps\t 9 p99-ns\n";
    for printed in ["", "rps: 7, p99: 9\n", "name,value\n"] {
        assert_eq!(
            lines_of(format!("{GO_HEADER}{printed}{result}{result}PASS\n")),
            [
                "shop/a.BenchmarkOk-2 in shop/a.BenchmarkOk: time 5 ns (2), qps 7 qps↑ (2), p99-ns 9 p99-ns (2)"
            ]
        );
    }
}

#[test]
fn a_wrapper_may_name_the_commit_of_each_go_run() {
    let log = ["aaaa111", "bbbb222"].map(|commit| format!("commit: {commit}\n{GO_HEADER}{GO_RESULT}PASS\n"));
    let commits: Vec<String> = runs(read(log.concat())).into_iter().map(|run| run.commit).collect();
    assert_eq!(commits, ["aaaa111", "bbbb222"]);
}

const DIVAN_HEADINGS: &str = "shop        fastest │ slowest │ median │ mean │ samples │ iters\n";
const DIVAN_COLUMNS: &str = "1 ns │ 3 ns │ 2 ns │ 2 ns │ 9 │ 9\n";

#[test]
fn a_divan_row_without_columns_spoils_no_other() {
    let after =
        |rows: &str| lines_of(format!("{DIVAN_HEADINGS}├─ first    {DIVAN_COLUMNS}{rows}"))[1..].to_vec();
    let measured = ["shop::a  b in shop: time 2 ns, allocations 0 count"];
    for printed in ["", "...", "loading  data\n", "one\n\ntwo\n"] {
        assert_eq!(after(&format!("╰─ a  b     {printed}{DIVAN_COLUMNS}\n")), measured, "{printed}");
    }
    let warning = "warning: No benchmark function registered for 'early'\n";
    for printed in ["", warning] {
        assert_eq!(after(&format!("├─ early    {printed}\n╰─ a  b     {DIVAN_COLUMNS}\n")), measured);
        assert!(after(&format!("╰─ early    {printed}\n\n")).is_empty());
    }
    for printed in ["", "loading\n", "\nthread 'main' panicked at a.rs:1:1:\nboom\n\n"] {
        assert_eq!(after(&format!("├─ broken   {printed}")), ["failed: shop::broken"], "{printed}");
    }
    let next_target =
        format!("├─ broken   {}╰─ b        {DIVAN_COLUMNS}", DIVAN_HEADINGS.replace("shop", "till"));
    assert_eq!(
        after(&next_target),
        ["till::b in till: time 2 ns, allocations 0 count", "failed: shop::broken"]
    );
    assert!(fault(&read(format!("{DIVAN_HEADINGS}├─ first    1 ns │ 3 n"))).contains("truncated"));
}

#[test]
fn divan_allocates_nothing_where_it_prints_nothing() {
    let details =
        ["alloc: │ │ │ │ │", "5 │ 5 │ 5 │ 5 │ │", "1 KB │ 1 KB │ 1 KB │ 1 KB │ │"].join("\n            ");
    let table = format!(
        "{DIVAN_HEADINGS}├─ none     {DIVAN_COLUMNS}╰─ five     {DIVAN_COLUMNS}            {details}\n"
    );
    assert_eq!(
        lines_of(table),
        [
            "shop::none in shop: time 2 ns, allocations 0 count, allocated 0 bytes, peak memory 0 bytes, grown 0 bytes",
            "shop::five in shop: time 2 ns, allocations 5 count, allocated 1000 bytes, peak memory 0 bytes, grown 0 bytes"
        ]
    );
}

#[test]
fn criterion_and_libtest_are_read_through_prints_and_crashes() {
    let crash = "error: bench failed, to rerun pass `--bench a`\n";
    for log in [
        format!(
            "Benchmarking a: Warming up for 3 s\n...a  time:   [1 ns 2 ns 3 ns]\nBenchmarking b: Warming up for 3 s\n{crash}"
        ),
        format!("test a ... loadingbench:    2 ns/iter (+/- 1)\ntest b ... {crash}"),
    ] {
        assert_eq!(lines_of(log), ["a in a: time 2 ns", "failed: b"]);
    }
    for first in ["Benchmarking a: Warming up for 3 s\n", "test a ... FAILED\n", "test a ... "] {
        assert_eq!(lines_of(format!("{first}{crash}")), ["failed: a"]);
    }
    let caught = "Benchmarking a: Warming up for 3 s\nthread 'main' panicked at a.rs:1:1\na  time:   [1 ns 2 ns 3 ns]\n";
    assert_eq!(lines_of(caught), ["a in a: time 2 ns"]);
}

#[test]
fn a_report_is_read_among_other_text() {
    for name in ["google-benchmark.json", "hyperfine.json", "jmh.json", "pytest.json", "custom.json"] {
        let report = std::fs::read_to_string(fixture(name)).unwrap();
        for (before, after) in
            [("no GPU found\n", ""), ("", "\ndone {}\n"), ("[info] start\nloading...", "bye")]
        {
            let text = format!("{before}{}{after}", report.trim());
            assert_eq!(runs(read(&text)), runs_in(name), "{name}: {before}");
            assert_eq!(runs(read(text.replace('\n', "\r\n"))), runs_in(name), "{name}: {before}");
        }
        assert_eq!(runs(read(format!("{report}\n{report}"))).len(), 2, "{name}");
        let cut = format!("starting\n{}", &report[..report.trim().len() - 9]);
        assert!(fault(&read(cut)).contains("truncated"), "{name}");
    }
}

#[test]
fn google_benchmark_is_read_through_prints_between_its_rows() {
    let row = |name| format!("    {{\n      \"name\": \"{name}\",\n      \"real_time\": 2\n    }}");
    let (start, end) =
        ("{\n  \"context\": {\n    \"num_cpus\": 4\n  },\n  \"benchmarks\": [\n", "\n  ]\n}\n");
    for printed in ["loading\n", "...", "a 5\" disk [\n"] {
        let text = format!("{printed}{start}{printed}{}{printed},\n{}{end}done\n", row("a"), row("b"));
        assert_eq!(lines_of(text), ["a in a: time 2 ns (1)", "b in b: time 2 ns (1)"], "{printed}");
    }
}
