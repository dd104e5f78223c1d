//! Where results come from.

mod actions;
mod aliases;
mod bucket;
mod directory;
mod git;
mod hosts;
mod http;
pub mod web;

use std::fs;
use std::path::Path;

use perfsheriff::ingest::sources::{self, Polled};
use perfsheriff::state::Clock;
use perfsheriff_core::model::Run;
use serde_json::{Value, json};

use crate::support::binary::{Output, output};
use crate::support::results::{Lab, commit, commit_time};
use crate::support::sheriff::Sheriff;

pub async fn poll(sheriff: &Sheriff) -> Polled {
    let bot = sheriff.bot().await;
    let polled = sources::poll(&bot, &Clock::at(sheriff.github.now())).await.unwrap();
    bot.store.close().await;
    polled
}

pub async fn stored_runs(sheriff: &Sheriff) -> Vec<Run> {
    let (store, mut runs) = (sheriff.bot().await.store, Vec::new());
    for platform in store.platforms().await.unwrap() {
        let numbers = store.digests(&platform.id).await.unwrap().into_iter().map(|(number, _)| number);
        let stored = store.runs(&platform.platform, &Vec::from_iter(numbers)).await.unwrap();
        runs.extend(stored.into_iter().map(|stored| stored.run));
    }
    store.close().await;
    runs
}

/// One tick of the real binary.
pub fn run_once(sheriff: &Sheriff, variables: &[(&str, &str)]) -> Output {
    output(sheriff.command(&["run", "--once"]).envs(variables.iter().copied()))
}

pub fn only<T>(mut items: Vec<T>) -> T {
    assert_eq!(items.len(), 1);
    items.remove(0)
}

pub fn summary(number: usize) -> String {
    Lab::linux().run(number).to_string()
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// github-action-benchmark's history of one benchmark, with one value a commit.
pub fn data_js(name: &str, unit: &str, values: &[f64]) -> String {
    let entry = |(number, value): (usize, &f64)| {
        json!({
            "commit": { "id": commit(number), "timestamp": commit_time(number) }, "tool": "pytest",
            "date": commit_time(number).as_millisecond(), "benches": [{ "name": name, "unit": unit, "value": value }],
        })
    };
    let entries: Value = values.iter().enumerate().map(entry).collect();
    format!("window.BENCHMARK_DATA = {}", json!({ "entries": { "Benchmark": entries } }))
}
