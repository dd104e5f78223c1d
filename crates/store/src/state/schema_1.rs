//! Moves what schema 1 kept in `records` into the tables that hold it now.
//!
//! It writes with today's code, so it runs after the last migration. It reads with today's types, so a
//! field that one of them gains needs `#[serde(default)]`.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use perfsheriff_core::job::Job;
use perfsheriff_core::model::{ChangeId, Incident, IncidentId, IssueRef};
use perfsheriff_core::outbox::{Entry, Posted};
use perfsheriff_core::triage::decisions::Decisions;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sqlx::AnyConnection;

use super::rows::key_of;
use super::{Pending, Triage, outbox, records};

#[derive(Deserialize)]
struct Membership {
    change: ChangeId,
    incident: IncidentId,
}

#[derive(Deserialize)]
struct Attention {
    incident: IncidentId,
    refresh: bool,
}

#[derive(Deserialize)]
struct IssueOwner {
    issue: IssueRef,
    ticket: String,
}

pub(crate) async fn move_records(connection: &mut AnyConnection) -> Result<()> {
    let mut mover = Mover { connection, pending: Pending::default() };
    mover.move_incidents().await?;
    mover.move_decisions().await?;
    mover.move_tickets().await?;
    mover.move_outbox().await?;
    for job in mover.take::<Job>("job").await? {
        mover.pending.jobs.insert(key_of(&job.id.0), Some(job));
    }
    mover.pending.write(mover.connection).await?;
    let derived = "DELETE FROM records WHERE kind IN ('outline', 'counters', 'outbox-sequence')";
    sqlx::query(derived).execute(mover.connection).await?;
    Ok(())
}

struct Mover<'a> {
    connection: &'a mut AnyConnection,
    pending: Pending,
}

impl Mover<'_> {
    /// Takes the records of a kind out of `records`, by rank. A damaged one stays, for a person to look at.
    async fn take<T: DeserializeOwned>(&mut self, kind: &str) -> Result<Vec<T>> {
        let query = sqlx::query_as("SELECT key, body FROM records WHERE kind = $1 ORDER BY rank, key");
        let rows: Vec<(String, String)> = query.bind(kind).fetch_all(&mut *self.connection).await?;
        let mut taken = Vec::new();
        for (key, body) in rows {
            match serde_json::from_str(&body) {
                Ok(record) => {
                    taken.push(record);
                    self.pending.records.insert((kind.to_owned(), key), records::Change::Delete);
                }
                Err(error) => {
                    tracing::warn!("the `{kind}` record `{key}` is damaged, and is left out: {error}")
                }
            }
        }
        Ok(taken)
    }

    async fn move_incidents(&mut self) -> Result<()> {
        let mut incidents: Vec<Incident> = self.take("incident").await?;
        make_distinct(incidents.iter_mut().map(|incident| &mut incident.sequence).collect());
        make_distinct(incidents.iter_mut().filter_map(|incident| incident.filed.as_mut()).collect());
        rename_repeated_changes(&mut incidents, self.take("membership").await?);
        self.pending.incidents = incidents.into_iter().map(|one| (key_of(&one.id.0), one)).collect();
        for Attention { incident, refresh } in self.take("attention").await? {
            let why = if refresh { Triage::Refresh } else { Triage::Due };
            self.pending.triage.insert(key_of(&incident.0), Some(why));
        }
        Ok(())
    }

    async fn move_decisions(&mut self) -> Result<()> {
        for decisions in self.take::<Decisions>("decisions").await? {
            self.pending.decisions.insert(key_of(&decisions.incident.0), decisions);
        }
        self.pending.mutes = self.take("mutes").await?.pop().unwrap_or_default();
        Ok(())
    }

    async fn move_tickets(&mut self) -> Result<()> {
        for ticket in self.take("ticket").await? {
            self.pending.add_ticket(ticket);
        }
        for IssueOwner { issue, ticket } in self.take("issue-owner").await? {
            if self.pending.tickets.contains_key(&key_of(&ticket)) {
                self.pending.ticket_issues.insert(key_of(&issue.key()), key_of(&ticket));
            }
        }
        Ok(())
    }

    async fn move_outbox(&mut self) -> Result<()> {
        let mut entries: Vec<Entry> = self.take("outbox").await?;
        make_distinct(entries.iter_mut().map(|entry| &mut entry.sequence).collect());
        for entry in entries {
            self.pending.outbox.insert(outbox::primary_key(&entry.thread, &entry.write.name()), Some(entry));
        }
        for posted in self.take::<Posted>("posted").await? {
            self.pending
                .posted_comments
                .insert(outbox::primary_key(&posted.thread, &posted.note.key), posted);
        }
        Ok(())
    }
}

/// Raises numbers until no two are equal, and keeps their order.
fn make_distinct(mut numbers: Vec<&mut i64>) {
    numbers.sort();
    let mut next = i64::MIN;
    for number in numbers {
        *number = next.max(*number);
        next = number.saturating_add(1);
    }
}

/// Nothing kept a change from being in two incidents. Its id stays with the one to which detection's
/// findings went, and the other keeps its row under a new id.
fn rename_repeated_changes(incidents: &mut [Incident], memberships: Vec<Membership>) {
    let owners: HashMap<_, _> = memberships.into_iter().map(|one| (one.change, one.incident)).collect();
    let mut changes = Vec::new();
    for Incident { id, changes: own, .. } in incidents {
        changes.extend(own.iter_mut().map(|change| (owners.get(&change.id) != Some(id), change)));
    }
    changes.sort_by_key(|(is_elsewhere, _)| *is_elsewhere);
    let mut used = HashSet::new();
    for (_, change) in changes {
        while !used.insert(change.id.clone()) {
            change.id.0.push('+');
        }
    }
}
