//! The `outbox` and `posted_comments` tables.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::outbox::{Entry, Note, Posted, Thread, Write};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::rows::{self, ReadColumn, flag, integer, json, key_of, text};
use super::{Batch, Pending, overlay};
use crate::Store;

impl Store {
    pub async fn waiting_write_count(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT COUNT(*) FROM outbox").fetch_one(&self.state.pool).await?)
    }
}

impl Batch {
    /// Queues a write behind all others, unless it is a comment that is already there. Only for the writer.
    pub async fn queue_write(&mut self, thread: Thread, write: Write) -> Result<()> {
        let waiting = self.waiting_write(&thread, &write.name()).await?;
        if let Write::Comment(note) = &write {
            let latest = match &waiting {
                Some(Entry { write: Write::Comment(waiting), .. }) => Some(waiting.clone()),
                _ => self.posted_comment(&thread, &note.key).await?.map(|posted| posted.note),
            };
            if latest.is_some_and(|latest| !note.kept_current || latest == *note) {
                return Ok(());
            }
        }
        let sequence = self.last_write_sequence().await? + 1;
        let (failures, refusals, not_before) =
            waiting.map_or((0, 0, None), |waiting| (waiting.failures, waiting.refusals, waiting.not_before));
        self.save_write(Entry { sequence, thread, write, failures, refusals, not_before });
        Ok(())
    }

    /// The highest sequence in use. Posted comments count, since they are ordered by that of their write.
    async fn last_write_sequence(&self) -> Result<i64> {
        let query = sqlx::query_as(
            "SELECT (SELECT MAX(sequence) FROM outbox), (SELECT MAX(sequence) FROM posted_comments)",
        );
        let (waiting, posted): (Option<i64>, Option<i64>) = query.fetch_one(&self.state.pool).await?;
        let pending = self.pending.outbox.values().flatten().map(|entry| entry.sequence).max();
        Ok(waiting.max(posted).max(pending).unwrap_or(0))
    }

    async fn waiting_write(&self, thread: &Thread, name: &str) -> Result<Option<Entry>> {
        let key = primary_key(thread, name);
        if let Some(entry) = self.pending.outbox.get(&key) {
            return Ok(entry.clone());
        }
        let query =
            sqlx::query("SELECT * FROM outbox WHERE thread = $1 AND name = $2").bind(key.0).bind(key.1);
        query.fetch_optional(&self.state.pool).await?.as_ref().map(read_entry).transpose()
    }

    /// The outbox, in the order in which it is to be sent.
    pub async fn waiting_writes(&self) -> Result<Vec<Entry>> {
        let mut stored = BTreeMap::new();
        for row in sqlx::query("SELECT * FROM outbox").fetch_all(&self.state.pool).await? {
            stored.insert((row.try_get("thread")?, row.try_get("name")?), read_entry(&row)?);
        }
        Ok(overlay(stored, &self.pending.outbox).into_iter().sorted_by_key(|entry| entry.sequence).collect())
    }

    /// Saves a waiting write, such as after a failure. It keeps its place in the outbox.
    pub fn save_write(&mut self, entry: Entry) {
        self.pending.outbox.insert(primary_key(&entry.thread, &entry.write.name()), Some(entry));
    }

    /// Removes a write that has been sent, or never will be.
    pub fn remove_write(&mut self, entry: &Entry) {
        self.pending.outbox.insert(primary_key(&entry.thread, &entry.write.name()), None);
    }

    /// Whether a comment of that key has been posted or waits to be.
    pub async fn has_comment(&self, thread: &Thread, key: &str) -> Result<bool> {
        let name = Write::Comment(Note::once(key, String::new())).name();
        Ok(self.posted_comment(thread, key).await?.is_some()
            || self.waiting_write(thread, &name).await?.is_some())
    }

    pub async fn posted_comment(&self, thread: &Thread, key: &str) -> Result<Option<Posted>> {
        let key = primary_key(thread, key);
        if let Some(posted) = self.pending.posted_comments.get(&key) {
            return Ok(Some(posted.clone()));
        }
        let query = sqlx::query("SELECT * FROM posted_comments WHERE thread = $1 AND key = $2");
        let row = query.bind(key.0).bind(key.1).fetch_optional(&self.state.pool).await?;
        row.as_ref().map(read_posted).transpose()
    }

    /// The bot's comments, in the order in which they were first sent.
    pub async fn posted_comments(&self) -> Result<Vec<Posted>> {
        let mut comments = BTreeMap::new();
        for row in sqlx::query("SELECT * FROM posted_comments").fetch_all(&self.state.pool).await? {
            comments.insert((row.try_get("thread")?, row.try_get("key")?), read_posted(&row)?);
        }
        comments.extend(self.pending.posted_comments.clone());
        Ok(comments.into_values().sorted_by_key(|posted| posted.sequence).collect())
    }

    pub fn save_posted_comment(&mut self, posted: Posted) {
        self.pending.posted_comments.insert(primary_key(&posted.thread, &posted.note.key), posted);
    }
}

pub(super) fn primary_key(thread: &Thread, name: &str) -> (String, String) {
    (key_of(&thread.key()), key_of(name))
}

fn read_entry(row: &AnyRow) -> Result<Entry> {
    Ok(Entry {
        sequence: row.try_get("sequence")?,
        thread: row.thread("ticket", "issue")?,
        write: row.json("request")?,
        failures: row.try_get::<i64, _>("failures")?.try_into()?,
        refusals: row.try_get::<i64, _>("refusals")?.try_into()?,
        not_before: row.text("not_before")?,
    })
}

fn read_posted(row: &AnyRow) -> Result<Posted> {
    Ok(Posted {
        sequence: row.try_get("sequence")?,
        thread: row.thread("ticket", "issue")?,
        note: Note {
            key: row.text("key")?,
            text: row.text("body")?,
            effect: row.json("effect")?,
            kept_current: row.flag("is_kept_current")?,
        },
    })
}

pub(super) async fn write(pending: &Pending, connection: &mut AnyConnection) -> Result<()> {
    let removed =
        pending.outbox.iter().filter(|(_, entry)| entry.is_none()).map(|(key, _)| key).collect_vec();
    rows::delete(connection, "outbox", &removed, |(thread, name)| {
        [("thread", thread.clone().into()), ("name", name.clone().into())]
    })
    .await?;
    rows::upsert(connection, "outbox", 2, &pending.outbox.values().flatten().collect_vec(), |entry| {
        let (thread, name) = primary_key(&entry.thread, &entry.write.name());
        let (ticket, issue) = rows::thread(&entry.thread);
        Ok([
            ("thread", thread.into()),
            ("name", name.into()),
            ("ticket", ticket),
            ("issue", issue),
            ("sequence", integer(entry.sequence)),
            ("failures", integer(i64::from(entry.failures))),
            ("refusals", integer(i64::from(entry.refusals))),
            ("not_before", text(&entry.not_before)),
            ("request", json(&entry.write)?),
        ])
    })
    .await?;
    let comments = pending.posted_comments.values().collect_vec();
    rows::upsert(connection, "posted_comments", 2, &comments, |posted| {
        let (thread, key) = primary_key(&posted.thread, &posted.note.key);
        let (ticket, issue) = rows::thread(&posted.thread);
        Ok([
            ("thread", thread.into()),
            ("key", key.into()),
            ("ticket", ticket),
            ("issue", issue),
            ("sequence", integer(posted.sequence)),
            ("is_kept_current", flag(posted.note.kept_current)),
            ("body", text(&posted.note.text)),
            ("effect", json(&posted.note.effect)?),
        ])
    })
    .await
}
