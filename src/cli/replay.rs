//! `perfsheriff replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::input::InputArgs;
use super::{ingest, out, terminal};
use crate::bot::Bot;
use crate::config::Config;
use crate::detect::Detector;
use crate::model::Position;
use crate::render::units::count;
use crate::replay;
use crate::store::Store;

const EXAMPLES: &str = "\
Examples:
  perfsheriff replay gh-pages/dev/bench/data.js --out issues
  perfsheriff replay .asv/results --out issues --detector classic
  perfsheriff replay results/ --out issues --config stricter.toml";

/// Feed a history run by run to a temporary store, and write what would have been filed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder for issues.json, one Markdown file an issue, and the report
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The detector, in place of the config's
    #[arg(long, value_name = "NAME")]
    detector: Option<Detector>,
    #[command(flatten)]
    input: InputArgs,
}

pub async fn run(args: &Args, mut config: Config) -> Result<ExitCode> {
    config.detect.detector = args.detector.unwrap_or(config.detect.detector);
    let options = args.input.options(&config)?;
    let bot = Bot::dry(config, Store::in_memory().await?, None)?;
    let loaded = ingest::load(&bot.store, &args.input.paths, &options).await?;

    let bar = terminal::progress_bar("Replaying", 0);
    let changes = replay::replay(&bot, |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
    .await?;
    drop(bar);

    tracing::info!(
        "Replayed {} on {}. Found {}.{}",
        count(loaded.new_runs, "run", "runs"),
        count(bot.store.platforms().await?.len(), "platform", "platforms"),
        count(changes, "change", "changes"),
        loaded.remark_on_bad_files()
    );
    out::write(&bot, Position::MAX, &args.out).await?;
    Ok(loaded.exit_code())
}
