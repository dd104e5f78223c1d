//! Who made a pull request or a commit, and a file as the default branch has it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use perfsheriff_core::model::{IssueRef, Repo};
use serde_json::Value;

use crate::client::escape;
use crate::{Client, Error, Result};

pub struct Origin {
    /// The whole hash; of a pull request, the one that it was merged as.
    pub commit: Option<String>,
    /// A login, unless the account is gone or unknown.
    pub author: Option<String>,
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

impl Client {
    pub async fn origin_of_pull(&self, pull: &IssueRef) -> Result<Origin> {
        let reply: Value = self.get(&format!("/repos/{}/pulls/{}", pull.repo, pull.number)).await?;
        let commit = text(&reply["merge_commit_sha"]).filter(|_| !reply["merged_at"].is_null());
        Ok(Origin { commit, author: text(&reply["user"]["login"]) })
    }

    /// `hash` may be the start of one.
    pub async fn origin_of_commit(&self, repo: &Repo, hash: &str) -> Result<Origin> {
        let reply: Value = self.get(&format!("/repos/{repo}/commits/{}", escape(hash))).await?;
        Ok(Origin { commit: text(&reply["sha"]), author: text(&reply["author"]["login"]) })
    }

    /// A file of at most 1 MB.
    pub async fn text_file(&self, repo: &Repo, path: &str) -> Result<Vec<u8>> {
        let parts = path.split('/').filter(|part| !["", ".", ".."].contains(part));
        let address = format!("/repos/{repo}/contents/{}", parts.map(escape).join("/"));
        let reply: Value = self.get(&address).await?;
        let content = reply["content"].as_str().filter(|_| reply["encoding"] == "base64");
        let bytes = content.and_then(|content| BASE64_STANDARD.decode(content.replace('\n', "")).ok());
        bytes.ok_or_else(|| Error::Refused {
            request: format!("GET {address}"),
            status: http::StatusCode::OK,
            message: "that is not a file of at most 1 MB".to_owned(),
        })
    }
}
