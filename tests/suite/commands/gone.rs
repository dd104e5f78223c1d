//! Issues that are deleted or transferred, and repositories that are renamed.

use std::fs;

use super::{END, assert_says, with_an_issue};
use crate::archive::archiving;
use crate::support::github::{ACTIONS_TOKEN, BOT, Fault, Pull, Role, TOKEN};
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::sheriff::Sheriff;

const ELSEWHERE: &str = "acme/elsewhere";

fn recovering(lab: &Lab) -> Lab {
    lab.clone().step(END, "Acme.Json.Reader", 1.0)
}

#[tokio::test]
async fn an_issue_that_is_gone_is_not_filed_again_by_a_new_database() {
    for fate in ["deleted", "transferred", "transferred out of sight"] {
        let (project, sheriff, _) = archiving();
        let lab = sheriff.file_a_regression().await;
        sheriff.delete_database();
        if fate == "deleted" {
            sheriff.github.maintainer().delete_issue(1);
        } else {
            sheriff.github.maintainer().transfer(1, ELSEWHERE);
        }
        if fate == "transferred out of sight" {
            sheriff.github.repo(ELSEWHERE).grant(BOT, Role::None);
        }
        sheriff.assert_idle().await;
        let tip = project.git(&["rev-parse", "data"]);
        sheriff.assert_settled().await;
        assert_eq!(project.git(&["rev-parse", "data"]), tip, "{fate}");

        sheriff.go_on(&lab.step(END, "Acme.Net", 2.0), END).await;
        let [new] = &sheriff.github.issues()[..] else { panic!("{fate}: only what is new is filed") };
        assert!(!new.body.contains("Acme.Json.Reader"), "{fate}");
    }
}

#[tokio::test]
async fn an_older_database_does_not_file_what_was_filed_and_deleted_since() {
    let (_project, sheriff, _) = archiving();
    let lab = Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5);
    sheriff.measure(&lab, 0..WARM_UP);
    sheriff.tick().await;
    let older = fs::read(sheriff.path("perfsheriff.db")).unwrap();
    sheriff.go_on(&lab, WARM_UP).await;
    sheriff.github.maintainer().delete_issue(1);

    sheriff.delete_database();
    fs::write(sheriff.path("perfsheriff.db"), older).unwrap();
    sheriff.assert_idle().await;
}

#[tokio::test]
async fn issues_from_before_the_data_branch_are_recorded_too() {
    let (_project, sheriff, config) = archiving();
    sheriff.configure("");
    sheriff.file_a_regression().await;
    sheriff.configure(&config);
    sheriff.tick().await;
    sheriff.github.maintainer().delete_issue(1);
    sheriff.assert_settled().await;
}

#[tokio::test]
async fn a_new_database_follows_an_issue_to_another_repository_and_from_another_login() {
    let (_project, mut sheriff, _) = archiving();
    sheriff.token = ACTIONS_TOKEN.to_owned();
    let lab = sheriff.file_a_regression().await;
    sheriff.ask(1, "/perf status").await;
    let moved = sheriff.github.maintainer().transfer(1, ELSEWHERE);
    sheriff.token = TOKEN.to_owned();
    sheriff.delete_database();
    sheriff.go_on(&recovering(&lab), END).await;

    let elsewhere = sheriff.github.repo(ELSEWHERE);
    assert_says(&elsewhere.next_comment(moved), "Recovered");
    assert!(!elsewhere.issue(moved).is_open() && sheriff.github.issues().is_empty());
}

#[tokio::test]
async fn an_issue_of_an_earlier_personal_token_is_not_filed_again() {
    for role in [Role::Write, Role::Read] {
        let (_project, mut sheriff, config) = archiving();
        let lab = sheriff.file_a_regression().await;
        sheriff.github.grant(BOT, role);
        sheriff.token = ACTIONS_TOKEN.to_owned();
        sheriff.delete_database();
        sheriff.assert_idle().await;

        if role == Role::Read {
            sheriff.github.maintainer().comment(1, "Is this still followed?");
            sheriff.measure(&recovering(&lab), END..END + SETTLE);
            sheriff.assert_idle().await;
            sheriff.configure(&format!("logins = ['{BOT}']\n{config}"));
        }
        sheriff.go_on(&recovering(&lab), END).await;
        assert_says(&sheriff.github.next_comment(1), "Recovered");
    }
}

#[tokio::test]
async fn what_was_decided_outlasts_a_deleted_issue_or_reply() {
    let (_project, sheriff, _) = archiving();
    sheriff.file_a_regression().await;
    let pull = sheriff.github.person("ann").open_pull("Docs", Pull::default());
    sheriff.ask(1, "/perf mute Acme.Net.*").await;
    sheriff.ask(pull, "/perf mute Acme.Text.*").await;
    sheriff.github.maintainer().delete_issue(1);
    sheriff.github.maintainer().delete_comment(sheriff.github.issue(pull).comments[1].id);
    sheriff.assert_settled().await;
    let status = sheriff.ask(pull, "/perf status").await;
    assert!(status.contains("`Acme.Net.*`") && status.contains("`Acme.Text.*`"), "{status}");
}

#[tokio::test]
async fn a_transfer_to_where_the_token_has_no_rights_fails_no_tick() {
    for target in ["public", "private", "forbidden", "source_repo"] {
        let mut sheriff = Sheriff::new();
        sheriff.token = ACTIONS_TOKEN.to_owned();
        let elsewhere = sheriff.github.repo(ELSEWHERE);
        if target == "source_repo" {
            sheriff.configure(&format!("source_repo = '{ELSEWHERE}'"));
        }
        let lab = sheriff.file_a_regression().await;
        let moved = sheriff.github.maintainer().transfer(1, ELSEWHERE);
        elsewhere.with_repo(|repo| repo.private = target == "private");
        sheriff.github.intercept(move |request| {
            (target == "forbidden" && request.path.starts_with("/repositories/"))
                .then_some(Fault::Status(403))
        });
        sheriff.go_on(&recovering(&lab), END).await;
        if target == "source_repo" {
            // There the writes wait for the permission.
            sheriff.token = TOKEN.to_owned();
            sheriff.configure(&format!("source_repo = '{ELSEWHERE}'\nlogins = ['github-actions[bot]']"));
            sheriff.tick().await;
            assert_says(&elsewhere.next_comment(moved), "Recovered");
        }
        sheriff.assert_idle().await;
        assert!(sheriff.github.issues().is_empty(), "{target}");
    }
}

#[tokio::test]
async fn an_issue_is_let_go_when_the_repository_that_it_went_to_is_hidden_later() {
    let (sheriff, lab) = with_an_issue().await;
    sheriff.github.maintainer().transfer(1, ELSEWHERE);
    let lab = lab.step(END, "Acme.Json.Reader.Small", 1.0);
    sheriff.go_on(&lab, END).await;
    assert_says(&sheriff.github.repo(ELSEWHERE).issue(1).body, "recovered");

    sheriff.github.repo(ELSEWHERE).grant(BOT, Role::None);
    sheriff.measure(&lab.step(END + SETTLE, "Acme.Json.Reader", 1.0), END + SETTLE..END + 2 * SETTLE);
    sheriff.assert_idle().await;
}

#[tokio::test]
async fn a_reply_to_a_thread_that_has_left_is_dropped() {
    for is_deleted in [true, false] {
        let sheriff = Sheriff::new();
        let issue = sheriff.github.person("ann").open_issue("A question", "");
        sheriff.github.maintainer().comment(issue, "/perf help");
        sheriff.github.fail_next("POST", "/comments", Fault::Status(502));
        sheriff.tick_with_faults().await;
        if is_deleted {
            sheriff.github.maintainer().delete_issue(issue);
        } else {
            sheriff.github.maintainer().transfer(issue, ELSEWHERE);
        }
        sheriff.assert_idle().await;
    }
}

#[tokio::test]
async fn a_renamed_repository_is_still_the_bots_own() {
    let sheriff = Sheriff::new();
    let old = sheriff.github.person("ann").open_issue("From before the bot came", "");
    sheriff.github.maintainer().comment(old, "/perf mute *");
    sheriff.pass_days(400);
    let lab = Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5);
    sheriff.go_on(&lab, 0).await;
    sheriff.github.rename("acme/gadgets");
    sheriff.assert_settled().await;

    sheriff.measure(&lab, SETTLE..END);
    assert_eq!(sheriff.tick().await.delivered.opened.len(), 1);
    let pull = sheriff.github.person("ann").open_pull("Check every byte", Pull::default());
    sheriff.ask(old + 1, &format!("/perf culprit #{pull}")).await;
    assert_says(&sheriff.github.next_comment(pull), "#2");
    sheriff.assert_settled().await;
}

#[tokio::test]
async fn an_old_mute_is_found_in_a_renamed_repository() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux(), 0..2);
    let pull = sheriff.github.person("ann").open_pull("Docs", Pull::default());
    sheriff.ask(pull, "/perf mute Acme.Net.*").await;
    sheriff.pass_days(1);
    let talk = sheriff.github.person("ann").open_issue("A long talk", "");
    for _ in 0..1100 {
        sheriff.github.person("ann").comment(talk, "Me too.");
    }
    sheriff.pass_days(10);
    sheriff.github.rename("acme/gadgets");
    sheriff.delete_database();
    sheriff.tick().await;
    assert_says(&sheriff.ask(pull, "/perf status").await, "`Acme.Net.*`");
}
