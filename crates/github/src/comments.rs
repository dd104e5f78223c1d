//! Comments, and reactions to them.

use http::Method;
use jiff::Timestamp;
use perfsheriff_core::model::{Comment, IssueRef, Repo};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::client::escape;
use crate::issues::{User, path_of, since_parameter};
use crate::{Client, Error, Page, Result};

#[derive(Deserialize)]
struct CommentReply {
    id: u64,
    issue_url: Option<String>,
    body: Option<String>,
    user: Option<User>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl CommentReply {
    fn into_comment(self, issue: IssueRef) -> Comment {
        let Self { id, body, user, created_at, updated_at, .. } = self;
        let author = user.map(|user| user.login);
        Comment { id, issue, body: body.unwrap_or_default(), author, created_at, updated_at }
    }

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
        let Page { items, next } = self.page::<Vec<CommentReply>>(path).await?;
        let convert = |reply: CommentReply| reply.issue().map(|issue| reply.into_comment(issue));
        let items = self.under_configured_name(items.into_iter().filter_map(convert).collect()).await?;
        Ok(Page { items, next })
    }

    /// An issue's comments, oldest first. After a transfer they say where it is now.
    pub async fn thread(&self, issue: &IssueRef) -> Result<Vec<Comment>> {
        let path = format!("{}/comments?per_page=100", path_of(issue));
        let convert = |reply: CommentReply| {
            let issue = reply.issue().unwrap_or_else(|| issue.clone());
            reply.into_comment(issue)
        };
        let comments = self.all_pages(&path).await?.into_iter().map(convert).collect();
        self.under_configured_name(comments).await
    }

    /// As [`Self::thread`], but the comments name `issue` even after a transfer.
    pub async fn comments(&self, issue: &IssueRef) -> Result<Vec<Comment>> {
        let replies: Vec<CommentReply> =
            self.all_pages(&format!("{}/comments?per_page=100", path_of(issue))).await?;
        Ok(replies.into_iter().map(|reply| reply.into_comment(issue.clone())).collect())
    }

    pub async fn create_comment(&self, issue: &IssueRef, body: &str) -> Result<Comment> {
        let path = format!("{}/comments", path_of(issue));
        let reply: CommentReply = self.write(Method::POST, &path, json!({ "body": body })).await?;
        Ok(reply.into_comment(issue.clone()))
    }

    pub async fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        let path = format!("/repos/{}/issues/comments/{}", comment.issue.repo, comment.id);
        self.write::<IgnoredAny>(Method::PATCH, &path, json!({ "body": body })).await.map(drop)
    }

    /// Gives the comments, which are all in one repository, the config's name for it.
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

    /// The threads in which `login` commented and a comment holds `word`. The search index lags.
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

    /// Adds a reaction to a comment. Doing it twice leaves one reaction.
    pub async fn react(&self, repo: &Repo, comment: u64, content: &str) -> Result<()> {
        let path = format!("/repos/{repo}/issues/comments/{comment}/reactions");
        self.post(&path, json!({ "content": content })).await
    }
}
