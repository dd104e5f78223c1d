//! Commits: those of a branch or a range, their files, and their pull requests.

use http::StatusCode;
use jiff::Timestamp;
use perfsheriff_core::evidence::listing::{ListedCommit, Listing, MAX_COMMITS};
use perfsheriff_core::model::{Position, Repo};
use perfsheriff_core::order::graph::Node;
use serde::Deserialize;
use serde_json::Value;

use crate::client::escape;
use crate::{Client, Error, Page, Result};

const COMMITS_PER_PAGE: usize = 100;

/// A commit by its whole hash.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Commit")]
pub struct Pinned {
    pub hash: String,
    pub first_parent: Option<String>,
    pub subject: String,
}

/// Who made a commit or a pull request.
pub struct Origin {
    /// The commit's whole hash. For a pull request, it is the commit that it was merged as.
    pub commit: Option<String>,
    /// A login, unless the account is gone or unknown.
    pub author: Option<String>,
}

impl Origin {
    pub(crate) fn new(commit: Option<&str>, account: &Value) -> Self {
        Self { commit: commit.map(str::to_owned), author: account["login"].as_str().map(str::to_owned) }
    }
}

#[derive(Deserialize)]
struct Comparison {
    total_commits: usize,
    commits: Vec<Commit>,
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
    commit: GitCommit,
    author: Option<Person>,
    #[serde(default)]
    parents: Vec<Sha>,
    #[serde(default)]
    files: Vec<File>,
}

#[derive(Deserialize)]
struct GitCommit {
    message: String,
    author: Option<Person>,
}

/// An account has a login, and a commit's own author a name.
#[derive(Deserialize)]
struct Person {
    login: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Sha {
    pub sha: String,
}

#[derive(Deserialize)]
struct File {
    filename: String,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    merged_at: Option<String>,
}

impl From<Commit> for ListedCommit {
    fn from(Commit { sha, commit, author, parents, .. }: Commit) -> Self {
        let author =
            author.and_then(|account| account.login).or(commit.author.and_then(|person| person.name));
        Self::new(sha, parents.into_iter().map(|parent| parent.sha).collect(), author, &commit.message)
    }
}

impl From<Commit> for Pinned {
    fn from(Commit { sha, commit, parents, .. }: Commit) -> Self {
        let subject = commit.message.lines().next().unwrap_or_default().to_owned();
        Self { hash: sha, first_parent: parents.into_iter().next().map(|parent| parent.sha), subject }
    }
}

#[derive(Deserialize)]
struct HistoryCommit {
    sha: String,
    #[serde(default)]
    parents: Vec<Sha>,
    /// Read loosely, as git lets a commit hold any date, or none.
    #[serde(default)]
    commit: Value,
}

impl From<HistoryCommit> for Node {
    fn from(listed: HistoryCommit) -> Self {
        let date = listed.commit["committer"]["date"].as_str().and_then(|date| date.parse().ok());
        Self {
            hash: listed.sha,
            parents: listed.parents.into_iter().map(|parent| parent.sha).collect(),
            committed: date.map_or(Position::MAX, Timestamp::as_microsecond),
        }
    }
}

fn paths(files: Vec<File>) -> Vec<String> {
    files.into_iter().map(|file| file.filename).collect()
}

impl Client {
    /// Looks up a commit. `name` is a hash, its start, a branch or a tag.
    pub async fn pin(&self, repo: &Repo, name: &str) -> Result<Pinned> {
        self.get(&format!("/repos/{repo}/commits/{}?per_page=1", escape(name))).await
    }

    /// `hash` may be abbreviated.
    pub async fn origin_of_commit(&self, repo: &Repo, hash: &str) -> Result<Origin> {
        let reply: Value = self.get(&format!("/repos/{repo}/commits/{}", escape(hash))).await?;
        Ok(Origin::new(reply["sha"].as_str(), &reply["author"]))
    }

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
        let page: Page<Vec<HistoryCommit>> = self.page(next).await?;
        Ok(page.map(|commits| commits.into_iter().map(Node::from).collect()))
    }

    /// The commits of `(baseline, compare]` without their paths. Each hundred costs a request.
    pub async fn list_range(&self, repo: &Repo, baseline: &str, compare: &str) -> Result<Listing> {
        let range = format!("{}...{}", escape(baseline), escape(compare));
        let mut next = Some(format!("/repos/{repo}/compare/{range}?per_page={COMMITS_PER_PAGE}"));
        let mut listing = Listing::default();
        for _ in 0..MAX_COMMITS / COMMITS_PER_PAGE {
            let Some(path) = next else { break };
            let page: Page<Comparison> = self.page(&path).await?;
            listing.total = page.items.total_commits;
            listing.commits.extend(page.items.commits.into_iter().map(ListedCommit::from));
            listing.paths.extend(paths(page.items.files));
            next = page.next;
        }
        Ok(listing)
    }

    /// The first 300 paths that a commit changed against its first parent.
    pub async fn paths_of_commit(&self, repo: &Repo, hash: &str) -> Result<Vec<String>> {
        let commit: Commit = self.get(&format!("/repos/{repo}/commits/{}", escape(hash))).await?;
        Ok(paths(commit.files))
    }

    /// The newest commits up to `until` that changed a file, or anything in a folder.
    pub async fn commits_touching(&self, repo: &Repo, until: &str, path: &str) -> Result<Vec<String>> {
        let query = format!("sha={}&path={}&per_page=30", escape(until), escape(path));
        let commits: Vec<Commit> = self.get(&format!("/repos/{repo}/commits?{query}")).await?;
        Ok(commits.into_iter().map(|commit| commit.sha).collect())
    }

    /// The number of the merged pull request that brought a commit.
    pub async fn pull_of_commit(&self, repo: &Repo, hash: &str) -> Result<Option<u64>> {
        let pulls: Vec<Pull> = self.get(&format!("/repos/{repo}/commits/{}/pulls", escape(hash))).await?;
        Ok(pulls.into_iter().filter(|pull| pull.merged_at.is_some()).map(|pull| pull.number).min())
    }
}
