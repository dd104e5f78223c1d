//! Lists a range from a local clone.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::evidence::listing::{ListedCommit, Listing, MAX_COMMITS};
use perfsheriff_core::model::Range;

use crate::git::Git;

const MAX_PATHS: usize = 300;

pub async fn list(clone: &Path, range: &Range) -> Result<Listing> {
    let revisions = format!("{}..{}", range.baseline.hash, range.compare.hash);
    let (git, revisions) = (Git::at(clone), ["--end-of-options", &revisions, "--"]);
    let total = git.text(&[&["rev-list", "--count"][..], &revisions].concat()).await?.parse()?;
    let max_count = format!("--max-count={MAX_COMMITS}");
    // NUL separates the fields, because a message can hold any other character. The paths come last.
    let format = "--format=%x00%H%x00%P%x00%an%x00%B%x00";
    let order = ["log", "--reverse", "--topo-order", "--no-show-signature", &max_count, format];
    let paths = ["--name-only", "--no-renames", "--no-relative", "--diff-merges=first-parent"];
    let log = git.text(&[&order[..], &paths, &revisions].concat()).await?;
    let commits = log.split('\0').skip(1).tuples().map(|(hash, parents, author, message, paths)| {
        let parents = parents.split_whitespace().map(str::to_owned).collect();
        let paths = paths.lines().filter(|path| !path.is_empty()).take(MAX_PATHS).map(str::to_owned);
        let commit = ListedCommit::new(hash.into(), parents, Some(author.into()), message);
        ListedCommit { paths: Some(paths.collect()), ..commit }
    });
    Ok(Listing { commits: commits.collect(), total, paths: Vec::new() })
}
