//! Host names: those that recur are platforms, and the others share one.

use std::ops::Range;

use super::*;
use crate::support::binary::succeed;
use crate::support::results::{SETTLE, WARM_UP};

const END: usize = WARM_UP + SETTLE;

/// Google Benchmark's file of one commit, with a little noise.
fn report(host: &str, number: usize, level: f64) -> Value {
    let seed = host.bytes().map(u64::from).sum::<u64>() * 1000 + number as u64;
    let time = level * (1.0 + (fastrand::Rng::with_seed(seed).f64() - 0.5) * 0.01);
    json!({
        "context": { "date": commit_time(number), "host_name": host, "num_cpus": 4 },
        "benchmarks": [{ "name": "BM_Parse", "iterations": 1, "real_time": time, "cpu_time": time, "time_unit": "ns" }],
    })
}

fn with_reports() -> Sheriff {
    let sheriff = Sheriff::with_config(
        "[[sources]]\nkind = 'directory'\npath = 'reports'\nfiles = ['{commit}/*.json']",
    );
    fs::create_dir(sheriff.path("reports")).unwrap();
    sheriff
}

fn measure(
    sheriff: &Sheriff,
    commits: Range<usize>,
    host: impl Fn(usize) -> String,
    level: impl Fn(usize) -> f64,
) {
    for number in commits {
        let path = sheriff.path(&format!("reports/{}/{}.json", commit(number), host(number)));
        write(&path, &report(&host(number), number, level(number)).to_string());
        sheriff.github.set_time(sheriff.github.now().max(commit_time(number)));
    }
}

fn slower(number: usize) -> f64 {
    if number < WARM_UP { 100.0 } else { 115.0 }
}

/// Each platform's machine, and how many runs it has.
async fn machines(sheriff: &Sheriff) -> Vec<(String, usize)> {
    let names = stored_runs(sheriff).await.into_iter().map(|run| run.machine.name.unwrap_or_default());
    let names: Vec<String> = names.collect();
    names.chunk_by(|a, b| a == b).map(|same| (same[0].clone(), same.len())).collect()
}

async fn assert_settled(sheriff: &Sheriff) {
    sheriff.assert_idle().await;
    sheriff.delete_database();
    sheriff.assert_idle().await;
}

#[tokio::test]
async fn throw_away_hosts_of_any_shape_are_one_platform() {
    for (prefix, jobs, commits_a_tick) in [("jenkins-agent-", 1, 1), ("WIN-Q", 1, END), ("bench-mig-", 4, 2)]
    {
        let sheriff = with_reports();
        for from in (0..END).step_by(commits_a_tick) {
            measure(
                &sheriff,
                from..from + commits_a_tick,
                |number| format!("{prefix}{}", number / jobs),
                slower,
            );
            sheriff.tick().await;
        }
        assert_eq!(machines(&sheriff).await, [(String::new(), END)]);
        assert!(only(sheriff.github.issues()).body.contains(&commit(WARM_UP)));
        assert_settled(&sheriff).await;
    }
}

#[tokio::test]
async fn lasting_hosts_stay_apart_from_each_other_and_from_a_pool() {
    let sheriff = with_reports();
    for commits in [0..1, 1..2, 2..4, 4..WARM_UP, WARM_UP..END] {
        measure(&sheriff, commits.clone(), |_| "ip-10-0-1-5".into(), slower);
        measure(&sheriff, commits.clone(), |_| "ip-10-0-1-6".into(), |_| 160.0);
        measure(&sheriff, commits, |number| format!("ip-10-0-2-{number}"), |_| 60.0);
        sheriff.tick().await;
    }
    assert_eq!(
        machines(&sheriff).await,
        ["", "ip-10-0-1-5", "ip-10-0-1-6"].map(|name| (name.to_owned(), END))
    );
    assert!(only(sheriff.github.issues()).body.contains("ip-10-0-1-5"));
    assert_settled(&sheriff).await;
}

#[tokio::test]
async fn a_slower_machine_that_joins_a_pool_is_no_regression() {
    let sheriff = with_reports();
    measure(&sheriff, 0..WARM_UP, |number| format!("pod-{number}"), |_| 100.0);
    for number in WARM_UP..END {
        measure(&sheriff, number..number + 1, |number| format!("pod-{number}"), |_| 100.0);
        measure(&sheriff, number..number + 1, |_| "lab".into(), |_| 200.0);
        sheriff.assert_idle().await;
    }
    assert_eq!(machines(&sheriff).await, [(String::new(), END), ("lab".to_owned(), SETTLE)]);
}

#[tokio::test]
async fn a_run_that_was_saved_without_its_host_counts_once_and_its_issue_follows() {
    let hosts: [fn(usize) -> String; 2] = [|_| "ip-10-0-1-5".into(), |number| format!("pod-{number}")];
    for host in hosts {
        let sheriff = with_reports();
        for number in 0..END {
            let mut report = report(&host(number), number, slower(number));
            report["context"]["host_name"] = Value::Null;
            write(&sheriff.path(&format!("reports/{}/saved.json", commit(number))), &report.to_string());
        }
        sheriff.github.set_time(commit_time(END));
        assert_eq!(sheriff.tick().await.delivered.opened.len(), 1);

        measure(&sheriff, 0..END, host, slower);
        sheriff.tick().await;
        assert_eq!(only(machines(&sheriff).await).1, END);
        measure(&sheriff, END..END + SETTLE, host, |_| 100.0);
        sheriff.tick().await;
        sheriff.github.next_comment(1);
        assert!(!only(sheriff.github.issues()).is_open());
        assert_settled(&sheriff).await;
    }
}

#[tokio::test]
async fn replay_and_ingest_pool_the_names_in_summaries_too() {
    let sheriff = Sheriff::new();
    let lab = Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5);
    (0..END).for_each(|number| {
        sheriff.measure(&lab.clone().on(&format!("pod-{number}"), "linux", "x64"), [number])
    });
    succeed(&mut sheriff.command(&["replay", "results", "--out", "replayed"]));
    assert!(fs::read_to_string(sheriff.path("replayed/issues.json")).unwrap().contains("Acme.Json.Reader"));
    succeed(&mut sheriff.command(&["ingest", "results"]));
    assert_eq!(machines(&sheriff).await, [(String::new(), END)]);
}

#[tokio::test]
async fn a_slower_machine_that_replaces_a_pool_is_no_regression() {
    let sheriff = with_reports();
    measure(&sheriff, 0..WARM_UP, |number| format!("pod-{number}"), |_| 100.0);
    for number in WARM_UP..WARM_UP + 6 {
        measure(&sheriff, number..number + 1, |_| "lab".into(), |_| 200.0);
        sheriff.assert_idle().await;
    }
    assert_eq!(machines(&sheriff).await, [(String::new(), WARM_UP), ("lab".to_owned(), 6)]);
}

#[tokio::test]
async fn hosts_that_take_ten_jobs_beside_a_lasting_one_are_one_platform() {
    let sheriff = with_reports();
    measure(&sheriff, 0..50, |_| "lab".into(), |_| 200.0);
    measure(&sheriff, 0..50, |number| format!("pod-{}", number / 10), |_| 100.0);
    sheriff.tick().await;
    assert_eq!(machines(&sheriff).await, [(String::new(), 50), ("lab".to_owned(), 50)]);
}

#[tokio::test]
async fn one_issue_follows_its_runs_into_a_pool_and_out_of_it() {
    let hosts: [fn(usize) -> String; 2] =
        [|number| format!("vm-{}", number / 15), |number| format!("agent-{}", number * 7 % 12)];
    for (host, step) in hosts.into_iter().zip([9, 30]) {
        let sheriff = Sheriff::with_config(
            "[health]\nenabled = false\n[[sources]]\nkind = 'directory'\npath = 'reports'\nfiles = ['{commit}/*.json']",
        );
        for from in (0..120).step_by(15) {
            measure(&sheriff, from..from + 15, host, |number| if number < step { 100.0 } else { 150.0 });
            sheriff.tick().await;
        }
        assert!(only(sheriff.github.issues()).is_open());
        assert_settled(&sheriff).await;
    }
}
