//! What is read from each format.

use std::io::{Cursor, Write};

use super::*;

#[test]
fn each_format_is_recognised_and_read() {
    let listings = FILES.map(|name| format!("# {name}\n{}", listing(&runs_in(name))));
    insta::assert_snapshot!("each_format", listings.join("\n\n"));
}

#[test]
fn disassembly_goes_to_its_case() {
    let runs = runs_in("dotnet");
    let code = runs.iter().flat_map(|run| &run.benchmarks).map(|case| case.disassembly.as_deref().unwrap());
    let expected = [1, 8, 2].map(|n| format!("; Shop.Cart.Add()\n       mov       w0, #{n}\n       ret"));
    assert_eq!(code.collect::<Vec<_>>(), expected);
    assert_eq!(runs_in("perflab.json")[0].benchmarks[0].disassembly.as_deref(), Some("ret"));
}

#[test]
fn asv_keeps_versions_and_the_time_of_measuring() {
    let [run] = runs_in("asv").try_into().unwrap();
    assert!(
        run.benchmarks.iter().all(|case| case.version.as_ref().is_some_and(|version| version.len() == 64))
    );
    assert!(run.measured_at.unwrap() >= run.time);
    assert_eq!(run.commit.len(), 40);
}

#[test]
fn asv_tells_a_failure_from_a_skip() {
    let text = r#"{"commit_hash": "a", "date": 1700000000000, "version": 1, "results": {"time_broken": null,
        "time_skipped": NaN, "time_some": {"params": [["1", "2", "3"]], "result": [0.5, null, NaN]}}}"#;
    insta::assert_snapshot!(listing(&runs(read(text))), @r"
    asv on - - - {} {}
      time_some(1) in time_some: time 500000000 ns
      failed: time_broken
      failed: time_some(2)
    ");
}

#[test]
fn a_history_is_named_after_its_folder_however_it_is_reached() {
    let machines = |paths: &[&str]| {
        let paths: Vec<_> = paths.iter().map(|path| fixture(path)).collect();
        let mut names: Vec<_> = formats::read_paths(&paths, &options())
            .flat_map(runs)
            .map(|run| run.machine.name.unwrap())
            .collect();
        names.dedup();
        names
    };
    assert_eq!(machines(&["history"]), ["linux", "windows"]);
    assert_eq!(machines(&["history/linux/data.js", "history/windows"]), ["linux", "windows"]);
    assert_eq!(machines(&["history/linux"]), ["linux"]);

    let bytes = std::fs::read(fixture("history/linux/data.js")).unwrap();
    let polled = Input { name: "/srv/linux/data.js", path: "data.js", bytes: &bytes, companion: &|_| None };
    assert_eq!(runs(formats::read(&polled, &options())), runs_in("history/linux"));
}

#[test]
fn only_the_new_run_of_a_criterion_folder_counts() {
    assert_eq!(runs_in("criterion").len(), 1);
}

#[test]
fn old_google_benchmark_files_mark_aggregates_by_name_alone() {
    let rows = [
        ("a", 1),
        ("a", 3),
        ("a_mean", 2),
        ("a_stddev", 1),
        ("rolling_mean", 7),
        ("b_mean", 5),
        ("b_stddev", 1),
    ];
    let rows =
        rows.map(|(name, time)| format!(r#"{{"name": "{name}", "real_time": {time}, "time_unit": "us"}}"#));
    let text = format!(r#"{{"context": {{}}, "benchmarks": [{}]}}"#, rows.join(","));
    insta::assert_snapshot!(listing(&runs(read(text))), @r"
    google-benchmark on - - - {} {}
      a in a: time 2000 ns (2)
      rolling_mean in rolling_mean: time 7000 ns (1)
      b in b: time 5000 ns
    ");
}

#[test]
fn go_takes_events_commits_and_directions() {
    let lines = [
        "goos: linux\n",
        "commit: beef123\n",
        "Unit hits better=higher\n",
        "BenchmarkA-4 \t",
        " 10\t 5 ns/op\t 2 hits\n",
    ];
    let events = lines.map(|line| serde_json::json!({"Action": "output", "Output": line}).to_string());
    let [run] = runs(read(events.join("\n"))).try_into().unwrap();
    assert_eq!(run.commit, "beef123");
    assert_eq!(described(&run.benchmarks[0]), "BenchmarkA-4 in BenchmarkA: time 5 ns (1), hits 2 hits↑ (1)");
}

#[test]
fn a_go_failure_ahead_of_its_header_gets_its_own_package() {
    let fails = |name: &str| format!("--- FAIL: Benchmark{name}\n    a_test.go:8: no data\n");
    let passes =
        |package: &str| format!("goos: linux\npkg: {package}\ncpu: Z80\nBenchmarkFine-2 \t 10\t 5 ns/op\n");
    let ends = |package: &str| format!("FAIL\nexit status 1\nFAIL\tshop/{package}\t0.2s\n");
    let log = [
        [fails("First"), ends("a")].concat(),
        [passes("shop/b"), fails("Late"), ends("b")].concat(),
        [fails("Early"), passes("shop/c"), ends("c")].concat(),
        [fails("Only"), ends("d")].concat(),
    ];
    insta::assert_snapshot!(listing(&runs(read(log.concat()))), @r#"
    go on - linux - {} {"cpu": "Z80"}
      shop/b.BenchmarkFine-2 in shop/b.BenchmarkFine: time 5 ns (1)
      shop/c.BenchmarkFine-2 in shop/c.BenchmarkFine: time 5 ns (1)
      failed: shop/a.BenchmarkFirst
      failed: shop/b.BenchmarkLate
      failed: shop/c.BenchmarkEarly
      failed: shop/d.BenchmarkOnly
    "#);
}

#[test]
fn gungraun_may_count_no_instructions() {
    let total = r#"{"total": {"metrics": {"TotalBytes": {"values": {"new": 64}}}}}"#;
    let json = format!(r#"{{"benchmark_exe": "a", "module_path": "a::b", "profiles": [{total}]}}"#);
    for text in [&json, "a::b\n  ======= DHAT ====\n  Total bytes:   64|N/A\n\nGungraun result: Ok.\n"] {
        assert_eq!(described(&runs(read(text))[0].benchmarks[0]), "a::b in a: total bytes 64 bytes");
    }
}

#[test]
fn one_log_may_hold_several_harnesses_and_one_name_twice() {
    let bench = "test sort ... bench: 1,200 ns/iter (+/- 3)\n";
    let found = runs(read(format!("{bench}{bench}parse  time:   [1.0 ms 2.0 ms 3.0 ms]\n")));
    insta::assert_snapshot!(listing(&found), @r"
    criterion on - - - {} {}
      parse in parse: time 2000000 ns
    cargo on - - - {} {}
      sort #1 of 2 in sort: time 1200 ns
      sort #2 of 2 in sort: time 1200 ns
    ");
    assert_eq!(found[1].benchmarks[1].selector.as_deref(), Some("sort"));
}

#[test]
fn a_file_as_windows_or_a_terminal_saves_it_reads_like_a_clean_one() {
    for (name, text) in samples() {
        let clean = runs(read(&text));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let coloured = text.replace('\n', "\x1b[0m\n\x1b[1;32m");
        for saved in
            [windows.into_bytes(), utf16, coloured.into_bytes(), text.replace('\n', "\r").into_bytes()]
        {
            assert_eq!(runs(read(saved)), clean, "{name}");
        }
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn archives_are_read_like_files_and_folders() {
    let content = |name| std::fs::read(fixture(name)).unwrap();
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [
        ("LICENSE", b"MIT".to_vec()),
        ("a/Shop.Cart-asm.md", content("dotnet/Shop.Cart-asm.md")),
        ("a/Shop.Cart-report-full.json", content("dotnet/Shop.Cart-report-full.json")),
        ("cut.json", content("jmh.json")[..200].to_vec()),
        ("go.txt.gz", gzip(&content("go.txt"))),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    let reading = read_as("all.zip", zip.finish().unwrap().into_inner(), &options());
    assert!(fault(&reading).starts_with("all.zip/cut.json: line "));
    assert_eq!(reading.runs, [runs_in("dotnet"), runs_in("go.txt")].concat());
}

#[test]
fn the_config_gives_a_direction_that_the_file_does_not() {
    let mut options = options();
    options.settings.higher_is_better = vec![perfsheriff_core::model::Pattern::new("hit *")];
    let found = runs(read_as("a", std::fs::read(fixture("custom.json")).unwrap(), &options));
    assert_eq!(described(&found[0].benchmarks[1]), "hit rate in hit rate: value 93 %↑");
}
