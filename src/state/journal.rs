//! What happened but left no marker on GitHub, such as an issue's deletion.
//!
//! The journal is a set of entries that only grows. It is stored in the database and copied to and
//! from the data branch, so a new database knows it before it judges anything.

use anyhow::Result;
use perfsheriff_core::model;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use store::{Batch, Record, Store};

/// One kind of entry. Entries outlive releases, so a field added later needs `#[serde(default)]`.
///
/// Entries have no order. A kind in which a later entry overrules an earlier one holds a time.
pub trait Entry: Serialize + DeserializeOwned {
    /// Names a folder of the data branch, and never changes once released.
    const KIND: &'static str;
}

/// An entry of any kind, including kinds that only a later release knows.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredEntry {
    pub kind: String,
    pub id: String,
    pub content: Value,
}

impl Record for StoredEntry {
    const KIND: &'static str = "journal-entry";

    fn key(&self) -> String {
        format!("{}/{}", self.kind, self.id)
    }

    fn rank(&self) -> i64 {
        rank_of(&self.kind)
    }
}

fn rank_of(kind: &str) -> i64 {
    Sha256::digest(kind)[..7].iter().fold(0, |rank, &byte| rank << 8 | i64::from(byte))
}

/// Adds an entry when the batch is committed. Adding an equal entry again changes nothing.
pub fn record<E: Entry>(batch: &mut Batch, entry: &E) -> Result<()> {
    let content = serde_json::to_value(entry)?;
    let id = model::digest(content.to_string().as_bytes());
    batch.put(&StoredEntry { kind: E::KIND.to_owned(), id, content })
}

/// All entries of a kind. Anyone who may push can edit their files, so a damaged one is only reported.
pub async fn entries<E: Entry>(batch: &Batch) -> Result<Vec<E>> {
    let stored = batch.ranked::<StoredEntry>(rank_of(E::KIND)..=rank_of(E::KIND)).await?;
    let parse = |stored: &StoredEntry| {
        E::deserialize(&stored.content)
            .inspect_err(|error| tracing::warn!("the journal's entry {} is damaged: {error}", stored.key()))
            .ok()
    };
    Ok(stored.iter().filter_map(parse).collect())
}

/// How many entries of all kinds there were when those of one kind were last looked at.
#[derive(PartialEq, Serialize, Deserialize)]
struct LastCount {
    kind: String,
    entries: i64,
}

impl Record for LastCount {
    const KIND: &'static str = "journal-look";

    fn key(&self) -> String {
        self.kind.clone()
    }
}

/// Whether a kind may have gained entries since the last call whose batch was committed. True at first.
pub(crate) async fn may_have_grown<E: Entry>(store: &Store, batch: &mut Batch) -> Result<bool> {
    let now = LastCount { kind: E::KIND.to_owned(), entries: store.count::<StoredEntry>().await? };
    let has_grown = batch.get::<LastCount>(E::KIND).await?.as_ref() != Some(&now);
    if has_grown {
        batch.put(&now)?;
    }
    Ok(has_grown)
}
