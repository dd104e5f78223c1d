//! The workflows that users copy, and the requests that GitHub's own description must accept.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use github::{Client, Credential, Settings};
use itertools::Itertools;
use serde_json::json;

use super::{ask, assert_holds, finish, next, outcome};
use crate::support::binary::{project, shared, succeed};
use crate::support::github::routes::actions::WorkflowRun;
use crate::support::github::routes::dispatch::JOB_WORKFLOW;
use crate::support::github::{ACTIONS_TOKEN, Commit, Fault, Pull, REPO};
use crate::support::project::Project;
use crate::support::results::commit;
use crate::support::sheriff::Sheriff;

/// The scripts of the job workflow's steps.
fn scripts() -> impl Iterator<Item = String> {
    JOB_WORKFLOW
        .split("run: |\n")
        .skip(1)
        .map(|rest| rest.lines().take_while(|line| !line.is_empty()).join("\n"))
}

#[tokio::test]
async fn the_job_workflows_own_steps_answer_a_dispatch() {
    let project = Project::new();
    let [base, head] = ["1000", "1400"].map(|cost| project.commit(cost, "A change"));
    let config = project.bench_table()
        + "[bench.code]\nfile = 'mine.txt'\nrun = 'cat mine.txt >&2; sh harness.sh ../journal'";
    project.write("perfsheriff.toml", &config);
    project.commit("1", "The default branch goes on");
    let workspace = project.folder().join("workspace");
    project.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", project.repository().display()),
        "../workspace",
    ]);

    let sheriff = Sheriff::with_config(&config);
    [&base, &head]
        .into_iter()
        .for_each(|sha| sheriff.github.push(Commit { sha: sha.clone(), ..Commit::default() }));
    let pull = sheriff.github.person("ann").open_pull("A change", Pull { base, head, ..Pull::default() });
    let code = r#"'; exit 1; "$(exit 1)" `exit 1` %s ${{ github.token }}"#;
    ask(&sheriff, pull, &format!("/perf bench\n```\n{code}\n```")).await;

    let (job, temporary) = (sheriff.github.dispatches().remove(0), project.folder());
    let programs = Path::new(env!("CARGO_BIN_EXE_perfsheriff")).parent().unwrap();
    for script in scripts() {
        assert!(!script.contains("${{"));
        let mut step = Command::new("sh");
        step.args(["-ec", &script])
            .current_dir(&workspace)
            .env("TOKEN", "token")
            .env("RUNNER_TEMP", temporary);
        step.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        step.envs(job.inputs.iter().map(|(name, value)| (name.to_uppercase(), value)));
        succeed(step.env("GITHUB_STEP_SUMMARY", temporary.join("summary")));
    }
    let read = |file: &str| fs::read_to_string(temporary.join(file)).unwrap();
    assert_holds(&read("summary"), &["1 worse, 1 same"]);
    assert_holds(&read("out/log.txt"), &[code]);
    finish(&sheriff, job.run, &read("out/outcome.json"));
    assert_holds(&next(&sheriff, pull).await, &["1 worse, 1 same"]);
}

#[tokio::test]
async fn the_tick_that_a_job_starts_answers_before_the_run_has_ended() {
    let (bench, tick) = JOB_WORKFLOW.split_once("\n  tick:\n").unwrap();
    assert_holds(tick, &["needs: bench", "if: always()", "gh workflow run perfsheriff.yml"]);
    assert!(!bench.contains(": write") && !["uses:", "inputs.", "needs."].iter().any(|it| tick.contains(it)));

    let (sheriff, pull) = super::with_a_pull("");
    ask(&sheriff, pull, "/perf bench").await;
    let run = sheriff.github.dispatches()[0].run;
    finish(&sheriff, run, &outcome("Parse", 1.3).to_string());
    sheriff.github.hold_in_second_job(run);
    assert_holds(&next(&sheriff, pull).await, &["1 worse"]);
}

#[test]
fn a_bot_on_actions_starts_no_workflow_that_could_replace_its_database() {
    let (sheriff, pull) = super::with_a_pull("");
    let github = &sheriff.github;
    github.set_time(jiff::Timestamp::now());
    let run_with = |workflow: &str| {
        github.set_file(".github/workflows/perfsheriff-job.yml", workflow);
        github.maintainer().comment(pull, "/perf bench");
        succeed(sheriff.command(&["run", "--once"]).env("GITHUB_REPOSITORY", REPO));
        assert_holds(&github.next_comment(pull), &["Comparing"]);
    };
    for (old, new) in
        [("cache-mode", "# cache-mode"), ("  bench:\n", "  bench:\n    cache-mode: write-only\n")]
    {
        run_with(&JOB_WORKFLOW.replace(old, new));
        assert_holds(&github.next_comment(pull), &["could write to the Actions cache"]);
    }
    assert!(github.dispatches().is_empty());
    run_with(JOB_WORKFLOW);
    assert_eq!(github.dispatches().len(), 1);
}

#[test]
fn a_pull_request_from_a_fork_gets_one_comment_that_follows_its_head() {
    let (sheriff, pull) = super::with_a_pull("");
    let github = &sheriff.github;
    let comment = |sha: String, ratio: f64| {
        let run = github.add_workflow_run(WorkflowRun { sha, from_fork: true, ..WorkflowRun::default() });
        finish(&sheriff, run, &outcome("Parse", ratio).to_string());
        succeed(sheriff.command(&["comment", "--run", &run.to_string()]).env("GITHUB_TOKEN", ACTIONS_TOKEN));
    };
    comment(commit(3), 1.3);
    let first = github.next_comment(pull);
    assert_holds(&first, &["1 worse"]);
    github.person("ann").comment(pull, &first);
    comment(commit(3), 0.7);
    comment(commit(1), 1.0);
    let comments = github.issue(pull).comments;
    assert_holds(&comments[0].body, &["1 better"]);
    assert_eq!((comments.len(), &comments[1].body), (2, &first));
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_accepts_the_workflows() {
    let files = ["job", "pull-request", "comment"]
        .map(|name| project(&format!(".github/examples/perfsheriff-{name}.yml")));
    succeed(Command::new("actionlint").args(files));
}

/// Prism, serving GitHub's OpenAPI description.
struct Mock(Child);

impl Mock {
    fn start() -> (Self, String) {
        let port = crate::support::binary::free_port();
        let mut command = Command::new("bash");
        command.arg(shared("github/start-openapi-mock")).arg(port.to_string()).stdout(Stdio::piped());
        let mut mock = Self(command.spawn().unwrap());
        let mut lines = BufReader::new(mock.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        assert!(lines.any(|line| line.contains("Prism is listening")));
        std::thread::spawn(move || lines.for_each(drop));
        (mock, format!("http://127.0.0.1:{port}"))
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[tokio::test]
#[ignore = "needs ../shared and Node.js"]
async fn githubs_description_accepts_the_runners_requests() {
    let (sheriff, pull) = super::with_a_pull("");
    let (github, sent) = (&sheriff.github, Arc::new(Mutex::new(Vec::new())));
    let log = sent.clone();
    github.intercept(move |request| {
        log.lock().unwrap().push(request.clone());
        None
    });
    github.fail_next("POST", "/dispatches", Fault::LoseReply);
    ask(&sheriff, pull, "/perf bench -amd -arm -macos -filter Parse").await;
    let jobs = github.dispatches();
    finish(&sheriff, jobs[0].run, &outcome("Parse", 1.0).to_string());
    next(&sheriff, pull).await;
    github.update_workflow_run(jobs[1].run, |run| run.conclusion = Some("failure".into()));
    next(&sheriff, pull).await;
    ask(&sheriff, pull, "/perf cancel").await;

    let (_mock, url) = Mock::start();
    // Its redirects lead to the real GitHub.
    let http =
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let mut sent = sent.lock().unwrap().clone();
    // The mock leaves out a job's log and a repository's activity, and the storage host is not GitHub's API.
    sent.retain(|it| {
        it.path.starts_with("/repos/")
            && !it.path.contains("/signed")
            && !it.path.ends_with("/logs")
            && !it.path.ends_with("/activity")
    });
    for end in ["/dispatches", "/runs", "/artifacts", "/zip", "/jobs", "/cancel"] {
        assert!(sent.iter().any(|request| request.path.ends_with(end)), "{end}");
    }
    for request in sent {
        let address = url::Url::parse_with_params(&format!("{url}{}", request.path), &request.query).unwrap();
        let again = http.request(request.method.parse().unwrap(), address).bearer_auth("token");
        let again = if request.body.is_null() { again } else { again.json(&request.body) };
        let status = again.send().await.unwrap().status();
        assert!(status.as_u16() < 400, "{status}: {request:?}");
    }

    // GitHub's example replies can be read, too.
    let settings = Settings { api_url: url.parse().unwrap(), ..Settings::default() };
    let (client, repo) =
        (Client::new(&settings, &Credential::Token("token".into())).unwrap(), REPO.parse().unwrap());
    let run = client.dispatch(&repo, "perfsheriff-job.yml", "main", &json!({})).await.unwrap().unwrap();
    client.cancel_run(&repo, run).await.unwrap();
    assert!(
        client
            .pin_pull(&repo.issue(1), jiff::Timestamp::now())
            .await
            .unwrap()
            .commits
            .iter()
            .all(|hash| hash.len() == 40)
    );
}
