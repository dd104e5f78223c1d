//! Pushes to branches and pull requests, and the repository's list of them.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Call;
use crate::support::github::FakeGitHub;
use crate::support::github::state::{Issue, Repo};
use crate::support::github::wire::Answer;

/// Oldest first.
#[derive(Clone, Default)]
struct Activity(Vec<Value>);

/// When the repository of a pull request's head was last pushed to, by the pull request's number.
#[derive(Clone, Default)]
struct LastPushes(BTreeMap<u64, Timestamp>);

pub fn last_push(repo: &Repo, pull: &Issue) -> Timestamp {
    let pushed = repo.extras.get::<LastPushes>().and_then(|pushes| pushes.0.get(&pull.number));
    pushed.copied().unwrap_or(pull.created_at - SignedDuration::from_mins(1))
}

impl FakeGitHub {
    /// Moves a branch, and lists that among the repository's activity.
    pub fn push_to_branch(&self, branch: &str, sha: &str) {
        let now = self.now();
        self.with_repo(|repo| {
            let before = repo.branches.insert(branch.into(), sha.into()).unwrap_or("0".repeat(40));
            let push = json!({ "ref": format!("refs/heads/{branch}"), "before": before, "after": sha, "timestamp": now });
            repo.extras.get_or_insert_default::<Activity>().0.push(push);
        });
    }

    /// Gives a pull request another head. Only a force push leaves an event there.
    pub fn push_to_pull(&self, number: u64, sha: &str, is_forced: bool) {
        let (now, mut issue) = (self.now(), self.issue(number));
        let pull = issue.pull.as_mut().unwrap();
        pull.head = sha.into();
        self.repo(pull.fork.as_ref().unwrap_or(&self.repo)).push_to_branch(&format!("topic-{number}"), sha);
        issue.updated_at = now;
        let mut state = self.shared.state();
        if is_forced {
            issue.record(&mut state.site, "ann", "head_ref_force_pushed", Value::Null);
        }
        let repo = state.repo(&self.repo);
        repo.extras.get_or_insert_default::<LastPushes>().0.insert(number, now);
        repo.issues.insert(number, issue);
    }
}

pub fn route(call: &mut Call, method: &str, path: &[&str]) -> Option<Answer> {
    (method == "GET" && path == ["activity"]).then(|| {
        let all = call.repo.extras.get::<Activity>().into_iter().flat_map(|activity| activity.0.iter().rev());
        let wanted = call.request.param("ref");
        let pushes: Vec<Value> =
            all.filter(|push| wanted.is_none_or(|name| push["ref"] == name)).cloned().collect();
        call.list(&pushes, Value::clone)
    })
}
