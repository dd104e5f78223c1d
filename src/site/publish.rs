//! Pushes the site and the issues' images to a branch. A push that fails holds up nothing.
//!
//! Nothing on the branch is ever deleted: old issues, edits and mails keep their images and links.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::Record;
use walkdir::WalkDir;

use super::charts::{Images, Stage};
use super::hosting::{self, WouldBePublic};
use super::reports::{self, IncidentReport};
use super::{catalog, folder};
use crate::git::{Remote, Snapshot};
use crate::state::{TickContext, TickError};

/// Issues wait for their images, but not for long.
const IMAGES_TIMEOUT: Duration = Duration::from_secs(30);
const SITE_TIMEOUT: Duration = Duration::from_secs(300);

/// Each file's content by its path in the site.
type Files = Vec<(String, Vec<u8>)>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Publication {
    /// The digest of what the site on the branch was made from.
    pub fingerprint: String,
    /// When the site was last pushed, or a push last failed, by the wall clock.
    pub tried_at: Timestamp,
    pub failing: bool,
    /// An issue links to a page that is not on the branch yet.
    pub has_new_page: bool,
    /// The last failure was that the site would have been public.
    pub is_withheld: bool,
    /// GitHub Pages has yet to be asked to build what was pushed.
    pub is_build_due: bool,
}

impl Record for Publication {
    const KIND: &'static str = "report-publication";
}

/// Pushes the images that drafts show. If that fails it returns `false`, and has queued their
/// incidents to be drafted again without them.
pub async fn publish_charts(tick: &mut TickContext<'_>) -> Result<bool> {
    if !is_publishing(tick) {
        return Ok(true);
    }
    let due = Images::at(Stage::Due, &tick.batch).await?;
    let files = due.iter().flat_map(|images| images.files.clone());
    let files: Files = files.map(|(path, svg)| (path, svg.into_bytes())).collect();
    let outcome = push_images(tick, files).await;
    let stage = if outcome.is_ok() { Stage::Published } else { Stage::Withheld };
    for images in due {
        if outcome.is_err() {
            tick.batch.queue_refresh(&images.incident);
        }
        tick.batch.put(&Images { stage, ..images })?;
    }
    if let Err(error) = &outcome {
        note_failure(tick, error).await?;
    }
    tick.batch.commit().await?;
    Ok(outcome.is_ok())
}

/// Pushes the site if what it shows has changed, and its turn has come.
pub async fn publish_site(tick: &mut TickContext<'_>) -> Result<(), TickError> {
    if !is_publishing(tick) {
        return Ok(());
    }
    push_site_if_due(tick).await?;
    let last: Publication = tick.batch.single().await?;
    let Some(github) = tick.bot.writer().filter(|_| last.is_build_due) else { return Ok(()) };
    match hosting::request_build(&tick.bot.config, github).await {
        Ok(()) => {}
        Err(error @ github::Error::Refused { .. }) => {
            tracing::warn!("{error}; to have the report built, give the token `pages: write`")
        }
        Err(error) if error.is_unanswered() => {
            tracing::warn!("{error}; a later tick will try again");
            return Ok(());
        }
        Err(error) => return Err(error.into()),
    }
    tick.batch.put(&Publication { is_build_due: false, ..last })?;
    Ok(tick.batch.commit().await?)
}

async fn push_site_if_due(tick: &mut TickContext<'_>) -> Result<()> {
    let last: Publication = tick.batch.single().await?;
    let is_interval_over = tick.clock.wall.duration_since(last.tried_at).unsigned_abs()
        >= tick.bot.config.report.interval.to_std();
    if !is_interval_over && (last.failing || !last.has_new_page) {
        return Ok(());
    }
    let fingerprint = fingerprint(tick).await?;
    if fingerprint == last.fingerprint && !last.failing {
        return Ok(());
    }
    match push_site(tick).await {
        Ok(has_changed) => {
            tick.batch.put(&Publication {
                fingerprint,
                is_build_due: has_changed || last.is_build_due,
                tried_at: tick.clock.wall,
                ..Publication::default()
            })?;
            for Images { incident, .. } in Images::at(Stage::Withheld, &tick.batch).await? {
                if !tick.batch.ticket(&incident.ticket()).await?.seen.closed {
                    tick.batch.queue_refresh(&incident);
                }
            }
        }
        Err(error) => note_failure(tick, &error).await?,
    }
    tick.batch.commit().await
}

fn is_publishing(tick: &TickContext<'_>) -> bool {
    tick.bot.writer().is_some() && tick.bot.config.report.branch.is_some()
}

async fn note_failure(tick: &mut TickContext<'_>, error: &anyhow::Error) -> Result<()> {
    tracing::warn!("cannot publish the report, and will try again after `report.interval`: {error:#}");
    let last: Publication = tick.batch.single().await?;
    let is_withheld = error.is::<WouldBePublic>();
    tick.batch.put(&Publication { failing: true, is_withheld, tried_at: tick.clock.wall, ..last })
}

/// A digest of all that the site is made from, at a small part of the cost of making it.
async fn fingerprint(tick: &TickContext<'_>) -> Result<String> {
    let (bot, settings) = (tick.bot, &tick.bot.config.report);
    let (mut platforms, exclusions) = (Vec::new(), crate::state::exclusions::entry_count(&tick.batch).await?);
    for platform in bot.store.platforms().await? {
        let newest = bot.store.commits_until(&platform.id, tick.clock.horizon, 1).await?;
        platforms.push((platform.id, platform.runs, exclusions, newest));
    }
    let reports = reports::read(bot, tick.clock.horizon).await?;
    let reports = reports.iter().map(|report| {
        let IncidentReport { incident, ticket, comments, .. } = report;
        let shown =
            json!([incident, ticket.issue, report.state(), ticket.seen.labels, report.body(), comments]);
        catalog::key_of(&shown.to_string())
    });
    let place = (&settings.remote, &settings.branch, &settings.folder, settings.max_points);
    let inputs = json!([env!("CARGO_PKG_VERSION"), place, platforms, reports.collect_vec()]);
    Ok(catalog::key_of(&inputs.to_string()))
}

async fn push_images(tick: &TickContext<'_>, mut files: Files) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let snapshot = snapshot(tick, IMAGES_TIMEOUT).await?;
    files.retain(|(path, _)| !snapshot.files.contains_key(&on_branch(tick, path)));
    if !files.is_empty() {
        push(tick, snapshot, "Add charts for performance issues", files).await?;
    }
    Ok(())
}

async fn push_site(tick: &TickContext<'_>) -> Result<bool> {
    let snapshot = snapshot(tick, SITE_TIMEOUT).await?;
    let site = tempfile::tempdir()?;
    super::write(tick.bot, tick.clock.horizon, site.path(), None).await?;
    let mut files = Files::new();
    for entry in WalkDir::new(site.path()).into_iter().filter_ok(|entry| entry.file_type().is_file()) {
        let path = entry?.into_path();
        let name = path.strip_prefix(site.path())?.iter().map(|part| part.to_string_lossy()).join("/");
        files.push((name, fs::read(&path)?));
    }
    folder::ensure_ours(|name| snapshot.files.contains_key(&on_branch(tick, name)))
        .context("`report.folder`")?;
    push(tick, snapshot, "Update the performance report", files).await
}

async fn snapshot(tick: &TickContext<'_>, timeout: Duration) -> Result<Snapshot> {
    let config = &tick.bot.config;
    hosting::ensure_no_leak(config, tick.bot.writer().context("a dry run publishes nothing")?).await?;
    let own = || format!("{}.git", config.github.url_of(&tick.bot.repo()));
    let remote = Remote::new(config, &config.report.remote.clone().unwrap_or_else(own), None, timeout)?;
    remote.branch(config.report.branch.as_deref().unwrap_or_default()).snapshot().await
}

/// Pushes the files, and says whether the branch has changed.
async fn push(tick: &TickContext<'_>, mut snapshot: Snapshot, message: &str, files: Files) -> Result<bool> {
    let before = snapshot.tip.clone();
    let files =
        files.into_iter().map(|(path, content)| (on_branch(tick, &path), Some(content))).collect_vec();
    snapshot.push(message, tick.clock.wall, &files).await?;
    Ok(snapshot.tip != before)
}

fn on_branch(tick: &TickContext<'_>, path: &str) -> String {
    format!("{}/{path}", tick.bot.config.report.folder)
}
