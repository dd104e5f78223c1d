//! Issues about benchmarks that fail and platforms that fall silent.

use std::fs;
use std::ops::Range;

use serde_json::json;

use crate::support::binary::succeed;
use crate::support::results::{Lab, commit_time};
use crate::support::sheriff::{Sheriff, visible};

const BROKEN: [&str; 2] = ["Acme.Net.Socket.Small", "Acme.Net.Socket.Large"];

fn failing_in(commits: Range<usize>) -> Lab {
    let mut lab = Lab::linux();
    lab.missing.extend(BROKEN.map(|name| (name.to_owned(), commits.clone())));
    lab.facts["failed"] = json!(BROKEN);
    lab
}

fn whole(sheriff: &Sheriff, number: u64) -> String {
    let issue = sheriff.github.issue(number);
    format!("{}\n{:?}\n\n{}", issue.title, issue.labels, visible(&issue.body))
}

#[tokio::test]
async fn benchmarks_that_start_to_fail_get_one_issue_until_they_are_back() {
    let sheriff = Sheriff::new();
    let windows = |lab: Lab| lab.on("lab-2", "windows", "x64");
    sheriff.measure(&Lab::linux(), 0..5);
    sheriff.measure(&windows(Lab::linux()), 0..5);
    sheriff.tick().await;

    sheriff.measure(&failing_in(5..20), [5]);
    sheriff.assert_idle().await;
    sheriff.measure(&failing_in(5..20), [6]);
    sheriff.tick().await;
    sheriff.measure(&windows(failing_in(5..20)), 5..7);
    sheriff.tick().await;
    insta::assert_snapshot!(whole(&sheriff, 1));

    sheriff.measure(&failing_in(5..20), 7..20);
    sheriff.measure(&windows(failing_in(5..20)), 7..20);
    sheriff.assert_idle().await;
    sheriff.delete_database();
    sheriff.assert_idle().await;

    sheriff.measure(&Lab::linux(), [20]);
    sheriff.tick().await;
    assert!(sheriff.github.issue(1).is_open(), "they still fail on Windows");
    sheriff.measure(&windows(Lab::linux()), [20]);
    sheriff.tick().await;
    assert!(sheriff.github.next_comment(1).contains("fails any more"));
    assert!(!sheriff.github.issue(1).is_open());
    assert_eq!(sheriff.github.issues().len(), 1);
}

#[tokio::test]
async fn a_silent_platform_gets_one_issue_until_it_is_back() {
    let sheriff = Sheriff::new();
    let (linux, windows) = (Lab::linux(), Lab::linux().on("lab-2", "windows", "x64"));
    sheriff.measure(&linux, 0..14);
    sheriff.measure(&windows, 0..5);
    sheriff.assert_idle().await;

    sheriff.measure(&linux, [14]);
    sheriff.tick().await;
    insta::assert_snapshot!(whole(&sheriff, 1));
    sheriff.measure(&linux, 15..40);
    sheriff.assert_idle().await;

    sheriff.delete_database();
    sheriff.assert_idle().await;
    sheriff.measure(&windows, [39]);
    sheriff.tick().await;
    assert!(sheriff.github.next_comment(1).contains("is back"));
    assert!(!sheriff.github.issue(1).is_open());
    assert!(visible(&sheriff.github.issue(1).body).contains("last measured"));
    assert_eq!(sheriff.github.issues().len(), 1);
}

#[tokio::test]
async fn a_platform_that_always_skips_commits_is_not_silent() {
    let sheriff = Sheriff::new();
    let nightly = Lab::linux().on("nightly", "windows", "x64");
    for night in 0..6 {
        sheriff.measure(&nightly, [15 * night]);
        sheriff.measure(&Lab::linux(), 15 * night..15 * night + 15);
        sheriff.assert_idle().await;
    }
}

#[tokio::test]
async fn trouble_from_before_the_first_import_gets_no_issue() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux().on("retired", "windows", "x64"), 0..5);
    sheriff.measure(&Lab::linux(), 0..10);
    sheriff.measure(&failing_in(10..50), 10..30);
    sheriff.assert_idle().await;

    sheriff.measure(&failing_in(10..50), 30..50);
    sheriff.assert_idle().await;
}

async fn failing_and_silent() -> Sheriff {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux(), 0..5);
    sheriff.measure(&Lab::linux().on("lab-2", "windows", "x64"), 0..5);
    sheriff.tick().await;
    sheriff.measure(&failing_in(5..20), 5..20);
    sheriff.tick().await;
    assert_eq!(sheriff.github.issues().len(), 2);
    sheriff
}

#[tokio::test]
async fn a_rebuild_while_the_source_is_down_closes_nothing() {
    let sheriff = failing_and_silent().await;
    let mark = sheriff.github.mark();
    sheriff.delete_database();
    fs::rename(sheriff.path("results"), sheriff.path("away")).unwrap();
    sheriff.tick_with_faults().await;
    fs::rename(sheriff.path("away"), sheriff.path("results")).unwrap();
    sheriff.tick().await;
    assert_eq!(sheriff.github.writes_since(mark), Vec::<String>::new());
}

#[tokio::test]
async fn a_look_at_the_past_closes_nothing() {
    let sheriff = failing_and_silent().await;
    let mark = sheriff.github.mark();
    succeed(&mut sheriff.command(&["run", "--once", "--as-of", &commit_time(4).to_string()]));
    sheriff.tick().await;
    assert_eq!(sheriff.github.writes_since(mark), Vec::<String>::new());
}

#[tokio::test]
async fn after_a_rebuild_the_open_issue_keeps_its_rows() {
    let sheriff = failing_and_silent().await;
    sheriff.github.maintainer().close(1, "not_planned");
    sheriff.measure(&Lab::linux(), [20]);
    sheriff.tick().await;
    sheriff.measure(&failing_in(21..23), 21..23);
    sheriff.tick().await;
    assert!(sheriff.github.issue(3).title.contains("failing"));

    sheriff.delete_database();
    sheriff.assert_idle().await;
}

#[tokio::test]
async fn a_new_database_files_trouble_that_began_since_the_first_import_once() {
    let sheriff = Sheriff::new();
    let windows = Lab::linux().on("lab-2", "windows", "x64");
    sheriff.measure(&Lab::linux(), 0..5);
    sheriff.measure(&windows, 0..5);
    let talk = sheriff.github.maintainer().open_issue("A question", "");
    sheriff.github.maintainer().comment(talk, "/perf status");
    sheriff.tick().await;
    sheriff.github.next_comment(talk);

    for (filed, broken, end) in [(3, 5..40, 40), (5, 45..80, 80)] {
        sheriff.measure(&failing_in(broken.clone()), broken);
        sheriff.delete_database();
        sheriff.tick().await;
        assert_eq!(sheriff.github.issues().len(), filed);

        (filed - 1..=filed).for_each(|number| sheriff.github.maintainer().close(number as u64, "completed"));
        sheriff.delete_database();
        sheriff.assert_idle().await;
        sheriff.measure(&Lab::linux(), end..end + 5);
        sheriff.measure(&windows, end - 35..end + 5);
    }
}
