//! GitHub fails in the middle of a write, and nothing is said twice.

use github::{Client, Credential};
use perfsheriff::state::Clock;
use perfsheriff::tick::tick;
use perfsheriff_core::model::Duration;

use crate::support::binary::succeed;
use crate::support::github::{ACTIONS_TOKEN, Fault, TOKEN};
use crate::support::results::{SETTLE, WARM_UP};
use crate::support::sheriff::Sheriff;

const END: usize = WARM_UP + SETTLE;

#[tokio::test]
async fn an_unanswered_creation_makes_no_second_issue() {
    for fault in
        [Fault::LoseReply, Fault::WorkThenStatus(502), Fault::Status(500), Fault::WorkThenHang, Fault::Hang]
    {
        for token in [TOKEN, ACTIONS_TOKEN] {
            let hangs = matches!(fault, Fault::Hang | Fault::WorkThenHang);
            let mut sheriff = Sheriff::about_to_file(if hangs { "timeout = '1s'" } else { "" });
            sheriff.token = token.to_owned();
            sheriff.github.fail_next("POST", "/issues", fault);
            assert!(sheriff.tick_with_faults().await.has_failures(), "{fault:?}");

            sheriff.configure("");
            sheriff.pass_days(1);
            sheriff.tick().await;
            assert_eq!(sheriff.github.issues().len(), 2, "{fault:?}");
            sheriff.assert_idle().await;
        }
    }
}

#[tokio::test]
async fn an_unanswered_comment_is_not_posted_again() {
    let sheriff = Sheriff::new();
    let lab = sheriff.file_a_regression().await.step(END, "Acme.Json.Reader", 1.0);
    sheriff.measure(&lab, END..END + SETTLE);
    sheriff.github.fail_next("POST", "/comments", Fault::LoseReply);
    sheriff.tick_with_faults().await;
    assert!(sheriff.github.issue(1).is_open(), "the closing waits for its explanation");

    sheriff.tick().await;
    assert!(sheriff.github.next_comment(1).contains("Recovered"));
    assert!(!sheriff.github.issue(1).is_open());
}

#[tokio::test]
async fn nothing_is_filed_while_the_issues_cannot_be_listed() {
    let sheriff = Sheriff::about_to_file("");
    sheriff.tick().await;
    sheriff.delete_database();
    sheriff.github.intercept(|request| {
        (request.method == "GET" && request.path.ends_with("/issues")).then_some(Fault::Status(503))
    });
    assert!(sheriff.tick_with_faults().await.interrupted.is_some());

    sheriff.github.clear_faults();
    sheriff.assert_idle().await;
    assert_eq!(sheriff.github.issues().len(), 2);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_across_ticks() {
    for fault in [
        Fault::RetryAfter { status: 403, seconds: 600 },
        Fault::RateLimit { status: 403, reset_in: 600 },
        Fault::SecondaryLimit { status: 403 },
        Fault::Status(429),
    ] {
        let sheriff = Sheriff::about_to_file("");
        sheriff.github.fail_next("POST", "/issues", fault);
        sheriff.tick_with_faults().await;

        let mark = sheriff.github.mark();
        assert!(sheriff.tick_with_faults().await.interrupted.is_some());
        assert!(sheriff.github.requests_since(mark).is_empty(), "{fault:?}");

        sheriff.pass_days(1);
        sheriff.tick().await;
        assert_eq!(sheriff.github.issues().len(), 2);
    }
}

#[tokio::test]
async fn a_reply_waits_for_a_permission_or_an_outage_but_not_for_what_github_rejects() {
    for (statuses, is_kept) in [([403, 403], true), ([502, 422], true), ([422, 422], false)] {
        let sheriff = Sheriff::new();
        sheriff.file_a_regression().await;
        sheriff.github.maintainer().comment(1, "/perf status");
        for status in statuses {
            sheriff.github.intercept(move |request| {
                (request.is_write() && request.path.ends_with("/comments")).then_some(Fault::Status(status))
            });
            for _ in 0..6 {
                sheriff.tick_with_faults().await;
                sheriff.pass_days(1);
            }
            sheriff.github.clear_faults();
        }
        assert_eq!(sheriff.tick().await.delivered.comments, usize::from(is_kept), "{statuses:?}");
        if is_kept {
            assert!(sheriff.github.next_comment(1).contains("/perf status"));
        }
    }
}

#[tokio::test]
async fn a_new_process_counts_the_writes_of_the_last() {
    let sheriff = Sheriff::about_to_file("");
    let mark = sheriff.github.mark();
    succeed(sheriff.command(&["run", "--once"]).env("PERFSHERIFF_GITHUB__WRITE_INTERVAL", "1s"));
    let written = sheriff.github.writes_since(mark).len();

    let mut bot = sheriff.bot().await;
    let config = &mut bot.config.github;
    config.write_interval = Duration::seconds(1);
    let token = Credential::Token(TOKEN.into());
    bot.github = Some(Client::new(config, &token).unwrap());
    tick(&bot, Clock::at(sheriff.github.now())).await.unwrap();
    assert!(written > 1);
    assert_eq!(bot.github.unwrap().recent_writes().len(), written);
}

#[tokio::test]
async fn an_issue_that_github_refuses_holds_up_no_other() {
    let sheriff = Sheriff::new();
    let lab =
        sheriff.file_a_regression().await.step(END, "Acme.Json.Reader", 1.0).step(END + 3, "Acme.Net", 2.0);
    sheriff.github.refuse_issue(1, Fault::Status(422));
    sheriff.measure(&lab, END..END + 3 + SETTLE);

    assert_eq!(sheriff.tick_with_faults().await.delivered.failed, 1);
    assert_eq!(sheriff.github.issues().len(), 2);
}
