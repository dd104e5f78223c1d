//! Pull requests, and the commits that a job compares.

use std::collections::HashMap;

use jiff::Timestamp;
use perfsheriff_core::model::{IssueRef, Repo};
use serde::Deserialize;

use crate::client::escape;
use crate::commits::{Origin, Pinned, Sha};
use crate::pushes::Head;
use crate::{Client, Page, Result, unless_missing};

/// The two commits that show what a pull request changes.
#[derive(Clone, Debug)]
pub struct PinnedPull {
    /// Its merge base and head or, once it is merged, the merge's parent and the merge.
    pub commits: [String; 2],
    pub is_merged: bool,
    /// Whether the pull request is sure to have had this code at the time that was asked about.
    pub is_unchanged: bool,
}

#[derive(Deserialize)]
struct PullReply {
    number: u64,
    head: Head,
    base: Sha,
    #[serde(default)]
    commits: usize,
    created_at: Timestamp,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    /// An open pull request has one too: that of GitHub's trial merge.
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct CompareReply {
    merge_base_commit: Sha,
    total_commits: usize,
    commits: Vec<Pinned>,
}

fn compare_path(repo: &Repo, base: &str, head: &str, per_page: usize) -> String {
    format!("/repos/{repo}/compare/{}...{}?per_page={per_page}", escape(base), escape(head))
}

impl Client {
    pub async fn origin_of_pull(&self, pull: &IssueRef) -> Result<Origin> {
        let reply: serde_json::Value =
            self.get(&format!("/repos/{}/pulls/{}", pull.repo, pull.number)).await?;
        let commit = reply["merge_commit_sha"].as_str().filter(|_| !reply["merged_at"].is_null());
        Ok(Origin::new(commit, &reply["user"]))
    }

    /// A pull request's commits as they are now, and whether they were the same at `time`.
    pub async fn pin_pull(&self, pull: &IssueRef, time: Timestamp) -> Result<PinnedPull> {
        let reply: PullReply = self.get(&format!("/repos/{}/pulls/{}", pull.repo, pull.number)).await?;
        let is_unchanged = reply.merged_at.is_some_and(|merged| merged <= time)
            || (reply.created_at <= time
                && self.was_head_at(pull, &reply.head, reply.updated_at, time).await?);
        let is_merged = reply.merged_at.is_some();
        Ok(PinnedPull { commits: self.commits_to_compare(&pull.repo, reply).await?, is_merged, is_unchanged })
    }

    /// Whether `branch` has the commit.
    pub async fn is_on_branch(&self, repo: &Repo, branch: &str, hash: &str) -> Result<bool> {
        let range = self.get::<CompareReply>(&compare_path(repo, branch, hash, 1)).await;
        unless_missing(range.map(|range| range.merge_base_commit.sha == hash))
    }

    async fn commits_to_compare(&self, repo: &Repo, reply: PullReply) -> Result<[String; 2]> {
        if let Some(merge) = reply.merged_at.and(reply.merge_commit_sha) {
            let merge = self.pin(repo, &merge).await?;
            // After a rebase merge, that is only the last of the pull request's commits.
            let is_rebased =
                reply.commits > 1 && self.pin(repo, &reply.head.sha).await?.subject == merge.subject;
            let mut base = merge.first_parent.unwrap_or(reply.base.sha);
            for _ in (1..reply.commits).filter(|_| is_rebased) {
                base = self.pin(repo, &base).await?.first_parent.unwrap_or(base);
            }
            return Ok([base, merge.hash]);
        }
        let range: CompareReply = self.get(&compare_path(repo, &reply.base.sha, &reply.head.sha, 1)).await?;
        Ok([range.merge_base_commit.sha, reply.head.sha])
    }

    /// The commits of `head`'s first-parent line that `base` lacks, oldest first; `None` if there
    /// are more than `max_commits` between the two.
    pub async fn first_parent_line(
        &self,
        repo: &Repo,
        base: &str,
        head: &str,
        max_commits: usize,
    ) -> Result<Option<Vec<Pinned>>> {
        let (mut commits, mut next) = (HashMap::new(), Some(compare_path(repo, base, head, 100)));
        while let Some(path) = next {
            let page: Page<CompareReply> = self.page(&path).await?;
            if page.items.total_commits > max_commits {
                return Ok(None);
            }
            commits.extend(page.items.commits.into_iter().map(|commit| (commit.hash.clone(), commit)));
            next = page.next;
        }
        let mut line: Vec<Pinned> = std::iter::successors(commits.remove(head), |commit| {
            commits.remove(commit.first_parent.as_ref()?)
        })
        .collect();
        line.reverse();
        Ok(Some(line))
    }

    /// The open pull requests whose head is that commit now. Other endpoints miss those from forks.
    pub async fn open_pulls_at(&self, repo: &Repo, head: &str) -> Result<Vec<IssueRef>> {
        let pulls: Vec<PullReply> =
            self.all_pages(&format!("/repos/{repo}/pulls?state=open&per_page=100")).await?;
        let at_head = pulls.into_iter().filter(|pull| pull.head.sha == head);
        Ok(at_head.map(|pull| repo.issue(pull.number)).collect())
    }
}
