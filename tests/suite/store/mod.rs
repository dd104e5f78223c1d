//! The store, on both databases.

mod history;
mod opening;
mod state;
mod tables;
mod transfer;

use perfsheriff_core::model::{Benchmark, Machine, Metric, Platform, Run};
use serde::{Deserialize, Serialize};
use store::{Record, Store};

use crate::support::results::{commit, commit_time};

/// Text that SQL, JSON or an encoding could trip over.
const AWKWARD: &str = "'; DROP TABLE runs; -- \0 \\ \"é\" 🦀 $1";

/// A run with everything that a run can have.
fn run(machine: &str, number: usize) -> Run {
    let metric = |name: &str, value: f64| Metric {
        name: name.to_owned(),
        unit: "ns".to_owned(),
        value,
        samples: vec![value, value + 0.1, 0.0],
        ..Metric::default()
    };
    let benchmark = |name: &str| Benchmark {
        name: name.to_owned(),
        class: "Class".to_owned(),
        version: Some("3f2a".to_owned()),
        source: Some("src/a.rs#L1".to_owned()),
        metrics: vec![metric("time", 100.0 + number as f64 / 3.0), metric("cpu", 7.0)],
        links: [("trace".to_owned(), format!("https://example.com/{number}"))].into(),
        disassembly: Some(format!("ret ; {AWKWARD}")),
        ..Benchmark::default()
    };
    Run {
        commit: commit(number),
        time: commit_time(number),
        branch: "main".to_owned(),
        machine: Machine {
            name: Some(machine.to_owned()),
            os_version: Some("12".to_owned()),
            ..Machine::default()
        },
        config: [(AWKWARD.to_owned(), AWKWARD.to_owned())].into(),
        environment: [("cpu".to_owned(), AWKWARD.to_owned())].into(),
        benchmarks: vec![benchmark(AWKWARD), benchmark("Class.Plain")],
        failed: vec!["Class.Broken".to_owned()],
        ..Run::default()
    }
}

/// The runs that the store has of the same platform and commit.
async fn stored_like(store: &Store, run: &Run) -> Vec<Run> {
    let stored = store.excerpts_at(&Platform::of(run), &run.commit, |_| true).await.unwrap();
    stored.into_iter().map(|stored| stored.run).collect()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note(String, i64);

impl Record for Note {
    const KIND: &'static str = "note";

    fn key(&self) -> String {
        self.0.clone()
    }

    fn rank(&self) -> i64 {
        self.1
    }
}

fn note(key: &str, rank: i64) -> Note {
    Note(key.to_owned(), rank)
}

async fn put(store: &Store, notes: &[Note]) -> anyhow::Result<()> {
    let mut batch = store.batch();
    notes.iter().try_for_each(|note| batch.put(note))?;
    batch.commit().await
}

async fn notes(store: &Store) -> Vec<Note> {
    store.batch().all().await.unwrap()
}
