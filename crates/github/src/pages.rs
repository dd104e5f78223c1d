//! Who can see a repository and its GitHub Pages site, and building that site.

use http::Method;
use perfsheriff_core::model::Repo;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Client, Result};

#[derive(Clone, Debug, Deserialize)]
pub struct PagesSite {
    pub public: bool,
    /// `workflow` if a workflow deploys it, whatever its source says.
    build_type: Option<String>,
    source: Option<Source>,
}

#[derive(Clone, Debug, Deserialize)]
struct Source {
    branch: String,
}

impl PagesSite {
    pub fn is_built_from(&self, branch: &str) -> bool {
        self.build_type.as_deref() != Some("workflow")
            && self.source.as_ref().is_some_and(|it| it.branch == branch)
    }
}

impl Client {
    /// An enterprise's internal repository is private too.
    pub async fn is_private(&self, repo: &Repo) -> Result<bool> {
        #[derive(Deserialize)]
        struct Reply {
            private: bool,
        }
        Ok(self.get::<Reply>(&format!("/repos/{repo}")).await?.private)
    }

    /// `None` if it has none, or the token is not told of it.
    pub async fn pages_site(&self, repo: &Repo) -> Result<Option<PagesSite>> {
        match self.get(&format!("/repos/{repo}/pages")).await {
            Err(error) if error.is_missing() => Ok(None),
            site => site.map(Some),
        }
    }

    pub async fn build_pages(&self, repo: &Repo) -> Result<()> {
        self.write::<IgnoredAny>(Method::POST, &format!("/repos/{repo}/pages/builds"), ()).await.map(drop)
    }
}
