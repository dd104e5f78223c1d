//! The `records` table: JSON by kind and key, for cursors, caches and small reminders.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use sqlx::AnyConnection;

use super::rows::{self, integer};
use super::{Batch, Pending};
use crate::Store;

/// Something that the bot remembers and only ever reads whole. Stored records outlive releases, so a
/// field added later needs `#[serde(default)]`.
pub trait Record: Serialize + DeserializeOwned {
    /// Never changes once released.
    const KIND: &'static str;

    /// Unique among the records of its kind. A kind with one record leaves it empty.
    fn key(&self) -> String {
        String::new()
    }

    /// The number by which records of this kind are sorted, and can be selected.
    fn rank(&self) -> i64 {
        0
    }
}

#[derive(PartialEq)]
pub(super) enum Edit {
    Put { rank: i64, body: String },
    Delete,
    DeleteIfStill { body: String },
}

impl Store {
    /// How many records of a kind are stored.
    pub async fn count<R: Record>(&self) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT COUNT(*) FROM records WHERE kind = $1");
        Ok(query.bind(R::KIND).fetch_one(&self.state.pool).await?)
    }
}

impl Batch {
    pub async fn get<R: Record>(&self, key: &str) -> Result<Option<R>> {
        let primary_key = primary_key::<R>(key);
        match self.pending.records.get(&primary_key) {
            Some(Edit::Put { body, .. }) => return parse(body).map(Some),
            Some(_) => return Ok(None),
            None => {}
        }
        let (kind, key) = primary_key;
        let query = sqlx::query_scalar("SELECT body FROM records WHERE kind = $1 AND key = $2");
        let body: Option<String> = query.bind(kind).bind(key).fetch_optional(&self.state.pool).await?;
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
        let sql = "SELECT key, ordinal, body FROM records WHERE kind = $1 AND ordinal BETWEEN $2 AND $3";
        let query = sqlx::query_as(sql).bind(R::KIND).bind(ranks.start()).bind(ranks.end());
        let stored: Vec<(String, i64, String)> = query.fetch_all(&self.state.pool).await?;
        let mut rows: BTreeMap<&str, (i64, &str)> =
            stored.iter().map(|(key, rank, body)| (key.as_str(), (*rank, body.as_str()))).collect();
        let changes = self.pending.records.range(primary_key::<R>("")..);
        for ((_, key), change) in changes.take_while(|((kind, _), _)| kind == R::KIND) {
            match change {
                Edit::Put { rank, body } if ranks.contains(rank) => rows.insert(key, (*rank, body)),
                _ => rows.remove(key.as_str()),
            };
        }
        rows.into_values().sorted_by_key(|(rank, _)| *rank).map(|(_, body)| parse(body)).collect()
    }

    pub fn put<R: Record>(&mut self, record: &R) -> Result<()> {
        let change = Edit::Put { rank: record.rank(), body: serde_json::to_string(record)? };
        self.pending.records.insert(primary_key::<R>(&record.key()), change);
        Ok(())
    }

    pub fn delete<R: Record>(&mut self, key: &str) {
        self.pending.records.insert(primary_key::<R>(key), Edit::Delete);
    }

    /// Deletes a record, unless another process has changed it by the time of the commit.
    pub fn delete_unless_changed<R: Record>(&mut self, record: &R) -> Result<()> {
        let change = Edit::DeleteIfStill { body: serde_json::to_string(record)? };
        self.pending.records.insert(primary_key::<R>(&record.key()), change);
        Ok(())
    }
}

fn primary_key<R: Record>(key: &str) -> (String, String) {
    // PostgreSQL indexes neither a long key nor one with a NUL.
    let fits = key.len() <= 512 && !key.contains('\0');
    (R::KIND.to_owned(), if fits { key.to_owned() } else { hex::encode(Sha256::digest(key)) })
}

fn parse<R: Record>(body: &str) -> Result<R> {
    serde_json::from_str(body).with_context(|| format!("a stored `{}` record is damaged", R::KIND))
}

pub(super) async fn write(pending: &Pending, connection: &mut AnyConnection) -> Result<()> {
    let (mut put, mut deleted, mut deleted_if_still) = (Vec::new(), Vec::new(), Vec::new());
    for ((kind, key), change) in &pending.records {
        match change {
            Edit::Put { rank, body } => put.push((kind, key, *rank, body)),
            Edit::Delete => deleted.push((kind, key)),
            Edit::DeleteIfStill { body } => deleted_if_still.push((kind, key, body)),
        }
    }
    let cell = |text: &String| text.clone().into();
    rows::delete(connection, "records", &deleted, |(kind, key)| [("kind", cell(kind)), ("key", cell(key))])
        .await?;
    rows::delete(connection, "records", &deleted_if_still, |(kind, key, body)| {
        [("kind", cell(kind)), ("key", cell(key)), ("body", cell(body))]
    })
    .await?;
    rows::upsert(connection, "records", 2, &put, |(kind, key, rank, body)| {
        Ok([("kind", cell(kind)), ("key", cell(key)), ("ordinal", integer(*rank)), ("body", cell(body))])
    })
    .await
}
