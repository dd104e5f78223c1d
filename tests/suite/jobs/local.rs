//! The `local` runner, with real worktrees and worker processes.

use std::fs;
use std::process::Command;

use itertools::Itertools;

use super::{ask, assert_holds, next, on_this_machine, tick_until};
use crate::support::binary::{output, succeed};
use crate::support::github::Pull;
use crate::support::project::{Project, eventually, has_ended};
use crate::support::sheriff::Sheriff;

/// The pull request is merged, as other code runs only where jobs are isolated.
fn with_a_pull(project: &Project, head: &str, bench: &str) -> (Sheriff, u64) {
    let commits = [project.commit("1000", "Base"), project.commit(head, "Head")];
    let sheriff = on_this_machine(project, &commits, bench);
    let [base, head] = commits;
    let pull = Pull { base, merged_as: Some(head.clone()), head, ..Pull::default() };
    let pull = sheriff.github.person("ann").open_pull("A change", pull);
    (sheriff, pull)
}

#[test]
fn a_job_outlives_the_cron_run_that_starts_it_and_sees_no_token() {
    let project = Project::new();
    let [gate, seen] = ["gate", "seen"].map(|name| project.folder().join(name));
    let wait = format!("env > {}; until [ -e {} ]; do sleep 0.1; done", seen.display(), gate.display());
    let (sheriff, pull) = with_a_pull(
        &project,
        "1500",
        &project.bench_table().replace("build = '''", &format!("build = '''{wait}\n")),
    );
    // The binary goes by the real time.
    sheriff.github.set_time(jiff::Timestamp::now());
    sheriff.github.maintainer().comment(pull, "/perf bench -filter Parse");
    let cron = || drop(succeed(&mut sheriff.command(&["run", "--once"])));
    cron();
    eventually("the build starts", || seen.exists());
    cron();
    assert_holds(&sheriff.github.next_comment(pull), &["on local."]);
    sheriff.github.assert_all_read();

    fs::write(gate, "").unwrap();
    eventually("the answer comes", || {
        cron();
        sheriff.github.issue(pull).comments.len() == 3
    });
    assert_holds(
        &sheriff.github.next_comment(pull),
        &["local: 1 worse", "64 B → 64 B", "on the bot's machine"],
    );
    assert_eq!(project.journal().iter().filter(|line| line.starts_with("build")).count(), 2);
    assert!(!fs::read_to_string(seen).unwrap().contains(&sheriff.token));
}

#[tokio::test]
async fn jobs_run_once_and_in_turn_when_no_database_outlasts_a_tick() {
    let project = Project::new();
    let (sheriff, pull) = with_a_pull(&project, "1500", &project.bench_table());
    sheriff.github.maintainer().comment(pull, "/perf bench -filter Parse\n/perf bench -filter Print");
    let start = std::time::Instant::now();
    while sheriff.github.issue(pull).comments.len() < 5 {
        assert!(start.elapsed().as_secs() < 180, "no answer comes");
        sheriff.tick().await;
        sheriff.delete_database();
        tokio::time::sleep(std::time::Duration::from_millis(400)).await;
    }
    sheriff.assert_idle().await;
    for part in ["Comparing", "Comparing", "1 worse", "same"] {
        assert_holds(&sheriff.github.next_comment(pull), &[part]);
    }
    let builds =
        project.journal().iter().map(|line| line.starts_with("build")).dedup().filter(|it| *it).count();
    assert_eq!(builds, 2);
}

#[tokio::test]
async fn a_job_that_no_worker_takes_is_answered_by_a_new_database_too() {
    let (sheriff, pull) = with_a_pull(&Project::new(), "1000", "");
    sheriff.configure("[jobs.local]\nenabled = true\nprogram = ['true']");
    ask(&sheriff, pull, "/perf bench").await;
    sheriff.delete_database();
    sheriff.github.advance(jiff::SignedDuration::from_mins(11));
    assert_holds(&next(&sheriff, pull).await, &["no worker took the job"]);
}

#[tokio::test]
async fn a_link_that_a_build_leaves_does_not_lead_a_launchs_output_to_another_file() {
    let project = Project::new();
    let other = project.folder().join("other");
    fs::write(&other, "kept").unwrap();
    let build = format!("build = 'ln -sf {} ../stdout.txt'", other.display());
    let bench = format!("[bench]\n{build}\nrun = 'echo BenchmarkParse 100 500 ns/op'");
    let (sheriff, pull) = with_a_pull(&project, "1000", &bench);
    ask(&sheriff, pull, "/perf bench").await;
    assert_holds(&tick_until(&sheriff, pull, "### local").await, &["1 same"]);
    assert_eq!(fs::read_to_string(other).unwrap(), "kept");
    sheriff.github.next_comment(pull);
}

#[tokio::test]
async fn a_link_that_a_job_leaves_in_its_folder_is_not_followed() {
    let project = Project::new();
    let secret = project.folder().join("secret");
    fs::write(&secret, "only the bot may read this").unwrap();
    let (sheriff, pull) = with_a_pull(&project, "1000", "");
    let worker =
        format!("ln -s {0} $2/log.txt; ln -s {0} $2/outcome.json; touch $2/claimed", secret.display());
    sheriff.configure(&format!("[jobs.local]\nenabled = true\nprogram = ['sh', '-c', '{worker}', 'sh']"));
    ask(&sheriff, pull, "/perf bench").await;
    let answer = tick_until(&sheriff, pull, "ended without a result").await;
    assert!(!answer.contains("only the bot"), "{answer}");
    sheriff.github.next_comment(pull);
}

#[tokio::test]
async fn a_failed_build_answers_with_its_log() {
    let project = Project::new();
    let (sheriff, pull) = with_a_pull(&project, "oops", &project.bench_table());
    ask(&sheriff, pull, "/perf bench").await;
    assert_holds(
        &tick_until(&sheriff, pull, "### local").await,
        &["the build of the head", "error: oops is no number"],
    );
    sheriff.github.next_comment(pull);
}

#[tokio::test]
async fn jobs_take_turns_can_be_cancelled_and_are_not_run_again_when_their_worker_dies() {
    let project = Project::new();
    let [build, worker] = ["build", "worker"].map(|name| project.folder().join(name));
    let hang = format!(
        "echo $PPID > {0}; echo $$ >> {1}.new; mv {1}.new {1}; sleep 170",
        worker.display(),
        build.display()
    );
    let (sheriff, pull) = with_a_pull(&project, "1000", &format!("[bench]\nbuild = '{hang}'\nrun = 'true'"));
    let folders = || fs::read_dir(sheriff.path("perfsheriff-jobs")).unwrap().count();
    ask(&sheriff, pull, "/perf bench").await;
    ask(&sheriff, pull, "/perf bench -filter Later").await;
    eventually("the build starts", || build.exists());
    assert_holds(&ask(&sheriff, pull, "/perf cancel").await, &["Cancelled 2 jobs."]);
    eventually("the job ends", || has_ended(&build) && has_ended(&worker));
    assert_eq!((folders(), project.git(&["worktree", "list"]).lines().count()), (1, 1));

    fs::remove_file(&build).unwrap();
    ask(&sheriff, pull, "/perf bench -filter Again").await;
    eventually("the next build starts", || build.exists());
    succeed(Command::new("sh").args(["-c", "kill $(cat \"$0\")"]).arg(&worker));
    eventually("the worker ends", || has_ended(&worker));
    fs::remove_file(&build).unwrap();
    assert_holds(&next(&sheriff, pull).await, &["the worker ended without a result"]);
    sheriff.assert_idle().await;
    assert!(folders() == 2 && !build.exists());
}

#[test]
fn a_local_target_must_be_enabled() {
    let sheriff = Sheriff::with_config("[[jobs.targets]]\nname = 'here'\nrunner = 'local'");
    let done = output(&mut sheriff.command(&["run", "--once"]));
    assert!(done.code == 2 && done.stderr.contains("jobs.local.enabled"), "{}", done.stderr);
}
