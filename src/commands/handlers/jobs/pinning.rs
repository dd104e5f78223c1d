//! Resolves the commits or the pull request of a `bench` to full hashes, once, when it is accepted.

use github::{Client, Pinned, PinnedPull};
use jiff::Timestamp;
use perfsheriff_core::model::{IssueRef, Repo};
use perfsheriff_core::text::markdown::short_hash;
use perfsheriff_core::ticket::JobSubject;

use super::flags::Flags;
use crate::commands::Context;
use crate::issues::replies::quoted;
use crate::jobs::{find_commit, is_unknown_name, source_repo};
use crate::state::{Mistake, Result, mistake};

pub(super) struct Pins {
    pub subject: JobSubject,
    /// The base and the head.
    pub commits: [String; 2],
    /// The head is that of a pull request that is not merged.
    pub is_unmerged: bool,
}

/// The commits to compare, as they were when the comment was written. `default` applies without flags.
pub(super) async fn pin(context: &Context<'_, '_>, flags: &Flags, default: JobSubject) -> Result<Pins> {
    let (github, repo) = (context.github, source_repo(&context.tick.bot.config)?);
    // An edit does not show that anyone has looked at the code again.
    let written = context.call.comment.created_at;
    let here = |commits| JobSubject { about: context.call.comment.issue.clone(), commits: Some(commits) };
    let subject = match (flags.pull, flags.commits.as_slice()) {
        (Some(number), _) => JobSubject { about: repo.issue(number), commits: None },
        (_, [base, head]) => here([base.clone(), head.clone()]),
        (_, [only]) => {
            let Pinned { hash, first_parent, .. } = commit_at(github, repo, only, written).await?;
            here([first_parent.ok_or_else(|| Mistake(format!("{} has no parent.", quoted(only))))?, hash])
        }
        _ => default,
    };
    let Some([base, head]) = &subject.commits else {
        let PinnedPull { commits, is_merged, .. } = pull(github, repo, &subject.about, written).await?;
        return Ok(Pins { subject, commits, is_unmerged: !is_merged });
    };
    let base = commit_at(github, repo, base, written).await?;
    let commits = [base.hash, commit_at(github, repo, head, written).await?.hash];
    let subject = JobSubject { commits: Some(commits.clone()), ..subject };
    Ok(Pins { subject, commits, is_unmerged: false })
}

async fn pull(github: &Client, repo: &Repo, pull: &IssueRef, written: Timestamp) -> Result<PinnedPull> {
    let name = quoted(&pull.seen_from(repo));
    if pull.repo == *repo {
        match github.pin_pull(pull, written).await {
            Err(error) if is_unknown_name(&error) => {}
            Ok(PinnedPull { commits: [base, head], is_unchanged: false, .. }) => {
                return mistake(format!(
                    "{name} may have changed since that comment was written, so nothing was started. \
                     Once you have reviewed `{}`, ask in a new comment with `-commits {base},{head}`.",
                    short_hash(&head)
                ));
            }
            pinned => return Ok(pinned?),
        }
    }
    mistake(format!(
        "{name} is no pull request of `{repo}`. Say what to compare with `-pr N` or `-commits a,b`."
    ))
}

/// The commit that a hash, a tag or a branch named at that time.
async fn commit_at(github: &Client, repo: &Repo, name: &str, time: Timestamp) -> Result<Pinned> {
    let short = name.strip_prefix("refs/").unwrap_or(name);
    if short.starts_with("pull/") || name.contains(':') {
        let name = quoted(name);
        return mistake(format!("{name} moves with other people's pushes. Give a hash, or `-pr N`."));
    }
    let now = find_commit(github, repo, name).await?;
    if now.hash.starts_with(&name.to_lowercase()) {
        return Ok(now);
    }
    match github.earlier_tip(repo, short.strip_prefix("heads/").unwrap_or(short), time).await? {
        None => Ok(now),
        Some(hash) if hash.bytes().all(|digit| digit == b'0') => {
            mistake(format!("{} was pushed after that comment was written. Give a hash.", quoted(name)))
        }
        Some(hash) => find_commit(github, repo, &hash).await,
    }
}
