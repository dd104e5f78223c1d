//! `perfsheriff convert`.

use std::io::{self, BufWriter, Write};

use super::input::InputArgs;
use super::{AlreadyReported, terminal};
use crate::config::Config;

const EXAMPLES: &str = "\
Examples:
  perfsheriff convert BenchmarkDotNet.Artifacts/results    the commit comes from git or GitHub Actions
  go test -run '^$' -bench . ./... | perfsheriff convert - --machine lab-1
  perfsheriff convert jmh.json --commit 08acbb7 --time 2024-04-11T14:29:36Z --set jdk=21
  perfsheriff convert gh-pages/dev/bench/data.js > history.jsonl";

/// Print any supported results as run summaries, one a line
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
}

pub fn run(args: &Args, config: &Config) -> anyhow::Result<()> {
    let options = args.input.options_with_local_facts(config);
    let readings = formats::read_paths(&args.input.paths, &options);
    let bar = terminal::progress_bar("Converting", readings.len());
    let mut output = BufWriter::new(io::stdout().lock());
    let (mut runs, mut results, mut bad_files) = (0, 0, 0);
    for reading in readings {
        bar.suspend(|| {
            for run in &reading.runs {
                serde_json::to_writer(&mut output, run)?;
                writeln!(output)?;
            }
            output.flush()
        })?;
        reading.errors.iter().for_each(|error| tracing::error!("{error}"));
        runs += reading.runs.len();
        results += reading.runs.iter().map(|run| run.benchmarks.len()).sum::<usize>();
        bad_files += reading.errors.len();
        bar.inc(1);
    }
    drop(bar);
    tracing::info!("Runs converted: {runs}. Results: {results}. Bad files: {bad_files}.");
    anyhow::ensure!(bad_files == 0, AlreadyReported);
    Ok(())
}
