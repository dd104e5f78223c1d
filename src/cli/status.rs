//! `perfsheriff status`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use store::Store;

use crate::config::Config;
use crate::status::Status;

const EXAMPLES: &str = "\
Examples:
  perfsheriff status
  perfsheriff status --json | jq '.sources[] | select(.failure)'";

/// List open incidents, mutes, the sources' last success and bad files, and the share of issues called noise
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Show the mutes that are in force at this time
    #[arg(long, value_name = "TIME", value_parser = formats::parse_time)]
    as_of: Option<Timestamp>,
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    ensure!(
        config.store.exists(&config.folder),
        "there is no database yet: run `perfsheriff run --once` first"
    );
    let store = Store::open_to_read(&config.store, &config.folder).await?;
    let status = Status::read(&store, &config.group, args.as_of.unwrap_or_else(Timestamp::now)).await?;
    store.close().await;
    let text = if args.json { serde_json::to_string_pretty(&status)? + "\n" } else { status.to_string() };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
