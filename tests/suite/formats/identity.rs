//! One benchmark stays one series, and two never become one.

use perfsheriff_core::model::Better::{Higher, Lower, Unknown};
use perfsheriff_core::model::Series;
use serde_json::json;

use super::*;
use crate::support::binary::{perfsheriff, succeed};
use crate::support::results::{commit, commit_time};
use crate::support::sheriff::Sheriff;

#[test]
fn an_address_is_no_part_of_a_name() {
    let params = ["<function as_list at 0x7f08bef4d360>", "<Grid object at 0x000001F2A4C0>", "'0xdeadbeef'"];
    let results = json!({"time_a": {"params": [params], "result": [1e-9, null, 1e-9]}});
    assert_eq!(
        lines_of(json!({"commit_hash": "a", "results": results}).to_string()),
        [
            "time_a(<function as_list>) in time_a: time 1 ns",
            "time_a('0xdeadbeef') in time_a: time 1 ns",
            "failed: time_a(<Grid object>)"
        ]
    );
}

fn dotnet_report(job: &str) -> String {
    let case = json!({"DisplayInfo": format!("Cart.Add: {job}"), "FullName": "Shop.Cart.Add", "Statistics": {"Mean": 5}});
    json!({"HostEnvironmentInfo": {}, "Benchmarks": [case]}).to_string()
}

#[tokio::test]
async fn a_job_goes_on_under_its_name_once_it_is_named_after_its_runtime() {
    for settings in ["Runtime=.NET 9.0, Toolchain=net9.0", "Runtime=.NET 9.0", "Jit=RyuJit, Runtime=.NET 9.0"]
    {
        let sheriff = Sheriff::new();
        for (number, id) in ["Job-QWERTY", ".NET 9.0", ".NET 9.0"].into_iter().enumerate() {
            let run = runs(read(dotnet_report(&format!("{id}({settings})")))).remove(0);
            let run = Run { commit: commit(number), time: commit_time(number), ..run };
            std::fs::write(sheriff.path(&format!("results/{number}.json")), json!(run).to_string()).unwrap();
            sheriff.tick().await;
        }
        let store = sheriff.bot().await.store;
        let [stored] = store.platforms().await.unwrap().try_into().unwrap();
        assert_eq!(stored.platform.config["job"], settings);
        assert_eq!(store.stored_runs().await.unwrap(), 3);
    }
}

#[test]
fn side_files_are_read_only_where_the_report_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let timed = json!({"results": [{"command": "ls", "mean": 1}]}).to_string();
    let paths = [
        ("Cart-report-full-compressed.json", &*dotnet_report("DefaultJob")),
        ("Cart-report-brief.json", &*dotnet_report("DefaultJob")),
        ("Cart-report.csv", "Method,Job,Mean\nAdd,DefaultJob,5 ns\n"),
        ("Cart-report-github.md", "| Method | Mean |\n| Add | 5 ns |\n"),
        ("Cart-report.html", "<html>"),
        ("Till-report.csv", "Method,Job,Mean\nOpen,DefaultJob,5 ns\n"),
        ("load-report.csv", "name,ms\nhome,1\n"),
        ("load-report.json", "{}"),
        ("ls.json", &*timed),
        ("ls.csv", "command,mean,stddev\nls,1,0\n"),
    ]
    .map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    });
    let names = |paths: &[PathBuf]| {
        let found: Vec<Run> = formats::read_paths(paths, &options()).flat_map(runs).collect();
        found.into_iter().flat_map(|run| run.benchmarks).map(|one| one.name).collect::<Vec<_>>()
    };
    assert_eq!(names(&[folder.path().to_owned()]), ["Shop.Cart.Add", "Open", "home", "ls"]);
    assert_eq!(names(&paths[8..]), ["ls"]);
    assert_eq!(names(&paths[..5]), ["Shop.Cart.Add"]);
    assert_eq!(names(&paths[2..3]), ["Add"]);
}

#[test]
fn a_name_in_two_cargo_targets_says_which() {
    let running = |target| {
        format!("     Running benches/{target}.rs (target/release/deps/{target}-0123456789abcdef)\n")
    };
    for result in ["NAME  time:   [1 ns 2 ns 3 ns]\n", "test NAME ... bench: 2 ns/iter (+/- 1)\n"] {
        let [parse, dump] = ["parse", "dump"].map(|name| result.replace("NAME", name));
        let log = [running("json"), parse.clone(), dump, running("yaml"), parse].concat();
        assert_eq!(
            lines_of(&log),
            [
                "parse (json) in parse: time 2 ns",
                "dump in dump: time 2 ns",
                "parse (yaml) in parse: time 2 ns"
            ]
        );
        assert_eq!(runs(read(log))[0].benchmarks[2].selector.as_deref(), Some("parse"));
    }
}

#[test]
fn a_duration_is_one_series_whatever_unit_it_is_printed_in() {
    for (median, nanoseconds) in [("1.5 m", 90e9), ("2 h", 7200e9), ("1 d", 86400e9)] {
        let table = format!(
            "a     fastest │ slowest │ median │ mean │ samples │ iters\n╰─ b  1 s │ 1 s │ {median} │ 1 s │ 1 │ 1\n"
        );
        let time = runs(read(table)).remove(0).benchmarks.remove(0).metrics.remove(0);
        assert_eq!((time.value, &*time.unit), (nanoseconds, "ns"));
    }
    let log = "a::b
  Instructions:   15|N/A
  ======= PERF =======
  instructions:   99|N/A
  task-clock:u [ms]:   1.5|N/A
  a-very-long-event [KB]:
             2|N/A
";
    assert_eq!(
        lines_of(log),
        [
            "a::b in a: instructions 15 count, perf instructions 99 count, task-clock:u 1500000 ns, a-very-long-event 2000 bytes"
        ]
    );
}

#[test]
fn a_counter_has_the_direction_that_its_name_or_the_config_tells() {
    let direction = |counter: &str, options: &Options| {
        let report = json!({"context": {}, "benchmarks": [{"name": "a", "real_time": 1, counter: 5}]});
        runs(read_as("a", report.to_string(), options))[0].benchmarks[0].metrics[1].better
    };
    for (better, counters) in [
        (
            Higher,
            "FLOPS GFlops rows/s RowsPerSec bytes_per_second memory_bandwidth FooRate hit_rate IPC bytes/cycle QPS",
        ),
        (
            Lower,
            "cache_misses miss_rate false_positive_rate errors/s drop_rate FooInvRate allocs_per_iter ns/flop cycles_per_byte max_bytes_used p99_latency",
        ),
        (Unknown, "Foo rows hits bytes num_segments allocs/s"),
    ] {
        for counter in counters.split(' ') {
            assert_eq!(direction(counter, &options()), better, "{counter}");
        }
    }
    let mut options = options();
    options.settings.higher_is_better = vec![perfsheriff_core::model::Pattern::new("Foo")];
    assert_eq!(direction("Foo", &options), Higher);
}

#[test]
fn any_other_metric_has_the_direction_that_its_unit_or_name_tells() {
    for (better, names) in [
        (Higher, "FLOPS req/sec qps fps hit-% hit-ratio MIPS requests-per-second accuracy"),
        (Lower, "misses/op errors/s p99-ns rows/op l1-hits gas cycles/byte"),
        (Unknown, "misses/s"),
    ] {
        for name in names.split(' ') {
            for text in [
                format!("BenchmarkA-2 \t 10\t 5 ns/op\t 7 {name}\n"),
                json!({"a": {name: {"value": 7}}}).to_string(),
                json!([{"name": "a", "unit": name, "value": 7}]).to_string(),
                format!("name,metric,value\na,{name},7\n"),
            ] {
                let metrics = runs(read(&text)).remove(0).benchmarks.remove(0).metrics;
                assert_eq!(metrics.last().unwrap().better, better, "{text}");
            }
        }
    }
}

#[test]
fn a_counter_of_unknown_direction_is_kept_but_is_neither_worse_nor_better() {
    let folder = tempfile::tempdir().unwrap();
    for (side, level) in [("base", 100), ("head", 200)] {
        std::fs::create_dir(folder.path().join(side)).unwrap();
        for launch in 0..6 {
            let row = json!({"name": "a", "real_time": 100 + launch, "widgets": level + launch});
            let report = json!({"context": {}, "benchmarks": [row]}).to_string();
            let run = serde_json::to_string(&runs(read(report))).unwrap();
            std::fs::write(folder.path().join(format!("{side}/{launch}.json")), run).unwrap();
        }
    }
    let arguments = "compare --base base --head head --fail-on worse --fail-on better".split(' ');
    assert!(succeed(perfsheriff(folder.path()).args(arguments)).contains("widgets"));

    let settings: ::perfsheriff_core::detect::Settings =
        serde_json::from_value(json!({"metrics": ["*"]})).unwrap();
    assert!(!settings.may_file(&Series { better: Unknown, ..Series::default() }));
}

#[test]
fn many_rounds_are_thinned_and_keep_their_distribution() {
    let data: Vec<u32> = (0..20_000).map(|round| round * 7919 % 20_000).collect();
    let case = json!({"fullname": "a.py::b", "stats": {"mean": 7, "rounds": data.len(), "data": data}});
    let found = runs(read(json!({"machine_info": {}, "benchmarks": [case]}).to_string()));
    let time = &found[0].benchmarks[0].metrics[0];
    assert_eq!(time.value, 7e9);
    assert!(!time.samples.is_sorted());
    let mut sorted = time.samples.clone();
    sorted.sort_by(f64::total_cmp);
    assert_eq!((sorted.len(), sorted[100], sorted[500]), (1000, 2010e9, 10_010e9));
    assert_eq!(runs(read(serde_json::to_string(&found).unwrap())), found);
}
