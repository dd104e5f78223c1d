//! Publishes nowhere: in a dry run or a replay, a ticket only takes its draft as done.

use perfsheriff_core::model::TicketId;
use perfsheriff_core::ticket::marker::IssueMarker;
use serde::{Deserialize, Serialize};
use store::Record;

use super::OutboxSender;
use crate::state::{Result, TickContext};

/// The last number that a dry run gave an issue.
#[derive(Serialize, Deserialize)]
struct LastNumber(u64);

impl Record for LastNumber {
    const KIND: &'static str = "paper-number";
}

pub async fn publish(sender: &mut OutboxSender, tick: &mut TickContext<'_>, id: &TicketId) -> Result<()> {
    let mut ticket = tick.batch.ticket(id).await?;
    let Some(marker) = ticket.draft.as_ref().map(|draft| IssueMarker::of(&ticket, draft)) else {
        return Ok(());
    };
    if ticket.issue.is_none() {
        ticket.issue = Some(tick.bot.repo().issue(next_number(tick).await?));
        sender.creations += 1;
        sender.delivered.opened.push(id.clone());
    } else if marker.closed.is_some() && !ticket.seen.closed {
        sender.delivered.closed += 1;
    } else {
        sender.delivered.edited += 1;
    }
    ticket.seen.closed = marker.closed.is_some() || ticket.closed_by_person();
    ticket.seen.labels.clone_from(&marker.labels);
    ticket.marker = Some(marker);
    Ok(tick.save_ticket(&ticket).await?)
}

async fn next_number(tick: &mut TickContext<'_>) -> Result<u64> {
    let last = match tick.batch.get("").await? {
        Some(LastNumber(last)) => last,
        None => {
            let tickets = tick.batch.tickets().await?;
            tickets.into_iter().filter_map(|ticket| Some(ticket.issue?.number)).max().unwrap_or(0)
        }
    };
    tick.batch.put(&LastNumber(last + 1))?;
    Ok(last + 1)
}
