//! Keeps each issue's place and marker in the journal, so that a new database knows the issues that
//! GitHub no longer lists: those that were deleted or transferred.
//!
//! They are recorded as they are filed and change, since no list tells of a deletion.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use github::{Access, Client};
use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::model::{Issue, IssueRef, TicketId};
use perfsheriff_core::ticket::marker::IssueMarker;
use perfsheriff_core::ticket::{Ticket, region};
use serde::{Deserialize, Serialize};

use super::records::Unread;
use super::{TickContext, TickError, journal};

/// An issue's place and marker at one time. The latest entry for a marker's id counts.
#[derive(Serialize, Deserialize)]
struct FiledIssue {
    issue: IssueRef,
    marker: IssueMarker,
    is_gone: bool,
    at: Timestamp,
}

impl journal::Entry for FiledIssue {
    const KIND: &'static str = "issue";
}

/// Records a ticket whose issue or marker has changed. One that is just being rebuilt is left to [`recall`],
/// as the journal may have it already.
pub fn record_change(tick: &mut TickContext<'_>, before: &Ticket, after: &Ticket) -> Result<()> {
    let facts = |ticket: &Ticket| {
        let marker = ticket.marker.clone().map(|marker| (marker.subject, marker.closed));
        (ticket.issue.clone(), marker, ticket.seen.deleted)
    };
    if tick.bot.keeps_journal() && before.subject().is_some() && facts(before) != facts(after) {
        record(tick, after)?;
    }
    Ok(())
}

fn record(tick: &mut TickContext<'_>, ticket: &Ticket) -> Result<()> {
    let Some((issue, marker)) = ticket.issue.clone().zip(ticket.marker.clone()) else { return Ok(()) };
    let entry = FiledIssue { issue, marker, is_gone: ticket.seen.deleted, at: tick.clock.wall_now() };
    journal::record(&mut tick.batch, &entry)
}

/// Makes tickets for the issues that only the journal knows, and records those it lacks. The listed
/// issues must have their tickets by now. Returns the tickets that are new to this database.
pub async fn recall(
    tick: &mut TickContext<'_>,
    github: &Client,
    any_rebuilt: bool,
) -> Result<Vec<Ticket>, TickError> {
    if !tick.bot.keeps_journal()
        || !(journal::may_have_grown::<FiledIssue>(&tick.bot.store, &mut tick.batch).await? || any_rebuilt)
    {
        return Ok(Vec::new());
    }
    let entries = journal::entries::<FiledIssue>(&tick.batch).await?.into_iter().sorted_by_key(|one| one.at);
    let latest: BTreeMap<TicketId, FiledIssue> = entries.map(|one| (one.marker.id.clone(), one)).collect();
    let mut known = HashSet::new();
    for ticket in tick.batch.tickets().await?.into_iter().filter(|ticket| ticket.issue.is_some()) {
        if !latest.contains_key(&ticket.id) {
            record(tick, &ticket)?;
        }
        known.insert(ticket.id);
    }

    let mut rebuilt = Vec::new();
    for entry in latest.into_values().filter(|entry| !known.contains(&entry.marker.id)) {
        let stored = tick.batch.ticket(&entry.marker.id).await?;
        let is_unknown = stored.subject().is_none();
        let found = find(tick, github, &entry).await?;
        let mut ticket = Ticket { issue: Some(entry.issue), marker: Some(entry.marker), ..stored };
        match found {
            Some(issue) => {
                ticket.update_from(&issue);
                tick.batch.put(&Unread(issue.at))?;
            }
            None => {
                ticket.seen.deleted = true;
                ticket.seen.closed = ticket.marker.as_ref().is_some_and(|marker| marker.closed.is_some());
            }
        }
        tick.save_ticket(&ticket).await?;
        if ticket.seen.deleted && !entry.is_gone {
            record(tick, &ticket)?;
        }
        rebuilt.extend(is_unknown.then_some(ticket));
    }
    Ok(rebuilt)
}

/// The entry's issue, wherever it is now.
async fn find(
    tick: &mut TickContext<'_>,
    github: &Client,
    entry: &FiledIssue,
) -> Result<Option<Issue>, TickError> {
    if entry.is_gone {
        return Ok(None);
    }
    let Some(issue) = github.issue_unless_gone(&entry.issue).await? else { return Ok(None) };
    // It was not listed if the bot has changed its login since. Whoever can push to the data branch
    // could name their own issue, so a person is trusted only if they could edit markers anyway.
    let author = issue.author.as_deref();
    if let Some(login) = author.filter(|_| !tick.logins.include(author))
        && region::marker_in(&issue.body).is_some_and(|marker| marker.id == entry.marker.id)
        && (login.ends_with("[bot]") || github.access_of(&tick.bot.repo(), login).await? == Access::Write)
    {
        tick.learn_login(author)?;
    }
    if !tick.logins.include(author) {
        tracing::warn!("{} is not followed until its author is in `github.logins`", issue.at);
        return Ok(None);
    }
    Ok(Some(issue))
}
