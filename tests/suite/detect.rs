//! The `detect` command, and the trials of the detector.

use std::process::Command;

use perfsheriff_core::detect::{Sample, TTest};
use serde_json::{Value, json};

use crate::support::binary::{Output, output, perfsheriff, shared, succeed};

/// A line of input whose series holds each level for 30 points.
fn series(id: &str, levels: &[f64]) -> Value {
    let points = levels.iter().flat_map(|level| vec![json!({"values": [level]}); 30]);
    json!({"id": id, "points": Vec::from_iter(points)})
}

fn detect(arguments: &[&str], input: impl AsRef<[u8]>, config: &str) -> (Output, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("series.jsonl"), input).unwrap();
    std::fs::write(folder.path().join("perfsheriff.toml"), config).unwrap();
    let done = output(
        perfsheriff(folder.path())
            .env("RAYON_NUM_THREADS", "1")
            .arg("detect")
            .args(arguments)
            .arg("series.jsonl"),
    );
    let lines = done.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (done, lines)
}

#[test]
fn online_prints_what_would_be_filed_and_whole_prints_every_step() {
    let input = format!("{}\n{}\n", series("a", &[0.5, 1.0, 0.5]), series("flat", &[1.0]));
    let step = |index, raised_at, ratio: f64, direction| json!({"index": index, "raised_at": raised_at, "ratio": ratio, "direction": direction});
    for detector in ["adaptive", "classic"] {
        let (_, online) = detect(&["--online", "--detector", detector], &input, "");
        assert_eq!(
            online,
            [
                json!({"id": "a", "changes": [step(30, 32, 2.0, "regression")]}),
                json!({"id": "flat", "changes": []})
            ]
        );
        let (_, whole) = detect(&["--detector", detector], &input, "");
        assert_eq!(
            whole[0]["changes"],
            json!([step(30, 89, 2.0, "regression"), step(60, 89, 0.5, "improvement")])
        );
    }
}

#[test]
fn gaps_keep_their_index_and_higher_can_be_better() {
    let mut line = series("rate", &[100.0, 50.0]);
    line["lower_is_better"] = json!(false);
    line["points"][5] = json!({"values": [], "commit": "c5", "time": "unknown", "note": 1});
    line["points"][6] = json!({"values": [null]});
    let (_, lines) = detect(&[], format!("\u{feff}{line}\r\n\r\n"), "");
    assert_eq!(
        lines,
        [
            json!({"id": "rate", "changes": [{"index": 30, "raised_at": 59, "ratio": 0.5, "direction": "regression"}]})
        ]
    );
}

#[test]
fn thresholds_come_from_the_config_by_pattern() {
    let input = format!("{}\n{}\n", series("Net.get", &[100.0, 120.0]), series("Sort", &[100.0, 103.0]));
    let config =
        "[detect]\nthreshold = 0.02\n[[detect.overrides]]\nbenchmarks = ['Net.*']\nthreshold = 0.5\n";
    for (config, expected) in [("", [1, 0]), (config, [0, 1])] {
        let (_, lines) = detect(&["--online"], &input, config);
        assert_eq!(
            Vec::from_iter(lines.iter().map(|line| line["changes"].as_array().unwrap().len())),
            expected
        );
    }
}

#[test]
fn a_long_file_keeps_its_order_and_line_numbers_in_any_encoding() {
    let padding = " ".repeat(700_000);
    let lines = (0..4).map(|id| format!("{}{padding}\n\n", series(&format!("\u{10a}{id}"), &[1.0, 2.0])));
    let text = lines.collect::<String>() + "{";
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [text.into_bytes(), wide] {
        let (done, lines) = detect(&[], input, "");
        assert!(done.stderr.contains("series.jsonl: line 9: EOF"), "{}", done.stderr);
        assert_eq!(Vec::from_iter(lines[..4].iter().map(|line| &line["id"])), ["Ċ0", "Ċ1", "Ċ2", "Ċ3"]);
    }
}

#[test]
fn an_empty_file_and_one_without_a_last_line_break_are_read() {
    for input in ["", "\n", "\u{feff}"] {
        let (done, lines) = detect(&[], input, "");
        assert_eq!((done.code, lines.len()), (0, 0));
    }
    let lines = (0..900).map(|id| series(&id.to_string(), &[1.0]).to_string());
    let (_, lines) = detect(&[], Vec::from_iter(lines).join("\n"), "");
    assert!(
        lines.len() == 900 && (0..900).all(|id| lines[id] == json!({"id": id.to_string(), "changes": []}))
    );
}

#[test]
fn a_time_that_is_none_counts_as_unknown() {
    for detector in ["adaptive", "classic"] {
        let line =
            r#"{"id": "a", "points": [{"time": 1e999, "values": [1]}, {"time": "\ud800", "values": [1]}]}"#;
        assert_eq!(detect(&["--detector", detector], line, "").1, [json!({"id": "a", "changes": []})]);
    }
}

#[test]
fn a_wrong_value_is_named_by_its_line_and_column() {
    let (done, _) = detect(&[], "\n{\"id\": \"a\", \"points\": [{\"values\": [1, \"x\"]}]}", "");
    assert!(done.stderr.contains("line 2: invalid type: string \"x\""), "{}", done.stderr);
    assert!(done.stderr.contains("at column 41"), "{}", done.stderr);
}

#[test]
fn a_bad_line_is_named_and_the_rest_is_done() {
    let input = format!("{{\"id\": \"a\"\n{}\n{}\n", series("b", &[-1.0]), series("c", &[1.0, 2.0]));
    let (done, lines) = detect(&[], input, "");
    assert_eq!((done.code, lines.len()), (1, 3));
    assert!(done.stderr.contains("series.jsonl: line 1: EOF while parsing"), "{}", done.stderr);
    assert!(
        done.stderr.contains("series.jsonl: line 2: point 0: the value -1 is negative"),
        "{}",
        done.stderr
    );
    assert_eq!(lines[2]["changes"][0]["index"], 30);
}

#[test]
#[ignore = "needs ../shared"]
fn the_t_tests_of_the_reference_are_reproduced() {
    let cases = std::fs::read_to_string(shared("classic/t-tests.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 26);
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let sample = |side: &str| serde_json::from_value::<Sample>(case[side].clone()).unwrap();
        let test = TTest::new(sample("before"), sample("after")).unwrap();
        for (key, ours) in [("t", test.t), ("critical", test.critical), ("relative", test.relative)] {
            assert!((ours / case[key].as_f64().unwrap() - 1.0).abs() < 1e-6, "{key} is {ours} for {case}");
        }
        assert_eq!(
            test.t < test.critical && test.relative < -0.05,
            case["verdict"] == "regression",
            "{case}"
        );
    }
}

/// The scores of a trial, cut down by `size` so that a debug build is through it quickly.
fn trial(name: &str, size: &str) -> impl Fn(&str) -> f64 + use<> {
    let script = format!(
        "import json, pathlib, runpy, sys\n\
         sys.path.insert(0, sys.argv[1])\n\
         trials = runpy.run_path(sys.argv[1] + '/run')\n\
         sources = [trials['histories'].from_folder(trials['HISTORIES'] / n) for n in ('libplanet', 'django')]\n\
         print(json.dumps(trials['{name}_trial'](sys.argv[2], sources, '1', pathlib.Path.cwd(), {size})))"
    );
    let folder = tempfile::tempdir().unwrap();
    let mut python = Command::new("python3");
    python.current_dir(folder.path()).args(["-B", "-c", &script]).arg(shared("trials"));
    let scores: Value =
        serde_json::from_str(&succeed(python.arg(env!("CARGO_BIN_EXE_perfsheriff")))).unwrap();
    println!("{scores}");
    move |key| scores[key].as_f64().unwrap()
}

#[test]
#[ignore = "needs ../shared and Python"]
fn the_series_trial() {
    let score = trial("series", "count=300");
    assert!(score("f1") >= 0.96 && score("false_per_1000_points") <= 0.15);
    assert!(score("exact_commit") >= 0.9 && score("mean_runs_to_alert") <= 5.3);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn the_history_trial() {
    let score = trial("history", "count=2");
    assert!(score("found") >= 11.0 && score("duplicates") + score("false_issues") <= 1.0);
    assert!(["culprit_pinned", "rows_clean", "rows_complete"].iter().all(|key| score(key) >= 10.0));
    assert!(score("closed_on_revert") >= 3.0 && score("closed_wrongly") == 0.0);
}

#[test]
#[ignore = "needs ../shared and Python"]
fn the_quiet_trial() {
    assert!(trial("quiet", "copies=10")("false_issues") <= 1.0);
}
