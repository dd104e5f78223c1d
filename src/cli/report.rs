//! `perfsheriff report`.

use std::path::PathBuf;

use anyhow::Result;
use perfsheriff_core::model::Position;

use super::{connect, out};
use crate::config::Config;
use crate::site;

const EXAMPLES: &str = "\
Examples:
  perfsheriff report --out site                     then open site/index.html
  perfsheriff report --out site --config lab.toml   from another config's database";

/// Write the stored history and incidents as a static site that needs no network
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder for the site
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub async fn run(args: &Args, config: Config) -> Result<()> {
    let bot = connect::reading_bot(config, None).await?;
    let page = site::write(&bot, Position::MAX, &args.out, None).await;
    bot.store.close().await;
    out::log_report_path(&page?);
    Ok(())
}
