//! One `[[sources]]` entry of the config.

use std::collections::BTreeMap;
use std::fmt;

use formats::Facts;
use itertools::Itertools;
use perfsheriff_core::model::{Duration, Repo, is_branch_name};
use serde::Deserialize;
use url::Url;

use super::layout::Layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Directory,
    Http,
    Git,
    Actions,
    Bucket,
}

impl Kind {
    /// The required and the optional keys of this kind, besides the keys that every kind takes.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Directory => (&["path"], &["files"]),
            Self::Http => (&["url"], &["files", "index", "immutable", "token_env"]),
            Self::Git => (&["branch"], &["files", "url", "path", "token_env"]),
            Self::Actions => (&["workflow"], &["artifacts", "branches", "repo", "first_runs"]),
            Self::Bucket => (&["url"], &["files", "options", "cloud_identity"]),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One table for all kinds, so that a misspelt key is reported with the nearest one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub kind: Kind,
    /// A folder or a file.
    pub path: Option<String>,
    pub url: Option<String>,
    /// Whether `url` is a list of files. Unless set, it is if it ends in `/`.
    pub index: Option<bool>,
    /// The files of an index never change, so each is asked for once.
    pub immutable: Option<bool>,
    /// The environment variable that holds a token.
    pub token_env: Option<String>,
    /// The branch that holds the files.
    pub branch: Option<String>,
    /// The name of the workflow's file.
    pub workflow: Option<String>,
    /// The branches whose runs are read; `main` unless set.
    pub branches: Option<Vec<String>>,
    /// The repository of the workflow; `github.source_repo` unless set.
    pub repo: Option<Repo>,
    /// How many of each branch's newest runs the first poll reads.
    pub first_runs: Option<usize>,
    /// Settings of the bucket's client, such as `endpoint` and `region`.
    pub options: Option<BTreeMap<String, String>>,
    /// Lets the client sign in as the machine or workload, which may ask the cloud's metadata service.
    pub cloud_identity: Option<bool>,
    /// Which files to read, and what their paths say: `{machine}/data.js`.
    #[serde(default)]
    pub files: Layout,
    /// Which artifacts to read, and what their names say: `results-{os}`.
    #[serde(default)]
    pub artifacts: Layout,
    /// What the files do not say: `branch`, `machine`, `os`, `arch`, or a config key.
    #[serde(default)]
    pub facts: BTreeMap<String, String>,
    /// The name of a format, to skip recognition.
    pub format: Option<String>,
    /// How long one request or download may take.
    #[serde(default = "default_timeout")]
    pub timeout: Duration,
    /// Set for the source that `[archive]` stands for.
    #[serde(skip)]
    pub is_archive: bool,
}

fn default_timeout() -> Duration {
    Duration::seconds(300)
}

impl Settings {
    /// A source of that kind with no other key set.
    pub fn of(kind: Kind) -> Self {
        serde_json::from_value(serde_json::json!({ "kind": kind.to_string() }))
            .expect("only `kind` is needed")
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let (needed, optional) = self.kind.keys();
        for (key, given) in self.given_keys() {
            if !given && needed.contains(&key) {
                return Err(format!("a source of kind `{}` needs `{key}`", self.kind));
            }
            if given && !needed.contains(&key) && !optional.contains(&key) {
                return Err(format!("a source of kind `{}` takes no `{key}`", self.kind));
            }
        }
        self.validate_place()?;
        if let Some(format) =
            self.format.as_deref().filter(|name| formats::format_names().all(|known| known != *name))
        {
            return Err(format!("no format is called `{format}`: {}", formats::format_names().join(", ")));
        }
        self.fixed_facts().map(drop)
    }

    fn validate_place(&self) -> Result<(), String> {
        let url = self.address();
        let has_secret = |url: &Url| url.password().is_some() || (is_web(url) && !url.username().is_empty());
        let fault = match self.kind {
            Kind::Http if !url.as_ref().is_some_and(is_web) => "`url` must be an http or https address",
            Kind::Bucket if !url.as_ref().is_some_and(|url| BUCKET_SCHEMES.contains(&url.scheme())) => {
                "`url` must start with s3://, az:// or gs://"
            }
            Kind::Git if url.as_ref().is_some_and(has_secret) => {
                "`url` must hold no user or password: use `token_env`"
            }
            Kind::Git if !self.branch.as_deref().is_some_and(is_branch_name) => {
                "`branch` is no name of a branch"
            }
            _ => return Ok(()),
        };
        Err(fault.to_owned())
    }

    fn given_keys(&self) -> [(&'static str, bool); 14] {
        [
            ("path", self.path.is_some()),
            ("url", self.url.is_some()),
            ("index", self.index.is_some()),
            ("immutable", self.immutable.is_some()),
            ("token_env", self.token_env.is_some()),
            ("branch", self.branch.is_some()),
            ("workflow", self.workflow.is_some()),
            ("branches", self.branches.is_some()),
            ("repo", self.repo.is_some()),
            ("first_runs", self.first_runs.is_some()),
            ("options", self.options.is_some()),
            ("cloud_identity", self.cloud_identity.is_some()),
            ("files", !self.files.patterns().is_empty()),
            ("artifacts", !self.artifacts.patterns().is_empty()),
        ]
    }

    /// What messages call the source. It holds no password or signature.
    pub fn label(&self) -> String {
        if self.is_archive {
            return format!("data branch {}", self.branch.as_deref().unwrap_or_default());
        }
        let url = self
            .address()
            .filter(Url::has_host)
            .map(|url| without_secrets(&url))
            .or_else(|| self.url.clone());
        let repo = self.repo.as_ref().map(Repo::to_string);
        let parts = [&Some(self.kind.to_string()), &url, &repo, &self.workflow, &self.branch, &self.path];
        parts.into_iter().flatten().join(" ")
    }

    pub fn layout(&self) -> &Layout {
        if self.kind == Kind::Actions { &self.artifacts } else { &self.files }
    }

    pub fn address(&self) -> Option<Url> {
        self.url.as_deref()?.parse().ok()
    }

    pub(crate) fn fixed_facts(&self) -> Result<Facts, String> {
        let mut facts = Facts::default();
        self.facts.iter().try_for_each(|(name, value)| facts.set(name, value))?;
        Ok(facts)
    }

    pub fn token(&self) -> anyhow::Result<Option<String>> {
        let Some(name) = &self.token_env else { return Ok(None) };
        let token = std::env::var(name).unwrap_or_default().trim().to_owned();
        // The name stays out of the messages, as people put the token itself there.
        anyhow::ensure!(!token.is_empty(), "the environment variable that `token_env` names is not set");
        anyhow::ensure!(
            token.chars().all(|letter| letter.is_ascii_graphic()),
            "the environment variable that `token_env` names holds no token"
        );
        Ok(Some(token))
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// The address without its user, password and query.
pub fn without_secrets(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
}

const BUCKET_SCHEMES: [&str; 3] = ["s3", "az", "gs"];
