//! Workflow runs and their artifacts.

use std::time::Duration;

use http::{Method, header};
use jiff::Timestamp;
use perfsheriff_core::model::Repo;
use serde::Deserialize;

use crate::client::escape;
use crate::{Client, Error, Page, Result, download};

#[derive(Clone, Debug, Deserialize)]
pub struct WorkflowRun {
    pub id: u64,
    pub event: String,
    /// `completed` in the end.
    pub status: Option<String>,
    pub conclusion: Option<String>,
    /// What the workflow's `run-name` gave.
    pub display_title: Option<String>,
    pub html_url: Option<String>,
    pub head_branch: Option<String>,
    pub head_sha: String,
    pub head_commit: Option<HeadCommit>,
    pub repository: Option<RepositoryId>,
    /// The fork, for a run of its pull request; none once that is deleted.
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
        let page: Page<Runs> = self.page(next).await?;
        Ok(Page { items: page.items.workflow_runs, next: page.next })
    }

    pub async fn workflow_run(&self, repo: &Repo, run: u64) -> Result<WorkflowRun> {
        self.get(&format!("/repos/{repo}/actions/runs/{run}")).await
    }

    pub async fn artifacts(&self, repo: &Repo, run: u64) -> Result<Vec<Artifact>> {
        #[derive(Deserialize)]
        struct Artifacts {
            artifacts: Vec<Artifact>,
        }
        let path = format!("/repos/{repo}/actions/runs/{run}/artifacts?per_page=100");
        Ok(self.pages::<Artifacts>(&path).await?.into_iter().flat_map(|page| page.artifacts).collect())
    }

    /// Takes at most `limit` bytes. GitHub redirects to a signed address, which gets no token.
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

    pub(super) async fn download_path(&self, path: &str, limit: u64, timeout: Duration) -> Result<Download> {
        let reply = match self.request(Method::GET, path, None).await {
            Err(error) if error.is_missing() => return Ok(Download::Gone),
            other => other?,
        };
        let content = match reply.header(header::LOCATION).filter(|_| reply.status.is_redirection()) {
            Some(location) => self.fetch_signed(location, limit, timeout).await.map_err(|error| {
                Error::Unclear { request: format!("GET {path}"), cause: format!("{error:#}") }
            })?,
            None => Some(reply.body.to_vec()).filter(|body| body.len() as u64 <= limit),
        };
        Ok(content.map_or(Download::TooLarge, Download::Content))
    }

    async fn fetch_signed(
        &self,
        location: &str,
        limit: u64,
        timeout: Duration,
    ) -> anyhow::Result<Option<Vec<u8>>> {
        let request = download::client(timeout).build()?.get(self.settings.api_url.join(location)?);
        let response = request.send().await.map_err(download::explain)?;
        anyhow::ensure!(response.status().is_success(), "the download answered {}", response.status());
        download::body(response, limit).await
    }
}
