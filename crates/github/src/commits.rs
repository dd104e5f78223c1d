//! Commits: those of a range, their files, and their pull requests.

use perfsheriff_core::evidence::listing::{ListedCommit, Listing, MAX_COMMITS};
use perfsheriff_core::model::Repo;
use serde::Deserialize;

use crate::client::escape;
use crate::{Client, Page, Result};

const COMMITS_A_PAGE: usize = 100;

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

fn paths(files: Vec<File>) -> Vec<String> {
    files.into_iter().map(|file| file.filename).collect()
}

impl Client {
    /// The commits of `(baseline, compare]` without their paths, at one request a hundred.
    pub async fn list_range(&self, repo: &Repo, baseline: &str, compare: &str) -> Result<Listing> {
        let range = format!("{}...{}", escape(baseline), escape(compare));
        let mut next = Some(format!("/repos/{repo}/compare/{range}?per_page={COMMITS_A_PAGE}"));
        let mut listing = Listing::default();
        for _ in 0..MAX_COMMITS / COMMITS_A_PAGE {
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
