//! The state as GitHub's JSON, with every field that octocrab's models require.

use serde_json::{Value, json};

use super::routes::Call;
use super::state::{Comment, Commit, DEFAULT_BRANCH, Event, Issue, Label, Pull, Reaction};

const WEB: &str = "https://github.com";

pub fn user(login: &str) -> Value {
    let id = login.bytes().fold(7_u32, |id, byte| id.wrapping_mul(31).wrapping_add(byte.into()));
    let kind = if login.ends_with("[bot]") { "Bot" } else { "User" };
    let page = format!("{WEB}/{login}");
    let mut user = json!({
        "login": login, "id": id, "node_id": format!("U_{id}"), "type": kind, "site_admin": false,
        "gravatar_id": "", "url": page,
    });
    let links = "avatar html followers following gists starred subscriptions organizations repos events received_events";
    for link in links.split(' ') {
        user[format!("{link}_url")] = json!(page);
    }
    user
}

fn maybe_user(login: &Option<String>) -> Value {
    login.as_deref().map_or(Value::Null, user)
}

pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

pub fn reaction(reaction: &Reaction) -> Value {
    json!({
        "id": reaction.id, "node_id": format!("RE_{}", reaction.id), "user": user(&reaction.user),
        "content": reaction.content, "created_at": reaction.created_at,
    })
}

pub fn event(event: &Event) -> Value {
    let common = json!({
        "id": event.id, "event": event.kind, "actor": user(&event.actor), "created_at": event.created_at,
    });
    merged(common, event.detail.clone())
}

impl Call<'_> {
    pub fn api_url(&self, rest: &str) -> String {
        format!("{}/repos/{}{rest}", self.site.url, self.repo.name)
    }

    pub fn web_url(&self, rest: &str) -> String {
        format!("{WEB}/{}{rest}", self.repo.name)
    }

    fn issue_page(&self, issue: &Issue) -> String {
        self.web_url(&format!("/{}/{}", if issue.pull.is_some() { "pull" } else { "issues" }, issue.number))
    }

    pub fn repo_json(&self) -> Value {
        let (owner, name) = self.repo.name.split_once('/').unwrap();
        json!({
            "id": self.repo.id, "name": name, "full_name": self.repo.name, "owner": user(owner),
            "private": self.repo.private, "has_issues": !self.repo.issues_disabled, "archived": false,
            "default_branch": DEFAULT_BRANCH, "url": self.api_url(""), "html_url": self.web_url(""),
        })
    }

    pub fn label_json(&self, label: &Label) -> Value {
        json!({
            "id": label.id, "node_id": format!("LA_{}", label.id), "name": label.name, "color": label.color,
            "description": label.description, "default": false,
            "url": self.api_url(&format!("/labels/{}", label.id)),
        })
    }

    pub fn labels_json(&self, issue: &Issue) -> Value {
        issue
            .labels
            .iter()
            .filter_map(|name| self.repo.label(name))
            .map(|label| self.label_json(label))
            .collect()
    }

    pub fn issue_json(&self, issue: &Issue) -> Value {
        let url = self.api_url(&format!("/issues/{}", issue.number));
        let assignees: Vec<Value> = issue.assignees.iter().map(|login| user(login)).collect();
        let milestone = issue.milestone.map(|number| {
            json!({
                "id": number, "node_id": format!("MI_{number}"), "number": number, "title": format!("v{number}"),
                "url": self.api_url(&format!("/milestones/{number}")), "created_at": issue.created_at,
                "html_url": self.web_url(&format!("/milestone/{number}")),
            })
        });
        let mut value = json!({
            "id": issue.id, "node_id": format!("I_{}", issue.id), "number": issue.number,
            "url": url, "repository_url": self.api_url(""), "html_url": self.issue_page(issue),
            "labels_url": format!("{url}/labels"), "comments_url": format!("{url}/comments"),
            "events_url": format!("{url}/events"), "user": maybe_user(&issue.user), "title": issue.title,
            "body": Some(&issue.body).filter(|body| !body.is_empty()), "labels": self.labels_json(issue),
            "state": issue.state(), "state_reason": issue.state_reason, "locked": issue.locked,
            "assignee": assignees.first(), "assignees": assignees, "milestone": milestone,
            "comments": issue.comments.len(), "author_association": "NONE",
            "created_at": issue.created_at, "updated_at": issue.updated_at,
            "closed_at": issue.closed_at, "closed_by": maybe_user(&issue.closed_by),
        });
        if let Some(pull) = &issue.pull {
            let page = self.issue_page(issue);
            value["pull_request"] = json!({
                "url": self.api_url(&format!("/pulls/{}", issue.number)), "html_url": page,
                "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
                "merged_at": pull.merged_as.as_ref().and(issue.closed_at),
            });
        }
        value
    }

    pub fn comment_json(&self, issue: &Issue, comment: &Comment) -> Value {
        json!({
            "id": comment.id, "node_id": format!("IC_{}", comment.id), "body": comment.body,
            "url": self.api_url(&format!("/issues/comments/{}", comment.id)),
            "html_url": format!("{}#issuecomment-{}", self.issue_page(issue), comment.id),
            "issue_url": self.api_url(&format!("/issues/{}", issue.number)),
            "user": maybe_user(&comment.user), "author_association": "NONE",
            "created_at": comment.created_at, "updated_at": comment.updated_at,
        })
    }

    pub fn pull_json(&self, issue: &Issue, pull: &Pull) -> Value {
        let head_repo = match &pull.fork {
            Some(fork) => merged(self.repo_json(), json!({ "id": 1, "full_name": fork, "fork": true })),
            None => self.repo_json(),
        };
        let pushed_at = super::routes::pushes::last_push(self.repo, issue);
        let head_repo = merged(head_repo, json!({ "pushed_at": pushed_at }));
        // An open pull request has a `merge_commit_sha` too: that of GitHub's trial merge.
        let trial_merge = format!("{:040x}", issue.id);
        json!({
            "id": issue.id, "number": issue.number, "title": issue.title, "body": issue.body,
            "url": self.api_url(&format!("/pulls/{}", issue.number)), "html_url": self.issue_page(issue),
            "state": issue.state(), "locked": issue.locked, "user": maybe_user(&issue.user),
            "labels": self.labels_json(issue), "created_at": issue.created_at, "updated_at": issue.updated_at,
            "closed_at": issue.closed_at, "merged_at": pull.merged_as.as_ref().and(issue.closed_at),
            "commits": pull.commits.max(1),
            "merge_commit_sha": pull.merged_as.as_ref().unwrap_or(&trial_merge),
            "head": { "ref": format!("topic-{}", issue.number), "sha": pull.head, "repo": head_repo },
            "base": { "ref": DEFAULT_BRANCH, "sha": pull.base, "repo": self.repo_json() },
        })
    }

    fn commit_link(&self, sha: &str) -> Value {
        let (url, page) = (self.api_url(&format!("/commits/{sha}")), self.web_url(&format!("/commit/{sha}")));
        json!({ "sha": sha, "url": url, "html_url": page })
    }

    pub fn commit_json(&self, commit: &Commit) -> Value {
        let link = self.commit_link(&commit.sha);
        let name = commit.author.as_deref().unwrap_or("unknown");
        let signature = json!({ "name": name, "email": format!("{name}@example.com"), "date": commit.time });
        let rest = json!({
            "node_id": format!("C_{}", commit.sha),
            "comments_url": self.api_url(&format!("/commits/{}/comments", commit.sha)),
            "author": maybe_user(&commit.author), "committer": maybe_user(&commit.author),
            "parents": commit.parents.iter().map(|sha| self.commit_link(sha)).collect::<Value>(),
            "commit": {
                "url": link["url"], "message": commit.message, "author": signature, "committer": signature,
                "comment_count": 0, "tree": link,
            },
        });
        merged(link, rest)
    }

    pub fn file_json(&self, path: &str) -> Value {
        let page = self.web_url(&format!("/blob/{DEFAULT_BRANCH}/{path}"));
        json!({
            "filename": path, "status": "modified", "additions": 1, "deletions": 1, "changes": 2, "sha": null,
            "blob_url": page, "raw_url": page, "contents_url": self.api_url(&format!("/contents/{path}")),
        })
    }
}
