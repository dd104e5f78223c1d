//! Reads a thread whole: takes in the bot's earlier replies, and finds the commands that have none.

use anyhow::Result;

use super::effect;
use super::inbox::CommentsRead;
use super::reading::{Call, calls_in, own_marker, receipt_in};
use super::receipt::{Answered, Stamp};
use crate::model::{Comment, IssueRef};
use crate::outbox::{Note, Posted, Thread};
use crate::store::Record;
use crate::tick::Desk;

pub(super) async fn thread_at(desk: &Desk<'_>, issue: &IssueRef) -> Result<Thread> {
    let ticket = desk.ticket_at(issue).await?;
    Ok(ticket.map_or_else(|| Thread::Issue(issue.clone()), |ticket| Thread::Ticket(ticket.id)))
}

pub(super) async fn answered(desk: &Desk<'_>, thread: &Thread) -> Result<Answered> {
    let stored = desk.batch.get(&thread.key()).await?;
    Ok(stored.unwrap_or_else(|| Answered { thread: thread.key(), stamps: Vec::new() }))
}

pub(super) async fn note_answer(desk: &mut Desk<'_>, thread: &Thread, stamp: Stamp) -> Result<()> {
    let mut answered = answered(desk, thread).await?;
    answered.stamps.push(stamp);
    desk.batch.put(&answered)
}

/// Gives the commands that wait for an answer. `comments` are all of one thread, oldest first.
pub(super) async fn read(desk: &mut Desk<'_>, comments: &[Comment]) -> Result<Vec<Call>> {
    let Some(issue) = comments.first().map(|comment| &comment.issue) else { return Ok(Vec::new()) };
    let thread = thread_at(desk, issue).await?;
    let mut answered = answered(desk, &thread).await?;
    let mut newest_reply = None;
    for comment in comments {
        remember_as_posted(desk, &thread, comment).await?;
        let Some(receipt) = receipt_in(comment, &desk.logins) else { continue };
        newest_reply = newest_reply.max(Some(comment.created_at));
        if !answered.stamps.contains(&receipt.stamp) {
            effect::apply(desk, &thread, &receipt).await?;
            answered.stamps.push(receipt.stamp);
        }
    }

    let ticket = desk.ticket_at(issue).await?;
    let heeded_from = desk.batch.get::<CommentsRead>(&issue.repo.key()).await?.map(|read| read.heeded_from);
    let is_due = |call: &Call| {
        let given = Some(call.comment.updated_at);
        match &ticket {
            // However old, a command here was meant for the bot, unless the talk has moved on.
            Some(ticket) => !ticket.is_let_go() && (given >= heeded_from || given > newest_reply),
            None => given >= heeded_from,
        }
    };
    let mut waiting = Vec::new();
    for call in comments.iter().flat_map(|comment| calls_in(comment, &desk.logins)) {
        if answered.stamps.contains(&call.stamp) {
            continue;
        }
        if is_due(&call) && !answered.has_twin(&call.stamp, comments) {
            waiting.push(call);
        } else {
            answered.stamps.push(call.stamp);
        }
    }
    if !answered.stamps.is_empty() {
        desk.batch.put(&answered)?;
    }
    Ok(waiting)
}

/// Spares a new database one look at GitHub for each comment that it would otherwise think of.
async fn remember_as_posted(desk: &mut Desk<'_>, thread: &Thread, comment: &Comment) -> Result<()> {
    let Some(marker) = own_marker(comment, &desk.logins) else { return Ok(()) };
    crate::jobs::recall_bisection(desk, thread, &marker).await?;
    let text = comment.body.split_once('\n').map_or("", |(_, text)| text).to_owned();
    let note = Note { effect: marker.effect, ..Note::once(marker.key, text) };
    let posted = Posted { sequence: 0, thread: thread.clone(), note };
    if desk.batch.get::<Posted>(&posted.key()).await?.is_none() {
        desk.batch.put(&posted)?;
    }
    Ok(())
}
