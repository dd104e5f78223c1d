//! What the bot remembers of its sources.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use store::{Batch, Record};

use crate::config::sources::Settings;

/// A digest of all that decides how a source's files are read, so that they are read again if that changes.
pub(super) type SourceId = i64;

pub(super) fn id_of(source: &Settings, formats: &formats::Settings) -> SourceId {
    let Settings { url, facts, format, options, .. } = source;
    let text =
        serde_json::json!([source.label(), url, source.layout().patterns(), facts, format, options, formats]);
    Sha256::digest(text.to_string())[..7].iter().fold(0, |id, &byte| id << 8 | i64::from(byte))
}

/// How polling one source of the config has gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub(super) id: SourceId,
    pub label: String,
    pub last_success: Option<Timestamp>,
    pub last_error: Option<Failure>,
    /// Whether the last poll ended in `last_error`.
    pub failing: bool,
    /// When its first reading broke off, having stored only a part of its history.
    pub(super) broke_off: Option<Timestamp>,
    /// The source's own note of how far it has been read.
    pub(super) bookmark: Option<String>,
    /// Whether the poll that set the bookmark noted which file each run is in. The first release did not.
    pub(super) names_files: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub at: Timestamp,
    pub message: String,
}

#[derive(Debug, Serialize)]
pub struct BadFile {
    pub file: String,
    pub cause: String,
}

impl Status {
    /// The faults that its files had when they were last read.
    pub(crate) async fn bad_files(&self, batch: &Batch) -> Result<Vec<BadFile>> {
        let files = batch.ranked::<SeenFile>(self.id..=self.id).await?;
        let faults_of = |SeenFile { path, faulty_file, faults, .. }| {
            let file = faulty_file.unwrap_or(path);
            faults.into_iter().map(move |cause| BadFile { file: file.clone(), cause })
        };
        Ok(files.into_iter().flat_map(faults_of).collect())
    }
}

impl Record for Status {
    const KIND: &'static str = "source";

    fn key(&self) -> String {
        self.id.to_string()
    }
}

/// A file as it was when it was last read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SeenFile {
    pub source: SourceId,
    pub path: String,
    /// A tag that changes with the file and is known without reading it, if the source has one.
    pub version: Option<String>,
    pub digest: String,
    /// The faults that were reported for the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// The file's name in the first of those reports. The path of an artifact is only numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faulty_file: Option<String>,
    /// The companions that may yet let it be read in full, each with the digest that it had.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub awaits: BTreeMap<String, Option<String>>,
    /// The digests of its runs, for a file of the data branch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<String>,
    /// Whether the store knows which runs it holds. The first release did not note that.
    pub is_traced: bool,
}

impl Record for SeenFile {
    const KIND: &'static str = "source-file";

    fn key(&self) -> String {
        format!("{}:{}", self.source, self.path)
    }

    fn rank(&self) -> i64 {
        self.source
    }
}
