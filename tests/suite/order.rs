//! The order of commits.

use itertools::Itertools;
use perfsheriff_core::model::Position;
use serde_json::json;

use crate::sources::only;
use crate::support::binary::{shared, succeed};
use crate::support::github::{Commit, Fault};
use crate::support::project::Project;
use crate::support::results::{Lab, SETTLE, WARM_UP, commit, commit_time};
use crate::support::sheriff::Sheriff;

const COMMITS: usize = WARM_UP + SETTLE;

async fn order(sheriff: &Sheriff) -> Vec<String> {
    let store = sheriff.bot().await.store;
    let commits = store.commits(Position::MIN..=Position::MAX).await.unwrap();
    store.close().await;
    commits.into_iter().map(|commit| commit.hash).collect()
}

fn push(sheriff: &Sheriff, numbers: std::ops::Range<usize>) {
    for number in numbers {
        sheriff.github.push(Commit { sha: commit(number), time: commit_time(number), ..Commit::default() });
    }
}

/// A run of that commit which gives the time of commit `dated`.
fn measure(sheriff: &Sheriff, lab: &Lab, hash: &str, number: usize, dated: usize) {
    let mut run = lab.run(number);
    (run["commit"], run["time"]) = (json!(hash), json!(commit_time(dated)));
    sheriff.add_run(hash, &run);
    sheriff.github.set_time(commit_time(300));
}

fn history_requests(sheriff: &Sheriff) -> usize {
    sheriff.github.requests().iter().filter(|request| request.path.ends_with("/commits")).count()
}

#[tokio::test]
async fn github_orders_equal_and_misleading_times_in_few_requests() {
    let (sheriff, lab) = (Sheriff::new(), Lab::linux());
    push(&sheriff, 0..250);
    for (number, dated) in [(120, 120), (121, 120), (122, 120), (200, 3), (240, 240)] {
        measure(&sheriff, &lab, &commit(number), number, dated);
    }
    measure(&sheriff, &lab, &commit(999), 999, 230);
    sheriff.tick().await;
    assert_eq!(order(&sheriff).await, [120, 121, 122, 200, 999, 240].map(commit));

    let before = history_requests(&sheriff);
    sheriff.tick().await;
    assert_eq!(history_requests(&sheriff), before);
    measure(&sheriff, &lab, &commit(245), 245, 1);
    sheriff.tick().await;
    assert_eq!(history_requests(&sheriff), before + 1);
    assert_eq!(order(&sheriff).await.last(), Some(&commit(245)));
}

#[tokio::test]
async fn a_clone_orders_commits_without_github() {
    let (project, lab) = (Project::new(), Lab::linux());
    let hashes =
        (0..6).map(|number| project.commit("1", &format!("Change {number}"))[..10].to_owned()).collect_vec();
    let sheriff = Sheriff::with_config(&format!("clone = '{}'", project.repository().display()));
    for (number, hash) in hashes.iter().enumerate() {
        measure(&sheriff, &lab, hash, number, 9 - number);
    }
    sheriff.tick().await;
    assert_eq!(order(&sheriff).await, hashes);
    assert_eq!(history_requests(&sheriff), 0);
}

/// The first slow commit claims a time long before, so by time the step seems to come one later.
async fn filed_by_time() -> Sheriff {
    let (sheriff, lab) = (Sheriff::new(), Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5));
    push(&sheriff, 0..COMMITS);
    for number in 0..COMMITS {
        measure(&sheriff, &lab, &commit(number), number, if number == WARM_UP { 2 } else { number });
    }
    sheriff.github.intercept(|request| request.path.ends_with("/commits").then_some(Fault::Status(502)));
    assert_eq!(sheriff.tick().await.delivered.opened.len(), 1);
    assert!(sheriff.github.issue(1).body.contains(&range(WARM_UP + 1)));
    sheriff.github.clear_faults();
    sheriff
}

fn range(compare: usize) -> String {
    format!("{}...{}", commit(WARM_UP - 1), commit(compare))
}

#[tokio::test]
async fn ancestry_that_comes_late_corrects_the_issue_even_if_a_dry_run_learnt_it() {
    for dry_run in [false, true] {
        let sheriff = filed_by_time().await;
        if dry_run {
            succeed(&mut sheriff.command(&["run", "--once", "--dry-run"]));
        }
        sheriff.tick().await;
        assert_eq!(order(&sheriff).await, (0..COMMITS).map(commit).collect_vec());
        let issue = only(sheriff.github.issues());
        assert!(issue.body.contains(&range(WARM_UP)), "{}", issue.body);
        sheriff.assert_idle().await;
    }
}

#[tokio::test]
async fn a_recovery_follows_its_commits_to_their_new_places() {
    let (sheriff, back) = (Sheriff::new(), WARM_UP + 2 * SETTLE);
    let lab = Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5).step(back, "Acme.Json.Reader", 1.0);
    push(&sheriff, 0..back + SETTLE);
    for number in 0..back + SETTLE {
        // The last two slow commits claim each other's time, and so do the first two fast ones.
        let swaps = [(back - 2, back - 1), (back - 1, back - 2), (back, back + 1), (back + 1, back)];
        let dated = swaps.iter().find(|(own, _)| *own == number).map_or(number, |(_, other)| *other);
        measure(&sheriff, &lab, &commit(number), number, dated);
    }
    sheriff.github.intercept(|request| request.path.ends_with("/commits").then_some(Fault::Status(502)));
    sheriff.tick().await;
    sheriff.github.clear_faults();
    sheriff.tick().await;

    let store = sheriff.bot().await.store;
    let commits = store.commits(Position::MIN..=Position::MAX).await.unwrap();
    let changes = store.batch().incidents().await.unwrap().into_iter().flat_map(|incident| incident.changes);
    let mut recovered = changes.filter(|change| change.recovery.is_some()).collect_vec();
    assert!(!recovered.is_empty());
    for commit in recovered.iter_mut().flat_map(|change| change.commits_mut()) {
        assert!(commits.contains(commit), "{commit:?} is out of place");
    }
    store.close().await;
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn djangos_commits_stand_in_the_order_of_the_nights_that_measured_them() {
    let sheriff = Sheriff::new();
    succeed(sheriff.command(&["ingest"]).arg(shared("histories/django")));
    let bot = sheriff.bot().await;
    perfsheriff::analysis::reorder::arrange(&bot, &perfsheriff::state::Clock::at(commit_time(0)), None)
        .await
        .unwrap();
    let commits = bot.store.placements().await.unwrap();
    let week = 7 * 86_400_000_000;
    let far = |at: fn(&perfsheriff_core::order::Placement) -> Position| {
        commits.iter().filter(|commit| commit.measured.unwrap() - at(commit) > week).count()
    };
    let (by_time, placed) = (far(|commit| commit.time), far(|commit| commit.position));
    println!("of {}, over a week early: {by_time} by time, {placed} as placed", commits.len());
    assert!(placed * 10 < by_time);
}
