//! Repositories: who may do what there, their files, and their GitHub Pages sites.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use perfsheriff_core::model::Repo;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::client::escape;
use crate::{Client, Error, Result, unless_missing};

/// What someone may do in a repository. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// GitHub did not say, as it tells only a token that may push there.
    Unknown,
    Read,
    Triage,
    Write,
}

/// What GitHub says of a repository to this token.
#[derive(Clone, Debug, Deserialize)]
pub struct RepoAccess {
    /// Its name now, which differs from the one asked for after a rename.
    pub full_name: Option<Repo>,
    pub has_issues: Option<bool>,
    pub archived: Option<bool>,
    pub permissions: Option<Permissions>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Permissions {
    #[serde(default)]
    pub push: bool,
}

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

/// The host and the repository of a git remote, which is a URL or has the form `host:owner/name`.
pub fn parse_remote(remote: &str) -> Option<(String, Repo)> {
    let ssh = || format!("ssh://{}", remote.replacen(':', "/", 1));
    let url = Url::parse(&if remote.contains("://") { remote.to_owned() } else { ssh() }).ok()?;
    Some((url.host_str()?.to_owned(), url.path().trim_matches('/').trim_end_matches(".git").parse().ok()?))
}

impl Client {
    pub async fn access(&self, repo: &Repo) -> Result<RepoAccess> {
        self.get(&format!("/repos/{repo}")).await
    }

    /// The config's name for a repository that a reply names. After a rename the two differ, and
    /// the bot would take its own repository for another.
    pub(super) async fn configured_name(&self, named: Repo) -> Result<Repo> {
        let configured = self.settings.repos();
        if configured.contains(&&named) {
            return Ok(named);
        }
        for repo in configured {
            match self.access(repo).await {
                Ok(access) if access.full_name.as_ref() == Some(&named) => return Ok(repo.clone()),
                Ok(_) | Err(Error::Refused { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(named)
    }

    pub async fn access_of(&self, repo: &Repo, login: &str) -> Result<Access> {
        let path = format!("/repos/{repo}/collaborators/{}/permission", escape(login));
        let reply: Value = match self.get(&path).await {
            Err(error) if error.is_missing() => return Ok(Access::Read),
            Err(error) if error.is_forbidden() => return Ok(Access::Unknown),
            reply => reply?,
        };
        // Triage is `read` in `permission`, and a custom role shows its base only among the user's.
        let holds = |role: &str| {
            reply["permission"] == role
                || reply["role_name"] == role
                || reply["user"]["permissions"][role] == true
        };
        if ["admin", "maintain", "write", "push"].into_iter().any(holds) {
            return Ok(Access::Write);
        }
        Ok(if holds("triage") { Access::Triage } else { Access::Read })
    }

    pub async fn default_branch(&self, repo: &Repo) -> Result<String> {
        #[derive(Deserialize)]
        struct Reply {
            default_branch: String,
        }
        Ok(self.get::<Reply>(&format!("/repos/{repo}")).await?.default_branch)
    }

    /// A file of at most 1 MB, as the default branch has it.
    pub async fn text_file(&self, repo: &Repo, path: &str) -> Result<Vec<u8>> {
        let parts = path.split('/').filter(|part| !["", ".", ".."].contains(part));
        let address = format!("/repos/{repo}/contents/{}", parts.map(escape).join("/"));
        let reply: Value = self.get(&address).await?;
        let content = reply["content"].as_str().filter(|_| reply["encoding"] == "base64");
        let bytes = content.and_then(|content| BASE64_STANDARD.decode(content.replace('\n', "")).ok());
        bytes.ok_or_else(|| Error::Refused {
            request: format!("GET {address}"),
            status: http::StatusCode::OK,
            message: "that is not a file of at most 1 MB".to_owned(),
        })
    }

    /// An enterprise's internal repository is private too.
    pub async fn is_private(&self, repo: &Repo) -> Result<bool> {
        #[derive(Deserialize)]
        struct Reply {
            private: bool,
        }
        Ok(self.get::<Reply>(&format!("/repos/{repo}")).await?.private)
    }

    /// `None` if the repository has no Pages site, or the token is not told of it.
    pub async fn pages_site(&self, repo: &Repo) -> Result<Option<PagesSite>> {
        unless_missing(self.get::<PagesSite>(&format!("/repos/{repo}/pages")).await.map(Some))
    }

    pub async fn build_pages(&self, repo: &Repo) -> Result<()> {
        self.post(&format!("/repos/{repo}/pages/builds"), ()).await
    }
}
