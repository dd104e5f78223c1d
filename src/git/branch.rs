//! Reads and extends a branch of a remote repository, with no work tree and nothing kept on disk.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use tempfile::TempDir;
use url::Url;

use super::Git;
use crate::config::Config;

const COMMITTER: &str = "perfsheriff <perfsheriff@users.noreply.invalid>";
const REGULAR_FILES: [&str; 2] = ["100644", "100755"];

/// A repository, and how to sign in to it.
#[derive(Clone)]
pub struct Remote {
    /// An address or an absolute path.
    url: String,
    git: Git,
}

impl Remote {
    /// `url` may be a path, which starts at the config's folder. Without a `token`, `GITHUB_TOKEN`
    /// serves for the GitHub of the config and for no other host.
    pub fn new(config: &Config, url: &str, token: Option<String>, timeout: Duration) -> Result<Self> {
        let mut git = Git { timeout, ..Git::at(Path::new("")) };
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        if let Some(own) = origin(url) {
            let is_github = config.github.source_url().and_then(|url| origin(&url)).as_ref() == Some(&own);
            let token = token.or_else(|| std::env::var("GITHUB_TOKEN").ok().filter(|_| is_github));
            if let Some(token) = token.as_deref().map(str::trim).filter(|token| !token.is_empty()) {
                git.sign_in(&own.ascii_serialization(), token);
            } else if is_github {
                git.sign_in_advice = "set GITHUB_TOKEN or `token_env`; git cannot sign in with an App's key";
            } else {
                git.sign_in_advice = "set `token_env` or use ssh; GITHUB_TOKEN goes only to GitHub";
            }
        }
        let is_path = !url.contains(':') || Path::new(url).is_absolute();
        let path = || std::path::absolute(config.folder.join(url));
        Ok(Self { url: if is_path { path()?.to_string_lossy().into_owned() } else { url.to_owned() }, git })
    }

    pub fn branch(self, name: &str) -> Branch {
        Branch { remote: self, name: name.to_owned() }
    }
}

#[derive(Clone)]
pub struct Branch {
    remote: Remote,
    pub name: String,
}

impl Branch {
    fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// The hash of the newest commit, or `None` if there is no such branch. This fetches nothing.
    pub async fn tip(&self) -> Result<Option<String>> {
        let reference = self.reference();
        let lines =
            self.remote.git.text(&["ls-remote", "--heads", "--", &self.remote.url, &reference]).await?;
        let mut heads = lines.lines().filter_map(|line| line.split_once('\t'));
        Ok(heads.find(|(_, name)| *name == reference).map(|(hash, _)| hash.to_owned()))
    }

    /// Fetches the names of the branch's files, but not their content. It may have none yet.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let git = Git { folder: folder.path().to_owned(), ..self.remote.git.clone() };
        let mut snapshot =
            Snapshot { branch: self.clone(), git, tip: None, files: BTreeMap::new(), _folder: folder };
        if self.tip().await?.is_none() {
            snapshot.git.text(&["init", "--quiet", "--bare"]).await?;
            return Ok(snapshot);
        }
        let clone =
            ["clone", "--quiet", "--bare", "--origin=origin", "--depth=1", "--filter=blob:none", "--no-tags"];
        let rest = ["--single-branch", "--branch", &self.name, "--", &self.remote.url, "."];
        snapshot.git.text(&[&clone[..], &rest].concat()).await?;
        let tip = snapshot.git.text(&["rev-parse", "--verify", &self.reference()]).await?;
        let tree = snapshot.git.feed(&["ls-tree", "-r", "-z", &tip], &[]).await?;
        snapshot.files = String::from_utf8_lossy(&tree).split('\0').filter_map(file_of).collect();
        snapshot.tip = Some(tip);
        Ok(snapshot)
    }
}

fn file_of(entry: &str) -> Option<(String, String)> {
    let (facts, path) = entry.split_once('\t')?;
    let (mode, blob) = facts.split_once(" blob ")?;
    REGULAR_FILES.contains(&mode).then(|| (path.to_owned(), blob.to_owned()))
}

/// A branch as it was at one moment.
pub struct Snapshot {
    branch: Branch,
    git: Git,
    pub tip: Option<String>,
    /// The id of each file's content, by path.
    pub files: BTreeMap<String, String>,
    _folder: TempDir,
}

impl Snapshot {
    /// Fetches the content of many files in one request; [`Self::read`] alone makes one for each.
    pub async fn prefetch(&self, paths: &[String]) -> Result<()> {
        let blobs: String =
            paths.iter().filter_map(|path| self.files.get(path)).flat_map(|id| [id, "\n"]).collect();
        if blobs.is_empty() || Path::new(&self.branch.remote.url).is_absolute() {
            return Ok(());
        }
        let mut git = self.git.clone();
        git.config.push(("fetch.negotiationAlgorithm".to_owned(), "noop".to_owned()));
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--filter=blob:none",
            "--stdin",
            "origin",
        ];
        git.feed(&fetch, blobs.as_bytes()).await.map(drop)
    }

    pub async fn read(&self, path: &str) -> Result<Vec<u8>> {
        let blob = self.files.get(path).with_context(|| format!("the branch has no file {path}"))?;
        self.git.feed(&["cat-file", "blob", blob], &[]).await
    }

    /// Pushes one commit that writes `files` and deletes those without content, unless nothing would change.
    /// It never forces, so it fails if the branch has moved.
    pub async fn push(
        &mut self,
        message: &str,
        time: Timestamp,
        files: &[(String, Option<Vec<u8>>)],
    ) -> Result<()> {
        let reference = self.branch.reference();
        let mut script = Vec::new();
        writeln!(script, "commit {reference}\ncommitter {COMMITTER} {} +0000", time.as_second())?;
        writeln!(script, "data {}\n{message}", message.len())?;
        if let Some(tip) = &self.tip {
            writeln!(script, "from {tip}")?;
        }
        for (path, content) in files {
            let path = path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            match content {
                Some(content) => {
                    writeln!(script, "M 100644 inline \"{path}\"\ndata {}", content.len())?;
                    script.extend(content);
                    script.push(b'\n');
                }
                None => writeln!(script, "D \"{path}\"")?,
            }
        }
        self.git.feed(&["fast-import", "--quiet"], &script).await?;
        if let Some(tip) = &self.tip
            && self.git.text(&["diff-tree", "--name-only", tip, &reference]).await?.is_empty()
        {
            return self.git.text(&["update-ref", &reference, tip]).await.map(drop);
        }
        let (url, refspec) = (&self.branch.remote.url, format!("{reference}:{reference}"));
        self.git.text(&["push", "--quiet", "--no-thin", "--no-signed", "--", url, &refspec]).await?;
        self.tip = Some(self.git.text(&["rev-parse", "--verify", &reference]).await?);
        Ok(())
    }
}
