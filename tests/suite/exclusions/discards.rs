//! `/perf discard` and `perfsheriff discard`.

use super::*;
use crate::support::binary::succeed;

async fn ask(sheriff: &Sheriff, text: &str) -> String {
    sheriff.github.maintainer().comment(1, text);
    sheriff.tick().await;
    next_comment(sheriff, 1)
}

#[tokio::test]
async fn a_discard_by_comment_retracts_the_issue_until_it_is_undone() {
    let sheriff = Sheriff::new();
    file_wrong_runs(&sheriff).await;
    let reply = ask(&sheriff, &format!("/perf discard {} on lab-1", wrong_range())).await;
    assert!(reply.contains("Discarded 6 runs.") && reply.contains(&commit(WRONG.start)[..7]), "{reply}");
    assert!(next_comment(&sheriff, 1).starts_with("**Runs were discarded,**"));
    assert_eq!((counted_runs(&sheriff).await, are_open(&sheriff)), (WRONG.start, vec![false]));
    assert_survives_the_database(&sheriff).await;

    assert!(ask(&sheriff, &format!("/perf restore {}", wrong_range())).await.contains("Restored 6 runs."));
    assert_eq!((counted_runs(&sheriff).await, are_open(&sheriff)), (WRONG.end, vec![true]));
    assert_survives_the_database(&sheriff).await;
}

#[tokio::test]
async fn a_wrong_or_unauthorised_discard_changes_nothing() {
    let sheriff = Sheriff::new();
    file_wrong_runs(&sheriff).await;
    let (first, last) = (commit(0), commit(5));
    for (words, answer) in [
        ("discard".to_owned(), "needs a commit"),
        ("discard 0000000".to_owned(), "is no measured commit"),
        (format!("discard {first} on lab-9"), "only on lab-1"),
        (format!("discard {last}..{first}"), "ends before it begins"),
        (format!("restore {first}"), "none of those runs is discarded"),
    ] {
        let reply = ask(&sheriff, &format!("/perf {words}")).await;
        assert!(reply.replace('\\', "").contains(answer), "{reply}");
    }
    sheriff.github.person("ann").comment(1, &format!("/perf discard {first}"));
    sheriff.tick().await;
    assert!(next_comment(&sheriff, 1).contains("needs triage or write permission"));
    assert_eq!(counted_runs(&sheriff).await, WRONG.end);
}

#[tokio::test]
async fn a_discard_on_the_command_line_outlasts_the_database_and_spares_a_rerun() {
    let (_project, sheriff) = with_data_branch();
    file_wrong_runs(&sheriff).await;
    let listed = succeed(&mut sheriff.command(&["discard", &wrong_range(), "--dry-run"]));
    sheriff.assert_idle().await;
    assert_eq!(succeed(&mut sheriff.command(&["discard", &wrong_range()])), listed);
    sheriff.delete_database();
    sheriff.add_run("rerun", &Lab::linux().run(WRONG.start));
    sheriff.tick().await;
    assert!(next_comment(&sheriff, 1).starts_with("**Runs were discarded,**"));
    assert_eq!((counted_runs(&sheriff).await, are_open(&sheriff)), (WRONG.start + 1, vec![false]));

    let id = listed.split_whitespace().next().unwrap();
    assert_eq!(succeed(&mut sheriff.command(&["discard", id, "--undo"])).lines().count(), 1);
    sheriff.tick().await;
    assert_eq!(counted_runs(&sheriff).await, WRONG.start + 2);
    assert_survives_the_database(&sheriff).await;
    assert_eq!(sheriff.command(&["discard", "nothing"]).output().unwrap().status.code(), Some(2));
}

#[tokio::test]
async fn a_discard_files_nothing_that_the_first_import_left_out() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux().step(WARM_UP, READER, 1.5), 0..120);
    sheriff.tick().await;
    succeed(&mut sheriff.command(&["discard", &commit(WARM_UP + 5)]));
    sheriff.assert_idle().await;
    assert_eq!((counted_runs(&sheriff).await, are_open(&sheriff)), (119, vec![]));
}

#[tokio::test]
async fn a_range_spares_other_branches() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux(), [0, 2]);
    let mut run = Lab::linux().run(1);
    run["branch"] = "release".into();
    sheriff.add_run("release", &run);
    sheriff.tick().await;
    let range = format!("{}..{}", commit(0), commit(2));
    assert_eq!(succeed(&mut sheriff.command(&["discard", &range])).lines().count(), 2);
}

#[tokio::test]
async fn the_end_of_noise_is_no_improvement_when_it_is_judged_again() {
    let sheriff = Sheriff::new();
    let lab = sheriff.file_a_regression().await;
    ask(&sheriff, "/perf noise").await;
    sheriff.measure(&lab, 34..44);
    sheriff.measure(&Lab::linux(), 44..66);
    sheriff.tick().await;
    assert_eq!(are_open(&sheriff), [false]);
    succeed(&mut sheriff.command(&["discard", &commit(62)]));
    sheriff.tick().await;
    assert_eq!(are_open(&sheriff), [false]);
}
