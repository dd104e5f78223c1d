//! A repository's Pages site. A push starts no build, as with the token of a workflow.

use serde_json::json;

use super::Call;
use crate::support::github::FakeGitHub;
use crate::support::github::wire::{Answer, Reply};

#[derive(Clone)]
struct Site {
    branch: String,
    public: bool,
}

impl FakeGitHub {
    pub fn serve_pages(&self, branch: &str, public: bool) {
        self.with_repo(|repo| repo.extras.insert(Site { branch: branch.into(), public }));
    }
}

pub fn route(call: &mut Call, method: &str, path: &[&str]) -> Option<Answer> {
    let site = call.repo.extras.get::<Site>()?;
    let source = json!({ "branch": site.branch, "path": "/" });
    Some(Ok(match (method, path) {
        ("GET", ["pages"]) => {
            Reply::json(200, json!({ "public": site.public, "build_type": "legacy", "source": source }))
        }
        ("POST", ["pages", "builds"]) => Reply::json(201, json!({ "status": "queued" })),
        _ => return None,
    }))
}
