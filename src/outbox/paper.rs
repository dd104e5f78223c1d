//! Publishes nowhere: in a dry run or a replay, a ticket only takes its draft as done.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Courier;
use crate::store::Record;
use crate::tick::Desk;
use crate::ticket::Ticket;
use crate::ticket::marker::IssueMarker;

/// The last number that an issue on paper got.
#[derive(Serialize, Deserialize)]
struct LastNumber(u64);

impl Record for LastNumber {
    const KIND: &'static str = "paper-number";
}

pub async fn publish(courier: &mut Courier, desk: &mut Desk<'_>, id: &str) -> Result<()> {
    let mut ticket = desk.ticket(id).await?;
    let Some(marker) = ticket.draft.as_ref().map(|draft| IssueMarker::of(&ticket, draft)) else {
        return Ok(());
    };
    if ticket.issue.is_none() {
        ticket.issue = Some(desk.bot.repo().issue(next_number(desk).await?));
        courier.creations += 1;
        courier.delivered.opened.push(id.to_owned());
    } else if marker.closed.is_some() && !ticket.seen.closed {
        courier.delivered.closed += 1;
    } else {
        courier.delivered.edited += 1;
    }
    ticket.seen.closed = marker.closed.is_some() || ticket.closed_by_person();
    ticket.seen.labels.clone_from(&marker.labels);
    ticket.marker = Some(marker);
    desk.save_ticket(&ticket).await
}

async fn next_number(desk: &mut Desk<'_>) -> Result<u64> {
    let last = match desk.batch.get("").await? {
        Some(LastNumber(last)) => last,
        None => {
            let tickets: Vec<Ticket> = desk.batch.all().await?;
            tickets.into_iter().filter_map(|ticket| Some(ticket.issue?.number)).max().unwrap_or(0)
        }
    };
    desk.batch.put(&LastNumber(last + 1))?;
    Ok(last + 1)
}
