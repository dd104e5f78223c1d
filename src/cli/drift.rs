//! `perfsheriff drift`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::{UsageError, connect, out};
use crate::config::Config;
use crate::site::{self, drift};
use crate::state::Bot;

const EXAMPLES: &str = "\
Examples:
  perfsheriff drift --since v2.3.0                 Markdown for a release review
  perfsheriff drift --since 08acbb7 --out site     and the page site/drift.html";

/// List what is worse now than at a tag or commit, and how much of that issues explain
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to compare with; one that was not measured stands for the nearest that was
    #[arg(long, value_name = "TAG|COMMIT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    since: String,
    /// Also write the report there, with a page on the drift
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub async fn run(args: &Args, config: Config) -> Result<ExitCode> {
    let github = connect::github(&config)?;
    let bot = connect::reading_bot(config, github).await?;
    let outcome = review(args, &bot).await;
    bot.store.close().await;
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn review(args: &Args, bot: &Bot) -> Result<()> {
    let since = drift::resolve(bot, &args.since).await?.map_err(UsageError)?;
    let drift = drift::since(bot, &args.since, since).await?;
    if let Some(folder) = &args.out {
        out::log_report_path(&site::write_with_drift(bot, &drift, folder).await?);
    }
    Ok(std::io::stdout().write_all(drift.markdown(bot)?.as_bytes())?)
}
