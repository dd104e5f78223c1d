//! Stores many runs in bounded memory.

use anyhow::Result;
use perfsheriff_core::model::Run;
use store::Store;
use tokio::task::JoinSet;

/// How many values are held in memory before they are stored.
const BATCH_WEIGHT: usize = 500_000;
/// A metric with its names takes about as much room as this many samples.
const METRIC_WEIGHT: usize = 25;
/// After so many batches, reading waits for storing, so that the caller can note how far it has got.
const BATCHES_PER_PAUSE: usize = 10;

/// Gathers runs in batches, so that memory stays bounded, and stores each while the next is gathered.
pub struct Intake<'a> {
    store: &'a Store,
    pending: Vec<Run>,
    weight: usize,
    batches: usize,
    /// One batch at most, so that runs are numbered in the order in which they came.
    storing: JoinSet<Result<usize>>,
    pub runs: usize,
    /// The runs that were not stored before.
    pub new_runs: usize,
}

impl<'a> Intake<'a> {
    pub fn new(store: &'a Store) -> Self {
        let (pending, storing) = (Vec::new(), JoinSet::new());
        Self { store, pending, weight: 0, batches: 0, storing, runs: 0, new_runs: 0 }
    }

    /// Takes in runs, and says whether all runs so far are now stored.
    pub async fn add(&mut self, runs: Vec<Run>) -> Result<bool> {
        self.runs += runs.len();
        self.weight += runs.iter().map(weight_of).sum::<usize>();
        self.pending.extend(runs);
        if self.weight < BATCH_WEIGHT {
            return Ok(false);
        }
        self.start_storing().await?;
        self.batches += 1;
        let is_pause = self.batches.is_multiple_of(BATCHES_PER_PAUSE);
        if is_pause {
            self.finish_storing().await?;
        }
        Ok(is_pause)
    }

    pub async fn flush(&mut self) -> Result<()> {
        self.start_storing().await?;
        self.finish_storing().await
    }

    async fn start_storing(&mut self) -> Result<()> {
        self.finish_storing().await?;
        self.weight = 0;
        let (store, runs) = (self.store.clone(), std::mem::take(&mut self.pending));
        if !runs.is_empty() {
            self.storing.spawn(async move { store.add_runs(&runs).await });
        }
        Ok(())
    }

    async fn finish_storing(&mut self) -> Result<()> {
        if let Some(stored) = self.storing.join_next().await {
            self.new_runs += stored??;
        }
        Ok(())
    }
}

fn weight_of(run: &Run) -> usize {
    let metrics = run.benchmarks.iter().flat_map(|benchmark| &benchmark.metrics);
    let disassembly = run.benchmarks.iter().filter_map(|benchmark| benchmark.disassembly.as_ref());
    METRIC_WEIGHT
        + metrics.map(|metric| METRIC_WEIGHT + metric.samples.len()).sum::<usize>()
        + disassembly.map(|text| text.len() / size_of::<f64>()).sum::<usize>()
}
