//! `perfsheriff run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::shutdown::Shutdown;
use super::{AlreadyReported, connect, out, terminal};
use crate::config::Config;
use crate::state::{Bot, Clock};
use crate::tick::{self, Summary};

const EXAMPLES: &str = "\
Examples:
  perfsheriff run --once                           one tick, as from cron
  perfsheriff run                                  a tick every five minutes
  perfsheriff run --once --dry-run --out issues    see what would be filed; no token needed
  perfsheriff run --once --as-of 2024-06-30        act as on that day";

/// Poll the sources, detect changes and bring the issues up to date
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Tick once and exit
    #[arg(long)]
    once: bool,
    /// Write nothing to GitHub, and keep nothing but the runs
    #[arg(long)]
    dry_run: bool,
    /// The folder for issues.json, one Markdown file an issue, and the report
    #[arg(long, value_name = "DIR", requires = "dry_run")]
    out: Option<PathBuf>,
    /// Set the clock, and hide later commits
    #[arg(long, value_name = "TIME", value_parser = formats::parse_time)]
    as_of: Option<Timestamp>,
}

pub async fn run(args: &Args, config: Config) -> Result<()> {
    let mut bot =
        if args.dry_run { connect::dry_bot(config).await? } else { connect::live_bot(config).await? };
    let (shutdown, store) = (Shutdown::on_signal()?, bot.store.clone());
    let (timeout, interval) = (bot.config.github.timeout.to_std(), bot.config.run.interval.to_std());
    let mut last = None;
    while let Some(outcome) = shutdown.tick(&store, timeout, tick_once(args, &mut bot)).await {
        if args.once {
            last = Some(outcome);
            break;
        }
        if let Err(error) = outcome {
            tracing::error!("{error:#}");
        }
        shutdown.unless_requested(tokio::time::sleep(interval)).await;
    }
    store.close().await;
    let is_done = !args.once || last.transpose()?.is_some_and(|summary| !summary.has_failures());
    ensure!(is_done, AlreadyReported);
    Ok(())
}

async fn tick_once(args: &Args, bot: &mut Bot) -> Result<Summary> {
    let clock = Clock::at(Timestamp::now());
    let clock = args.as_of.map_or(clock, |time| clock.as_of(time));
    let quiet = std::mem::replace(&mut bot.progress, terminal::progress_of_activities());
    let summary = tick::tick(bot, clock).await;
    bot.progress = quiet;

    let summary = summary?;
    log_summary(bot, &summary).await?;
    if let Some(folder) = &args.out {
        out::write(bot, clock.horizon, folder).await?;
    }
    Ok(summary)
}

/// Logs what a tick did.
pub(super) async fn log_summary(bot: &Bot, summary: &Summary) -> Result<()> {
    if let Some(cause) = &summary.interrupted {
        tracing::error!("{cause}; the next tick will go on from here");
    }
    if bot.writer().is_none() {
        tracing::info!("Dry run: {summary}");
        return Ok(());
    }
    tracing::info!("{summary}");
    for id in &summary.delivered.opened {
        let ticket = bot.store.batch().ticket(id).await?;
        if let (Some(issue), Some(draft)) = (ticket.issue, ticket.draft) {
            let repo_url = bot.config.github.url_of(&issue.repo);
            tracing::info!("  {repo_url}/issues/{} {}", issue.number, draft.title);
        }
    }
    Ok(())
}
