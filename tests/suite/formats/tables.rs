//! CSV and TSV.

use super::*;
use crate::support::results::{SETTLE, WARM_UP, commit, commit_time};
use crate::support::sheriff::Sheriff;

fn benchmarks(reading: Reading) -> Vec<String> {
    runs(reading).iter().flat_map(|run| &run.benchmarks).map(described).collect()
}

fn configured(csv: serde_json::Value) -> Options {
    Options { settings: serde_json::from_value(serde_json::json!({ "csv": csv })).unwrap(), ..options() }
}

#[test]
fn spellings_of_one_table_agree() {
    for text in [
        "name,value,unit\nsort,1234.5,us\n",
        "Benchmark\tTime (µs)\nsort\t1234.5",
        "Nightly results\n\nTEST;MEAN_US\nsort;1.234,5\n;\n",
        "sep=;\nname;time;unit\nsort;1234,5;us\n",
        "Method,Mean,Error\nsort,\"1,234.5 μs\",2.1 μs\n",
        "name,us/op,min\nsort,1.2345E+03,7\n",
        "commit,name,time_us\nabc,sort,1234.5\nTotal,,1234.5\n",
    ] {
        assert_eq!(benchmarks(read(text)), ["sort in sort: time 1234500 ns (1)"], "{text}");
    }
}

#[test]
fn a_row_may_name_its_metric_and_direction() {
    let text = "name,metric,value,unit,better\na,time,1,ms,\na,time,3000,us,\na,score,7,points,Higher\nb,time,n/a,ms,\n";
    insta::assert_snapshot!(listing(&runs(read(text))), @r"
    - on - - - {} {}
      a in a: time 2000000 ns (2), score 7 points↑ (1)
      failed: b
    ");
}

#[test]
fn columns_can_be_mapped() {
    let options = configured(serde_json::json!({
        "columns": {"name": "Szenario", "value": "Dauer"}, "unit": "ms", "metrics": {"Speicher": "KiB"},
        "parameters": ["Zeilen"], "config": ["db"], "decimal_mark": ","}));
    let text = "Szenario;Zeilen;db;Dauer;Speicher\nimport;10;pg;1,250;2\n";
    insta::assert_snapshot!(listing(&runs(read_as("a.csv", text, &options))), @r#"
    - on - - - {"db": "pg"} {}
      import(zeilen=10) in import: time 1250000 ns (1), speicher 2048 bytes (1)
    "#);
}

#[test]
fn one_plain_date_settles_the_others() {
    let text = "commit,date,name,ms\na,01/02/2024,x,1\nb,01/13/2024,x,1\n";
    assert_eq!(runs(read(text))[0].time.to_string(), "2024-01-02T00:00:00Z");
}

#[test]
fn what_is_in_doubt_is_refused() {
    for (text, message) in [
        ("name,ms\na,7\nb,\"1,234\"\n", "line 3: the decimal mark in \"1,234\" is ambiguous"),
        ("name,ms\na,timeout\nb,\"1,234\"\n", "line 3: the decimal mark in \"1,234\" is ambiguous"),
        ("name;ms\r\na;1.234\r\n", "line 2: the decimal mark in \"1.234\" is ambiguous"),
        (
            "date,name,ms\n01/02/2024,a,1\n",
            "line 2, column 1 (\"date\"): the date \"01/02/2024\" is ambiguous",
        ),
        ("Title\nname,ms\n\na,1,5\n", "line 4: the row has 3 cells for 2 headings"),
        ("name,ms\na,fast\n", "line 2, column 2 (\"ms\"): \"fast\" is not a number"),
        ("name,value,unit\na,1,ms\nb,1", "line 3: the file is truncated"),
        ("name,ms\n", "no results"),
    ] {
        let found = fault(&read(text));
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn a_bad_cell_or_row_spoils_no_other() {
    for (row, message) in [
        ("b,13/01/2024,x,timeout", r#"line 3, column 4 ("ms"): "timeout" is not a number"#),
        ("b,13/01/2024,x,504 Bad Gateway", r#"line 3, column 4 ("ms"): "504 Bad Gateway" is not a number"#),
        ("b,13/01/2024,x,>5000", r#"line 3, column 4 ("ms"): ">5000" is not a number"#),
        ("b,soon,x,2", r#"line 3, column 2 ("date"): "#),
        (",13/01/2024,x,2", r#"line 3, column 1 ("commit"): the row has no commit"#),
        ("b,13/01/2024,,2", r#"line 3, column 3 ("name"): the row has no benchmark name"#),
        ("b,13/01/2024,x,killed, out of memory", "line 3: the row has 5 cells"),
        ("b,13/01/2024,x,\"oops", "line 3: a quote is not closed"),
    ] {
        for end in ["\n", "\r\n"] {
            let text =
                ["commit,date,name,ms", "a,02/01/2024,x,1", row, "c,14/01/2024,x,3", "d,15/01"].join(end);
            let reading = read(text);
            let found = fault(&reading);
            assert!(found.contains(message) && found.contains("line 5: the file is truncated"), "{found}");
            let values = reading.runs.iter().flat_map(|run| &run.benchmarks).map(|it| it.metrics[0].value);
            assert_eq!(values.collect::<Vec<_>>(), [1e6, 3e6], "{row}");
        }
    }
    let reading = read("name,time (ms),size (B)\nx,timeout,7\ny,timeout,\n");
    assert_eq!(described(&reading.runs[0].benchmarks[0]), "x in x: size 7 bytes (1)");
    assert_eq!(reading.runs[0].failed, ["y"]);
}

#[test]
fn a_load_tests_columns_are_metrics() {
    let tables = [
        "name,rps,p50 (ms),p99 (ms),errors\nhome,900,2,9,0\n",
        "rps,p50 (ms),p99 (ms),errors\n900,2,9,0\n",
        "Type,Name,Failure Count,Requests/s,Failures/s,50%,99.9%\nGET,home,3,900,0.1,2,9\n",
        "Label,Average,95% Line,Error %,Throughput\nhome,2,9,0.50%,900\n",
        "endpoint,p(95),error_rate,errors\nhome,9,0.01,refused\n",
        "name,rps,mean latency (ms),max latency (ms),failed\nhome,900,2,9,3\n",
    ];
    let read = |text| benchmarks(read_as("checkout-2024-01-01.csv", text, &options())).concat();
    insta::assert_snapshot!(tables.map(read).join("\n"), @r"
    home in home: p50 2000000 ns (1), p99 9000000 ns (1), throughput 900 rps↑ (1), errors 0 count (1)
    checkout in checkout: p50 2000000 ns (1), p99 9000000 ns (1), throughput 900 rps↑ (1), errors 0 count (1)
    home in home: throughput 900 Requests/s↑ (1), 50% 2 unit (1), 99.9% 9 unit (1), failure count 3 count (1), failures s 0.1 Failures/s (1)
    home in home: value 2 unit (1), 95% line 9 unit (1), throughput 900 unit↑ (1), error rate 0.5 % (1)
    home in home: p(95) 9 unit (1), error rate 0.01 unit (1)
    home in home: mean latency 2000000 ns (1), throughput 900 rps↑ (1), failed requests 3 count (1)
    ");
}

/// The title and text of the issues for a table whose cells `before` become `after`, with a little noise.
async fn filed(headings: &str, before: &[f64], after: &[f64]) -> Vec<String> {
    let (sheriff, mut random) = (Sheriff::new(), fastrand::Rng::with_seed(1));
    let mut text = format!("commit,date,name,{headings}\n");
    for number in 0..WARM_UP + SETTLE {
        text += &format!("{},{},checkout", commit(number), commit_time(number));
        for value in if number < WARM_UP { before } else { after } {
            text += &format!(",{:.2}", value * (1.0 + 0.002 * random.f64()));
        }
        text += "\n";
    }
    std::fs::write(sheriff.path("results/history.csv"), text).unwrap();
    sheriff.tick().await;
    sheriff.github.issues().iter().map(|issue| format!("{}\n{}", issue.title, issue.body)).collect()
}

#[tokio::test]
async fn each_figure_of_a_load_test_files() {
    for (after, metric) in [
        ([450.0, 20.0, 90.0, 0.0], "throughput"),
        ([900.0, 20.0, 450.0, 0.0], "p99"),
        ([900.0, 20.0, 90.0, 40.0], "errors"),
    ] {
        let issues = filed("rps,p50 (ms),p99 (ms),errors", &[900.0, 20.0, 90.0, 0.0], &after).await;
        assert!(
            issues.len() == 1 && issues[0].contains(metric) && issues[0].contains("egression"),
            "{issues:?}"
        );
    }
}

#[tokio::test]
async fn a_small_step_in_size_files_in_any_unit() {
    for heading in ["size (bytes)", "size (kB)", "size_mb", "KB"] {
        let issues = filed(&format!("time (ms),{heading}"), &[20.0, 500.0], &[20.0, 515.0]).await;
        assert_eq!(issues.len(), 1, "{heading}");
    }
}
