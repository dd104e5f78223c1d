//! Reads what is new or changed in a source that is a set of files.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use formats::{Input, Options, Reading};
use jiff::Timestamp;
use perfsheriff_core::model::{SourceFile, digest};
use perfsheriff_core::text::units::count;
use store::Record;

use super::poll::{Failures, Poll, PollError, fault, too_large};
use super::records::SeenFile;
use crate::config::sources;

const MAX_COMPANION_BYTES: usize = 32 << 20;

/// asv's list of benchmarks. It lies above a machine's folder, which may be all that a source names.
pub(super) const COMPANION_ABOVE: &str = "../benchmarks.json";

/// Files by their paths below the source, each with a version if the list gives one to rely on.
pub(super) type Listing = BTreeMap<String, Option<String>>;

pub(super) enum Fetched {
    Unchanged,
    /// `version` is used if the listing gave none.
    Content {
        bytes: Vec<u8>,
        version: Option<String>,
    },
    /// The file is at fault, not the source.
    Refused(String),
}

impl Fetched {
    pub fn too_large() -> Self {
        Self::Refused(too_large())
    }
}

pub(super) trait Files {
    /// A tag that changes whenever any file does, if that is cheaper to learn than the list.
    async fn version(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn list(&mut self) -> Result<Listing>;

    /// Prepares for fetching these files.
    async fn prefetch(&mut self, _paths: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Fetches a file. `known` is the version that was read last.
    async fn fetch(&mut self, path: &str, known: Option<&str>) -> Result<Fetched>;

    /// What messages call the file.
    fn name(&self, path: &str) -> String;
}

fn is_wanted(source: &sources::Settings, path: &str) -> bool {
    path != COMPANION_ABOVE && formats::may_hold_results(path) && source.files.matches(path)
}

/// Says how many files there are to read.
pub(super) async fn check(source: &sources::Settings, mut files: impl Files) -> Result<String> {
    let listing = files.list().await?;
    let wanted: Vec<&String> = listing.keys().filter(|path| is_wanted(source, path)).collect();
    anyhow::ensure!(
        !wanted.is_empty() || !listing.keys().any(|path| formats::may_hold_results(path)),
        "`files` matches none of its {}",
        count(listing.len(), "file", "files")
    );
    if let Some(path) = wanted.first()
        && let Fetched::Refused(cause) = files.fetch(path, None).await?
    {
        anyhow::bail!("{}: {cause}", files.name(path));
    }
    Ok(format!("{} that may hold results", count(wanted.len(), "file", "files")))
}

pub(super) async fn poll(poll: &mut Poll<'_>, files: &mut impl Files) -> Result<(), PollError> {
    let is_archive = poll.source.is_archive;
    if !std::mem::replace(&mut poll.status.names_files, true) && !is_archive {
        poll.status.bookmark = None;
    }
    let version = files.version().await.map_err(PollError::Source)?;
    if version.is_some() && version == poll.status.bookmark {
        return Ok(());
    }
    let mut listing = files.list().await.map_err(PollError::Source)?;
    listing.retain(|path, _| is_wanted(poll.source, path) || formats::is_companion(path));
    let whole = version.unwrap_or_else(|| digest(format!("{listing:?}").as_bytes()));
    if poll.status.bookmark.take().is_some_and(|bookmark| bookmark == whole) {
        poll.status.bookmark = Some(whole);
        return Ok(());
    }
    let mut seen = HashMap::new();
    for file in poll.seen_files().await? {
        if listing.contains_key(&file.path) {
            seen.insert(file.path.clone(), file);
        } else {
            poll.batch.delete::<SeenFile>(&file.key());
        }
    }
    let is_stale = |path: &&String| {
        seen.get(*path).is_none_or(|seen| seen.version != listing[*path] || !(seen.is_traced || is_archive))
    };
    let stale: Vec<&str> = listing.keys().filter(is_stale).map(String::as_str).collect();
    files.prefetch(&stale).await.map_err(PollError::Source)?;
    let mut reader = FileReader { poll, files, listing: &listing, seen, companions: HashMap::new() };
    reader.visit_all().await?;
    let settled = listing.iter().all(|(path, version)| {
        version.is_some() && reader.seen.get(path).is_some_and(|seen| seen.version == *version)
    });
    poll.status.bookmark = settled.then_some(whole);
    Ok(())
}

/// Whether a newer companion could improve a reading. asv gives the unit `unit` to a benchmark that its
/// companion does not list yet.
fn is_incomplete(reading: &Reading) -> bool {
    let benchmarks = reading.runs.iter().flat_map(|run| &run.benchmarks);
    !reading.errors.is_empty() || benchmarks.flat_map(|one| &one.metrics).any(|metric| metric.unit == "unit")
}

struct FileReader<'a, 'b, F> {
    poll: &'a mut Poll<'b>,
    files: &'a mut F,
    listing: &'a Listing,
    seen: HashMap<String, SeenFile>,
    /// The companions that were fetched lately; `None` for one that was refused.
    companions: HashMap<String, Option<Arc<[u8]>>>,
}

impl<F: Files> FileReader<'_, '_, F> {
    async fn visit_all(&mut self) -> Result<(), PollError> {
        // Companions go first, so that the files that wait for them can tell that they changed.
        let (first, rest): (Vec<&String>, Vec<&String>) =
            self.listing.keys().partition(|path| formats::is_companion(path));
        let mut failures = Failures::default();
        for (done, path) in first.into_iter().chain(rest).enumerate() {
            (self.poll.bot.progress)("Reading", done, self.listing.len());
            let outcome = self.visit(path).await;
            failures.note(outcome, || self.files.name(path))?;
        }
        failures.first()
    }

    async fn visit(&mut self, path: &str) -> Result<(), PollError> {
        let before = self.seen.get(path).cloned().unwrap_or_default();
        let has_new_companion =
            before.awaits.iter().any(|(companion, had)| self.digest_of(companion) != *had);
        let listed = self.listing[path].clone();
        let is_traced = before.is_traced || self.poll.source.is_archive;
        let known = before.version.as_deref().filter(|_| is_traced && !has_new_companion);
        if listed.is_some() && listed.as_deref() == known {
            return Ok(());
        }
        let source = self.poll.status.id;
        let mut now = SeenFile { source, path: path.to_owned(), is_traced: true, ..SeenFile::default() };
        let reading = match self.files.fetch(path, known).await.map_err(PollError::Source)? {
            Fetched::Unchanged => return Ok(()),
            Fetched::Refused(cause) => fault(self.files.name(path), cause),
            Fetched::Content { bytes, version } => {
                (now.version, now.digest) = (listed.or(version), digest(&bytes));
                if now.digest == before.digest && !has_new_companion {
                    if !is_traced {
                        let reading = self.read(&mut now, &bytes).await.map_err(PollError::Source)?;
                        self.poll.bot.store.note_files(&reading.runs).await.map_err(PollError::Store)?;
                    }
                    let now = SeenFile { version: now.version, is_traced: true, ..before };
                    self.poll.batch.put(&now).map_err(PollError::Store)?;
                    self.seen.insert(path.to_owned(), now);
                    return Ok(());
                }
                self.read(&mut now, &bytes).await.map_err(PollError::Source)?
            }
        };
        self.poll.take(&mut now, reading, &before.faults).await?;
        self.seen.insert(path.to_owned(), now);
        Ok(())
    }

    /// Notes in each run which file it is from. Runs on the data branch keep the file that they first came
    /// from.
    fn set_source_file(&self, reading: &mut Reading, path: &str) {
        if !self.poll.source.is_archive {
            let id = digest(format!("{}\n{path}", self.poll.source.label()).as_bytes());
            let file = SourceFile { id, read_at: Timestamp::now(), is_first_hand: true };
            reading.runs.iter_mut().for_each(|run| run.source_file = Some(file.clone()));
        }
    }

    /// Reads a file's runs. A format asks for companions as it reads, so the file is read again once those
    /// are fetched.
    async fn read(&mut self, file: &mut SeenFile, bytes: &[u8]) -> Result<Reading> {
        if !is_wanted(self.poll.source, &file.path) {
            return Ok(Reading::default());
        }
        let options = match self.poll.options(&file.path) {
            Ok(options) => options,
            Err(cause) => return Ok(fault(self.files.name(&file.path), cause)),
        };
        if self.companions.values().flatten().map(|bytes| bytes.len()).sum::<usize>() > MAX_COMPANION_BYTES {
            self.companions.clear();
        }
        loop {
            let (mut reading, asked) = self.read_with_fetched_companions(&file.path, bytes, &options);
            let listed = |path: &&String| self.listing.contains_key(*path);
            let Some(lacking) = asked.iter().filter(listed).find(|path| !self.companions.contains_key(*path))
            else {
                if is_incomplete(&reading) || !asked.iter().any(|path| listed(&path)) {
                    file.awaits = asked.iter().map(|path| (path.clone(), self.digest_of(path))).collect();
                }
                self.set_source_file(&mut reading, &file.path);
                return Ok(reading);
            };
            let content = match self.files.fetch(lacking, None).await? {
                Fetched::Content { bytes, .. } => Some(Arc::from(bytes)),
                _ => None,
            };
            self.companions.insert(lacking.clone(), content);
        }
    }

    fn read_with_fetched_companions(
        &self,
        path: &str,
        bytes: &[u8],
        options: &Options,
    ) -> (Reading, Vec<String>) {
        let asked = RefCell::new(Vec::new());
        let companion = |path: &str| {
            asked.borrow_mut().push(path.to_owned());
            self.companions.get(path).cloned().flatten()
        };
        let input = Input { name: &self.files.name(path), path, bytes, companion: &companion };
        (formats::read(&input, options), asked.take())
    }

    fn digest_of(&self, path: &str) -> Option<String> {
        self.seen.get(path).map(|seen| seen.digest.clone())
    }
}
