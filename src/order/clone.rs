//! What a local clone knows of commits and branches.

use std::path::Path;

use anyhow::{Context, Result};

use super::graph::{Graph, Node};
use super::walk::Walk;
use crate::git::Git;
use crate::github::Page;
use crate::model::DEFAULT_BRANCH;

const DEFAULT_OF_ORIGIN: &str = "refs/remotes/origin/HEAD";

pub(super) struct LocalClone(Git);

impl LocalClone {
    /// `None` if it is shallow.
    pub async fn open(folder: &Path) -> Result<Option<Self>> {
        let git = Git::at(folder);
        let is_shallow = git.text(&["rev-parse", "--is-shallow-repository"]).await? == "true";
        Ok((!is_shallow).then_some(Self(git)))
    }

    /// The commits with those hashes that it has, and their ancestors, but for those of `without`.
    pub async fn ancestors(&self, hashes: &[&str], without: Option<&str>) -> Result<Graph> {
        let mut input: String = hashes.iter().flat_map(|hash| [*hash, "\n"]).collect();
        input.extend(without.map(|hash| format!("^{hash}\n")));
        let mut graph = Graph::default();
        graph.extend(self.list(&input).await?);
        Ok(graph)
    }

    /// A fetch moves only the remote branch, so that comes before the local one.
    pub async fn tip(&self, branch: &str) -> Option<String> {
        let mut names = vec![format!("refs/remotes/origin/{branch}"), format!("refs/heads/{branch}")];
        if branch == DEFAULT_BRANCH {
            // Runs that name no branch are taken to be on `main`, whatever the repository calls it.
            names.push(DEFAULT_OF_ORIGIN.to_owned());
            names.extend(self.0.text(&["symbolic-ref", "--quiet", "HEAD"]).await.ok());
        }
        for name in names {
            if let Ok(hash) = self.0.text(&["show-ref", "--verify", "--hash", &name]).await {
                return Some(hash);
            }
        }
        None
    }

    /// The whole of the branch that ends at `tip`.
    pub async fn walk(&self, branch: &str, tip: &str) -> Result<Option<Walk>> {
        let mut items = self.list(&format!("{tip}\n")).await?;
        if branch == DEFAULT_BRANCH {
            items.extend(self.list(&format!("{DEFAULT_OF_ORIGIN}\n^{tip}\n")).await?);
        }
        Ok(Walk::begin(Page { items, next: None }))
    }

    async fn list(&self, revisions: &str) -> Result<Vec<Node>> {
        let arguments = ["rev-list", "--timestamp", "--parents", "--ignore-missing", "--stdin"];
        let lines = String::from_utf8(self.0.feed(&arguments, revisions.as_bytes()).await?)?;
        lines.lines().map(node_of).collect::<Option<_>>().context("git rev-list is not understood")
    }
}

fn node_of(line: &str) -> Option<Node> {
    let mut words = line.split(' ');
    let committed = words.next()?.parse::<i64>().ok()?.saturating_mul(1_000_000);
    Some(Node { committed, hash: words.next()?.to_owned(), parents: words.map(str::to_owned).collect() })
}
