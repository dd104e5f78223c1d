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

use super::poll::{Failures, Poll, Stop, fault, too_large};
use super::records::Seen;
use crate::config::sources;

const MAX_COMPANION_BYTES: usize = 32 << 20;

/// asv keeps it above the folder of a machine, which may be all that a source names.
pub(super) const COMPANION_ABOVE: &str = "../benchmarks.json";

/// Files by their paths below the source, each with a version if the list gives one to rely on.
pub(super) type Listing = BTreeMap<String, Option<String>>;

pub(super) enum Fetched {
    Unchanged,
    /// `version` counts where the listing gave none.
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
    /// What changes whenever any file does, if that is cheaper to learn than the list.
    async fn version(&mut self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn list(&mut self) -> Result<Listing>;

    /// Is told which files are about to be fetched.
    async fn prefetch(&mut self, _paths: &[&str]) -> Result<()> {
        Ok(())
    }

    /// `known` is the version that was read last.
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

pub(super) async fn poll(poll: &mut Poll<'_>, files: &mut impl Files) -> Result<(), Stop> {
    let is_archive = poll.source.is_archive;
    if !std::mem::replace(&mut poll.status.names_files, true) && !is_archive {
        poll.status.bookmark = None;
    }
    let version = files.version().await.map_err(Stop::Source)?;
    if version.is_some() && version == poll.status.bookmark {
        return Ok(());
    }
    let mut listing = files.list().await.map_err(Stop::Source)?;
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
            poll.batch.delete::<Seen>(&file.key());
        }
    }
    let is_stale = |path: &&String| {
        seen.get(*path).is_none_or(|seen| seen.version != listing[*path] || !(seen.is_traced || is_archive))
    };
    let stale: Vec<&str> = listing.keys().filter(is_stale).map(String::as_str).collect();
    files.prefetch(&stale).await.map_err(Stop::Source)?;
    let mut pass = Pass { poll, files, listing: &listing, seen, companions: HashMap::new() };
    pass.visit_all().await?;
    let settled = listing.iter().all(|(path, version)| {
        version.is_some() && pass.seen.get(path).is_some_and(|seen| seen.version == *version)
    });
    poll.status.bookmark = settled.then_some(whole);
    Ok(())
}

/// asv gives the unit `unit` to a benchmark that its companion does not list yet.
fn is_incomplete(reading: &Reading) -> bool {
    let benchmarks = reading.runs.iter().flat_map(|run| &run.benchmarks);
    !reading.errors.is_empty() || benchmarks.flat_map(|one| &one.metrics).any(|metric| metric.unit == "unit")
}

struct Pass<'a, 'b, F> {
    poll: &'a mut Poll<'b>,
    files: &'a mut F,
    listing: &'a Listing,
    seen: HashMap<String, Seen>,
    /// Those fetched lately; `None` for one that was refused.
    companions: HashMap<String, Option<Arc<[u8]>>>,
}

impl<F: Files> Pass<'_, '_, F> {
    async fn visit_all(&mut self) -> Result<(), Stop> {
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

    async fn visit(&mut self, path: &str) -> Result<(), Stop> {
        let before = self.seen.get(path).cloned().unwrap_or_default();
        let helped = before.awaits.iter().any(|(companion, had)| self.digest_of(companion) != *had);
        let listed = self.listing[path].clone();
        let is_traced = before.is_traced || self.poll.source.is_archive;
        let known = before.version.as_deref().filter(|_| is_traced && !helped);
        if listed.is_some() && listed.as_deref() == known {
            return Ok(());
        }
        let mut now =
            Seen { source: self.poll.status.id, path: path.to_owned(), is_traced: true, ..Seen::default() };
        let reading = match self.files.fetch(path, known).await.map_err(Stop::Source)? {
            Fetched::Unchanged => return Ok(()),
            Fetched::Refused(cause) => fault(self.files.name(path), cause),
            Fetched::Content { bytes, version } => {
                (now.version, now.digest) = (listed.or(version), digest(&bytes));
                if now.digest == before.digest && !helped {
                    if !is_traced {
                        let mut reading = self.read(&mut now, &bytes).await.map_err(Stop::Source)?;
                        self.name_file_of(&mut reading, path);
                        self.poll.bot.store.note_files(&reading.runs).await.map_err(Stop::Store)?;
                    }
                    let now = Seen { version: now.version, is_traced: true, ..before };
                    self.poll.batch.put(&now).map_err(Stop::Store)?;
                    self.seen.insert(path.to_owned(), now);
                    return Ok(());
                }
                let mut reading = self.read(&mut now, &bytes).await.map_err(Stop::Source)?;
                self.name_file_of(&mut reading, path);
                reading
            }
        };
        self.poll.take(&mut now, reading, &before.faults).await?;
        self.seen.insert(path.to_owned(), now);
        Ok(())
    }

    /// Runs on the data branch name the file that they first came from.
    fn name_file_of(&self, reading: &mut Reading, path: &str) {
        if !self.poll.source.is_archive {
            let id = digest(format!("{}\n{path}", self.poll.source.label()).as_bytes());
            let file = SourceFile { id, read_at: Timestamp::now(), is_first_hand: true };
            reading.runs.iter_mut().for_each(|run| run.source_file = Some(file.clone()));
        }
    }

    /// A format asks for companions as it reads, so the file is read again once those are fetched.
    async fn read(&mut self, file: &mut Seen, bytes: &[u8]) -> Result<Reading> {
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
            let (reading, asked) = self.read_with_companions_at_hand(&file.path, bytes, &options);
            let listed = |path: &&String| self.listing.contains_key(*path);
            let Some(lacking) = asked.iter().filter(listed).find(|path| !self.companions.contains_key(*path))
            else {
                if is_incomplete(&reading) || !asked.iter().any(|path| listed(&path)) {
                    file.awaits = asked.iter().map(|path| (path.clone(), self.digest_of(path))).collect();
                }
                return Ok(reading);
            };
            let content = match self.files.fetch(lacking, None).await? {
                Fetched::Content { bytes, .. } => Some(Arc::from(bytes)),
                _ => None,
            };
            self.companions.insert(lacking.clone(), content);
        }
    }

    fn read_with_companions_at_hand(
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
