//! When a branch or a pull request got its commit, by GitHub's own clock. A commit's dates are
//! whatever its author likes.

use http::StatusCode;
use jiff::Timestamp;
use perfsheriff_core::model::{IssueRef, Repo};
use serde::Deserialize;

use crate::client::escape;
use crate::{Client, Error, Result, unless_missing};

/// The events by which a pull request gets another head, which may have been pushed long before.
const HEAD_EVENTS: [&str; 3] = ["head_ref_force_pushed", "head_ref_restored", "reopened"];

#[derive(Deserialize)]
struct Push {
    before: String,
    after: String,
    #[serde(alias = "pushed_at")]
    timestamp: Timestamp,
}

#[derive(Deserialize)]
pub(super) struct Head {
    pub sha: String,
    #[serde(rename = "ref")]
    branch: String,
    /// `None` once the fork is deleted.
    repo: Option<HeadRepo>,
}

#[derive(Deserialize)]
struct HeadRepo {
    full_name: Repo,
    /// The last push to any of its branches.
    pushed_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Event {
    event: String,
    created_at: Timestamp,
}

impl Client {
    /// A branch's last hundred moves, newest first; none if GitHub does not show them to this token.
    async fn pushes(&self, repo: &Repo, branch: &str) -> Result<Vec<Push>> {
        let branch = escape(&format!("refs/heads/{branch}"));
        match self.get(&format!("/repos/{repo}/activity?ref={branch}&per_page=100")).await {
            Err(Error::Refused { status, .. }) if status != StatusCode::UNAUTHORIZED => Ok(Vec::new()),
            pushes => pushes,
        }
    }

    /// Where a branch stood at `time`, if it is known to have moved since. All zeros if it did not exist.
    pub async fn earlier_tip(&self, repo: &Repo, branch: &str, time: Timestamp) -> Result<Option<String>> {
        let since = self.pushes(repo, branch).await?.into_iter().take_while(|push| push.timestamp >= time);
        Ok(since.last().map(|push| push.before))
    }

    /// Whether `head` is sure to have been the pull request's head since before `time`. Within one
    /// second, GitHub does not say what came first.
    pub(super) async fn was_head_at(
        &self,
        pull: &IssueRef,
        head: &Head,
        updated_at: Timestamp,
        time: Timestamp,
    ) -> Result<bool> {
        let path = format!("/repos/{}/issues/{}/events?per_page=100", pull.repo, pull.number);
        let events: Vec<Event> = unless_missing(self.all_pages(&path).await)?;
        if events.iter().any(|it| it.created_at >= time && HEAD_EVENTS.contains(&it.event.as_str())) {
            return Ok(false);
        }
        let Some(repo) = &head.repo else { return Ok(updated_at <= time) };
        if let Some(newest) = self.pushes(&repo.full_name, &head.branch).await?.first() {
            return Ok(newest.after == head.sha && newest.timestamp < time);
        }
        // A push changes both of these times. So do a push to another branch, and a comment.
        Ok(repo.pushed_at.is_some_and(|pushed| pushed < time) || updated_at < time)
    }
}
