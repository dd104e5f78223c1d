//! Runs that leave their series: with their commits, for a corrected file, or when they are discarded.

mod corrections;
mod discards;
mod rewrites;

use std::fs;

use perfsheriff_core::model::Position;

use crate::support::project::Project;
use crate::support::results::{Lab, WARM_UP, commit};
use crate::support::sheriff::{Sheriff, visible};

const READER: &str = "Acme.Json.Reader";

/// How many runs the series hold.
async fn counted_runs(sheriff: &Sheriff) -> usize {
    let (store, mut count) = (sheriff.bot().await.store, 0);
    for platform in store.platforms().await.unwrap() {
        let points = store.points_until(&platform.id, Position::MAX, 1000).await.unwrap();
        count += points.iter().map(|point| point.runs.len()).sum::<usize>();
    }
    store.close().await;
    count
}

fn are_open(sheriff: &Sheriff) -> Vec<bool> {
    sheriff.github.issues().iter().map(|issue| issue.is_open()).collect()
}

fn next_comment(sheriff: &Sheriff, issue: u64) -> String {
    visible(&sheriff.github.next_comment(issue))
}

#[track_caller]
fn assert_range(sheriff: &Sheriff, issue: u64, baseline: &str, compare: &str) {
    let body = sheriff.github.issue(issue).body;
    assert!(body.contains(&format!("{baseline}...{compare}")), "{}", visible(&body));
}

async fn assert_survives_the_database(sheriff: &Sheriff) {
    let runs = counted_runs(sheriff).await;
    sheriff.assert_idle().await;
    sheriff.delete_database();
    sheriff.assert_idle().await;
    assert_eq!(counted_runs(sheriff).await, runs);
}

fn with_data_branch() -> (Project, Sheriff) {
    let project = Project::new();
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.commit("1", "Start");
    let config = format!("[archive]\nbranch = 'data'\nurl = 'file://{}'\n", project.repository().display());
    (project, Sheriff::with_config(&config))
}

fn remove_results(sheriff: &Sheriff) {
    fs::remove_dir_all(sheriff.path("results")).unwrap();
    fs::create_dir(sheriff.path("results")).unwrap();
}

/// The runs of the last commits, which are in a wrong unit.
const WRONG: std::ops::Range<usize> = WARM_UP..WARM_UP + 6;

async fn file_wrong_runs(sheriff: &Sheriff) {
    sheriff.measure(&Lab::linux().step(WRONG.start, READER, 1000.0), 0..WRONG.end);
    sheriff.tick().await;
    assert_eq!(are_open(sheriff), [true]);
}

fn wrong_range() -> String {
    format!("{}..{}", &commit(WRONG.start)[..7], commit(WRONG.end - 1))
}
