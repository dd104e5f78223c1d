//! Comments across a repository, reactions to them, and what their authors may do.

use http::Method;
use jiff::Timestamp;
use perfsheriff_core::model::{Comment, IssueRef, Repo};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::client::escape;
use crate::issues::{CommentReply, path_of, since_parameter};
use crate::{Client, Error, Page, Result};

/// What someone may do in a repository. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// GitHub tells only a token that may push there.
    Unknown,
    Read,
    Triage,
    Write,
}

#[derive(Deserialize)]
struct CommentWithIssue {
    issue_url: Option<String>,
    #[serde(flatten)]
    comment: CommentReply,
}

impl CommentWithIssue {
    fn issue(&self) -> Option<IssueRef> {
        let (repo, number) = self.issue_url.as_ref()?.split_once("/repos/")?.1.rsplit_once("/issues/")?;
        Some(repo.parse::<Repo>().ok()?.issue(number.parse().ok()?))
    }
}

#[derive(Deserialize)]
struct Numbered {
    number: u64,
}

impl Client {
    /// Comments on issues and pull requests that changed since about then; newest change first.
    pub async fn changed_comments(
        &self,
        repo: &Repo,
        since: Option<Timestamp>,
    ) -> Result<Page<Vec<Comment>>> {
        let mut path = format!("/repos/{repo}/issues/comments?sort=updated&direction=desc&per_page=100");
        path.extend(since.map(since_parameter));
        self.comment_page(&path).await
    }

    /// `path` is the `next` of the page before.
    pub async fn comment_page(&self, path: &str) -> Result<Page<Vec<Comment>>> {
        let Page { items, next } = self.page::<Vec<CommentWithIssue>>(path).await?;
        let convert = |reply: CommentWithIssue| reply.issue().map(|issue| reply.comment.into_comment(issue));
        Ok(Page {
            items: self.under_configured_name(items.into_iter().filter_map(convert).collect()).await?,
            next,
        })
    }

    /// An issue's comments, oldest first. After a transfer they say where it is now.
    pub async fn thread(&self, issue: &IssueRef) -> Result<Vec<Comment>> {
        let path = format!("{}/comments?per_page=100", path_of(issue));
        let convert = |reply: CommentWithIssue| {
            let issue = reply.issue().unwrap_or_else(|| issue.clone());
            reply.comment.into_comment(issue)
        };
        let comments = self.all_pages(&path).await?.into_iter().map(convert).collect();
        self.under_configured_name(comments).await
    }

    /// `comments` are all of one repository.
    async fn under_configured_name(&self, mut comments: Vec<Comment>) -> Result<Vec<Comment>> {
        if let Some(first) = comments.first() {
            let repo = self.configured_name(first.issue.repo.clone()).await?;
            comments.iter_mut().for_each(|comment| comment.issue.repo = repo.clone());
        }
        Ok(comments)
    }

    /// The last hundred pull requests that anyone opened.
    pub async fn newest_pulls(&self, repo: &Repo) -> Result<Vec<IssueRef>> {
        let pulls: Vec<Numbered> = self.get(&format!("/repos/{repo}/pulls?state=all&per_page=100")).await?;
        Ok(pulls.into_iter().map(|pull| repo.issue(pull.number)).collect())
    }

    /// The threads in which `login` commented and a comment holds `word`. The index lags.
    pub async fn search_threads(&self, repo: &Repo, login: &str, word: &str) -> Result<Vec<IssueRef>> {
        let numbers = match self.search_numbers(repo, login, word).await {
            // Search alone does not follow a rename.
            Err(error @ Error::Refused { .. }) => {
                let renamed = self.access(repo).await?.full_name.filter(|name| name != repo);
                self.search_numbers(&renamed.ok_or(error)?, login, word).await?
            }
            found => found?,
        };
        Ok(numbers.into_iter().map(|number| repo.issue(number)).collect())
    }

    async fn search_numbers(&self, repo: &Repo, login: &str, word: &str) -> Result<Vec<u64>> {
        #[derive(Deserialize)]
        struct Found {
            items: Vec<Numbered>,
        }
        let commenter =
            login.strip_suffix("[bot]").map_or_else(|| login.to_owned(), |app| format!("app/{app}"));
        let mut found = Vec::new();
        // Some tokens may search only one kind at a time.
        for kind in ["issue", "pr"] {
            let query = format!("repo:{repo} is:{kind} commenter:{commenter} in:comments {word}");
            let path = format!("/search/issues?q={}&per_page=100", escape(&query));
            let pages = self.pages::<Found>(&path).await?;
            found.extend(pages.into_iter().flat_map(|page| page.items).map(|item| item.number));
        }
        Ok(found)
    }

    /// Doing it twice leaves one reaction.
    pub async fn react(&self, repo: &Repo, comment: u64, content: &str) -> Result<()> {
        let path = format!("/repos/{repo}/issues/comments/{comment}/reactions");
        self.write::<IgnoredAny>(Method::POST, &path, json!({ "content": content })).await.map(drop)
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
}
