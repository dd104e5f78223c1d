//! One poll of one source: what all kinds share.

use anyhow::Result;
use formats::{MAX_FILE_BYTES, Options, ReadError, Reading};
use store::{Batch, Record, Store};

use super::records::{SeenFile, Status};
use super::{Intake, Polled};
use crate::config::sources::Settings;
use crate::state::Bot;

/// After this many downloads have failed, the rest wait for the next poll.
const MAX_FAILURES: usize = 3;

pub(super) struct Poll<'a> {
    pub bot: &'a Bot,
    pub source: &'a Settings,
    pub status: Status,
    /// The notes of what was read. It is committed only once the runs that it accounts for are stored.
    pub batch: Batch,
    pub intake: Intake<'a>,
    /// The sums over all sources.
    total: &'a mut Polled,
}

/// Why a poll stopped. A source's trouble stops only that source; the store's stops the tick.
pub(super) enum PollError {
    Source(anyhow::Error),
    Store(anyhow::Error),
}

impl From<github::Error> for PollError {
    fn from(error: github::Error) -> Self {
        Self::Source(error.into())
    }
}

/// Lets a poll go on past a few files that cannot be fetched, so that one cannot hold up the rest.
#[derive(Default)]
pub(super) struct Failures(Vec<anyhow::Error>);

impl Failures {
    pub fn note(
        &mut self,
        outcome: Result<(), PollError>,
        name: impl FnOnce() -> String,
    ) -> Result<(), PollError> {
        match outcome {
            Err(PollError::Source(error)) => self.0.push(error.context(name())),
            other => return other,
        }
        if self.0.len() < MAX_FAILURES { Ok(()) } else { std::mem::take(self).first() }
    }

    pub fn first(self) -> Result<(), PollError> {
        self.0.into_iter().next().map_or(Ok(()), |error| Err(PollError::Source(error)))
    }
}

pub(super) fn fault(file: String, cause: String) -> Reading {
    Reading { runs: Vec::new(), errors: vec![ReadError { file, cause }] }
}

pub(super) fn too_large() -> String {
    format!("holds more than the limit of {} GiB", MAX_FILE_BYTES >> 30)
}

impl<'a> Poll<'a> {
    pub fn new(bot: &'a Bot, source: &'a Settings, status: Status, total: &'a mut Polled) -> Self {
        Self { bot, source, status, batch: bot.store.batch(), intake: Intake::new(&bot.store), total }
    }

    /// How to read the file at `path`: what its path says comes before the source's fixed facts.
    pub fn options(&self, path: &str) -> Result<Options, String> {
        let mut facts = self.source.layout().facts(path)?;
        facts.fill_from(&self.source.fixed_facts()?);
        let settings = self.bot.config.formats.clone();
        Ok(Options { format: self.source.format.clone(), facts, settings, ..Options::default() })
    }

    pub async fn seen_files(&self) -> Result<Vec<SeenFile>, PollError> {
        self.batch.ranked(self.status.id..=self.status.id).await.map_err(PollError::Store)
    }

    /// What is known of a file, which is a blank record if it has not been read.
    pub async fn seen(&self, path: &str) -> Result<SeenFile, PollError> {
        let blank = SeenFile { source: self.status.id, path: path.to_owned(), ..SeenFile::default() };
        Ok(self.batch.get(&blank.key()).await.map_err(PollError::Store)?.unwrap_or(blank))
    }

    /// Takes in what a file holds, and reports those of its faults that are not among `reported`.
    pub async fn take(
        &mut self,
        seen: &mut SeenFile,
        reading: Reading,
        reported: &[String],
    ) -> Result<(), PollError> {
        seen.faults = reading.errors.iter().map(|error| error.cause.clone()).collect();
        seen.faulty_file = reading.errors.first().map(|error| error.file.clone());
        let news: Vec<_> = reading.errors.iter().filter(|error| !reported.contains(&error.cause)).collect();
        news.iter().for_each(|error| tracing::warn!("{error}"));
        self.total.bad_files += usize::from(!news.is_empty());
        self.total.files += usize::from(!reading.runs.is_empty());
        if self.source.is_archive {
            seen.runs.extend(reading.runs.iter().map(Store::digest_of));
        }
        self.batch.put(seen).map_err(PollError::Store)?;
        if self.intake.add(reading.runs).await.map_err(PollError::Store)? {
            self.batch.commit().await.map_err(PollError::Store)?;
        }
        Ok(())
    }

    /// Stores the runs taken so far, and only then the notes of what was read.
    pub async fn flush(&mut self) -> Result<()> {
        self.intake.flush().await?;
        self.batch.put(&self.status)?;
        self.batch.commit().await
    }

    pub async fn finish(mut self) -> Result<()> {
        self.flush().await?;
        self.total.runs += self.intake.runs;
        self.total.new_runs += self.intake.new_runs;
        self.total.failed_sources += usize::from(self.status.failing);
        Ok(())
    }
}
