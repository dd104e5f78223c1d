//! Runs, points and their retention.

use futures_util::future::join_all;
use perfsheriff_core::model::{Duration, Platform, Position};
use store::Settings;

use super::{run, stored_like};
use crate::support::database::{Database, on_both_databases};
use crate::support::results::{commit, commit_time};

on_both_databases!(
    a_run_comes_back_whole_and_is_known_by_its_content,
    points_stand_in_commit_order_with_their_gaps_and_reruns,
    writers_at_once_lose_and_double_nothing,
    samples_and_disassembly_go_when_their_time_is_up,
    a_delivery_is_known_for_a_week,
);

async fn a_run_comes_back_whole_and_is_known_by_its_content(database: Database) {
    let (store, run) = (database.open().await, run("lab-1", 1));
    assert_eq!(store.add_runs(&[run.clone(), run.clone()]).await.unwrap(), 1);
    let mut reordered = run.clone();
    reordered.benchmarks.reverse();
    assert_eq!(store.add_runs(&[reordered]).await.unwrap(), 0);

    assert_eq!(stored_like(&database.open().await, &run).await, [run]);
    assert_eq!(store.run_count().await.unwrap(), 1);
    assert!(store.size().await.unwrap() > 0);
}

async fn points_stand_in_commit_order_with_their_gaps_and_reruns(database: Database) {
    let store = database.open().await;
    let (mut with_gap, mut rerun) = (run("lab-1", 6), run("lab-1", 3));
    with_gap.benchmarks.remove(0);
    rerun.benchmarks[0].metrics[0].value = 103.0;
    let id = Platform::of(&rerun).id();
    for run in [run("lab-1", 9), with_gap, run("lab-2", 4), run("lab-1", 0), run("lab-1", 3), rerun] {
        store.add_runs(&[run]).await.unwrap();
    }

    let points = store.points_until(&id, Position::MAX, 10).await.unwrap();
    let values: Vec<_> = points.iter().map(|point| (point.commit.hash.clone(), point.value(0))).collect();
    let expected = [(0, Some(100.0)), (3, Some(102.0)), (6, None), (9, Some(103.0))];
    assert_eq!(values, expected.map(|(number, value)| (commit(number), value)));
    assert_eq!(
        store.commits_until(&id, points[2].commit.position, 1).await.unwrap(),
        [points[2].commit.clone()]
    );
    assert_eq!(store.points_after(&id, &points[0].commit, 1).await.unwrap(), points[1..2]);
    assert_eq!(store.earliest_run_after(&id, 3).await.unwrap(), Some(points[1].commit.position));
}

async fn writers_at_once_lose_and_double_nothing(database: Database) {
    let all: Vec<_> =
        (0..24).map(|number| run(["lab-1", "lab-2", "lab-3"][number % 3], number / 2)).collect();
    let writers = (0..6).map(async |seed| {
        let (store, mut runs, mut added) = (database.open().await, all.clone(), 0);
        fastrand::Rng::with_seed(seed).shuffle(&mut runs);
        for some in runs.chunks(5) {
            added += store.add_runs(some).await.unwrap();
        }
        added
    });
    assert_eq!(join_all(writers).await.iter().sum::<usize>(), all.len());

    let store = database.open().await;
    for run in all {
        assert_eq!(stored_like(&store, &run).await, [run]);
    }
}

async fn samples_and_disassembly_go_when_their_time_is_up(database: Database) {
    let store = database.open().await;
    let runs: Vec<_> = (0..70).map(|number| run("lab-1", number)).collect();
    store.add_runs(&runs).await.unwrap();
    store.prune(&database.settings(), commit_time(9999)).await.unwrap();
    assert_eq!(stored_like(&store, &runs[0]).await, runs[..1], "nothing goes unless the config says so");

    let (keep_samples, keep_disassembly) = (Some(Duration::days(1)), Some(Duration::days(2)));
    store
        .prune(&Settings { keep_samples, keep_disassembly, ..database.settings() }, commit_time(69))
        .await
        .unwrap();
    for (number, mut expected) in runs.iter().cloned().enumerate() {
        for benchmark in &mut expected.benchmarks {
            benchmark.disassembly.take_if(|_| number < 61);
            benchmark.metrics.iter_mut().filter(|_| number < 65).for_each(|metric| metric.samples.clear());
        }
        assert_eq!(stored_like(&store, &expected).await, [expected]);
    }
    assert_eq!(store.add_runs(&runs).await.unwrap(), 0, "a run without its samples is still known");
}

async fn a_delivery_is_known_for_a_week(database: Database) {
    let store = database.open().await;
    assert!(store.add_delivery("1", "push", commit_time(0)).await.unwrap());
    for (days, is_new) in [(6, false), (8, true)] {
        let now = Duration::days(days).after(commit_time(0));
        store.prune(&database.settings(), now).await.unwrap();
        assert_eq!(store.add_delivery("1", "push", now).await.unwrap(), is_new);
    }
}
