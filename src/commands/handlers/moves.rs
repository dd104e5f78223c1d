//! `duplicate` and `split`.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rows;
use crate::commands::inbox::unless_missing;
use crate::commands::reference::Numbered;
use crate::commands::{Context, Effect, Mistake, Receipt, Reply, framed};
use crate::model::{Incident, IncidentId, IssueRef, Pattern};
use crate::outbox::{Thread, Write};
use crate::render::markdown;
use crate::store::Record;
use crate::tick::Desk;

pub async fn duplicate(context: &mut Context<'_, '_>, of: &Numbered) -> Result<Reply> {
    let mut incident = context.incident().await?;
    let here = &context.call.comment.issue;
    if context.ticket.as_ref().is_some_and(|ticket| ticket.seen.has_milestone) {
        return Err(
            Mistake::new("This issue has a milestone, which keeps it open. Remove that first.").into()
        );
    }
    let (of, other) = original(context, of.or_in(&here.repo)).await?;
    let count = incident.changes.len();
    let reply = context.reply(
        "commands/duplicate",
        &json!({ "issue": of.seen_from(&here.repo), "moved": other.is_some(), "count": count }),
    )?;
    let Some(mut other) = other else { return Ok(reply.with(Effect::Duplicate { of, into: None })) };
    if other.id == incident.id {
        return Err(Mistake::new("That leads back to this issue, so nothing was changed.").into());
    }
    if other.direction != incident.direction {
        return Err(Mistake::new("Regressions and improvements cannot share an issue.").into());
    }
    other.changes.append(&mut incident.changes);
    other.settled = true;
    incident.merged_into = Some(other.id.clone());
    context.desk.save_incident(&incident).await?;
    context.desk.save_incident(&other).await?;
    context.desk.refresh(&other.id)?;
    Ok(reply.with(Effect::Duplicate { of, into: Some(other.id) }))
}

/// Where the named issue is now, and its incident if the bot can move rows to it.
async fn original(context: &Context<'_, '_>, named: IssueRef) -> Result<(IssueRef, Option<Incident>)> {
    let desk = &*context.desk;
    let Some(issue) = unless_missing(context.github.issue(&named).await.map(Some))? else {
        let named = markdown::code(&named.to_string());
        return Err(Mistake(format!("There is no issue {named}, so nothing was changed.")).into());
    };
    let incident = match desk.ticket_at(&issue.at).await?.filter(|ticket| !ticket.is_let_go()) {
        Some(ticket) => desk.survivor_of(&IncidentId(ticket.id)).await?,
        None => None,
    };
    let Some(incident) = incident else { return Ok((issue.at, None)) };
    Ok((desk.ticket(&incident.id.0).await?.issue.unwrap_or(issue.at), Some(incident)))
}

/// The reply to a `split`, which waits for the new issue's number.
#[derive(Serialize, Deserialize)]
struct SplitReply {
    into: IncidentId,
    count: usize,
    thread: Thread,
    asked_in: IssueRef,
    words: String,
    receipt: Receipt,
}

impl Record for SplitReply {
    const KIND: &'static str = "split-reply";

    fn key(&self) -> String {
        self.into.0.clone()
    }
}

pub async fn split(context: &mut Context<'_, '_>, pattern: &Pattern) -> Result<Reply> {
    // The new issue's id names the command, so a new database can tell that only the reply is missing.
    let suffix = format!("-{}", context.call.stamp.command);
    if let Some(new) =
        context.desk.batch.all::<Incident>().await?.iter().find(|one| one.id.0.ends_with(&suffix))
    {
        return reply_later(context, new);
    }
    let mut incident = context.incident().await?;
    let count = rows::matching(&incident, Some(pattern))?.len();
    if count == incident.changes.len() {
        let pattern = markdown::code(&pattern.to_string());
        return Err(Mistake(format!("{pattern} matches every row, so there is nothing to split.")).into());
    }
    let blank = context.desk.new_incident().await?;
    let new = Incident {
        id: IncidentId(format!("{}{suffix}", blank.id.0)),
        direction: incident.direction,
        changes: incident
            .changes
            .extract_if(.., |change| pattern.matches(&change.series.benchmark))
            .collect(),
        filed: Some(context.desk.next_filed().await?),
        settled: true,
        ..blank
    };
    incident.settled = true;
    context.desk.save_incident(&incident).await?;
    context.desk.save_incident(&new).await?;
    reply_later(context, &new)
}

fn reply_later(context: &mut Context<'_, '_>, new: &Incident) -> Result<Reply> {
    let effect = Effect::Split { into: new.id.clone() };
    let reply = SplitReply {
        into: new.id.clone(),
        count: new.changes.len(),
        thread: context.thread.clone(),
        asked_in: context.call.comment.issue.clone(),
        words: context.call.words.clone(),
        receipt: context.receipt(Some(&effect)),
    };
    context.desk.batch.put(&reply)?;
    Ok(Reply::later().with(effect))
}

/// Answers each `split` whose new issue exists by now.
pub async fn answer_splits(desk: &mut Desk<'_>) -> Result<()> {
    let mut replies: Vec<SplitReply> = desk.batch.all().await?;
    replies.sort_by_key(|reply| (reply.receipt.at, reply.receipt.stamp.key()));
    for reply in replies {
        let Some(issue) = desk.ticket(&reply.into.0).await?.issue else { continue };
        let data = json!({ "issue": issue.seen_from(&reply.asked_in.repo), "count": reply.count });
        let text =
            framed(desk.bot, &reply.words, &desk.bot.renderer.template("comments/commands/split", &data)?)?;
        desk.batch.delete::<SplitReply>(&reply.key());
        desk.send(reply.thread, Write::Comment(reply.receipt.note(text))).await?;
    }
    Ok(())
}
