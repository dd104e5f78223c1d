//! Finds the measured commit that stands for a tag or a commit.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use perfsheriff_core::model::{Commit, Position};

use crate::git::Git;
use crate::state::Bot;

/// As many as GitHub gives in one reply.
const MAX_ANCESTORS: usize = 100;
const MIN_HASH_LENGTH: usize = 4;

/// A commit and then its ancestors, each with its time in microseconds.
type Ancestry = Vec<(String, Position)>;

/// The commit itself if it was measured, or else its nearest measured ancestor, or else the measured
/// commit nearest before it in time. The inner error says what is wrong with `name`.
pub async fn resolve(bot: &Bot, name: &str) -> Result<Result<Commit, String>> {
    let measured = bot.store.commits(Position::MIN..=Position::MAX).await?;
    let Some(oldest) = measured.first() else { return Ok(Err("the database holds no runs yet".to_owned())) };
    let by_hash: HashMap<&str, &Commit> =
        measured.iter().map(|commit| (commit.hash.as_str(), commit)).collect();
    if let Some(&commit) = by_hash.get(name) {
        return Ok(Ok(commit.clone()));
    }
    let start = name.to_ascii_lowercase();
    let is_hash = start.len() >= MIN_HASH_LENGTH && start.bytes().all(|byte| byte.is_ascii_hexdigit());
    let abbreviated =
        measured.iter().filter(|commit| is_hash && commit.hash.starts_with(&start)).collect_vec();
    match abbreviated[..] {
        [] => {}
        [only] => return Ok(Ok(only.clone())),
        _ => return Ok(Err(format!("{} measured commits start with `{name}`", abbreviated.len()))),
    }

    let mut ancestry = ancestry_in_clone(bot, name).await;
    if ancestry.is_empty() {
        ancestry = ancestry_on_github(bot, name).await?;
    }
    let Some((_, time)) = ancestry.first() else {
        return Ok(Err(format!(
            "`{name}` is no measured commit, and was found neither in a clone (`github.clone`, or the \
             config's folder) nor on GitHub (which takes `github.repo` and GITHUB_TOKEN)"
        )));
    };
    let ancestor = ancestry.iter().find_map(|(hash, _)| by_hash.get(hash.as_str()).copied());
    let commit = ancestor.or_else(|| measured.iter().rfind(|commit| commit.time.as_microsecond() <= *time));
    if commit.is_none() {
        tracing::warn!("`{name}` is older than all measured commits, so the oldest stands for it");
    }
    Ok(Ok(commit.unwrap_or(oldest).clone()))
}

/// Empty if there is no clone, or it does not know the name.
async fn ancestry_in_clone(bot: &Bot, name: &str) -> Ancestry {
    let git = Git::at(bot.config.github.clone.as_ref().unwrap_or(&bot.config.folder));
    let (count, commit) = (format!("--max-count={MAX_ANCESTORS}"), format!("{name}^{{commit}}"));
    let arguments = ["rev-list", "--first-parent", "--timestamp", &count, "--end-of-options", &commit, "--"];
    let lines =
        git.text(&arguments).await.inspect_err(|error| tracing::debug!("{error:#}")).unwrap_or_default();
    let commits = lines.lines().filter_map(|line| {
        let (seconds, hash) = line.split_once(' ')?;
        Some((hash.to_owned(), seconds.parse::<Position>().ok()?.checked_mul(1_000_000)?))
    });
    commits.collect()
}

async fn ancestry_on_github(bot: &Bot, name: &str) -> Result<Ancestry> {
    let Some((client, repo)) = bot.github.as_ref().zip(bot.config.github.source_repo()) else {
        return Ok(Ancestry::new());
    };
    let page = client.history(repo, Some(name)).await;
    let page = page.with_context(|| format!("cannot look up `{name}` on GitHub"))?;
    Ok(page.into_iter().flat_map(|page| page.items).map(|node| (node.hash, node.committed)).collect())
}
