//! The [journal](crate::state::journal) on the data branch: one file an entry, at `journal/KIND/ID.yaml`.
//!
//! A file holds JSON, which is also YAML. That extension makes every reader of results pass it over.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::text::units::count;
use serde::{Deserialize, Serialize};
use store::{Batch, Record, Store};

use super::branch::BranchFiles;
use super::poll::{Poll, PollError};
use crate::config::Config;
use crate::config::sources::Settings as Source;
use crate::git::Snapshot;
use crate::state::journal::StoredEntry;

/// The branch's tip when it was last read, and how many of the stored entries it has.
#[derive(Default, Serialize, Deserialize)]
struct JournalOnBranch {
    tip: Option<String>,
    entries: usize,
}

impl Record for JournalOnBranch {
    const KIND: &'static str = "journal-on-branch";
}

fn path_of(entry: &StoredEntry) -> String {
    format!("journal/{}.yaml", entry.key())
}

fn kind_and_id(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("journal/")?.strip_suffix(".yaml")?.split_once('/')
}

async fn snapshot(config: &Config, source: &Source) -> Result<Snapshot> {
    BranchFiles::open(config, source)?.branch.snapshot().await
}

/// Stores the entries that only the branch has. `poll` has just read the branch's runs.
pub(super) async fn read(poll: &mut Poll<'_>) -> Result<(), PollError> {
    let known: JournalOnBranch = poll.batch.single().await.map_err(PollError::Store)?;
    if known.tip.is_some() && known.tip == poll.status.bookmark {
        return Ok(());
    }
    let snapshot = snapshot(&poll.bot.config, poll.source).await.map_err(PollError::Source)?;
    let mut unread = snapshot.files.clone();
    unread.retain(|path, _| kind_and_id(path).is_some());
    let stored = poll.batch.all::<StoredEntry>().await.map_err(PollError::Store)?;
    let mut entries = stored.iter().filter_map(|entry| unread.remove(&path_of(entry))).count();

    let unread: Vec<String> = unread.into_keys().collect();
    snapshot.prefetch(&unread).await.map_err(PollError::Source)?;
    for (path, (kind, id)) in unread.iter().filter_map(|path| Some((path, kind_and_id(path)?))) {
        match serde_json::from_slice(&snapshot.read(path).await.map_err(PollError::Source)?) {
            Ok(content) => {
                let entry = StoredEntry { kind: kind.to_owned(), id: id.to_owned(), content };
                poll.batch.put(&entry).map_err(PollError::Store)?;
                entries += 1;
            }
            Err(error) => tracing::warn!("{}: {path} is damaged: {error}", poll.source.label()),
        }
    }
    let tip = Some(snapshot.tip.unwrap_or_default());
    poll.batch.put(&JournalOnBranch { tip, entries }).map_err(PollError::Store)
}

/// Pushes the stored entries that the branch lacks, and notes that in `batch`.
pub(super) async fn append(
    config: &Config,
    source: &Source,
    store: &Store,
    batch: &mut Batch,
    now: Timestamp,
) -> Result<(), PollError> {
    let known: JournalOnBranch = batch.single().await.map_err(PollError::Store)?;
    if store.count::<StoredEntry>().await.map_err(PollError::Store)? == known.entries as i64 {
        return Ok(());
    }
    let stored = batch.all::<StoredEntry>().await.map_err(PollError::Store)?;
    let pushed = push_missing(config, source, &stored, now).await;
    pushed.map_err(|error| PollError::Source(error.context("cannot append to its journal")))?;
    // Another process may have appended too, so the next poll reads the journal again.
    batch.put(&JournalOnBranch { tip: None, entries: stored.len() }).map_err(PollError::Store)
}

async fn push_missing(
    config: &Config,
    source: &Source,
    stored: &[StoredEntry],
    now: Timestamp,
) -> Result<()> {
    let mut snapshot = snapshot(config, source).await?;
    let files: Vec<_> = stored
        .iter()
        .map(|entry| (path_of(entry), Some(format!("{:#}\n", entry.content).into_bytes())))
        .filter(|(path, _)| !snapshot.files.contains_key(path))
        .collect();
    if files.is_empty() {
        return Ok(());
    }
    let message = format!("Add {}", count(files.len(), "journal entry", "journal entries"));
    snapshot.push(&message, now, &files).await
}
