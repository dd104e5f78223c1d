//! The data branch: every run as a compressed run summary, from which a database can be rebuilt.
//!
//! It is read like any `git` source. What is stored but was not found there is then appended.
//! It also holds the [journal](crate::state::journal).

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use perfsheriff_core::model::{Run, digest};
use perfsheriff_core::text::units::count;
use serde::{Deserialize, Serialize};
use store::{Record, Store};

use super::branch::BranchFiles;
use super::poll::{Poll, PollError};
use super::records::SeenFile;
use super::{journal_files, parts};
use crate::config::Config;
use crate::git::Snapshot;

/// Each file is one push, and is closed by the run that takes it past this size.
const MAX_UNPACKED_BYTES: usize = 32 << 20;
const RUNS_PER_CHUNK: usize = 8;

/// The number of stored runs and the branch's tip, when the branch was last found to have all runs.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct ArchivedUpTo(i64, Option<String>);

impl Record for ArchivedUpTo {
    const KIND: &'static str = "archive";
}

/// Appends the journal's new entries without waiting for the next poll, as the database may not last.
pub(crate) async fn append_journal(config: &Config, store: &Store, now: Timestamp) -> Result<()> {
    let Some(source) = config.archive.source(&config.github) else { return Ok(()) };
    let mut batch = store.batch();
    match journal_files::append(config, &source, store, &mut batch, now).await {
        Ok(()) => batch.commit().await,
        Err(PollError::Source(error)) => Err(error.context(source.label())),
        Err(PollError::Store(error)) => Err(error),
    }
}

/// Appends the stored journal entries and runs that the branch lacks. `poll` has just read it.
pub(super) async fn publish(poll: &mut Poll<'_>, now: Timestamp) -> Result<(), PollError> {
    let (config, store) = (&poll.bot.config, &poll.bot.store);
    journal_files::append(config, poll.source, store, &mut poll.batch, now).await?;
    let platforms = store.platforms().await.map_err(PollError::Store)?;
    let archived_up_to =
        ArchivedUpTo(store.run_count().await.map_err(PollError::Store)?, poll.status.bookmark.clone());
    if poll.batch.single::<ArchivedUpTo>().await.map_err(PollError::Store)? == archived_up_to {
        return Ok(());
    }
    let archived: HashSet<String> = poll.seen_files().await?.into_iter().flat_map(|file| file.runs).collect();
    let mut next_file = NextFile { now, snapshot: None, lines: Vec::new(), runs: Vec::new() };
    for platform in &platforms {
        let mut missing = store.digests(&platform.id).await.map_err(PollError::Store)?;
        missing.retain(|(_, digest)| !archived.contains(digest));
        for runs in missing.chunks(RUNS_PER_CHUNK) {
            let (numbers, digests): (Vec<i64>, Vec<String>) = runs.iter().cloned().unzip();
            let runs = store.original_runs(&platform.platform, &numbers).await.map_err(PollError::Store)?;
            for (stored, digest) in runs.iter().zip(digests) {
                next_file.add(&stored.run, digest).map_err(PollError::Store)?;
                if next_file.lines.len() >= MAX_UNPACKED_BYTES {
                    next_file.push(poll).await?;
                }
            }
        }
    }
    next_file.push(poll).await?;
    poll.batch.put(&ArchivedUpTo(archived_up_to.0, poll.status.bookmark.clone())).map_err(PollError::Store)
}

/// The runs that go into the next file.
struct NextFile {
    now: Timestamp,
    snapshot: Option<Snapshot>,
    lines: Vec<u8>,
    /// The digests of the runs in `lines`.
    runs: Vec<String>,
}

impl NextFile {
    fn add(&mut self, run: &Run, digest: String) -> Result<()> {
        serde_json::to_writer(&mut self.lines, run)?;
        self.lines.push(b'\n');
        self.runs.push(digest);
        Ok(())
    }

    async fn push(&mut self, poll: &mut Poll<'_>) -> Result<(), PollError> {
        if self.runs.is_empty() {
            return Ok(());
        }
        let written = self.write(poll).await;
        let written = written.map_err(|error| PollError::Source(error.context("cannot append to it")))?;
        // The next poll reads the branch again, and so sees that the file is there.
        poll.status.bookmark = None;
        poll.batch.put(&written).map_err(PollError::Store)
    }

    async fn write(&mut self, poll: &Poll<'_>) -> Result<SeenFile> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&std::mem::take(&mut self.lines))?;
        let (bytes, runs) = (packer.finish()?, std::mem::take(&mut self.runs));
        let digest = digest(&bytes);
        let path = format!("runs/{}-{digest}.jsonl.gz", self.now.strftime("%Y/%m/%d/%H%M%S"));
        let snapshot = match &mut self.snapshot {
            Some(snapshot) => snapshot,
            none => none.insert(BranchFiles::open(&poll.bot.config, poll.source)?.branch.snapshot().await?),
        };
        let message = format!("Add {}", count(runs.len(), "run", "runs"));
        snapshot.push(&message, self.now, &parts::split(&path, bytes)).await?;
        Ok(SeenFile { source: poll.status.id, path, digest, runs, ..SeenFile::default() })
    }
}
