use super::*;
use crate::support::github::Fault;
use crate::support::github::routes::actions::{Artifact, WorkflowRun};

const SOURCE: &str =
    "[[sources]]\nkind = 'actions'\nworkflow = 'benchmarks.yml'\nartifacts = 'bench-{machine}'";

/// Go's text names no commit.
fn measured(number: usize) -> WorkflowRun {
    let text = format!("goos: linux\nBenchmarkParse-4 \t 1000 \t {} ns/op\n", 100 + number);
    let artifacts =
        vec![Artifact::zip("bench-big", &[("go.txt", &text)]), Artifact::zip("logs", &[("a.json", "{")])];
    WorkflowRun { sha: commit(number), commit_time: commit_time(number), artifacts, ..WorkflowRun::default() }
}

#[tokio::test]
async fn only_the_repositorys_own_runs_are_read() {
    let sheriff = Sheriff::with_config(SOURCE);
    for run in [
        measured(0),
        WorkflowRun { from_fork: true, ..measured(1) },
        WorkflowRun { event: "pull_request".into(), ..measured(2) },
        WorkflowRun { event: "pull_request_target".into(), ..measured(3) },
        WorkflowRun { event: "issue_comment".into(), ..measured(4) },
        WorkflowRun { branch: "topic".into(), ..measured(5) },
    ] {
        sheriff.github.add_workflow_run(run);
    }
    assert_eq!(poll(&sheriff).await, Polled { files: 1, runs: 1, new_runs: 1, ..Polled::default() });
    let run = only(stored_runs(&sheriff).await);
    assert_eq!((run.commit, run.time, run.machine.name), (commit(0), commit_time(0), Some("big".into())));
}

#[tokio::test]
async fn an_expired_or_failing_artifact_stops_no_other_and_an_unfinished_run_waits() {
    let sheriff = Sheriff::with_config(SOURCE);
    let ids = [0, 1, 2, 3, 4].map(|number| sheriff.github.add_workflow_run(measured(number)));
    sheriff.github.update_workflow_run(ids[0], |run| run.artifacts[0].expired = true);
    sheriff.github.update_workflow_run(ids[1], |run| run.artifacts[0].expiring = true);
    sheriff.github.update_workflow_run(ids[3], |run| run.conclusion = None);
    sheriff.github.fail_next("GET", &format!("/signed/{}000", ids[2]), Fault::Status(500));
    let polled = poll(&sheriff).await;
    assert_eq!((polled.new_runs, polled.failed_sources), (1, 1));
    sheriff.github.update_workflow_run(ids[3], |run| run.conclusion = Some("failure".into()));
    let polled = poll(&sheriff).await;
    assert_eq!((polled.runs, polled.failed_sources), (2, 0));
}

#[tokio::test]
async fn the_first_poll_pages_as_far_as_told_and_an_idle_one_asks_once() {
    let sheriff = Sheriff::with_config(&format!("{SOURCE}\nfirst_runs = 3"));
    for number in 0..120 {
        let event = if number < 5 { "push" } else { "pull_request" };
        sheriff.github.add_workflow_run(WorkflowRun { event: event.into(), ..measured(number) });
    }
    assert_eq!(poll(&sheriff).await.new_runs, 3);
    sheriff.github.add_workflow_run(measured(120));
    assert_eq!(poll(&sheriff).await.runs, 1);
    let mark = sheriff.github.mark();
    assert_eq!(poll(&sheriff).await, Polled::default());
    assert_eq!(sheriff.github.requests_since(mark).len(), 1);
}

#[tokio::test]
async fn a_rerun_below_the_first_page_is_stored_beside_its_first_attempt() {
    let sheriff = Sheriff::with_config(SOURCE);
    let first = sheriff.github.add_workflow_run(measured(0));
    for number in 1..120 {
        sheriff.github.add_workflow_run(WorkflowRun { event: "pull_request".into(), ..measured(number) });
    }
    sheriff.github.add_workflow_run(measured(120));
    assert_eq!(poll(&sheriff).await.new_runs, 2);
    sheriff.pass_days(20);
    sheriff.github.update_workflow_run(first, |run| run.artifacts.extend(measured(500).artifacts));
    sheriff.github.add_workflow_run(measured(121));
    sheriff.tick().await;
    let bot = sheriff.bot().await;
    assert_eq!(
        (bot.store.run_count().await.unwrap(), bot.store.excluded_runs().await.unwrap().len()),
        (4, 0)
    );
}
