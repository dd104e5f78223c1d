//! Lists a range from a local clone.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use perfsheriff_core::evidence::listing::{ListedCommit, Listing, MAX_COMMITS};
use perfsheriff_core::model::Range;
use perfsheriff_core::text;
use tokio::process::Command;

const MAX_PATHS: usize = 300;
const TIMEOUT: Duration = Duration::from_secs(30);

pub async fn list(clone: &Path, range: &Range) -> Result<Listing> {
    let revisions = format!("{}..{}", range.baseline.hash, range.compare.hash);
    let total = git(clone, &["rev-list", "--count"], &revisions).await?.trim().parse()?;
    let max_count = format!("--max-count={MAX_COMMITS}");
    // NUL separates the fields, because a message can hold any other character. The paths come last.
    let format = "--format=%x00%H%x00%P%x00%an%x00%B%x00";
    let order = ["log", "--reverse", "--topo-order", "--no-show-signature", &max_count, format];
    let paths = ["--name-only", "--no-renames", "--no-relative", "--diff-merges=first-parent"];
    let log = git(clone, &[&order[..], &paths].concat(), &revisions).await?;
    let commits = log.split('\0').skip(1).tuples().map(|(hash, parents, author, message, paths)| {
        let parents = parents.split_whitespace().map(str::to_owned).collect();
        let paths = paths.lines().filter(|path| !path.is_empty()).take(MAX_PATHS).map(str::to_owned);
        let commit = ListedCommit::new(hash.into(), parents, Some(author.into()), message);
        ListedCommit { paths: Some(paths.collect()), ..commit }
    });
    Ok(Listing { commits: commits.collect(), total, paths: Vec::new() })
}

async fn git(clone: &Path, arguments: &[&str], revisions: &str) -> Result<String> {
    let mut command = Command::new("git");
    command.arg("-C").arg(clone).args(["-c", "core.quotePath=false"]).args(arguments);
    command.args(["--end-of-options", revisions, "--"]).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(TIMEOUT, command.output()).await.context("git took too long")?;
    let output = output.context("cannot run git")?;
    ensure!(output.status.success(), "{}", text::decode(&output.stderr).trim());
    Ok(text::decode(&output.stdout).into_owned())
}
