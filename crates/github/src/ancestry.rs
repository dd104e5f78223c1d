//! The commits of a branch, with their parents.

use http::StatusCode;
use jiff::Timestamp;
use perfsheriff_core::model::{Position, Repo};
use perfsheriff_core::order::graph::Node;
use serde::Deserialize;

use crate::client::escape;
use crate::commits::Sha;
use crate::{Client, Error, Page, Result};

#[derive(Deserialize)]
struct Listed {
    sha: String,
    #[serde(default)]
    parents: Vec<Sha>,
    /// Read loosely, as git lets a commit hold any date, or none.
    #[serde(default)]
    commit: serde_json::Value,
}

impl From<Listed> for Node {
    fn from(listed: Listed) -> Self {
        let date = listed.commit["committer"]["date"].as_str().and_then(|date| date.parse().ok());
        Self {
            hash: listed.sha,
            parents: listed.parents.into_iter().map(|parent| parent.sha).collect(),
            committed: date.map_or(Position::MAX, Timestamp::as_microsecond),
        }
    }
}

impl Client {
    /// The newest commits of a branch, or of the default one. `None` if there is no such branch, the
    /// repository is empty, or the token may not read its commits.
    pub async fn history(&self, repo: &Repo, branch: Option<&str>) -> Result<Option<Page<Vec<Node>>>> {
        let branch = branch.map(|branch| format!("&sha={}", escape(branch))).unwrap_or_default();
        match self.more_history(&format!("/repos/{repo}/commits?per_page=100{branch}")).await {
            Err(Error::Refused { status, .. }) if status != StatusCode::UNAUTHORIZED => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn more_history(&self, next: &str) -> Result<Page<Vec<Node>>> {
        let page: Page<Vec<Listed>> = self.page(next).await?;
        Ok(Page { items: page.items.into_iter().map(Node::from).collect(), next: page.next })
    }
}
