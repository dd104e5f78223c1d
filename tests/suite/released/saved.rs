//! Puts the fake GitHub and the bot's folder back as the released version left them.

use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::read::GzDecoder;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::support::binary::{project, succeed};
use crate::support::github::routes::actions::WorkflowRun;
use crate::support::github::state::{Comment, Event, Issue, Label};
use crate::support::github::{Commit, FakeGitHub, Pull, Role};
use crate::support::results::{commit, commit_time};
use crate::support::sheriff::Sheriff;

/// The config of the last tick.
pub const CONFIG: &str = "
    [archive]\nbranch = 'data'\nurl = 'data.git'
    [report]\nbranch = 'pages'\nremote = 'data.git'\nurl = 'https://pages.example/perfsheriff'
    [owners]\ntable = 'docs/owners.md'
    [[areas]]\nlabel = 'area-Reader'\nbenchmarks = ['Acme.Reader.*']\nowners = ['@ann']
    [[aliases]]\nfrom = { benchmark = 'Old.*' }\nto = { benchmark = 'Acme.*' }
    [jobs]\ntimeout = '30d'\ntracking_issue = true\nauto_bisect = true
    [issues]\nper_tick = 1\n";

#[derive(Deserialize)]
struct Saved {
    now: Timestamp,
    issues: Vec<SavedIssue>,
    job_runs: Vec<SavedRun>,
}

#[derive(Deserialize)]
struct SavedIssue {
    #[serde(flatten)]
    post: SavedPost,
    number: u64,
    title: String,
    labels: Vec<String>,
    state_reason: Option<String>,
    closed_by: Option<String>,
    closed_at: Option<Timestamp>,
    /// The base and the head of a merged pull request.
    merged: Option<(String, String)>,
    events: Vec<SavedEvent>,
    comments: Vec<SavedPost>,
}

#[derive(Deserialize)]
struct SavedPost {
    id: u64,
    user: Option<String>,
    body: String,
    created_at: Timestamp,
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct SavedEvent {
    id: u64,
    kind: String,
    actor: String,
    created_at: Timestamp,
    detail: Value,
}

#[derive(Deserialize)]
struct SavedRun {
    title: String,
    created: Timestamp,
}

pub fn fixture(name: &str) -> PathBuf {
    project("tests/fixtures/released").join(name)
}

pub fn unpack(name: &str, to: &Path) {
    std::io::copy(&mut unpacked(name), &mut File::create(to).unwrap()).unwrap();
}

fn unpacked(name: &str) -> impl Read {
    BufReader::new(GzDecoder::new(File::open(fixture(name)).unwrap()))
}

/// Restores all but the database, an hour after the last tick. Returns the workflow runs of the two jobs.
pub fn restore(sheriff: &Sheriff) -> Vec<u64> {
    fs::remove_dir(sheriff.path("results")).unwrap();
    let mut results = zip::ZipArchive::new(File::open(fixture("results.zip")).unwrap()).unwrap();
    results.extract(sheriff.folder()).unwrap();
    let mut git = Command::new("git");
    git.args(["clone", "--bare", "--quiet"]).arg(fixture("data-branch.bundle"));
    succeed(git.arg(sheriff.path("data.git")));
    restore_github(&sheriff.github, serde_json::from_reader(unpacked("github.json.gz")).unwrap())
}

fn restore_github(github: &FakeGitHub, saved: Saved) -> Vec<u64> {
    github.set_file("docs/owners.md", "| Area | Owners |\n| --- | --- |\n| area-Queue | @bob |\n");
    github.grant("tess", Role::Triage);
    for number in 0..100 {
        let (sha, message, time) = (commit(number), format!("Change {number}"), commit_time(number));
        github.push(Commit { sha, message, time, ..Commit::default() });
    }
    github.skip_ids_below(10_000);
    let names = saved.issues.iter().flat_map(|issue| issue.labels.clone()).unique();
    let label = |(name, id)| Label { id, name, color: "ededed".into(), description: None };
    github.with_repo(|repo| repo.labels.extend(names.zip(1..).map(label)));
    let issues = saved.issues.into_iter().map(|issue| (issue.number, issue.into()));
    github.with_repo(|repo| repo.issues.extend(issues));
    let mut runs = Vec::new();
    for SavedRun { title, created } in saved.job_runs {
        github.set_time(created);
        let (workflow, event) = ("perfsheriff-job.yml".into(), "workflow_dispatch".into());
        let run = WorkflowRun { workflow, title, event, conclusion: None, ..WorkflowRun::default() };
        runs.push(github.add_workflow_run(run));
    }
    github.set_time(saved.now + SignedDuration::from_hours(1));
    runs
}

impl From<SavedIssue> for Issue {
    fn from(saved: SavedIssue) -> Self {
        let SavedPost { id, user, body, created_at, updated_at } = saved.post;
        let comment = |SavedPost { id, user, body, created_at, updated_at }| Comment {
            id,
            user,
            body,
            created_at,
            updated_at,
            ..Comment::default()
        };
        let event = |SavedEvent { id, kind, actor, created_at, detail }| Event {
            id,
            kind: kind.leak(),
            actor,
            created_at,
            detail,
        };
        let pull = |(base, head): (String, String)| Pull {
            base,
            merged_as: Some(head.clone()),
            head,
            ..Pull::default()
        };
        Self {
            id,
            user,
            body,
            created_at,
            updated_at,
            number: saved.number,
            title: saved.title,
            labels: saved.labels,
            state_reason: saved.state_reason,
            closed_by: saved.closed_by,
            closed_at: saved.closed_at,
            pull: saved.merged.map(pull),
            events: saved.events.into_iter().map(event).collect(),
            comments: saved.comments.into_iter().map(comment).collect(),
            ..Self::default()
        }
    }
}
