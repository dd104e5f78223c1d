//! How much input is too much. Each limit is far above real use.

use std::io::Read;

use anyhow::{Result, ensure};

/// For a file, and for all that is unpacked from it.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
pub const MAX_ARCHIVE_DEPTH: usize = 3;
pub const MAX_ARCHIVE_ENTRIES: usize = 100_000;
pub const MAX_JSON_DEPTH: usize = 100;
const MAX_NAME_BYTES: usize = 8192;
const MAX_KEY_BYTES: usize = 1024;
pub const MAX_BENCHMARKS: usize = 250_000;
/// After this many, the rest of a file is not read.
pub const MAX_BAD_RUNS: usize = 1000;
const MAX_METRICS: usize = 1000;
pub const MAX_SAMPLES: usize = 10_000_000;

pub fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_FILE_BYTES, "holds more than the limit of {} GiB", MAX_FILE_BYTES >> 30);
    Ok(())
}

/// For what the database holds as plain text: PostgreSQL takes no NUL, and indexes nothing long.
pub fn check_key(kind: &str, key: &str) -> Result<()> {
    let start = excerpt(key);
    ensure!(
        key.len() <= MAX_KEY_BYTES,
        "the {kind} {start:?} is longer than the limit of {MAX_KEY_BYTES} bytes"
    );
    ensure!(!key.contains('\0'), "the {kind} {start:?} holds a NUL character");
    Ok(())
}

pub fn check_name(name: &str) -> Result<()> {
    ensure!(
        name.len() <= MAX_NAME_BYTES,
        "the name that starts with {:?} is longer than the limit of {MAX_NAME_BYTES} bytes",
        excerpt(name)
    );
    Ok(())
}

pub fn check_metrics(count: usize) -> Result<()> {
    ensure!(count <= MAX_METRICS, "a benchmark has more than the limit of {MAX_METRICS} metrics");
    Ok(())
}

/// Reads to the end, unless that passes the limit.
pub fn read_within_limit(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}

/// As much of a file's text as a message should quote.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}
