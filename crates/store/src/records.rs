//! The bot's state, as typed JSON records that are changed in batches.

use perfsheriff_core::model::Incident;
use perfsheriff_core::ticket::Ticket;
use perfsheriff_core::triage::decisions::Decisions;
use perfsheriff_core::triage::mutes::MuteLog;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use sqlx::{Any, Transaction};

use crate::cache::Cache;
use crate::{Backend, Database, Lock, Store};

/// Something that the bot remembers. Stored records outlive releases, so a field added later needs
/// `#[serde(default)]`.
pub trait Record: Serialize + DeserializeOwned {
    /// Never changes once released.
    const KIND: &'static str;

    /// Unique among the records of its kind. A kind with one record leaves it empty.
    fn key(&self) -> String {
        String::new()
    }

    /// What records are listed in order of, and can be selected by.
    fn rank(&self) -> i64 {
        0
    }
}

/// What bodies were parsed to. Each is found by its text, so it is never out of date.
pub(super) type ParsedCache = Cache<String, Arc<dyn std::any::Any + Send + Sync>, 16>;

/// A record's rank and body.
type Row = (i64, String);

/// Changes to records that are stored together or not at all. Reads see them at once.
pub struct Batch {
    pub(super) state: Database,
    /// By kind and key; `None` deletes.
    changes: BTreeMap<(String, String), Option<Row>>,
    /// For some of the deletions, the body that the record must still have.
    conditions: BTreeMap<(String, String), String>,
    /// Whether the commit in hand need not wait for the disk.
    is_unflushed: bool,
}

impl Store {
    pub fn batch(&self) -> Batch {
        Batch::of(&self.state)
    }

    /// How many records of a kind are stored.
    pub async fn count<R: Record>(&self) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT COUNT(*) FROM records WHERE kind = $1");
        Ok(query.bind(R::KIND).fetch_one(&self.state).await?)
    }
}

impl Batch {
    fn of(state: &Database) -> Self {
        Self {
            state: state.clone(),
            changes: BTreeMap::new(),
            conditions: BTreeMap::new(),
            is_unflushed: false,
        }
    }

    pub async fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        let place = place::<R>(key);
        if let Some(changed) = self.changes.get(&place) {
            return changed.as_ref().map(|(_, body)| parse(body)).transpose();
        }
        let query = sqlx::query_scalar("SELECT body FROM records WHERE kind = $1 AND key = $2");
        let body: Option<String> = query.bind(place.0).bind(place.1).fetch_optional(&self.state).await?;
        body.as_deref().map(parse).transpose()
    }

    /// The one record of its kind, or the default until there is one.
    pub async fn single<R: Record + Default>(&self) -> Result<R> {
        Ok(self.get("").await?.unwrap_or_default())
    }

    /// All records of a kind, by rank and then key.
    pub async fn all<R: Record>(&self) -> Result<Vec<R>> {
        self.ranked(i64::MIN..=i64::MAX).await
    }

    /// The records of a kind whose rank lies in `ranks`, by rank and then key.
    pub async fn ranked<R: Record>(&self, ranks: RangeInclusive<i64>) -> Result<Vec<R>> {
        self.read_ranked::<R, _>(ranks, parse).await
    }

    /// [`Self::ranked`] for a kind that is read again and again, and seldom changes.
    pub async fn ranked_shared<R>(&self, ranks: RangeInclusive<i64>) -> Result<Vec<Arc<R>>>
    where
        R: Record + Send + Sync + 'static,
    {
        let cache = &self.state.parsed;
        let parse_once = |body: &str| {
            if let Some(Ok(record)) = cache.get(body).map(|known| Arc::clone(&*known).downcast()) {
                return Ok(record);
            }
            let record = Arc::new(parse::<R>(body)?);
            cache.keep(body.to_owned(), record.clone(), 4 * body.len());
            Ok(record)
        };
        self.read_ranked::<R, _>(ranks, parse_once).await
    }

    async fn read_ranked<R: Record, T>(
        &self,
        ranks: RangeInclusive<i64>,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Vec<T>> {
        let stored: Vec<(String, i64, String)> =
            sqlx::query_as("SELECT key, rank, body FROM records WHERE kind = $1 AND rank BETWEEN $2 AND $3")
                .bind(R::KIND)
                .bind(ranks.start())
                .bind(ranks.end())
                .fetch_all(&self.state)
                .await?;
        let mut rows: BTreeMap<&str, (i64, &str)> =
            stored.iter().map(|(key, rank, body)| (key.as_str(), (*rank, body.as_str()))).collect();
        let changed = self.changes.range(place::<R>("")..).take_while(|((kind, _), _)| kind == R::KIND);
        for ((_, key), row) in changed {
            match row.as_ref().filter(|(rank, _)| ranks.contains(rank)) {
                Some((rank, body)) => rows.insert(key, (*rank, body)),
                None => rows.remove(key.as_str()),
            };
        }
        let mut rows: Vec<(i64, &str)> = rows.into_values().collect();
        rows.sort_by_key(|(rank, _)| *rank);
        rows.into_iter().map(|(_, body)| parse(body)).collect()
    }

    pub fn put<R: Record>(&mut self, record: &R) -> Result<()> {
        self.changes.insert(place::<R>(&record.key()), Some((record.rank(), serde_json::to_string(record)?)));
        Ok(())
    }

    pub fn delete<R: Record>(&mut self, key: &str) {
        self.changes.insert(place::<R>(key), None);
    }

    /// Deletes a record, unless another process has changed it by the time of the commit.
    pub fn delete_unless_changed<R: Record>(&mut self, record: &R) -> Result<()> {
        self.delete::<R>(&record.key());
        self.conditions.insert(place::<R>(&record.key()), serde_json::to_string(record)?);
        Ok(())
    }

    /// Stores the changes in one transaction. The batch can then take more.
    pub async fn commit(&mut self) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        match self.state.writer.term() {
            Some(term) => self.commit_under(&mut *term.lock.lock().await).await,
            None => self.commit_in(self.state.begin().await?).await,
        }
    }

    /// Commits what the next tick would find out again, without waiting for PostgreSQL's disk. If the
    /// server crashes at once, it may lose this commit, but never while it keeps a later one.
    pub async fn commit_unflushed(&mut self) -> Result<()> {
        self.is_unflushed = self.state.backend == Backend::Postgres && !self.changes.is_empty();
        self.commit().await
    }

    /// Commits, unless `lock` has been lost.
    pub async fn commit_under(&mut self, lock: &mut Lock) -> Result<()> {
        if self.changes.is_empty() {
            return Ok(());
        }
        self.commit_in(lock.begin().await?).await
    }

    async fn commit_in(&mut self, mut transaction: Transaction<'_, Any>) -> Result<()> {
        if std::mem::take(&mut self.is_unflushed) {
            sqlx::raw_sql("SET LOCAL synchronous_commit = off").execute(&mut *transaction).await?;
        }
        for (place @ (kind, key), row) in &self.changes {
            let query = |sql: &'static str| sqlx::query(sql).bind(kind).bind(key);
            let query = match (row, self.conditions.get(place)) {
                (Some((rank, body)), _) => query(
                    "INSERT INTO records (kind, key, rank, body) VALUES ($1, $2, $3, $4)
                     ON CONFLICT (kind, key) DO UPDATE SET rank = excluded.rank, body = excluded.body",
                )
                .bind(rank)
                .bind(body),
                (None, Some(body)) => {
                    query("DELETE FROM records WHERE kind = $1 AND key = $2 AND body = $3").bind(body)
                }
                (None, None) => query("DELETE FROM records WHERE kind = $1 AND key = $2"),
            };
            query.execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        self.discard();
        Ok(())
    }

    /// Forgets the changes since the last commit.
    pub fn discard(&mut self) {
        self.changes.clear();
        self.conditions.clear();
        self.is_unflushed = false;
    }
}

fn place<R: Record>(key: &str) -> (String, String) {
    // PostgreSQL indexes neither a long key nor one with a NUL.
    let fits = key.len() <= 512 && !key.contains('\0');
    (R::KIND.to_owned(), if fits { key.to_owned() } else { hex::encode(Sha256::digest(key)) })
}

fn parse<R: Record>(body: &str) -> Result<R> {
    serde_json::from_str(body).with_context(|| format!("a stored `{}` record is damaged", R::KIND))
}

pub(super) async fn copy(from: &Database, to: &Database) -> Result<()> {
    let query = sqlx::query_as("SELECT kind, key, rank, body FROM records");
    let rows: Vec<(String, String, i64, String)> = query.fetch_all(from).await?;
    let changes = rows.into_iter().map(|(kind, key, rank, body)| ((kind, key), Some((rank, body)))).collect();
    Batch { changes, ..Batch::of(to) }.commit().await
}

impl Record for Incident {
    const KIND: &'static str = "incident";

    fn key(&self) -> String {
        self.id.0.clone()
    }

    /// The position at which its range ends, so that a tick looks only at the incidents near its points.
    fn rank(&self) -> i64 {
        let claimed = self.claim.iter().flat_map(|claim| &claim.ranges);
        let ranges = self.changes.iter().map(|change| &change.range).chain(claimed);
        ranges.map(|range| range.compare.position).max().unwrap_or(i64::MIN)
    }
}

impl Record for Ticket {
    const KIND: &'static str = "ticket";

    fn key(&self) -> String {
        self.id.clone()
    }
}

impl Record for Decisions {
    const KIND: &'static str = "decisions";

    fn key(&self) -> String {
        self.incident.0.clone()
    }
}

impl Record for MuteLog {
    const KIND: &'static str = "mutes";
}
