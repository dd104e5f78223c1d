//! The `actions` source: the artifacts of a workflow's runs.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use formats::{Facts, Input, MAX_FILE_BYTES, Reading};
use github::actions::{Artifact, Download, WorkflowRun};
use github::{Client, Page};
use perfsheriff_core::model::{DEFAULT_BRANCH, Duration, Repo};
use perfsheriff_core::text::units::count;

use super::poll::{Failures, Poll, PollError, fault, too_large};
use super::records::SeenFile;
use crate::config::sources::Settings;
use crate::state::Bot;

/// Other events, such as a comment or another run's end, may have had a pull request's code measured.
const TRUSTED_EVENTS: [&str; 3] = ["push", "schedule", "workflow_dispatch"];
/// Each run costs a request, and each artifact another; a workflow's token has 1,000 an hour.
const DEFAULT_FIRST_RUNS: usize = 200;
/// GitHub lets a run be run again for 30 days. The rest allows for a pause before the next new run.
const RERUN_WINDOW: Duration = Duration::days(45);

/// For each branch, the oldest run of its first import.
type OldestRuns = BTreeMap<String, u64>;

pub(super) struct Actions<'a> {
    github: &'a Client,
    repo: &'a Repo,
    source: &'a Settings,
    workflow: &'a str,
}

fn is_trusted(run: &WorkflowRun, branch: &str) -> bool {
    TRUSTED_EVENTS.contains(&run.event.as_str())
        && run.head_branch.as_deref() == Some(branch)
        && run.head_repository.is_some()
        && run.head_repository == run.repository
}

impl<'a> Actions<'a> {
    pub fn open(bot: &'a Bot, source: &'a Settings) -> Result<Self> {
        let workflow = source.workflow.as_deref().unwrap_or_default();
        Ok(Self {
            github: bot.github.as_ref().context("artifacts cannot be read without GITHUB_TOKEN")?,
            repo: source.repo.as_ref().or(bot.config.github.source_repo()).context("set `github.repo`")?,
            source,
            workflow: workflow.rsplit('/').next().unwrap_or(workflow),
        })
    }

    fn branches(&self) -> Vec<String> {
        self.source.branches.clone().unwrap_or_else(|| vec![DEFAULT_BRANCH.to_owned()])
    }

    async fn runs_on(&self, branch: &str) -> github::Result<Page<Vec<WorkflowRun>>> {
        self.github.workflow_runs(self.repo, self.workflow, &[("branch", branch)]).await
    }

    pub async fn check(&self) -> Result<String> {
        let mut findings = Vec::new();
        for branch in self.branches() {
            let page = match self.runs_on(&branch).await {
                Err(error) if error.is_missing() => {
                    return Ok("no runs: GitHub does not know the workflow until it is pushed".to_owned());
                }
                other => other?,
            };
            let succeeded = |run: &&WorkflowRun| run.conclusion.as_deref() == Some("success");
            let Some(run) = page.items.iter().filter(|run| is_trusted(run, &branch)).find(succeeded) else {
                findings.push(format!("no successful run on {branch} yet"));
                continue;
            };
            let mut artifacts = self.github.artifacts(self.repo, run.id).await?;
            let names = artifacts.iter().map(|artifact| artifact.name.clone()).collect::<Vec<_>>().join(", ");
            artifacts.retain(|artifact| self.source.layout().matches(&artifact.name));
            ensure!(!artifacts.is_empty() || names.is_empty(), "`artifacts` matches none of {names}");
            let found = count(artifacts.len(), "artifact", "artifacts");
            findings.push(format!("{found} in its last run on {branch}"));
        }
        Ok(findings.join(", "))
    }

    pub async fn poll(&self, poll: &mut Poll<'_>) -> Result<(), PollError> {
        let bookmark = poll.status.bookmark.as_deref();
        let mut oldest_runs: OldestRuns =
            bookmark.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let mut failures = Failures::default();
        for branch in self.branches() {
            let runs = self.unread_runs(poll, &branch, &mut oldest_runs).await?;
            poll.status.bookmark = Some(serde_json::json!(oldest_runs).to_string());
            for (done, run) in runs.iter().rev().enumerate() {
                (poll.bot.progress)("Downloading", done, runs.len());
                failures.note(self.read_run(poll, run, &branch).await, || format!("run {}", run.id))?;
            }
        }
        failures.first()
    }

    /// The runs that have yet to be read, newest first. A run that was run again keeps its place in the list.
    /// So the first page is always looked through, and if there are unread runs, so are the pages in
    /// `RERUN_WINDOW`.
    async fn unread_runs(
        &self,
        poll: &Poll<'_>,
        branch: &str,
        oldest_runs: &mut OldestRuns,
    ) -> Result<Vec<WorkflowRun>, PollError> {
        let oldest_run = oldest_runs.get(branch).copied();
        let max_runs =
            oldest_run.map_or(self.source.first_runs.unwrap_or(DEFAULT_FIRST_RUNS), |_| usize::MAX);
        let mut page = match self.runs_on(branch).await {
            Err(error) if error.is_missing() => {
                let cause =
                    anyhow::anyhow!("{} has no such workflow, or the token lacks `actions: read`", self.repo);
                return Err(PollError::Source(cause));
            }
            other => other?,
        };
        let rerun_from = page.items.first().map(|newest| RERUN_WINDOW.before(newest.created_at));
        let (mut unread, mut caught_up) = (Vec::new(), false);
        loop {
            let is_at_oldest = page.items.last().is_some_and(|run| Some(run.id) <= oldest_run);
            let may_hold_reruns = page.items.last().map(|oldest| oldest.created_at) >= rerun_from;
            let wanted = |run: &WorkflowRun| {
                is_trusted(run, branch) && run.is_completed() && Some(run.id) >= oldest_run
            };
            for run in page.items.into_iter().filter(wanted) {
                let is_read =
                    poll.seen(&run.id.to_string()).await?.version == Some(run.updated_at.to_string());
                // After a failure there may be gaps below what was read.
                caught_up |= is_read && !poll.status.failing;
                unread.extend((!is_read).then_some(run));
            }
            let is_through = is_at_oldest || (caught_up && (unread.is_empty() || !may_hold_reruns));
            match page.next.filter(|_| !is_through && unread.len() <= max_runs) {
                Some(next) => page = self.github.more_workflow_runs(&next).await?,
                None => break,
            }
        }
        let left_out = unread.get(max_runs).map(|run| run.id + 1);
        oldest_runs.entry(branch.to_owned()).or_insert(left_out.unwrap_or(0));
        unread.truncate(max_runs);
        Ok(unread)
    }

    async fn read_run(&self, poll: &mut Poll<'_>, run: &WorkflowRun, branch: &str) -> Result<(), PollError> {
        let mut artifacts = self.github.artifacts(self.repo, run.id).await?;
        artifacts.retain(|artifact| self.source.layout().matches(&artifact.name));
        for artifact in artifacts {
            // An artifact never changes: one that is uploaded again has a new id.
            let mut seen = poll.seen(&format!("{}/{}", run.id, artifact.id)).await?;
            if seen.version.replace(String::new()).is_none() {
                let reading = self.read_artifact(poll, run, branch, &artifact).await?;
                poll.take(&mut seen, reading, &[]).await?;
            }
        }
        let seen =
            SeenFile { version: Some(run.updated_at.to_string()), ..poll.seen(&run.id.to_string()).await? };
        poll.batch.put(&seen).map_err(PollError::Store)
    }

    async fn read_artifact(
        &self,
        poll: &Poll<'_>,
        run: &WorkflowRun,
        branch: &str,
        artifact: &Artifact,
    ) -> Result<Reading, PollError> {
        let name = format!("artifact {} of run {}", artifact.name, run.id);
        let timeout = self.source.timeout.to_std();
        let bytes = match self.github.download(self.repo, artifact, MAX_FILE_BYTES, timeout).await? {
            Download::Content(bytes) => bytes,
            Download::TooLarge => return Ok(fault(name, too_large())),
            Download::Gone => {
                tracing::info!("{name} has expired");
                return Ok(Reading::default());
            }
        };
        let mut options = match poll.options(&artifact.name) {
            Ok(options) => options,
            Err(cause) => return Ok(fault(name, cause)),
        };
        options.facts.fill_from(&Facts {
            commit: Some(run.head_sha.clone()),
            time: Some(run.head_commit.as_ref().map_or(run.created_at, |commit| commit.timestamp)),
            branch: Some(branch.to_owned()),
            ..Facts::default()
        });
        let input = Input { name: &name, path: &artifact.name, bytes: &bytes, companion: &|_| None };
        let mut reading = formats::read(&input, &options);
        for (result, url) in reading.runs.iter_mut().zip(run.html_url.iter().cycle()) {
            result.links.entry("workflow run".to_owned()).or_insert_with(|| url.clone());
        }
        Ok(reading)
    }
}
