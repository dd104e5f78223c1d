//! Issues and their labels.
//!
//! The replies are read into lenient types of our own: octocrab's fail a whole page on one deleted
//! account.

use http::Method;
use jiff::Timestamp;
use perfsheriff_core::model::{Duration, Issue, IssueEdit, IssueRef, Label, Repo};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::client::escape;
use crate::{Client, Error, Page, Result, unless_missing};

#[derive(Deserialize)]
pub(super) struct User {
    pub login: String,
}

#[derive(Deserialize)]
struct LabelName {
    name: String,
}

#[derive(Deserialize)]
struct IssueReply {
    number: u64,
    repository_url: Option<String>,
    title: String,
    body: Option<String>,
    user: Option<User>,
    #[serde(default)]
    labels: Vec<LabelName>,
    assignees: Option<Vec<User>>,
    state: String,
    #[serde(default)]
    locked: bool,
    milestone: Option<IgnoredAny>,
    pull_request: Option<IgnoredAny>,
    comments: Option<u64>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl IssueReply {
    fn into_issue(self, repo: &Repo) -> Issue {
        Issue {
            at: repo.issue(self.number),
            title: self.title,
            body: self.body.unwrap_or_default(),
            author: self.user.map(|user| user.login),
            labels: self.labels.into_iter().map(|label| label.name).collect(),
            assignees: self.assignees.into_iter().flatten().map(|user| user.login).collect(),
            open: self.state == "open",
            locked: self.locked,
            has_milestone: self.milestone.is_some(),
            is_pull_request: self.pull_request.is_some(),
            comments: self.comments,
            created_at: self.created_at,
            updated_at: self.updated_at,
        }
    }
}

pub(super) fn path_of(issue: &IssueRef) -> String {
    format!("/repos/{}/issues/{}", issue.repo, issue.number)
}

/// The query's `since`. It reaches five minutes further back, in case GitHub was slow to list a change.
pub(crate) fn since_parameter(since: Timestamp) -> String {
    format!("&since={}", Duration::seconds(300).before(since).strftime("%FT%TZ"))
}

impl Client {
    /// Follows a transfer: [`Issue::at`] says where the issue is now.
    pub async fn issue(&self, issue: &IssueRef) -> Result<Issue> {
        self.issue_of_reply(self.get(&path_of(issue)).await?, &issue.repo).await
    }

    /// As [`Self::issue`], but `None` if it is deleted, or was transferred out of the token's reach.
    pub async fn issue_unless_gone(&self, issue: &IssueRef) -> Result<Option<Issue>> {
        let configured = self.settings.repos();
        let home = configured.iter().find(|repo| ***repo == issue.repo);
        let is_elsewhere = |error: &Error| {
            home.is_none()
                || matches!(error, Error::Refused { request, .. } if !request.ends_with(&path_of(issue)))
        };
        match self.issue(issue).await {
            Err(error) if error.is_missing() || (error.is_forbidden() && is_elsewhere(&error)) => {
                // A token that lost its access gets 404 for everything, which must not count as a deletion.
                if let Some(repo) = home.or(configured.first()) {
                    self.access(repo).await?;
                }
                Ok(None)
            }
            found => found.map(Some),
        }
    }

    /// The issue is in `asked`, unless the reply says that it has moved.
    async fn issue_of_reply(&self, reply: IssueReply, asked: &Repo) -> Result<Issue> {
        let named = reply.repository_url.as_ref().and_then(|url| url.split_once("/repos/")?.1.parse().ok());
        let repo = self.configured_name(named.unwrap_or_else(|| asked.clone())).await?;
        Ok(reply.into_issue(&repo))
    }

    /// Open and closed issues that changed at or after `since`, or all of them; newest change first.
    ///
    /// Search is not used, as its index lags. The first page also repeats some older changes.
    pub async fn changed_issues(
        &self,
        repo: &Repo,
        author: Option<&str>,
        since: Option<Timestamp>,
    ) -> Result<Vec<Issue>> {
        let mut path = format!("/repos/{repo}/issues?state=all&sort=updated&direction=desc&per_page=100");
        path.extend(author.map(|author| format!("&creator={}", escape(author))));
        path.extend(since.map(since_parameter));
        let (mut issues, mut next) = (Vec::new(), Some(path));
        while let Some(path) = next {
            let page: Page<Vec<IssueReply>> = self.page(&path).await?;
            let caught_up = page.items.last().is_none_or(|oldest| Some(oldest.updated_at) <= since);
            issues.extend(page.items.into_iter().map(|reply| reply.into_issue(repo)));
            next = page.next.filter(|_| !caught_up);
        }
        Ok(issues)
    }

    /// The last hundred issues that anyone opened.
    pub async fn newest_issues(&self, repo: &Repo) -> Result<Vec<Issue>> {
        let replies: Vec<IssueReply> =
            self.get(&format!("/repos/{repo}/issues?state=all&per_page=100")).await?;
        Ok(replies.into_iter().map(|reply| reply.into_issue(repo)).collect())
    }

    pub async fn create_issue(
        &self,
        repo: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<Issue> {
        let issue = json!({ "title": title, "body": body, "labels": labels });
        let reply: IssueReply = self.write(Method::POST, &format!("/repos/{repo}/issues"), issue).await?;
        Ok(reply.into_issue(repo))
    }

    pub async fn edit_issue(&self, issue: &IssueRef, edit: &IssueEdit) -> Result<Issue> {
        self.issue_of_reply(self.write(Method::PATCH, &path_of(issue), edit).await?, &issue.repo).await
    }

    pub async fn label_names(&self, repo: &Repo) -> Result<Vec<String>> {
        let labels: Vec<LabelName> = self.all_pages(&format!("/repos/{repo}/labels?per_page=100")).await?;
        Ok(labels.into_iter().map(|label| label.name).collect())
    }

    pub async fn create_label(&self, repo: &Repo, label: &Label) -> Result<()> {
        self.post(&format!("/repos/{repo}/labels"), label).await
    }

    /// Adds to the issue's labels, where an edit would replace those that people gave it.
    pub async fn add_labels(&self, issue: &IssueRef, names: &[String]) -> Result<()> {
        self.post(&format!("{}/labels", path_of(issue)), json!({ "labels": names })).await
    }

    /// GitHub silently ignores someone who cannot be assigned.
    pub async fn assign(&self, issue: &IssueRef, login: &str) -> Result<()> {
        self.post(&format!("{}/assignees", path_of(issue)), json!({ "assignees": [login] })).await
    }

    pub async fn remove_label(&self, issue: &IssueRef, name: &str) -> Result<()> {
        let path = format!("{}/labels/{}", path_of(issue), escape(name));
        unless_missing(self.write::<IgnoredAny>(Method::DELETE, &path, ()).await.map(drop))
    }
}
