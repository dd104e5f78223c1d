//! Polls the repositories' comments, to learn which threads must be read.

use std::collections::HashMap;

use github::{Client, unless_missing};
use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::model::{Comment, Duration, IssueRef, Repo};
use perfsheriff_core::ticket::Ticket;
use serde::{Deserialize, Serialize};
use store::Record;

use super::reading::{calls_in, own_marker, receipt_in};
use super::threads;
use crate::jobs::bisections;
use crate::state::records::Unread;
use crate::state::{Result, TickContext};

/// How long before the first reading a command can have been given and still get its answer.
pub(super) const MAX_COMMAND_AGE: Duration = Duration::days(7);
/// A first reading goes back this many pages, and further only within [`MAX_COMMAND_AGE`]…
const FIRST_PAGES: usize = 10;
/// …up to this many.
const MAX_FIRST_PAGES: usize = 50;
/// The commands whose effect outlasts the thread in which they were given.
/// A reply to `restore` names `discard` too, so one search finds both.
const LASTING_COMMANDS: [&str; 5] = ["mute", "unmute", "subscribe", "unsubscribe", "discard"];

/// How far a repository's comments have been read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct CommentsRead {
    repo: Repo,
    /// Commands from before this are no longer waiting for an answer.
    pub heeded_from: Timestamp,
    /// The newest change seen, by GitHub's clock, and that comment's id.
    until: Option<(Timestamp, u64)>,
    /// The searches for older threads that are still to be made: a login of the bot's and a command.
    #[serde(default)]
    searches: Vec<(String, String)>,
}

impl Record for CommentsRead {
    const KIND: &'static str = "comments-read";

    fn key(&self) -> String {
        self.repo.key()
    }
}

/// The threads of which polling happened to get every comment, by their issue's key.
pub(super) type WholeThreads = HashMap<String, Vec<Comment>>;

struct Listed {
    comments: Vec<Comment>,
    /// Whether no comment of these threads is left out.
    is_whole: bool,
}

/// Marks as [`Unread`] each thread with a command or a reply that the database does not know.
pub(super) async fn poll(tick: &mut TickContext<'_>, github: &Client, repo: &Repo) -> Result<WholeThreads> {
    let stored: Option<CommentsRead> = tick.batch.get(&repo.key()).await?;
    let heeded_from = MAX_COMMAND_AGE.before(tick.clock.wall);
    let first = CommentsRead { repo: repo.clone(), heeded_from, until: None, searches: Vec::new() };
    let mut read = stored.clone().unwrap_or(first);
    let Listed { comments, is_whole } = match list(github, &read, stored.is_none()).await {
        Err(error) if error.is_missing() => list_thread_by_thread(tick, github, repo).await?,
        listed => listed?,
    };
    if stored.is_none() {
        let last_write = last_write(tick, repo, &comments).await?;
        read.heeded_from = last_write.map_or(heeded_from, |time| time.min(heeded_from));
    }
    if stored.is_none() && !is_whole {
        let commands = LASTING_COMMANDS.map(str::to_owned);
        read.searches = tick.logins.0.iter().cloned().cartesian_product(commands).collect();
    }
    for comment in &comments {
        if needs_reading(tick, comment).await? {
            tick.batch.put(&Unread(comment.issue.clone()))?;
        }
    }
    read.until = comments.iter().map(place).max().max(read.until);
    if stored.as_ref() != Some(&read) {
        tick.batch.put(&read)?;
    }
    tick.batch.commit().await?;
    search_older(tick, github, read).await?;
    let whole = comments.into_iter().filter(|_| is_whole).unique_by(|comment| comment.id);
    Ok(whole.sorted_by_key(|comment| comment.id).into_group_map_by(|comment| comment.issue.key()))
}

/// When the bot last filed or commented in a repository. A command given since then was meant for it.
async fn last_write(tick: &TickContext<'_>, repo: &Repo, comments: &[Comment]) -> Result<Option<Timestamp>> {
    let tickets = tick.batch.tickets().await?;
    let is_here = |ticket: &&Ticket| ticket.issue.as_ref().is_some_and(|issue| issue.repo == *repo);
    // An issue that was transferred here is older than the bot's reading of this repository.
    let filed = tickets.iter().filter(is_here).filter(|_| *repo == tick.bot.repo());
    let own = comments.iter().filter(|comment| own_marker(comment, &tick.logins).is_some());
    Ok(filed.filter_map(|ticket| ticket.created_at).chain(own.map(|comment| comment.created_at)).max())
}

fn place(comment: &Comment) -> (Timestamp, u64) {
    (comment.updated_at, comment.id)
}

/// Whether a comment holds a command, a reply or a bisection's step that the database does not know.
async fn needs_reading(tick: &TickContext<'_>, comment: &Comment) -> Result<bool> {
    if let Some(marker) = own_marker(comment, &tick.logins)
        && bisections::is_ahead(&tick.batch, &threads::thread_at(tick, &comment.issue).await?, &marker)
            .await?
    {
        return Ok(true);
    }
    let calls = calls_in(comment, &tick.logins).into_iter().map(|call| call.stamp);
    let stamps = calls.chain(receipt_in(comment, &tick.logins).map(|receipt| receipt.stamp)).collect_vec();
    if stamps.is_empty() {
        return Ok(false);
    }
    let answered = threads::answered(tick, &threads::thread_at(tick, &comment.issue).await?).await?;
    Ok(stamps.iter().any(|stamp| !answered.stamps.contains(stamp)))
}

/// The comments that changed since the last reading, newest first.
async fn list(github: &Client, read: &CommentsRead, is_first: bool) -> github::Result<Listed> {
    let mut page = github.changed_comments(&read.repo, read.until.map(|(time, _)| time)).await?;
    let (mut comments, mut pages) = (Vec::new(), 1);
    loop {
        comments.append(&mut page.items);
        let is_enough = comments.last().is_none_or(|oldest| {
            let is_far = pages >= FIRST_PAGES && oldest.updated_at < read.heeded_from;
            Some(place(oldest)) <= read.until || (is_first && (is_far || pages >= MAX_FIRST_PAGES))
        });
        match page.next {
            Some(next) if !is_enough => page = github.comment_page(&next).await?,
            next => return Ok(Listed { comments, is_whole: read.until.is_none() && next.is_none() }),
        }
        pages += 1;
    }
}

/// For a server without the repository-wide list: the bot's issues, and the newest of the others.
async fn list_thread_by_thread(tick: &TickContext<'_>, github: &Client, repo: &Repo) -> Result<Listed> {
    let newest = github.newest_issues(repo).await?;
    let is_silent = |at: &IssueRef| newest.iter().any(|issue| issue.at == *at && issue.comments == Some(0));
    let tickets = tick.batch.tickets().await?.into_iter().filter(|ticket| !ticket.is_read_only());
    let own = tickets.filter_map(|ticket| ticket.issue).filter(|issue| issue.repo == *repo);
    let pulls = unless_missing(github.newest_pulls(repo).await)?;
    let all = own.chain(newest.iter().map(|issue| issue.at.clone())).chain(pulls).unique_by(IssueRef::key);
    let mut comments = Vec::new();
    for issue in all.filter(|issue| !is_silent(issue)).collect_vec() {
        comments.extend(unless_missing(github.thread(&issue).await)?);
    }
    Ok(Listed { comments, is_whole: true })
}

/// Finds mutes and subscriptions in other people's old threads, without reading all of those.
/// Search has a low rate limit of its own, so each is committed as it is done.
async fn search_older(tick: &mut TickContext<'_>, github: &Client, mut read: CommentsRead) -> Result<()> {
    while let Some((login, command)) = read.searches.pop() {
        match github.search_threads(&read.repo, &login, &command).await {
            Ok(found) => found.into_iter().try_for_each(|issue| tick.batch.put(&Unread(issue)))?,
            Err(error @ github::Error::Refused { .. }) => {
                tracing::warn!("{error}; an old `{command}` outside the bot's own issues may be missed");
            }
            Err(error) => return Err(error.into()),
        }
        tick.batch.put(&read)?;
        tick.batch.commit().await?;
    }
    Ok(())
}
