//! The static site: an overview, a test report for each incident, and each benchmark's history.
//!
//! It asks nothing of the network and works from `file://`, so its data are scripts.

mod cases;
mod catalog;
mod charts;
pub mod drift;
mod folder;
mod gfm;
mod hosting;
mod pages;
mod publish;
mod series;
mod sketch;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perfsheriff_core::model::Position;

use crate::state::Bot;
use catalog::Catalog;
use drift::Drift;
use folder::Folder;
use pages::Pages;

pub(crate) use charts::illustrate;
pub(crate) use publish::{publish_charts, publish_site};

/// Writes the site into `folder`, in place of an earlier one, and returns its first page.
/// Commits after `horizon` are left out. Each file is replaced whole, so a server may read meanwhile.
pub async fn write(bot: &Bot, horizon: Position, folder: &Path) -> Result<PathBuf> {
    write_site(bot, horizon, folder, None).await?;
    Ok(folder.join(folder::INDEX))
}

/// Writes the site with a page on `drift`, and returns that page.
pub async fn write_with_drift(bot: &Bot, drift: &Drift, folder: &Path) -> Result<PathBuf> {
    write_site(bot, Position::MAX, folder, Some(drift)).await?;
    Ok(folder.join(folder::DRIFT))
}

async fn write_site(bot: &Bot, horizon: Position, path: &Path, drift: Option<&Drift>) -> Result<()> {
    let write_all = async {
        let mut folder = Folder::open(path)?;
        let mut cases = cases::read(bot, horizon).await?;
        let mut catalog = Catalog::read(bot, horizon).await?;
        series::write(bot, &mut catalog, &mut cases, &mut folder).await?;
        catalog.write(bot, &mut folder)?;

        let pages = Pages::new(bot, &catalog, &cases, drift.is_some() || path.join(folder::DRIFT).exists());
        for case in &cases {
            let charts = charts::of(bot, &case.incident.id).await?;
            folder.write(&case.page, pages.incident(case, &charts)?)?;
        }
        if let Some(drift) = drift {
            folder.write(folder::DRIFT, pages.drift(drift)?)?;
        }
        folder.write(folder::HISTORY, pages.history()?)?;
        folder.write(folder::INDEX, pages.overview()?)?;
        folder.remove_leftovers()
    };
    write_all.await.with_context(|| format!("cannot write the report to {}", path.display()))
}
