//! `perfsheriff export`.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perfsheriff_core::text::units::count;

use crate::config::Config;

const EXAMPLES: &str = "\
Examples:
  perfsheriff export backup.jsonl
  perfsheriff export | zstd > backup.jsonl.zst
  perfsheriff export | PERFSHERIFF_STORE__URL=postgres://sheriff@db/perf perfsheriff import -";

/// Write the whole database as it stands, even while the bot runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The file to write; `-` is standard output
    #[arg(default_value = "-")]
    file: PathBuf,
}

pub async fn run(args: &Args, config: &Config) -> Result<()> {
    let rows = if args.file == Path::new("-") {
        store::export(&config.store, &config.folder, BufWriter::new(io::stdout())).await?
    } else {
        let rows = write_file(&args.file, config).await;
        rows.with_context(|| format!("cannot export to {}", args.file.display()))?
    };
    tracing::info!("Exported {}.", count(usize::try_from(rows)?, "row", "rows"));
    Ok(())
}

/// The last export stays in place until the new one is whole.
async fn write_file(path: &Path, config: &Config) -> Result<u64> {
    if path.exists() {
        if !path.is_file() {
            let output = BufWriter::new(File::create(path)?);
            return store::export(&config.store, &config.folder, output).await;
        }
        let mut start = [0; 16];
        let is_database =
            File::open(path)?.read_exact(&mut start).is_ok() && start.starts_with(b"SQLite format 3");
        anyhow::ensure!(!is_database, "that is a database, which an export would overwrite");
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    let rows = store::export(&config.store, &config.folder, BufWriter::new(file.as_file())).await?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(rows)
}
