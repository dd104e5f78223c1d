//! What a local clone knows of commits and branches.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use github::Page;
use itertools::Itertools;
use perfsheriff_core::model::DEFAULT_BRANCH;
use perfsheriff_core::order::graph::{Graph, Node};

use super::walk::Walk;
use crate::git::Git;

const LOCAL: &str = "refs/heads/";
const REMOTE: &str = "refs/remotes/origin/";
/// Where no ref names the default branch, it is one of these or the one that is checked out.
const USUAL_DEFAULTS: [&str; 3] = ["master", "trunk", "develop"];

pub(super) struct LocalClone(Git);

impl LocalClone {
    /// `None` if the clone is shallow.
    pub async fn open(folder: &Path) -> Result<Option<Self>> {
        let git = Git::at(folder);
        let is_shallow = git.text(&["rev-parse", "--is-shallow-repository"]).await? == "true";
        Ok((!is_shallow).then_some(Self(git)))
    }

    /// The commits with those hashes that the clone has, and their ancestors. `without` and its ancestors are
    /// left out.
    pub async fn ancestors(&self, hashes: &[&str], without: Option<&str>) -> Result<Graph> {
        let mut input: String = hashes.iter().flat_map(|hash| [*hash, "\n"]).collect();
        input.extend(without.map(|hash| format!("^{hash}\n")));
        let mut graph = Graph::default();
        graph.extend(self.list(&input).await?);
        Ok(graph)
    }

    /// A branch's tip, then further revisions whose commits count as on it. Empty if it has no such branch.
    pub async fn revisions(&self, branch: &str) -> Vec<String> {
        let listed = self.0.text(&["for-each-ref", "--format=%(refname) %(objectname)", LOCAL, REMOTE]).await;
        let listed = listed.unwrap_or_default();
        let refs: HashMap<&str, &str> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
        let find =
            |name: &str| [REMOTE, LOCAL].map(|kind| refs.get(format!("{kind}{name}").as_str()).copied());
        let mut names = vec![branch.to_owned()];
        // Runs that name no branch are taken to be on `main`, whatever the repository calls it.
        if branch == DEFAULT_BRANCH {
            if let Some(default) = self.head_of(REMOTE, &format!("{REMOTE}HEAD")).await {
                names.push(default);
            } else if find(branch) == [None, None] {
                names.extend(self.head_of(LOCAL, "HEAD").await);
                names.extend(USUAL_DEFAULTS.map(str::to_owned));
            }
        }
        let mut revisions = Vec::new();
        for name in names.iter().unique().collect_vec() {
            // A fetch moves only the remote branch. So only the local commits that were never pushed count.
            let [remote, local] = find(name);
            revisions.extend(remote.or(local).map(str::to_owned));
            if let Some((_, local)) = remote.zip(local).filter(|(remote, local)| remote != local) {
                let fork =
                    self.0.text(&["merge-base", "--fork-point", &format!("{REMOTE}{name}"), local]).await;
                revisions.extend(fork.ok().map(|fork| format!("{fork}..{local}")));
            }
        }
        revisions
    }

    async fn head_of(&self, kind: &str, head: &str) -> Option<String> {
        let target = self.0.text(&["symbolic-ref", "--quiet", head]).await.ok()?;
        target.strip_prefix(kind).map(str::to_owned)
    }

    /// The whole of the branch with those [`Self::revisions`].
    pub async fn walk(&self, revisions: &[String]) -> Result<Option<Walk>> {
        let Some((tip, others)) = revisions.split_first() else { return Ok(None) };
        let mut items = self.list(&format!("{tip}\n")).await?;
        for other in others {
            items.extend(self.list(&format!("{other}\n^{tip}\n")).await?);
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
