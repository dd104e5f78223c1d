//! `perfsheriff discard`.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use perfsheriff_core::text::units::count;
use store::Store;

use super::UsageError;
use crate::config::Config;
use crate::ingest::discard::{self, BadRequest, Request};
use crate::ingest::sources::archive;
use crate::state::{exclusions, journal};

const EXAMPLES: &str = "\
Examples:
  perfsheriff discard 08acbb7                        every run of that commit
  perfsheriff discard 08acbb7..5d1f3c2 --on lab-1    one machine's runs of those commits and all between
  perfsheriff discard 08acbb7 --dry-run              list them, each with an id that names it alone
  perfsheriff discard 08acbb7 --undo                 put them back";

/// Take wrong runs out of their series; the next tick judges again what rested on them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A commit, a range FIRST..LAST with both ends, or the id of a run
    #[arg(required = true, value_name = "COMMIT|RUN")]
    names: Vec<String>,
    /// Only the runs of this machine, OS or platform
    #[arg(long, visible_alias = "machine", value_name = "NAME")]
    on: Option<String>,
    /// Put discarded runs back
    #[arg(long)]
    undo: bool,
    /// List the runs, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    let hint = "there is no database yet: `perfsheriff run --once` makes it";
    ensure!(config.store.exists(&config.folder), UsageError(hint.into()));
    let store = Store::open(&config.store, &config.folder).await?;
    let outcome = discard_runs(args, config, &store).await;
    store.close().await;
    outcome
}

async fn discard_runs(args: &Args, config: &Config, store: &Store) -> Result<()> {
    let (mut batch, now) = (store.batch(), Timestamp::now());
    let request = Request { names: args.names.clone(), on: args.on.clone(), is_undo: args.undo };
    let runs = discard::select(store, &batch, &request).await?.map_err(|BadRequest(why)| UsageError(why))?;
    if !args.dry_run {
        let digests = runs.iter().map(|run| run.digest.clone()).collect();
        let entry = exclusions::discard(&batch, digests, args.undo, now).await?;
        journal::record(&mut batch, &entry)?;
        batch.commit().await?;
        let appended = archive::append_journal(config, store, now).await;
        appended.context("the database has the change, and the next tick will try the data branch again")?;
        let done = if args.undo { "Restored" } else { "Discarded" };
        tracing::info!("{done} {}. The next tick judges again.", count(runs.len(), "run", "runs"));
        if config.archive.branch.is_none() {
            tracing::warn!(
                "without `archive.branch` only the database knows this; `/perf discard` outlasts it"
            );
        }
    }
    let lines: String =
        runs.iter().flat_map(|run| [run.id.as_str(), "  ", &run.commit, "  ", &run.platform, "\n"]).collect();
    Ok(std::io::stdout().write_all(lines.as_bytes())?)
}
