//! Starts, finds and cancels runs of a workflow, and reads why one failed.

use std::time::Duration;

use http::{Method, StatusCode};
use jiff::Timestamp;
use perfsheriff_core::model::Repo;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::actions::{Download, WorkflowRun};
use crate::client::escape;
use crate::{Client, Result};

/// One of the jobs that a workflow run consists of.
#[derive(Clone, Debug, Deserialize)]
pub struct RunJob {
    pub id: u64,
    pub name: String,
    /// `None` until it has ended.
    pub conclusion: Option<String>,
}

impl Client {
    pub async fn default_branch(&self, repo: &Repo) -> Result<String> {
        #[derive(Deserialize)]
        struct Reply {
            default_branch: String,
        }
        Ok(self.get::<Reply>(&format!("/repos/{repo}")).await?.default_branch)
    }

    /// Returns the id of the new run, unless this GitHub is too old to tell it.
    pub async fn dispatch(
        &self,
        repo: &Repo,
        workflow: &str,
        branch: &str,
        inputs: &Value,
    ) -> Result<Option<u64>> {
        #[derive(Deserialize)]
        struct Reply {
            workflow_run_id: u64,
        }
        let path = format!("/repos/{repo}/actions/workflows/{}/dispatches", escape(workflow));
        let body = json!({ "ref": branch, "inputs": inputs, "return_run_details": true });
        let reply: Option<Reply> = match self.write(Method::POST, &path, body).await {
            Err(error) if error.status() == Some(StatusCode::UNPROCESSABLE_ENTITY) => {
                self.write(Method::POST, &path, json!({ "ref": branch, "inputs": inputs })).await?
            }
            other => other?,
        };
        Ok(reply.map(|reply| reply.workflow_run_id))
    }

    /// The dispatched run whose name holds `mark`, looked for as far back as `since`.
    pub async fn find_dispatched(
        &self,
        repo: &Repo,
        workflow: &str,
        mark: &str,
        since: Timestamp,
    ) -> Result<Option<WorkflowRun>> {
        let mut page = self.workflow_runs(repo, workflow, &[("event", "workflow_dispatch")]).await?;
        loop {
            let marked =
                page.items.iter().find(|run| run.display_title.as_ref().is_some_and(|it| it.contains(mark)));
            let is_recent = page.items.last().is_some_and(|oldest| oldest.created_at >= since);
            match (marked, page.next.as_ref().filter(|_| is_recent)) {
                (None, Some(next)) => page = self.more_workflow_runs(next).await?,
                _ => return Ok(marked.cloned()),
            }
        }
    }

    pub async fn jobs_of_run(&self, repo: &Repo, run: u64) -> Result<Vec<RunJob>> {
        #[derive(Deserialize)]
        struct Reply {
            jobs: Vec<RunJob>,
        }
        Ok(self.get::<Reply>(&format!("/repos/{repo}/actions/runs/{run}/jobs")).await?.jobs)
    }

    /// The log of a run's job, if it holds at most `limit` bytes.
    pub async fn log_of_job(&self, repo: &Repo, job: u64, limit: u64, timeout: Duration) -> Result<Download> {
        self.download_path(&format!("/repos/{repo}/actions/jobs/{job}/logs"), limit, timeout).await
    }

    /// A run that is over, or gone, needs no cancelling.
    pub async fn cancel_run(&self, repo: &Repo, run: u64) -> Result<()> {
        match self
            .write::<IgnoredAny>(Method::POST, &format!("/repos/{repo}/actions/runs/{run}/cancel"), ())
            .await
        {
            Err(error) if !error.is_missing() && error.status() != Some(StatusCode::CONFLICT) => Err(error),
            _ => Ok(()),
        }
    }
}
