//! Results inside `.gz` and `.zip`, known by their first bytes.

use std::cell::{Cell, RefCell};
use std::io::{Cursor, Read};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use crate::budget::{COPIES, MemoryBudget};
use crate::limits::{MAX_ARCHIVE_DEPTH, MAX_ARCHIVE_ENTRIES, check_size};
use crate::source::{self, Origin};
use crate::{Input, Options, Reading, may_hold_results};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";

/// Reads a file, packed or not.
pub fn read(input: &Input<'_>, origin: Origin<'_>, options: &Options) -> Reading {
    Unpacker { options, unpacked: Cell::new(0), budget: MemoryBudget::for_file(input.bytes.len()) }
        .read(input, origin, 0)
}

struct Unpacker<'a> {
    options: &'a Options,
    /// How many bytes have been unpacked so far, at all depths.
    unpacked: Cell<u64>,
    budget: MemoryBudget,
}

impl Unpacker<'_> {
    fn read(&self, input: &Input<'_>, origin: Origin<'_>, depth: usize) -> Reading {
        self.try_read(input, origin, depth).unwrap_or_else(|error| Reading::fault(input.name, error))
    }

    fn try_read(&self, input: &Input<'_>, origin: Origin<'_>, depth: usize) -> Result<Reading> {
        check_size(input.bytes.len() as u64)?;
        let is_zip = input.bytes.starts_with(ZIP);
        if !is_zip && !input.bytes.starts_with(GZIP) {
            return Ok(source::read(input, origin, self.options, &self.budget));
        }
        ensure!(
            depth < MAX_ARCHIVE_DEPTH,
            "archives are nested deeper than the limit of {MAX_ARCHIVE_DEPTH}"
        );
        if is_zip {
            return self.read_zip(input, origin, depth + 1);
        }
        let bytes = self.unpack(MultiGzDecoder::new(input.bytes))?;
        let path = input.path.strip_suffix(".gz").unwrap_or(input.path);
        Ok(self.read(&Input { path, bytes: &bytes, ..*input }, origin, depth + 1))
    }

    fn unpack(&self, packed: impl Read) -> Result<Vec<u8>> {
        let (max, mut bytes) = (self.budget.left() / COPIES, Vec::new());
        let read = packed.take(max + 1).read_to_end(&mut bytes);
        let length = bytes.len() as u64;
        self.unpacked.set(self.unpacked.get() + length);
        read.context("the archive is truncated or damaged")?;
        check_size(self.unpacked.get()).context("unpacked")?;
        // What is cut off here could not be read anyway.
        self.budget.spend(if length > max { COPIES * length } else { length }).context("unpacked")?;
        Ok(bytes)
    }

    /// A zip file is read like a folder.
    fn read_zip(&self, input: &Input<'_>, origin: Origin<'_>, depth: usize) -> Result<Reading> {
        let zip = ZipArchive::new(Cursor::new(input.bytes)).context("the archive is truncated or damaged")?;
        ensure!(zip.len() <= MAX_ARCHIVE_ENTRIES, "more than the limit of {MAX_ARCHIVE_ENTRIES} files");
        let mut names: Vec<String> = zip.file_names().flatten().map(String::from).collect();
        names.retain(|name| !name.ends_with('/') && may_hold_results(name));
        names.sort();
        let zip = RefCell::new(zip);
        let entry = |name: &str| {
            let mut zip = zip.borrow_mut();
            let file = zip.by_name(name)?;
            check_size(self.unpacked.get().saturating_add(file.size())).context("unpacked")?;
            self.unpack(file)
        };
        let companion = |name: &str| self.budget.refund_after(|| entry(name)).ok().map(Arc::from);
        let file_name = input.path.rsplit('/').next().unwrap_or_default();
        let inside = Origin { named: false, root_name: file_name.trim_end_matches(".zip") };
        let mut all = Reading::default();
        for path in &names {
            check_size(self.unpacked.get()).context("unpacked")?;
            let name = format!("{}/{path}", input.name);
            let reading = self.budget.refund_after_entry(|| match entry(path) {
                Ok(bytes) => {
                    let file = Input { name: &name, path, bytes: &bytes, companion: &companion };
                    self.read(&file, inside, depth)
                }
                Err(error) => Reading::fault(&name, error),
            })?;
            self.budget.spend_on_kept(&reading.runs)?;
            all.runs.extend(reading.runs);
            all.errors.extend(reading.errors);
        }
        ensure!(!origin.named || !all.is_empty(), "no results: the archive holds no result file");
        Ok(all)
    }
}
