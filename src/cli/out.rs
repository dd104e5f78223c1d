//! What `--out` receives, and the closing lines that say so.

use std::path::Path;

use anyhow::Result;
use perfsheriff_core::model::Position;
use perfsheriff_core::text::units::count;

use super::filed;
use crate::site;
use crate::state::Bot;

/// A longer list would push the last line, which says where to look, out of mind.
const MOST_TITLES: usize = 10;

/// Commits after `horizon` are left out of the report.
pub async fn write(bot: &Bot, horizon: Position, folder: &Path) -> Result<()> {
    let issues = filed::issues(&bot.store).await?;
    filed::write(&issues, folder)?;
    for issue in issues.iter().rev().take(MOST_TITLES).rev() {
        tracing::info!("  {:>3} {:<6} {}", issue.number, issue.state, issue.title);
    }
    tracing::info!("Wrote {} to {}.", count(issues.len(), "issue", "issues"), folder.display());
    log_report_path(&site::write(bot, horizon, folder).await?);
    Ok(())
}

pub fn log_report_path(page: &Path) {
    tracing::info!("Open {} in a browser.", page.display());
}
