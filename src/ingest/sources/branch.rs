//! The `git` source: the files of a branch, such as `gh-pages`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use formats::MAX_FILE_BYTES;

use super::files::{COMPANION_ABOVE, Fetched, Files, Listing};
use super::parts;
use crate::config::Config;
use crate::config::sources::Settings;
use crate::git::{Branch, Remote, Snapshot, TooLarge};

pub(super) struct BranchFiles {
    pub branch: Branch,
    /// Whether the branch may be missing.
    optional: bool,
    /// The folder that paths start at, with its `/`.
    root: String,
    /// The `path` of the config: that folder, or a file in it.
    path: String,
    snapshot: Option<Snapshot>,
    /// For each file that lies in parts, their paths in order.
    parts: BTreeMap<String, Vec<String>>,
}

impl BranchFiles {
    pub fn open(config: &Config, source: &Settings) -> Result<Self> {
        let own = || config.github.source_url().map(|url| format!("{url}.git"));
        let url = source.url.clone().or_else(own).context("set `url`, or `github.repo`")?;
        let remote = Remote::new(config, &url, source.token()?, source.timeout.to_std())?;
        let parts = source.path.iter().flat_map(|path| path.split('/'));
        Ok(Self {
            branch: remote.branch(source.branch.as_deref().unwrap_or_default()),
            optional: source.is_archive,
            root: String::new(),
            path: parts.filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/"),
            snapshot: None,
            parts: BTreeMap::new(),
        })
    }

    fn whole_path(&self, path: &str) -> String {
        match path.strip_prefix("../") {
            Some(name) => format!("{}{name}", folder_of(self.root.trim_end_matches('/'))),
            None => format!("{}{path}", self.root),
        }
    }

    /// The files of the branch that make up a listed file.
    fn stored_as(&self, path: &str) -> Vec<String> {
        self.parts.get(path).cloned().unwrap_or_else(|| vec![self.whole_path(path)])
    }

    fn snapshot(&self) -> Result<&Snapshot> {
        self.snapshot.as_ref().context("the branch has not been listed")
    }
}

fn folder_of(path: &str) -> &str {
    path.trim_end_matches(|letter| letter != '/')
}

impl Files for BranchFiles {
    async fn version(&mut self) -> Result<Option<String>> {
        Ok(Some(self.branch.tip().await?.unwrap_or_default()))
    }

    async fn list(&mut self) -> Result<Listing> {
        let snapshot = self.branch.snapshot().await?;
        ensure!(snapshot.tip.is_some() || self.optional, "the repository has no such branch");
        let is_file = snapshot.files.contains_key(&self.path);
        self.root = if is_file || self.path.is_empty() {
            folder_of(&self.path).into()
        } else {
            format!("{}/", self.path)
        };
        let files = snapshot.files.iter().filter(|(path, _)| !is_file || **path == self.path);
        let below = |(path, blob): (&String, &String)| {
            Some((path.strip_prefix(&self.root)?.to_owned(), Some(blob.clone())))
        };
        let mut listing: Listing = files.filter_map(below).collect();
        ensure!(!listing.is_empty() || self.path.is_empty(), "the branch has nothing at `path`");
        if let Some(blob) = snapshot.files.get(&self.whole_path(COMPANION_ABOVE)) {
            listing.insert(COMPANION_ABOVE.to_owned(), Some(blob.clone()));
        }
        self.parts.clear();
        for (path, blob) in listing.clone() {
            if let Some(whole) = parts::whole_of(&path) {
                let version = listing.entry(whole.to_owned()).or_default();
                version.get_or_insert_default().push_str(&blob.unwrap_or_default());
                let part = self.whole_path(&path);
                self.parts.entry(whole.to_owned()).or_default().push(part);
            }
        }
        self.snapshot = Some(snapshot);
        Ok(listing)
    }

    async fn prefetch(&mut self, paths: &[&str]) -> Result<()> {
        let paths: Vec<String> = paths.iter().flat_map(|path| self.stored_as(path)).collect();
        self.snapshot()?.prefetch(&paths).await
    }

    async fn fetch(&mut self, path: &str, _known: Option<&str>) -> Result<Fetched> {
        let mut bytes = Vec::new();
        for part in self.stored_as(path) {
            match self.snapshot()?.read(&part).await {
                Err(error) if error.is::<TooLarge>() => return Ok(Fetched::too_large()),
                content if bytes.is_empty() => bytes = content?,
                content => bytes.extend(content?),
            }
            if bytes.len() as u64 > MAX_FILE_BYTES {
                return Ok(Fetched::too_large());
            }
        }
        Ok(Fetched::Content { bytes, version: None })
    }

    fn name(&self, path: &str) -> String {
        format!("{}/{}", self.branch.name, self.whole_path(path))
    }
}
