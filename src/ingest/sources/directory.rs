//! The `directory` source: a folder, or one file.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use formats::MAX_FILE_BYTES;
use itertools::Itertools;
use walkdir::WalkDir;

use super::files::{COMPANION_ABOVE, Fetched, Files, Listing};
use crate::config::Config;
use crate::config::sources::Settings;

/// File systems keep times as coarsely as this, so a younger file can change again unnoticed.
const TIME_RESOLUTION: Duration = Duration::from_secs(2);

pub(super) struct Directory {
    root: PathBuf,
    /// Set if the source is this one file of `root`.
    file: Option<String>,
}

impl Directory {
    pub fn open(config: &Config, source: &Settings) -> Result<Self> {
        let path = config.folder.join(source.path.as_deref().unwrap_or_default());
        let real = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        Ok(match (real.parent(), real.file_name()) {
            (Some(root), Some(name)) if real.is_file() => {
                Self { root: root.to_owned(), file: Some(name.to_string_lossy().into_owned()) }
            }
            _ => Self { root: real, file: None },
        })
    }

    fn paths(&self) -> Result<Vec<String>> {
        if let Some(file) = &self.file {
            return Ok(vec![file.clone()]);
        }
        fs::read_dir(&self.root).with_context(|| format!("cannot read {}", self.root.display()))?;
        let enter = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir()
                || formats::may_hold_results(&format!("{}/file.json", entry.file_name().to_string_lossy()))
        };
        let walk = WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(enter);
        // A folder that cannot be listed is kept as a path, to be reported like a bad file.
        let paths = walk.filter_map(|entry| match entry {
            Ok(entry) => entry.path().is_file().then(|| entry.into_path()),
            Err(error) => error.path().map(Path::to_owned),
        });
        let below = |path: PathBuf| {
            Some(path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_string_lossy()).join("/"))
        };
        Ok(paths.filter_map(below).collect())
    }
}

impl Files for Directory {
    async fn list(&mut self) -> Result<Listing> {
        let now = SystemTime::now();
        let described = self.paths()?.into_iter().chain([COMPANION_ABOVE.to_owned()]).filter_map(|path| {
            let metadata = fs::metadata(self.root.join(&path));
            let exists = metadata.is_ok() || path != COMPANION_ABOVE;
            exists.then(|| (path, metadata.ok().and_then(|metadata| version(&metadata, now))))
        });
        Ok(described.collect())
    }

    async fn fetch(&mut self, path: &str, _known: Option<&str>) -> Result<Fetched> {
        let path = self.root.join(path);
        if fs::metadata(&path).is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES) {
            return Ok(Fetched::too_large());
        }
        Ok(match fs::read(path) {
            Ok(bytes) => Fetched::Content { bytes, version: None },
            Err(error) => Fetched::Refused(format!("cannot be read: {error}")),
        })
    }

    fn name(&self, path: &str) -> String {
        self.root.join(path).display().to_string()
    }
}

fn version(metadata: &Metadata, now: SystemTime) -> Option<String> {
    let since_epoch = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).ok();
    let modified = since_epoch(metadata.modified().ok()?)?;
    let changed = changed(metadata).unwrap_or(modified);
    let settled = since_epoch(now)?.abs_diff(changed) > TIME_RESOLUTION;
    settled.then(|| format!("{}:{}:{}", metadata.len(), modified.as_nanos(), changed.as_nanos()))
}

/// When the file's status last changed. Copying tools can set the time of modification, but not this one.
#[cfg(unix)]
fn changed(metadata: &Metadata) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;
    Some(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn changed(_metadata: &Metadata) -> Option<Duration> {
    None
}
