//! GitHub Actions: workflow runs, their jobs, logs and artifacts.

use std::time::Duration;

use http::{Method, StatusCode, header};
use jiff::Timestamp;
use perfsheriff_core::model::Repo;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::escape;
use crate::{Client, Error, Page, Result, download};

#[derive(Clone, Debug, Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub event: String,
    /// `completed` once the run is over.
    pub status: Option<String>,
    pub conclusion: Option<String>,
    /// What the workflow's `run-name` gave.
    pub display_title: Option<String>,
    pub html_url: Option<String>,
    pub head_branch: Option<String>,
    pub head_sha: String,
    pub head_commit: Option<HeadCommit>,
    pub repository: Option<RepositoryId>,
    /// For a run of a pull request, the fork. It is `None` once the fork is deleted.
    pub head_repository: Option<RepositoryId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Deserialize)]
pub struct HeadCommit {
    pub timestamp: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RepositoryId {
    pub id: u64,
}

impl WorkflowRun {
    pub fn is_completed(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }
}

/// One of the jobs that a workflow run consists of.
#[derive(Clone, Debug, Deserialize)]
pub struct RunJob {
    pub id: u64,
    pub name: String,
    /// `None` until it has ended.
    pub conclusion: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Artifact {
    pub id: u64,
    pub name: String,
    pub size_in_bytes: u64,
    pub expired: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Download {
    /// A zip file, unless it was uploaded as a single file.
    Content(Vec<u8>),
    /// It has expired or was deleted.
    Gone,
    TooLarge,
}

impl Client {
    /// A workflow's newest runs. `workflow` is its file's name; `filters` are such as `("branch", "main")`.
    pub async fn workflow_runs(
        &self,
        repo: &Repo,
        workflow: &str,
        filters: &[(&str, &str)],
    ) -> Result<Page<Vec<WorkflowRun>>> {
        let query: String = filters.iter().map(|(key, value)| format!("&{key}={}", escape(value))).collect();
        let path = format!("/repos/{repo}/actions/workflows/{}/runs?per_page=100{query}", escape(workflow));
        self.more_workflow_runs(&path).await
    }

    pub async fn more_workflow_runs(&self, next: &str) -> Result<Page<Vec<WorkflowRun>>> {
        #[derive(Deserialize)]
        struct Runs {
            workflow_runs: Vec<WorkflowRun>,
        }
        Ok(self.page::<Runs>(next).await?.map(|runs| runs.workflow_runs))
    }

    pub async fn workflow_run(&self, repo: &Repo, run: u64) -> Result<WorkflowRun> {
        self.get(&format!("/repos/{repo}/actions/runs/{run}")).await
    }

    /// Starts a run of a workflow. Returns its id, unless this GitHub is too old to tell it.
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
        match self.post(&format!("/repos/{repo}/actions/runs/{run}/cancel"), ()).await {
            Err(error) if !error.is_missing() && error.status() != Some(StatusCode::CONFLICT) => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn artifacts(&self, repo: &Repo, run: u64) -> Result<Vec<Artifact>> {
        #[derive(Deserialize)]
        struct Artifacts {
            artifacts: Vec<Artifact>,
        }
        let path = format!("/repos/{repo}/actions/runs/{run}/artifacts?per_page=100");
        Ok(self.pages::<Artifacts>(&path).await?.into_iter().flat_map(|page| page.artifacts).collect())
    }

    /// Downloads an artifact of at most `limit` bytes. GitHub redirects to a signed address, which gets no
    /// token.
    pub async fn download(
        &self,
        repo: &Repo,
        artifact: &Artifact,
        limit: u64,
        timeout: Duration,
    ) -> Result<Download> {
        if artifact.expired {
            return Ok(Download::Gone);
        }
        if artifact.size_in_bytes > limit {
            return Ok(Download::TooLarge);
        }
        self.download_path(&format!("/repos/{repo}/actions/artifacts/{}/zip", artifact.id), limit, timeout)
            .await
    }

    async fn download_path(&self, path: &str, limit: u64, timeout: Duration) -> Result<Download> {
        let reply = match self.request(Method::GET, path, None).await {
            Err(error) if error.is_missing() => return Ok(Download::Gone),
            other => other?,
        };
        let Some(location) = reply.header(header::LOCATION).filter(|_| reply.status.is_redirection()) else {
            let fits = reply.body.len() as u64 <= limit;
            return Ok(if fits { Download::Content(reply.body.to_vec()) } else { Download::TooLarge });
        };
        let fetch = async {
            let request = download::client(timeout).build()?.get(self.settings.api_url.join(location)?);
            let response = request.send().await.map_err(download::explain)?;
            anyhow::ensure!(response.status().is_success(), "the download answered {}", response.status());
            download::body(response, limit).await
        };
        let unclear = |error: anyhow::Error| Error::Unclear {
            request: format!("GET {path}"),
            cause: format!("{error:#}"),
        };
        Ok(fetch.await.map_err(unclear)?.map_or(Download::TooLarge, Download::Content))
    }
}
