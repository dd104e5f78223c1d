//! `perfsheriff import`.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perfsheriff_core::text::units::count;

use crate::config::Config;

const EXAMPLES: &str = "\
Examples:
  perfsheriff import backup.jsonl
  zstd -dc backup.jsonl.zst | perfsheriff import -
  PERFSHERIFF_STORE__URL=postgres://sheriff@db/perf perfsheriff import backup.jsonl";

/// Fill an empty database from an export, wholly or not at all
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What `perfsheriff export` wrote; `-` is standard input
    file: PathBuf,
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    let (settings, folder) = (&config.store, &config.folder);
    let rows = if args.file == Path::new("-") {
        store::import(settings, folder, "standard input", BufReader::new(io::stdin())).await?
    } else {
        let name = args.file.to_string_lossy();
        let file = File::open(&args.file).with_context(|| format!("cannot read {name}"))?;
        store::import(settings, folder, &name, BufReader::new(file)).await?
    };
    tracing::info!("Imported {}.", count(usize::try_from(rows)?, "row", "rows"));
    Ok(())
}
