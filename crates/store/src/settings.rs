//! The `[store]` table of the config.

use std::path::Path;

use anyhow::Context;
use perfsheriff_core::model::{Duration, Secret};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// `sqlite://PATH` or `postgres://…`, which may hold a password.
    pub url: Secret,
    /// Raw samples are deleted once their commit is this old. Unless set, they are kept.
    pub keep_samples: Option<Duration>,
    /// The same for disassembly.
    pub keep_disassembly: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self::at("sqlite://perfsheriff.db")
    }
}

impl Settings {
    pub fn at(url: &str) -> Self {
        Self { url: url.into(), keep_samples: None, keep_disassembly: None }
    }

    pub fn validate(&self) -> Result<(), String> {
        let url = self.url.reveal();
        if self.sqlite_file().is_some() {
            return Ok(());
        }
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err("`store.url` must be `sqlite://PATH` or `postgres://…`".to_owned());
        }
        // After a bare `/`, `?` or `#`, the rest of a password would be sent as something else.
        let is_whole = |url: url::Url| !url.path().contains('@') && url.fragment().is_none();
        if url::Url::parse(url).is_ok_and(is_whole) {
            return Ok(());
        }
        Err("`store.url` is not a valid URL; in a password, write `/`, `?` and `#` as %2F, %3F and %23"
            .into())
    }

    /// Whether [`Store::open`](crate::Store::open) would find a database, rather than create one.
    pub fn exists(&self, folder: &Path) -> bool {
        self.sqlite_file().is_none_or(|path| folder.join(path).exists())
    }

    /// Tries whether a database that does not exist could be created, and leaves nothing behind.
    pub fn can_be_created(&self, folder: &Path) -> anyhow::Result<()> {
        let Some(path) = self.sqlite_file().map(|path| folder.join(path)) else { return Ok(()) };
        let above = path.ancestors().find(|above| above.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(above).map(drop).with_context(|| format!("cannot create {}", path.display()))
    }

    pub(super) fn sqlite_file(&self) -> Option<&Path> {
        let rest = self.url.reveal().strip_prefix("sqlite:")?;
        let path = rest.strip_prefix("//").unwrap_or(rest);
        // Other tools need `?mode=rwc` to create the file, so people write it here too.
        Some(path.strip_suffix("?mode=rwc").unwrap_or(path)).filter(|path| !path.is_empty()).map(Path::new)
    }
}
