//! What a GitHub Actions job and a git checkout know of results that were just measured in them.

use std::collections::HashSet;
use std::process::{Command, Stdio};

use jiff::Timestamp;
use perfsheriff_core::model::SELF_HOSTED;
use serde_json::Value;

use crate::spelling::normalise_commit;
use crate::{Facts, parse_time};

/// Facts of the machine and checkout that perfsheriff runs in. They fill only the gaps that the file and the
/// user leave, and a history takes nothing from them but branches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LocalFacts {
    pub facts: Facts,
    pub cpu: Option<String>,
    /// In a job: its commit, and those before it that the default branch lacks.
    own_commits: HashSet<String>,
    default_branch: Option<String>,
}

impl LocalFacts {
    /// Asks the process's environment, and git in the current folder. `commit` is the one that the user gave.
    pub fn here(commit: Option<&str>) -> Self {
        let in_actions = variable("GITHUB_ACTIONS").is_some_and(|value| value == "true");
        let mut here = if in_actions { Self::of_actions_job() } else { Self::default() };
        let facts = &mut here.facts;
        if commit.is_some() && commit != facts.commit.as_deref() {
            facts.commit = commit.map(str::to_owned);
            facts.time = None;
        }
        let head = output("git", &["rev-parse", "--verify", "HEAD"]);
        facts.commit = facts.commit.take().or_else(|| head.clone());
        let Some(commit) = &facts.commit else { return here };
        if facts.branch.is_none() && head.is_some_and(|head| head.starts_with(commit)) {
            facts.branch = output("git", &["symbolic-ref", "--quiet", "HEAD"]);
        }
        // A job without a checkout measures a commit that has only just landed.
        facts.time = commit_time(commit).or(facts.time).or_else(|| in_actions.then(Timestamp::now));
        if in_actions {
            let unmerged = here.default_branch.as_ref().and_then(|branch| unmerged(commit, branch));
            let commits = unmerged.iter().flat_map(|list| list.lines()).chain([commit.as_str()]);
            here.own_commits = commits.map(normalise_commit).collect();
        }
        here
    }

    /// The branch of a commit in a history that names none, such as asv's. Only the job's own commits
    /// are on the job's branch.
    pub(super) fn branch_in_history(&self, commit: &str) -> Option<String> {
        if self.own_commits.contains(commit) { &self.facts.branch } else { &self.default_branch }.clone()
    }

    fn of_actions_job() -> Self {
        let payload = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
        let event: Value = payload.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        // A schedule runs on the default branch, and its event may not name the repository.
        let scheduled = || event.get("schedule").and_then(|_| variable("GITHUB_REF_NAME"));
        let default_branch =
            event["repository"]["default_branch"].as_str().map(str::to_owned).or_else(scheduled);
        if let Some(run) = event.get("workflow_run") {
            return Self { facts: earlier_workflow(run), default_branch, ..Self::default() };
        }
        let facts = Facts {
            commit: variable("GITHUB_SHA"),
            time: head_commit_time(&event),
            // Not GITHUB_HEAD_REF: a fork's branch can be called `main`.
            branch: variable("GITHUB_REF").or_else(|| variable("GITHUB_REF_NAME")),
            machine: runner(),
            os: variable("RUNNER_OS"),
            arch: variable("RUNNER_ARCH"),
            ..Facts::default()
        };
        Self { facts, cpu: cpu_model(), default_branch, ..Self::default() }
    }
}

/// After `workflow_run`, the results are that run's, and this job's runner measured nothing.
fn earlier_workflow(run: &Value) -> Facts {
    let text = |key: &str| run[key].as_str().map(str::to_owned);
    let proposed = text("event").is_some_and(|event| event.starts_with("pull_request"));
    let branch = text("head_branch").map(|name| if proposed { format!("refs/pull/{name}") } else { name });
    Facts { commit: text("head_sha"), time: head_commit_time(run), branch, ..Facts::default() }
}

fn head_commit_time(event: &Value) -> Option<Timestamp> {
    parse_time(event["head_commit"]["timestamp"].as_str()?).ok()
}

/// Hosted runners have a new name for each job, so they all share one.
fn runner() -> Option<String> {
    let hosted_name = |name: &String| name.starts_with("GitHub Actions") || name.starts_with("Hosted Agent");
    let own = variable("RUNNER_ENVIRONMENT").is_some_and(|kind| kind == "self-hosted");
    let name = variable("RUNNER_NAME").filter(|name| !hosted_name(name));
    Some(if own { name.unwrap_or_else(|| SELF_HOSTED.to_owned()) } else { "github-hosted".to_owned() })
}

fn cpu_model() -> Option<String> {
    let model_in = |listing: String| {
        let mut fields = listing.lines().filter_map(|line| line.split_once(':'));
        let (_, name) = fields.find(|(key, _)| key.trim().eq_ignore_ascii_case("model name"))?;
        Some(name.trim().to_owned())
    };
    match std::env::consts::OS {
        "windows" => variable("PROCESSOR_IDENTIFIER"),
        "macos" => output("sysctl", &["-n", "machdep.cpu.brand_string"]),
        // On Arm, only lscpu knows the model.
        _ => std::fs::read_to_string("/proc/cpuinfo")
            .ok()
            .and_then(model_in)
            .or_else(|| model_in(output("lscpu", &[])?)),
    }
}

fn commit_time(commit: &str) -> Option<Timestamp> {
    let arguments = ["log", "-1", "--no-show-signature", "--format=%cI", "--end-of-options", commit, "--"];
    parse_time(&output("git", &arguments)?).ok()
}

/// The commits that the default branch lacks, one a line. `None` if that branch has not been fetched.
fn unmerged(commit: &str, default_branch: &str) -> Option<String> {
    let merged = format!("^refs/remotes/origin/{default_branch}");
    output("git", &["rev-list", "--end-of-options", commit, &merged, "--"])
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let done = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&done.stdout).trim().to_owned();
    (done.status.success() && !text.is_empty()).then_some(text)
}
