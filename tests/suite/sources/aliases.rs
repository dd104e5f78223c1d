use super::*;
use crate::support::results::{SETTLE, WARM_UP};

const ALIASES: &str = "
[[aliases]]
from = { benchmark = 'test_*' }
to = { benchmark = 'Acme.Json.*', unit = 'ns' }
[[aliases]]
from = { suite = 'Benchmark' }
to = { machine = 'lab-1', os = 'Linux', arch = 'x86_64', suite = '', RunKind = 'micro' }";

#[tokio::test]
async fn a_history_of_rates_and_new_times_form_one_series() {
    let sheriff = Sheriff::with_config(ALIASES);
    let rates: Vec<f64> = (0..WARM_UP).map(|number| 1e7 + (number * 7 % 5) as f64 * 2e4).collect();
    write(&sheriff.path("results/data.js"), &data_js("test_Parse", "iter/sec", &rates));
    sheriff.measure(&Lab::with_benchmarks(["Acme.Json.Parse"]).step(0, "", 1.5), WARM_UP..WARM_UP + SETTLE);
    assert_eq!(sheriff.tick().await.delivered.opened.len(), 1);
    assert!(sheriff.github.issue(1).body.contains(&commit(WARM_UP - 1)));
    let store = sheriff.bot().await.store;
    let platform = only(store.platforms().await.unwrap());
    assert_eq!(store.series(&platform.id).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_name_is_renamed_once_and_never_onto_another() {
    let sheriff =
        Sheriff::with_config("[[aliases]]\nfrom = { benchmark = '*' }\nto = { benchmark = 'pkg.*' }");
    sheriff.measure(&Lab::with_benchmarks(["a", "pkg.b", "c", "pkg.c"]), 0..1);
    sheriff.tick().await;
    let run = only(stored_runs(&sheriff).await);
    let names: Vec<String> = run.benchmarks.into_iter().map(|benchmark| benchmark.name).collect();
    assert_eq!(names, ["c", "pkg.a", "pkg.b", "pkg.c"]);
}

const END: usize = WARM_UP + SETTLE;
const NEW_NAMES: &str = "[[aliases]]\nfrom = { benchmark = 'Old.*' }\nto = { benchmark = 'New.*' }\n";
const NEW_MACHINE: &str = "[[aliases]]\nfrom = { machine = 'lab-1' }\nto = { machine = 'lab-2' }\n";

/// Three benchmarks of three classes, whose names start with `prefix`.
fn suite(prefix: &str, machine: &str) -> Lab {
    let names = ["Json.Parse", "Net.Send", "Text.Find"].map(|name| format!("{prefix}.{name}"));
    Lab::with_benchmarks(names).on(machine, "linux", "x64")
}

async fn say(sheriff: &Sheriff, number: u64, command: &str) {
    sheriff.github.maintainer().comment(number, command);
    sheriff.tick().await;
    sheriff.github.next_comment(number);
}

#[tokio::test]
async fn a_late_alias_joins_the_series_and_shows_the_step_at_the_rename() {
    for (alias, prefix, machine) in [(NEW_NAMES, "New", "lab-1"), (NEW_MACHINE, "Old", "lab-2")] {
        let sheriff = Sheriff::with_config("[health]\nenabled = false");
        sheriff.measure(&suite("Old", "lab-1"), 0..WARM_UP);
        sheriff.tick().await;
        sheriff.measure(&suite(prefix, machine).step(0, &format!("{prefix}.Json"), 1.2), WARM_UP..END);
        sheriff.tick().await;

        // No source has the runs any more.
        fs::remove_dir_all(sheriff.path("results")).unwrap();
        fs::create_dir(sheriff.path("results")).unwrap();
        sheriff.configure(alias);
        sheriff.tick().await;
        let issue = only(sheriff.github.issues());
        assert!(issue.is_open() && issue.body.contains(&commit(WARM_UP - 1)), "{}", issue.body);
        let runs = stored_runs(&sheriff).await;
        assert_eq!(runs.len(), END);
        assert!(runs.iter().all(|run| run.machine.name.as_deref() == Some(machine)));
        assert!(runs.iter().flat_map(|run| &run.benchmarks).all(|one| one.name.starts_with(prefix)));
        sheriff.assert_idle().await;
    }
}

#[tokio::test]
async fn an_open_issue_follows_the_new_names_and_closes_when_they_recover() {
    for loses_database in [false, true] {
        let sheriff = Sheriff::new();
        sheriff.measure(&suite("Old", "lab-1").step(WARM_UP, "Old.Json", 1.5), 0..END);
        sheriff.tick().await;
        sheriff.configure(&format!("{NEW_NAMES}{NEW_MACHINE}"));
        if loses_database {
            sheriff.delete_database();
        }
        sheriff.tick().await;
        let issue = only(sheriff.github.issues());
        assert!(issue.is_open() && issue.body.contains("New.Json") && !issue.body.contains("Old.Json"));

        sheriff.measure(&suite("New", "lab-2"), END..END + SETTLE);
        sheriff.tick().await;
        assert!(sheriff.github.next_comment(1).contains(&commit(END)[..7]));
        assert!(!only(sheriff.github.issues()).is_open());
    }
}

#[tokio::test]
async fn verdicts_and_mutes_follow_the_new_names() {
    let sheriff = Sheriff::new();
    let lab = |prefix: &str| {
        let step = |lab: Lab, (at, class)| lab.step(at, &format!("{prefix}.{class}"), 1.5);
        [(WARM_UP, "Json"), (END, "Net")].into_iter().fold(suite(prefix, "lab-1"), step)
    };
    sheriff.measure(&lab("Old"), 0..END);
    sheriff.tick().await;
    say(&sheriff, 1, "/perf accept Old.Json.*").await;
    say(&sheriff, 1, "/perf mute Old.Net.*").await;

    sheriff.configure(NEW_NAMES);
    sheriff.measure(&lab("New"), END..END + SETTLE);
    for _ in 0..2 {
        sheriff.tick().await;
        assert!(!only(sheriff.github.issues()).is_open());
        sheriff.assert_idle().await;
        sheriff.delete_database();
    }
    say(&sheriff, 1, "/perf unmute Old.Net.*").await;
    assert!(sheriff.github.issue(2).body.contains("New.Net"));
}

#[tokio::test]
async fn the_health_issue_that_advised_an_alias_closes() {
    for loses_database in [false, true] {
        let sheriff = Sheriff::new();
        sheriff.measure(&suite("Old", "lab-1"), 0..WARM_UP);
        sheriff.tick().await;
        sheriff.measure(&suite("Old", "lab-2"), WARM_UP..END + 5);
        sheriff.tick().await;
        assert!(sheriff.github.issue(1).body.contains("alias"));

        sheriff.configure(NEW_MACHINE);
        if loses_database {
            sheriff.delete_database();
        }
        sheriff.tick().await;
        assert!(sheriff.github.next_comment(1).contains("another name"));
        assert!(!only(sheriff.github.issues()).is_open());
        sheriff.assert_idle().await;
    }
}

#[tokio::test]
async fn an_issue_about_a_failing_benchmark_follows_its_new_name() {
    for loses_database in [false, true] {
        let (sheriff, mut lab) = (Sheriff::new(), suite("Old", "lab-1"));
        sheriff.measure(&lab, 0..3);
        sheriff.tick().await;
        lab.missing.insert("Old.Net.Send".into(), 3..20);
        lab.facts["failed"] = json!(["Old.Net.Send"]);
        for commits in [3..5, 5..20] {
            sheriff.measure(&lab, commits);
            sheriff.tick().await;
        }
        sheriff.configure(&format!("{NEW_NAMES}{NEW_MACHINE}"));
        if loses_database {
            sheriff.delete_database();
        }
        sheriff.tick().await;
        let issue = only(sheriff.github.issues());
        assert!(issue.is_open() && issue.body.contains("New.Net.Send"), "{}", issue.body);
    }
}

#[tokio::test]
async fn changing_and_removing_aliases_gives_every_run_back() {
    let sheriff = Sheriff::new();
    for (number, machine) in [(0, "lab-1"), (1, "lab-1"), (1, "lab-2")] {
        let metric = json!({ "name": "rate", "unit": "ops/s", "samples": [49, 98, 103] });
        let run = json!({
            "commit": commit(number), "time": commit_time(number), "machine": machine, "failed": ["Old.Broken"],
            "benchmarks": [{ "name": "Old.Parse", "class": "Own", "disassembly": "ret", "metrics": [metric] }],
        });
        sheriff.add_run(&format!("{machine}-{number}"), &run);
    }
    sheriff.tick().await;
    let before = stored_runs(&sheriff).await;

    let as_times = "[[aliases]]\nfrom = { benchmark = 'Old.*' }\nto = { benchmark = 'Other.*', unit = 'ns' }";
    for (aliases, name, unit) in [(NEW_NAMES, "New.Parse", "ops/s"), (as_times, "Other.Parse", "ns")] {
        sheriff.configure(&format!("{NEW_MACHINE}{aliases}"));
        sheriff.tick().await;
        let runs = stored_runs(&sheriff).await;
        assert_eq!(runs.len(), 2, "one measurement under two names counts once");
        assert!(
            runs.iter()
                .all(|run| run.benchmarks[0].name == name && run.benchmarks[0].metrics[0].unit == unit)
        );
    }
    sheriff.configure("");
    sheriff.tick().await;
    let after = stored_runs(&sheriff).await;
    assert!(after.len() == 3 && before.iter().all(|run| after.contains(run)), "{after:#?}");
}

#[tokio::test]
async fn a_tick_follows_the_runs_that_a_dry_run_moved() {
    let sheriff = Sheriff::new();
    sheriff.measure(&suite("Old", "lab-1").step(WARM_UP, "Old.Json", 1.5), 0..END);
    sheriff.tick().await;
    let dry_run = || {
        sheriff.configure(NEW_MACHINE);
        crate::support::binary::succeed(&mut sheriff.command(&["run", "--once", "--dry-run"]));
    };
    dry_run();
    sheriff.configure("");
    sheriff.assert_idle().await;

    dry_run();
    sheriff.configure(&NEW_MACHINE.replace("lab-2", "lab-3"));
    sheriff.tick().await;
    let body = only(sheriff.github.issues()).body;
    assert!(body.contains("lab-3") && !body.contains("lab-2"), "{body}");
    sheriff.measure(&suite("Old", "lab-1"), END..END + SETTLE);
    sheriff.tick().await;
    sheriff.github.next_comment(1);
    assert!(!only(sheriff.github.issues()).is_open());
}

#[tokio::test]
async fn an_alias_reopens_the_issue_that_a_rename_closed() {
    let sheriff = Sheriff::new();
    sheriff.measure(&suite("Old", "lab-1").step(WARM_UP, "Old.Json", 1.5), 0..END);
    sheriff.tick().await;
    sheriff.measure(&suite("New", "lab-1").step(0, "New.Json", 1.5), END..END + 12);
    sheriff.tick().await;
    assert!(sheriff.github.next_comment(1).contains("renamed to"));

    sheriff.configure(NEW_NAMES);
    sheriff.tick().await;
    assert!(only(sheriff.github.issues()).is_open());
}

#[tokio::test]
async fn a_step_at_a_rename_has_one_issue_as_an_alias_comes_and_goes() {
    for configs in [["", NEW_NAMES, ""], [NEW_NAMES, "", NEW_NAMES]] {
        let sheriff = Sheriff::new();
        sheriff.measure(&suite("Old", "lab-1"), 0..WARM_UP);
        sheriff.measure(&suite("New", "lab-1").step(0, "New.Json", 2.0), WARM_UP..END);
        for config in configs {
            sheriff.configure(config);
            sheriff.tick().await;
            assert!(only(sheriff.github.issues()).is_open());
        }
        sheriff.measure(&suite("New", "lab-1"), END..END + SETTLE);
        sheriff.tick().await;
        sheriff.github.next_comment(1);
        assert!(!only(sheriff.github.issues()).is_open());
    }
}
