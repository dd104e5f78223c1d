//! The `tickets` and `ticket_issues` tables.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::model::{IssueRef, TicketId};
use perfsheriff_core::outbox::Thread;
use perfsheriff_core::ticket::{Seen, Ticket};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::rows::{self, ReadColumn, flag, issue, json, key_of, text, unescape};
use super::{Batch, Pending};

impl Batch {
    /// The stored ticket, or a blank one.
    pub async fn ticket(&self, id: &TicketId) -> Result<Ticket> {
        let key = key_of(&id.0);
        if let Some(ticket) = self.pending.tickets.get(&key) {
            return Ok(ticket.clone());
        }
        let query = sqlx::query("SELECT * FROM tickets WHERE id = $1").bind(key);
        let row = query.fetch_optional(&self.state.pool).await?;
        row.map_or_else(|| Ok(Ticket::new(id.clone())), |row| read(&row))
    }

    /// The ticket whose issue is there, or was before a transfer.
    pub async fn ticket_at(&self, issue: &IssueRef) -> Result<Option<Ticket>> {
        let issue = key_of(&issue.key());
        let mut ticket = self.pending.ticket_issues.get(&issue).cloned();
        if ticket.is_none() {
            let query = sqlx::query_scalar("SELECT ticket FROM ticket_issues WHERE issue = $1").bind(issue);
            ticket = query.fetch_optional(&self.state.pool).await?;
        }
        let Some(key) = ticket else { return Ok(None) };
        self.ticket(&TicketId(unescape(key))).await.map(Some)
    }

    pub async fn tickets(&self) -> Result<Vec<Ticket>> {
        let mut tickets = BTreeMap::<String, Ticket>::new();
        for row in sqlx::query("SELECT * FROM tickets").fetch_all(&self.state.pool).await? {
            tickets.insert(row.try_get("id")?, read(&row)?);
        }
        tickets.extend(self.pending.tickets.clone());
        Ok(tickets.into_values().collect())
    }

    pub fn save_ticket(&mut self, ticket: &Ticket) {
        self.pending.add_ticket(ticket.clone());
    }
}

impl Pending {
    pub(super) fn add_ticket(&mut self, ticket: Ticket) {
        let key = key_of(&ticket.id.0);
        if let Some(issue) = &ticket.issue {
            self.ticket_issues.insert(key_of(&issue.key()), key.clone());
        }
        self.tickets.insert(key, ticket);
    }

    /// The keys of the tickets that pending rows of other tables refer to.
    fn named_tickets(&self) -> Vec<String> {
        let writes = self.outbox.values().flatten().map(|entry| &entry.thread);
        let comments = self.posted_comments.values().map(|posted| &posted.thread);
        let jobs = self.jobs.values().flatten().flat_map(|job| [&job.origin.asked_on, &job.origin.answer_on]);
        let threads = writes.chain(comments).chain(jobs).filter(|thread| matches!(thread, Thread::Ticket(_)));
        threads.map(|thread| key_of(&thread.key())).unique().collect()
    }
}

fn read(row: &AnyRow) -> Result<Ticket> {
    Ok(Ticket {
        id: row.text("id")?,
        issue: row.issue("issue")?,
        draft: row.json("draft")?,
        marker: row.json("marker")?,
        written: row.text("written")?,
        attempted: row.flag("is_attempted")?,
        imports: row.json("imports")?,
        created_at: row.text("created_at")?,
        seen: Seen {
            labels: row.json("labels")?,
            closed: row.flag("is_closed")?,
            closed_by: row.text("closed_no_later_than")?,
            has_milestone: row.flag("has_milestone")?,
            locked: row.flag("is_locked")?,
            deleted: row.flag("is_deleted")?,
            reopened: row.flag("is_reopened")?,
            touched: row.flag("is_touched")?,
        },
    })
}

pub(super) async fn write(pending: &Pending, connection: &mut AnyConnection) -> Result<()> {
    rows::upsert(connection, "tickets", 1, &pending.tickets.values().collect_vec(), |ticket| {
        Ok([
            ("id", key_of(&ticket.id.0).into()),
            ("issue", issue(ticket.issue.as_ref())),
            ("created_at", text(&ticket.created_at)),
            ("is_attempted", flag(ticket.attempted)),
            ("is_closed", flag(ticket.seen.closed)),
            ("closed_no_later_than", text(&ticket.seen.closed_by)),
            ("has_milestone", flag(ticket.seen.has_milestone)),
            ("is_locked", flag(ticket.seen.locked)),
            ("is_deleted", flag(ticket.seen.deleted)),
            ("is_reopened", flag(ticket.seen.reopened)),
            ("is_touched", flag(ticket.seen.touched)),
            ("written", text(&ticket.written)),
            ("labels", json(&ticket.seen.labels)?),
            ("imports", json(&ticket.imports)?),
            ("marker", json(&ticket.marker)?),
            ("draft", json(&ticket.draft)?),
        ])
    })
    .await?;
    // A marker can name a ticket that was lost with its database, and such a ticket stays blank.
    rows::upsert(connection, "tickets", 1, &pending.named_tickets(), |key| Ok([("id", key.clone().into())]))
        .await?;
    let issues = pending.ticket_issues.clone().into_iter().collect_vec();
    rows::upsert(connection, "ticket_issues", 1, &issues, |(issue, ticket)| {
        Ok([("issue", issue.clone().into()), ("ticket", ticket.clone().into())])
    })
    .await
}
