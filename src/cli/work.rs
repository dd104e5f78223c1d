//! `perfsheriff work`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::jobs;

/// Run one job of the `local` runner; the bot starts it by itself
#[derive(clap::Args)]
#[command(
    hide = true,
    after_help = "Examples:\n  perfsheriff work perfsheriff-jobs/0f8fad5bd9cb469fa16570867728950e"
)]
pub struct Args {
    /// The job's folder
    folder: PathBuf,
    /// Only try which of the bot's files the job could read
    #[arg(long)]
    probe: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let done = if args.probe { jobs::probe(&args.folder) } else { jobs::work(&args.folder).await };
    done.with_context(|| args.folder.display().to_string())
}
