//! `duplicate` and `split`.

use github::unless_missing;
use perfsheriff_core::model::{Change, Incident, IncidentId, IssueRef, Pattern};
use perfsheriff_core::outbox::{Thread, Write};
use perfsheriff_core::text::markdown;
use perfsheriff_core::triage::claims;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::Record;

use super::rows;
use crate::commands::reference::Numbered;
use crate::commands::{Context, Effect, Reply, effect};
use crate::issues::replies::{Receipt, framed};
use crate::state::{Result, TickContext, mistake};

pub async fn duplicate(context: &mut Context<'_, '_>, of: &Numbered) -> Result<Reply> {
    undo_unanswered_merge(context, of).await?;
    let mut incident = context.incident().await?;
    let here = &context.call.comment.issue;
    if context.ticket.as_ref().is_some_and(|ticket| ticket.seen.has_milestone) {
        return mistake("This issue has a milestone, which keeps it open. Remove that first.");
    }
    let (of, other) = original(context, of.or_in(&here.repo)).await?;
    let count = incident.changes.len();
    let data = json!({ "issue": of.seen_from(&here.repo), "moved": other.is_some(), "count": count });
    let reply = context.reply("commands/duplicate", &data)?;
    let Some(mut other) = other else { return Ok(reply.with(Effect::Duplicate { of, into: None })) };
    if other.id == incident.id {
        return mistake("That leads back to this issue, so nothing was changed.");
    }
    if other.direction != incident.direction {
        return mistake("Regressions and improvements cannot share an issue.");
    }
    merge(context.tick, &mut incident, &mut other).await?;
    Ok(reply.with(Effect::Duplicate { of, into: Some(other.id) }))
}

/// A lost database may have written this issue's rows into the other issue, but not replied. Both markers then
/// claim the rows. This takes them back, so that the command can be carried out again.
async fn undo_unanswered_merge(context: &mut Context<'_, '_>, of: &Numbered) -> Result<()> {
    let own = context.tick.batch.incident(&context.thread.ticket().incident()).await?;
    let Some(own) = own.filter(|own| own.changes.is_empty() && own.is_claimant()) else { return Ok(()) };
    let (_, other) = original(context, of.or_in(&context.call.comment.issue.repo)).await?;
    let (Some(claim), Some(mut other)) = (&own.claim, other) else { return Ok(()) };
    let is_claimed = |change: &mut Change| {
        change.direction == own.direction
            && claims::fit(change, claim, context.tick.bot.config.group.by).is_some()
            && claim.benchmarks.may_hold(&change.series.benchmark)
    };
    let changes = other.changes.extract_if(.., is_claimed).collect();
    context.tick.save_incident(&other).await?;
    Ok(context.tick.save_incident(&Incident { changes, ..own }).await?)
}

async fn merge(tick: &mut TickContext<'_>, incident: &mut Incident, into: &mut Incident) -> Result<()> {
    into.changes.append(&mut incident.changes);
    into.settled = true;
    incident.merged_into = Some(into.id.clone());
    tick.save_incident(incident).await?;
    tick.save_incident(into).await?;
    tick.batch.queue_refresh(&into.id);
    Ok(())
}

/// A `duplicate` whose database was lost after the reply, and before the issue's marker was written.
#[derive(Serialize, Deserialize)]
struct UnfinishedMerge {
    incident: IncidentId,
    into: IncidentId,
}

impl Record for UnfinishedMerge {
    const KIND: &'static str = "unfinished-merge";

    fn key(&self) -> String {
        self.incident.0.clone()
    }
}

/// Notes that a `duplicate` is still to be merged, which has to wait until the rows have been found.
pub async fn note_merge(tick: &mut TickContext<'_>, id: &IncidentId, into: IncidentId) -> Result<()> {
    if tick.batch.incident(id).await?.is_some_and(|incident| incident.merged_into.is_none()) {
        tick.batch.put(&UnfinishedMerge { incident: id.clone(), into })?;
    }
    Ok(())
}

pub async fn finish_merges(tick: &mut TickContext<'_>) -> Result<()> {
    for unfinished in tick.batch.all::<UnfinishedMerge>().await? {
        if crate::commands::awaits_results(tick, &unfinished.incident).await? {
            continue;
        }
        tick.batch.delete::<UnfinishedMerge>(&unfinished.key());
        let incident =
            tick.batch.incident(&unfinished.incident).await?.filter(|one| one.merged_into.is_none());
        let into = tick.survivor_of(&unfinished.into).await?.filter(|one| one.id != unfinished.incident);
        if let Some((mut incident, mut into)) = incident.zip(into) {
            merge(tick, &mut incident, &mut into).await?;
        }
    }
    Ok(())
}

/// Where the named issue is now, and its incident if the bot can move rows to it.
async fn original(context: &Context<'_, '_>, named: IssueRef) -> Result<(IssueRef, Option<Incident>)> {
    let tick = &*context.tick;
    let Some(issue) = unless_missing(context.github.issue(&named).await.map(Some))? else {
        let named = markdown::code(&named.to_string());
        return mistake(format!("There is no issue {named}, so nothing was changed."));
    };
    let incident = match tick.batch.ticket_at(&issue.at).await?.filter(|ticket| !ticket.is_read_only()) {
        Some(ticket) => tick.survivor_of(&ticket.id.incident()).await?,
        None => None,
    };
    let Some(incident) = incident else { return Ok((issue.at, None)) };
    Ok((tick.batch.ticket(&incident.id.ticket()).await?.issue.unwrap_or(issue.at), Some(incident)))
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
    let mut incident = context.incident().await?;
    let command = context.call.stamp.command.clone();
    // A database that was lost may have created the new issue, but not replied.
    let is_begun = |one: &Incident| one.id.split_command() == Some(&command) && one.merged_into.is_none();
    let begun = context.tick.batch.incidents().await?.into_iter().find(is_begun);
    let mut new = match begun {
        Some(new) => new,
        None => {
            if rows::matching(&incident, Some(pattern))?.len() == incident.changes.len() {
                let pattern = markdown::code(&pattern.to_string());
                return mistake(format!("{pattern} matches every row, so there is nothing to split."));
            }
            let blank = context.tick.new_incident().await?;
            let (id, filed) = (blank.id.split_by(&command), Some(context.tick.batch.next_filed().await?));
            Incident { id, direction: incident.direction, filed, settled: true, ..blank }
        }
    };
    new.changes.extend(incident.changes.extract_if(.., |change| pattern.matches(&change.series.benchmark)));
    incident.settled = true;
    context.tick.save_incident(&incident).await?;
    context.tick.save_incident(&new).await?;

    let effect = Effect::Split { into: new.id.clone() };
    let reply = SplitReply {
        into: new.id,
        count: new.changes.len(),
        thread: context.thread.clone(),
        asked_in: context.call.comment.issue.clone(),
        words: context.call.words.clone(),
        receipt: context.receipt(Some(&effect)),
    };
    context.tick.batch.put(&reply)?;
    Ok(Reply::later().with(effect))
}

/// Answers each `split` whose new issue exists by now.
pub async fn answer_splits(tick: &mut TickContext<'_>) -> Result<()> {
    let mut replies: Vec<SplitReply> = tick.batch.all().await?;
    replies.sort_by_key(|reply| (reply.receipt.at, reply.receipt.stamp.key()));
    for mut reply in replies {
        let Some(new) = tick.survivor_of(&reply.into).await? else { continue };
        let Some(issue) = tick.batch.ticket(&new.id.ticket()).await?.issue else { continue };
        // Another database carried out the same command.
        if new.id != reply.into && new.id.split_command() == reply.into.split_command() {
            reply.receipt.effect = json!(Effect::Split { into: new.id });
            effect::apply(tick, &reply.thread, &reply.receipt).await?;
        }
        let data = json!({ "issue": issue.seen_from(&reply.asked_in.repo), "count": reply.count });
        let text = tick.bot.renderer.template("comments/commands/split", &data)?;
        let text = framed(tick.bot, &reply.words, &text)?;
        tick.batch.delete::<SplitReply>(&reply.key());
        tick.batch.queue_write(reply.thread, Write::Comment(reply.receipt.note(text))).await?;
    }
    Ok(())
}
