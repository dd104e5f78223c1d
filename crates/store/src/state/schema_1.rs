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
    let mut pending = Pending::default();
    let mut incidents: Vec<Incident> = take(connection, &mut pending, "incident").await?;
    make_distinct(incidents.iter_mut().map(|incident| &mut incident.sequence).collect());
    make_distinct(incidents.iter_mut().filter_map(|incident| incident.filed.as_mut()).collect());
    rename_repeated_changes(&mut incidents, take(connection, &mut pending, "membership").await?);
    pending.incidents = incidents.into_iter().map(|one| (key_of(&one.id.0), one)).collect();
    for Attention { incident, refresh } in take(connection, &mut pending, "attention").await? {
        let why = if refresh { Triage::Refresh } else { Triage::Due };
        pending.triage.insert(key_of(&incident.0), Some(why));
    }

    for decisions in take::<Decisions>(connection, &mut pending, "decisions").await? {
        pending.decisions.insert(key_of(&decisions.incident.0), decisions);
    }
    pending.mutes = take(connection, &mut pending, "mutes").await?.pop().unwrap_or_default();

    for ticket in take(connection, &mut pending, "ticket").await? {
        pending.add_ticket(ticket);
    }
    for IssueOwner { issue, ticket } in take(connection, &mut pending, "issue-owner").await? {
        if pending.tickets.contains_key(&key_of(&ticket)) {
            pending.ticket_issues.insert(key_of(&issue.key()), key_of(&ticket));
        }
    }

    let mut entries: Vec<Entry> = take(connection, &mut pending, "outbox").await?;
    make_distinct(entries.iter_mut().map(|entry| &mut entry.sequence).collect());
    for entry in entries {
        pending.outbox.insert(outbox::primary_key(&entry.thread, &entry.write.name()), Some(entry));
    }
    for posted in take::<Posted>(connection, &mut pending, "posted").await? {
        pending.posted_comments.insert(outbox::primary_key(&posted.thread, &posted.note.key), posted);
    }
    for job in take::<Job>(connection, &mut pending, "job").await? {
        pending.jobs.insert(key_of(&job.id.0), Some(job));
    }

    pending.write(connection).await?;
    let derived = "DELETE FROM records WHERE kind IN ('outline', 'counters', 'outbox-sequence')";
    sqlx::query(derived).execute(connection).await?;
    Ok(())
}

/// Reads the records of a kind by rank, and queues their deletion. A damaged one stays for a person to see.
async fn take<T: DeserializeOwned>(
    connection: &mut AnyConnection,
    pending: &mut Pending,
    kind: &str,
) -> Result<Vec<T>> {
    let query = sqlx::query_as("SELECT key, body FROM records WHERE kind = $1 ORDER BY ordinal, key");
    let rows: Vec<(String, String)> = query.bind(kind).fetch_all(connection).await?;
    let mut taken = Vec::new();
    for (key, body) in rows {
        match serde_json::from_str(&body) {
            Ok(record) => {
                taken.push(record);
                pending.records.insert((kind.to_owned(), key), records::Edit::Delete);
            }
            Err(error) => tracing::warn!("the `{kind}` record `{key}` is damaged, and is left out: {error}"),
        }
    }
    Ok(taken)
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

/// Schema 1 let a change be in two incidents. The incident that its membership names keeps the id, and the
/// other keeps its row under a new id.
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
