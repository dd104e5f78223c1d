//! Reads a thread whole: applies the bot's earlier replies, and finds the commands that have none.

use perfsheriff_core::model::{Comment, IssueRef};
use perfsheriff_core::outbox::{Note, Posted, Thread};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::Record;

use super::effect::{self, Effect};
use super::handlers::Command;
use super::inbox::{CommentsRead, MAX_COMMAND_AGE};
use super::reading::{Call, calls_in, own_marker, receipt_in};
use crate::issues::replies::{Receipt, Stamp};
use crate::jobs::bisections;
use crate::state::records::{JournaledReceipt, Unread};
use crate::state::{Result, TickContext, journal};

/// The commands of one thread that need no further answer.
#[derive(Serialize, Deserialize)]
pub(super) struct Answered {
    thread: String,
    pub stamps: Vec<Stamp>,
}

impl Record for Answered {
    const KIND: &'static str = "answered";

    fn key(&self) -> String {
        self.thread.clone()
    }
}

/// The key of a command that had no reply and was not due one. The journal may yet have its effect.
#[derive(Serialize, Deserialize)]
struct PassedOver(String);

impl Record for PassedOver {
    const KIND: &'static str = "passed-over";

    fn key(&self) -> String {
        self.0.clone()
    }
}

pub(super) async fn thread_at(tick: &TickContext<'_>, issue: &IssueRef) -> Result<Thread> {
    let ticket = tick.batch.ticket_at(issue).await?;
    Ok(ticket.map_or_else(|| Thread::Issue(issue.clone()), |ticket| Thread::Ticket(ticket.id)))
}

pub(super) async fn answered(tick: &TickContext<'_>, thread: &Thread) -> Result<Answered> {
    let stored = tick.batch.get(&thread.key()).await?;
    Ok(stored.unwrap_or_else(|| Answered { thread: thread.key(), stamps: Vec::new() }))
}

pub(super) async fn note_answer(tick: &mut TickContext<'_>, thread: &Thread, stamp: Stamp) -> Result<()> {
    let mut answered = answered(tick, thread).await?;
    answered.stamps.push(stamp);
    Ok(tick.batch.put(&answered)?)
}

/// Gives the commands that wait for an answer. `comments` are all of one thread, oldest first.
pub(super) async fn read(tick: &mut TickContext<'_>, comments: &[Comment]) -> Result<Vec<Call>> {
    let Some(issue) = comments.first().map(|comment| &comment.issue) else { return Ok(Vec::new()) };
    let thread = thread_at(tick, issue).await?;
    let mut answered = answered(tick, &thread).await?;
    let mut newest_reply = None;
    for comment in comments {
        remember_as_posted(tick, &thread, comment).await?;
        let Some(mut receipt) = receipt_in(comment, &tick.logins) else { continue };
        newest_reply = newest_reply.max(Some(comment.created_at));
        if !answered.stamps.contains(&receipt.stamp) {
            verify_jobs(tick, &mut receipt, comments).await?;
            effect::apply(tick, &thread, &receipt).await?;
            answered.stamps.push(receipt.stamp);
        }
    }

    let ticket = tick.batch.ticket_at(issue).await?;
    // A repository that an issue was transferred to has no first reading.
    let read = tick.batch.get::<CommentsRead>(&issue.repo.key()).await?;
    let heeded_from =
        Some(read.map_or_else(|| MAX_COMMAND_AGE.before(tick.clock.wall), |read| read.heeded_from));
    let is_due = |call: &Call| {
        let given = Some(call.comment.updated_at);
        match &ticket {
            // However old, a command here was meant for the bot, unless the bot has replied since.
            Some(ticket) => !ticket.is_read_only() && (given >= heeded_from || given > newest_reply),
            None => given >= heeded_from,
        }
    };
    let mut waiting = Vec::new();
    for call in comments.iter().flat_map(|comment| calls_in(comment, &tick.logins)) {
        if answered.stamps.contains(&call.stamp) {
            continue;
        }
        // A transfer gives comments new ids, so the command may have been answered under its old one.
        let is_old_copy = |old: &Stamp| {
            old.command == call.stamp.command && comments.iter().all(|comment| comment.id != old.comment)
        };
        if is_due(&call) && !answered.stamps.iter().any(is_old_copy) {
            waiting.push(call);
        } else {
            tick.batch.put(&PassedOver(call.stamp.key()))?;
            answered.stamps.push(call.stamp);
        }
    }
    if !answered.stamps.is_empty() {
        tick.batch.put(&answered)?;
    }
    Ok(waiting)
}

/// Checks the jobs of a reply that this database did not write against their command among `comments`.
async fn verify_jobs(tick: &TickContext<'_>, receipt: &mut Receipt, comments: &[Comment]) -> Result<()> {
    let Ok(Effect::Jobs(mut accepted)) = Effect::deserialize(&receipt.effect) else { return Ok(()) };
    let comment = comments.iter().find(|comment| comment.id == receipt.stamp.comment);
    let calls = comment.map(|comment| calls_in(comment, &tick.logins)).unwrap_or_default();
    let call = calls.iter().find(|call| call.stamp == receipt.stamp);
    let bench = call.filter(|call| matches!(call.command, Ok(Command::Bench(_))));
    let is_same =
        bench.is_some_and(|call| call.author == accepted.user && call.code == accepted.request.code);
    accepted.verify(tick, is_same).await?;
    receipt.effect = json!(Effect::Jobs(accepted));
    Ok(())
}

/// Applies the replies that only the journal has, and drops their commands from `waiting`.
pub(super) async fn recall_lost_replies(
    tick: &mut TickContext<'_>,
    waiting: &mut [(Unread, Vec<Call>)],
) -> Result<()> {
    if !tick.bot.keeps_journal()
        || !journal::may_have_grown::<JournaledReceipt>(&tick.bot.store, &mut tick.batch).await?
    {
        return Ok(());
    }
    let entries = journal::entries::<JournaledReceipt>(&tick.batch).await?.into_iter();
    let mut replies: Vec<(Thread, Receipt)> =
        entries.filter_map(|one| Some((one.thread, serde_json::from_value(one.receipt).ok()?))).collect();
    replies.sort_by_key(|(_, receipt)| (receipt.at, receipt.stamp.comment));
    for (thread, receipt) in replies {
        if !answered(tick, &thread).await?.stamps.contains(&receipt.stamp) {
            note_answer(tick, &thread, receipt.stamp.clone()).await?;
        } else if tick.batch.get::<PassedOver>(&receipt.stamp.key()).await?.is_none() {
            continue;
        }
        tick.batch.delete::<PassedOver>(&receipt.stamp.key());
        waiting.iter_mut().for_each(|(_, calls)| calls.retain(|call| call.stamp != receipt.stamp));
        // Whoever can push to the data branch must not be able to run code through it.
        if !matches!(Effect::deserialize(&receipt.effect), Ok(Effect::Jobs(_))) {
            effect::apply(tick, &thread, &receipt).await?;
        }
    }
    Ok(tick.batch.commit().await?)
}

/// Stores one of the bot's comments as posted, which saves a new database a request to look for it.
async fn remember_as_posted(tick: &mut TickContext<'_>, thread: &Thread, comment: &Comment) -> Result<()> {
    let Some(marker) = own_marker(comment, &tick.logins) else { return Ok(()) };
    bisections::recall(tick, thread, &marker).await?;
    let text = comment.body.split_once('\n').map_or("", |(_, text)| text).to_owned();
    let note = Note { effect: marker.effect, ..Note::once(marker.key, text) };
    if tick.batch.posted_comment(thread, &note.key).await?.is_none() {
        tick.batch.save_posted_comment(Posted { sequence: 0, thread: thread.clone(), note });
    }
    Ok(())
}
