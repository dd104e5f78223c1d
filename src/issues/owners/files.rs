//! Gets the owners' files: from beside the config, or else from the source repository.

use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use perfsheriff_core::model::Duration;
use perfsheriff_core::text;
use serde::{Deserialize, Serialize};
use store::Record;

use super::Owners;
use crate::state::{Bot, TickContext, TickError};

/// How long a file from the repository is used before it is asked for again.
const MAX_CACHE_AGE: Duration = Duration::seconds(3600);

/// The file as it was last read.
#[derive(Serialize, Deserialize)]
struct CachedFile {
    path: String,
    text: String,
    /// By the wall clock.
    read_at: Timestamp,
}

impl Record for CachedFile {
    const KIND: &'static str = "owners-file";

    fn key(&self) -> String {
        self.path.clone()
    }
}

/// Reads the owners. Call it only when they are needed: it may cost a request for each file.
pub async fn load(tick: &mut TickContext<'_>) -> Result<Owners, TickError> {
    let config = &tick.bot.config;
    let table = latest(tick, config.owners.table.as_deref()).await?;
    let codeowners = latest(tick, config.owners.codeowners.as_deref()).await?;
    Ok(Owners::new(&config.areas, &config.owners.prefix, &table, &codeowners))
}

/// Reads the owners for `check`. Unlike [`load`], it fails if a file cannot be read or names no area.
pub async fn check(bot: &Bot) -> Result<Owners> {
    let settings = &bot.config.owners;
    let [mut table, mut codeowners] = [const { String::new() }; 2];
    if let Some(path) = &settings.table {
        table = read(bot, path).await.map_err(|error| unreadable(path, error))?;
        let has_rows = !super::table::rows(&table).is_empty();
        ensure!(has_rows, "{path} has no table with the columns Area and Owners");
    }
    if let Some(path) = &settings.codeowners {
        codeowners = read(bot, path).await.map_err(|error| unreadable(path, error))?;
        ensure!(!super::codeowners::rules(&codeowners, "").is_empty(), "{path} holds no rule");
    }
    Ok(Owners::new(&bot.config.areas, &settings.prefix, &table, &codeowners))
}

/// A file that has gone missing must not strip every issue of its labels, so the last copy stands in.
async fn latest(tick: &mut TickContext<'_>, path: Option<&str>) -> Result<String, TickError> {
    let Some(path) = path else { return Ok(String::new()) };
    let copy: Option<CachedFile> = tick.batch.get(path).await?;
    let is_local = tick.bot.config.folder.join(path).exists();
    let is_fresh = |copy: &&CachedFile| !is_local && tick.clock.wall < MAX_CACHE_AGE.after(copy.read_at);
    if let Some(copy) = copy.as_ref().filter(is_fresh) {
        return Ok(copy.text.clone());
    }
    let text = match read(tick.bot, path).await {
        Ok(text) => text,
        Err(TickError::GitHub(error)) if copy.is_none() && error.status().is_none() => {
            return Err(error.into());
        }
        Err(error) => {
            tracing::warn!("{:#}; the owners stay as they were last read", unreadable(path, error));
            copy.map(|copy| copy.text).unwrap_or_default()
        }
    };
    tick.batch.put(&CachedFile { path: path.to_owned(), text: text.clone(), read_at: tick.clock.wall })?;
    Ok(text)
}

async fn read(bot: &Bot, path: &str) -> Result<String, TickError> {
    let local = std::fs::read(bot.config.folder.join(path));
    let bytes = match (local, bot.github.as_ref().zip(bot.config.github.source_repo())) {
        (Err(error), Some((github, repo))) if error.kind() == ErrorKind::NotFound => {
            github.text_file(repo, path).await?
        }
        (local, _) => local.with_context(|| path.to_owned())?,
    };
    Ok(text::decode(&bytes).into())
}

fn unreadable(path: &str, error: TickError) -> anyhow::Error {
    match error {
        TickError::GitHub(error) => anyhow!(error).context(format!("{path} is not beside the config")),
        error => error.into_anyhow(),
    }
}
