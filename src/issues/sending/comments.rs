//! Posts and edits the bot's comments.

use github::Client;
use perfsheriff_core::model::{Comment, IssueRef};
use perfsheriff_core::outbox::{Note, Thread};
use perfsheriff_core::ticket::marker::CommentMarker;
use perfsheriff_core::ticket::region;

use super::issues;
use crate::state::{Result, TickContext};

/// Posts the note unless its marker is already there, and says whether it did.
///
/// Looking every time costs one read, and covers a crash, a lost reply and a new database alike.
pub async fn post(tick: &mut TickContext<'_>, github: &Client, thread: &Thread, note: &Note) -> Result<bool> {
    let Some(issue) = locate(tick, github, thread).await? else { return Ok(false) };
    let body = CommentMarker { key: note.key.clone(), effect: note.effect.clone() }.above(&note.text);
    let is_this_note = |comment: &Comment| {
        tick.logins.include(comment.author.as_deref())
            && CommentMarker::of_comment(&comment.body).is_some_and(|marker| marker.key == note.key)
    };
    let comments = match github.comments(&issue).await {
        Err(error) if error.is_missing() && has_left(github, &issue).await? => return Ok(false),
        comments => comments?,
    };
    let Some(existing) = comments.into_iter().find(is_this_note) else {
        let posted = github.create_comment(&issue, &body).await?;
        tick.learn_login(posted.author.as_deref())?;
        return Ok(true);
    };
    if note.kept_current && region::unix_lines(&existing.body) != body {
        github.edit_comment(&existing, &body).await?;
    }
    Ok(false)
}

async fn has_left(github: &Client, issue: &IssueRef) -> Result<bool> {
    Ok(github.issue_unless_gone(issue).await?.is_none_or(|found| found.at != *issue))
}

/// Where the thread is now, or `None` if the bot no longer writes there.
async fn locate(tick: &mut TickContext<'_>, github: &Client, thread: &Thread) -> Result<Option<IssueRef>> {
    match thread {
        Thread::Issue(issue) => Ok(Some(issue.clone())),
        Thread::Ticket(id) => {
            let mut ticket = tick.batch.ticket(id).await?;
            Ok(issues::fetch(tick, github, &mut ticket).await?.map(|issue| issue.at))
        }
    }
}
