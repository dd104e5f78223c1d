//! What a new database reads from GitHub, and what reading costs.

use perfsheriff_core::ticket::marker::IssueMarker;
use perfsheriff_core::ticket::region;

use super::{AREAS, END, assert_says, with_an_issue};
use crate::support::github::state::Comment;
use crate::support::github::{ACTIONS_TOKEN, BOT, Fault, Pull};
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::sheriff::Sheriff;

async fn requests_of_a_tick(sheriff: &Sheriff) -> usize {
    let mark = sheriff.github.mark();
    sheriff.tick().await;
    sheriff.github.requests_since(mark).len()
}

/// Adds comments of other people, made just now, a thousand to an issue.
fn add_chatter(sheriff: &Sheriff, thousands: u64) {
    let now = sheriff.github.now();
    for thousand in 0..thousands {
        let number = sheriff.github.person("ann").open_issue("A long talk", "");
        let comment = |index| Comment {
            id: 1_000_000 + thousand * 1000 + index,
            user: Some("ann".into()),
            body: "Me too.".into(),
            created_at: now,
            updated_at: now,
            ..Comment::default()
        };
        sheriff
            .github
            .with_repo(|repo| repo.issues.get_mut(&number).unwrap().comments.extend((0..1000).map(comment)));
    }
}

/// Results can come long after their commits, so no verdict can be placed by its time.
async fn with_an_improvement() -> (Sheriff, Lab) {
    let (sheriff, lab) = (Sheriff::new(), Lab::linux().step(WARM_UP, "Acme.Json.Reader", 0.6));
    sheriff.pass_days(400);
    sheriff.measure(&lab, 0..END);
    sheriff.tick().await;
    (sheriff, lab.step(END, "Acme.Json.Reader", 1.0))
}

#[tokio::test]
async fn the_loss_of_an_accepted_gain_is_filed_by_a_new_or_an_earlier_database() {
    for (by_closing, goes_back) in [(false, false), (false, true), (true, false), (true, true)] {
        let (sheriff, lab) = with_an_improvement().await;
        let earlier = std::fs::read(sheriff.path("perfsheriff.db")).unwrap();
        if by_closing {
            sheriff.github.maintainer().close(1, "completed");
            sheriff.assert_idle().await;
        } else {
            sheriff.ask(1, "/perf accept").await;
        }
        sheriff.delete_database();
        if goes_back {
            std::fs::write(sheriff.path("perfsheriff.db"), earlier).unwrap();
        }
        sheriff.go_on(&lab, END).await;
        assert_says(&sheriff.github.issue(2).title, "3 Regressions in Reader, up to 1.6");
        sheriff.assert_settled().await;
    }
}

#[tokio::test]
async fn a_verdict_reaches_the_rows_that_an_earlier_database_had_yet_to_file() {
    let (sheriff, lab) = (Sheriff::new(), Lab::linux().step(WARM_UP, "Acme.Json.Reader", 0.6));
    sheriff.measure(&lab, 0..END);
    sheriff.github.fail_next("POST", "/issues", Fault::Status(502));
    sheriff.tick_with_faults().await;
    let earlier = std::fs::read(sheriff.path("perfsheriff.db")).unwrap();
    sheriff.delete_database();
    sheriff.tick().await;
    sheriff.ask(1, "/perf accept").await;

    sheriff.delete_database();
    std::fs::write(sheriff.path("perfsheriff.db"), earlier).unwrap();
    sheriff.go_on(&lab.step(END, "Acme.Json.Reader", 1.0), END).await;
    assert_says(&sheriff.github.issue(2).title, "3 Regressions in Reader, up to 1.6");
    sheriff.assert_settled().await;
}

#[tokio::test]
async fn a_change_that_aged_under_a_mute_is_filed_when_a_new_database_ends_it() {
    let sheriff = Sheriff::new();
    let lab = Lab::linux().step(WARM_UP, "Acme.Text", 1.5).step(100, "Acme.Net", 2.0);
    sheriff.measure(&lab, 0..90);
    let talk = sheriff.github.person("ann").open_issue("Flaky sockets", "");
    sheriff.ask(talk, "/perf mute Acme.Net.*").await;
    sheriff.measure(&lab, 90..192);
    sheriff.assert_idle().await;

    sheriff.delete_database();
    sheriff.ask(talk, "/perf unmute *").await;
    assert_eq!(sheriff.github.issues().len(), 2, "what the first import left out stays out");
    assert_says(&sheriff.github.issue(2).title, "Regressions in Socket");
}

#[tokio::test]
async fn a_change_is_filed_however_long_the_database_was_lost() {
    let (sheriff, lab) = with_an_issue().await;
    sheriff.delete_database();
    sheriff.measure(&lab.step(END, "Acme.Net", 2.0), END..END + 80);
    sheriff.tick().await;
    assert_says(&sheriff.github.issue(2).title, "Regressions in Socket");
}

#[tokio::test]
async fn new_settings_file_no_old_change_with_or_without_the_database() {
    for is_lost_at_once in [false, true] {
        let (sheriff, lab) = with_an_issue().await;
        let lab = lab.step(END, "Acme.Net", 1.04);
        sheriff.measure(&lab, END..150);
        sheriff.assert_idle().await;
        sheriff.configure("[detect]\nthreshold = 0.03");
        if is_lost_at_once {
            sheriff.delete_database();
        }
        sheriff.measure(&lab.step(150, "Acme.Text", 1.04), 150..150 + SETTLE);
        sheriff.tick().await;
        assert_says(&sheriff.github.issue(2).title, "Regressions in Search");
        assert_eq!(sheriff.github.issues().len(), 2);
        sheriff.assert_settled().await;
    }
}

#[tokio::test]
async fn a_new_database_needs_as_much_evidence_after_noise_as_the_old_one() {
    let name = "Acme.Net.Socket.Small";
    let lab = Lab::linux().step(WARM_UP, name, 1.5).step(END, name, 1.0).step(60, name, 1.014);
    let mut filed_for = Vec::new();
    for is_noise in [false, true] {
        let sheriff = Sheriff::with_config("[detect]\nthreshold = 0.01");
        sheriff.measure(&lab, 0..END);
        sheriff.tick().await;
        if is_noise {
            sheriff.ask(1, "/perf noise").await;
        }
        sheriff.measure(&lab, END..60);
        if sheriff.tick().await.delivered.comments > 0 {
            assert_says(&sheriff.github.next_comment(1), "Recovered");
        }
        for number in 60..68 {
            sheriff.measure(&lab, [number]);
            if !sheriff.tick().await.delivered.opened.is_empty() {
                filed_for.push(if is_noise { "noise" } else { "no verdict" });
                break;
            }
            sheriff.delete_database();
            sheriff.assert_idle().await;
        }
    }
    assert_eq!(filed_for, ["no verdict"]);
}

#[tokio::test]
async fn a_command_given_while_the_database_was_lost_is_answered() {
    let (sheriff, _) = with_an_issue().await;
    sheriff.ask(1, "/perf noise *Small").await;
    sheriff.delete_database();
    sheriff.github.maintainer().comment(1, "/perf accept *Large");
    let talk = sheriff.github.person("ann").open_issue("A question", "");
    sheriff.github.maintainer().comment(talk, "/perf mute Acme.Net.*");
    sheriff.pass_days(60);
    sheriff.tick().await;
    assert_says(&sheriff.github.next_comment(talk), "Muted");
    assert_says(&sheriff.github.next_comment(1), "1 row is still open");
}

#[tokio::test]
async fn old_commands_from_before_the_bot_came_are_not_answered() {
    let sheriff = Sheriff::new();
    let issue = sheriff.github.person("ann").open_issue("A question", "");
    sheriff.github.maintainer().comment(issue, "/perf run");
    sheriff.pass_days(8);
    sheriff.assert_idle().await;
    assert_says(&sheriff.ask(issue, "/perf help").await, "Start a line");
}

#[tokio::test]
async fn a_reply_that_someone_else_pasted_has_no_effect() {
    let (original, _) = with_an_issue().await;
    original.github.maintainer().comment(1, "/perf mute Acme.*");
    original.tick().await;

    let (sheriff, _) = with_an_issue().await;
    sheriff.github.person("ann").comment(1, &original.github.next_comment(1));
    sheriff.assert_settled().await;
    assert_says(&sheriff.ask(1, "/perf status").await, "Nothing is muted");
}

#[tokio::test]
async fn replies_of_an_actions_token_and_of_an_earlier_login_are_read() {
    let (mut sheriff, _) = with_an_issue().await;
    sheriff.ask(1, "/perf mute Acme.Net.*").await;
    sheriff.token = ACTIONS_TOKEN.to_owned();
    sheriff.configure(&format!("logins = ['{BOT}']"));
    sheriff.ask(1, "@github-actions mute Acme.Text.*").await;
    sheriff.assert_settled().await;
    let status = sheriff.ask(1, "/perf status").await;
    assert!(status.contains("`Acme.Net.*`") && status.contains("`Acme.Text.*`"), "{status}");
}

#[tokio::test]
async fn nothing_is_filed_until_every_old_reply_is_read() {
    let (sheriff, lab) = with_an_issue().await;
    sheriff.ask(1, "/perf mute Acme.Net.*").await;
    sheriff.measure(&lab.step(END, "Acme.Net", 2.0), END..END + SETTLE);
    add_chatter(&sheriff, 2);
    sheriff.pass_days(10);
    sheriff.delete_database();

    sheriff.github.fail_next("GET", "/issues/1/comments", Fault::RateLimit { status: 403, reset_in: 600 });
    let summary = sheriff.tick_with_faults().await;
    assert!(summary.interrupted.is_some() && summary.delivered.opened.is_empty());
    sheriff.pass_days(1);
    sheriff.assert_idle().await;
}

#[tokio::test]
async fn a_rebuild_among_100_000_other_comments_takes_few_requests() {
    let sheriff = Sheriff::with_config(AREAS);
    sheriff.file_a_regression().await;
    sheriff.github.next_comment(1);
    sheriff.ask(1, "/perf noise *Small").await;
    let pull = sheriff.github.person("ann").open_pull("Docs", Pull::default());
    sheriff.ask(pull, "/perf subscribe area-Net").await;
    sheriff.pass_days(1);
    add_chatter(&sheriff, 100);
    sheriff.pass_days(10);
    sheriff.delete_database();

    let requests = requests_of_a_tick(&sheriff).await;
    assert!(requests <= 30, "{requests}");
    let status = sheriff.ask(1, "/perf status").await;
    assert!(status.contains("Open: 2 of 3 rows") && status.contains("subscribed to `area-Net`"), "{status}");
}

#[tokio::test]
async fn an_idle_tick_costs_the_same_few_requests_with_5_or_500_issues_open() {
    for (config, repositories) in [("", 1), ("source_repo = 'acme/source'", 2)] {
        let sheriff = Sheriff::with_config(config);
        sheriff.github.repo("acme/source");
        sheriff.file_a_regression().await;
        let first = sheriff.github.issue(1);
        let marker = region::marker_in(&first.body).unwrap();
        let mut costs = Vec::new();
        for open in [5, 500] {
            for number in sheriff.github.issues().len()..open {
                let marker = IssueMarker {
                    id: perfsheriff_core::model::TicketId(number.to_string()),
                    ..marker.clone()
                };
                let body = region::replace("", &marker, "A report.", None).unwrap();
                let issue = sheriff.github.person(BOT).open_issue(&first.title, &body);
                sheriff.github.person("ann").comment(issue, "Me too.");
            }
            sheriff.ask(1, "/perf status").await;
            sheriff.tick().await;
            costs.push(requests_of_a_tick(&sheriff).await);
        }
        assert!(costs[0] == costs[1] && costs[0] <= 1 + 2 * repositories, "{costs:?}");
    }
}

#[tokio::test]
async fn a_duplicate_that_a_lost_database_left_half_written_is_finished() {
    for unwritten in ["/issues/1", "/issues/2"] {
        let sheriff = Sheriff::about_to_file("");
        sheriff.tick().await;
        sheriff.github.maintainer().comment(2, "/perf duplicate #1");
        sheriff.github.fail_next("PATCH", unwritten, Fault::Status(500));
        sheriff.tick_with_faults().await;
        assert_says(&sheriff.github.next_comment(2), "Duplicate of #1");
        sheriff.delete_database();
        sheriff.tick().await;
        assert_says(&sheriff.github.issue(1).title, "6 Regressions");
        assert_eq!((sheriff.state(2), sheriff.github.issues().len()), ("duplicate".to_owned(), 2));
        sheriff.assert_settled().await;
    }
}

#[tokio::test]
async fn a_duplicate_that_a_lost_database_carried_out_but_did_not_answer_is_finished() {
    let (sheriff, lab) = with_an_issue().await;
    sheriff.go_on(&lab.step(END, "Acme.Net.Socket", 1.4), END).await;
    sheriff.github.maintainer().comment(2, "/perf duplicate #1");
    sheriff.github.fail_next("POST", "/issues/2/comments", Fault::Status(500));
    sheriff.tick_with_faults().await;
    assert_says(&sheriff.github.issue(1).body, "Acme.Net.Socket");
    sheriff.delete_database();
    sheriff.tick().await;
    assert_says(&sheriff.github.next_comment(2), "Moved 3 rows there");
    assert_says(&sheriff.github.issue(1).title, "6 Regressions");
    assert_eq!((sheriff.state(2), sheriff.github.issues().len()), ("duplicate".to_owned(), 2));
    sheriff.assert_settled().await;
}

#[tokio::test]
async fn a_split_that_a_lost_database_left_half_written_is_finished() {
    let (sheriff, _) = with_an_issue().await;
    sheriff.github.maintainer().comment(1, "/perf split *Large");
    sheriff.github.fail_next("PATCH", "/issues/1", Fault::Status(500));
    assert_eq!(sheriff.tick_with_faults().await.delivered.opened.len(), 1);
    sheriff.delete_database();
    sheriff.tick().await;
    assert_says(&sheriff.github.next_comment(1), "Moved 1 row to the new issue #2");
    assert_says(&sheriff.github.issue(1).title, "2 Regressions");
    sheriff.assert_settled().await;
}

#[tokio::test]
async fn a_split_takes_along_no_verdict_that_was_given_after_it() {
    let (sheriff, _) = with_an_issue().await;
    // The new issue cannot be created yet, so the reply to `noise` comes before the reply to `split`.
    sheriff.github.intercept(|request| {
        (request.is_write() && request.path.ends_with("/issues")).then_some(Fault::Status(500))
    });
    for command in ["/perf split *Large", "/perf noise *Small"] {
        sheriff.github.advance(jiff::SignedDuration::from_mins(1));
        sheriff.github.maintainer().comment(1, command);
        sheriff.tick_with_faults().await;
    }
    sheriff.github.clear_faults();
    sheriff.tick().await;
    assert_says(&sheriff.github.next_comment(1), "/perf noise");
    assert_says(&sheriff.github.next_comment(1), "Moved 1 row to the new issue #2");
    sheriff.assert_settled().await;
    assert_eq!(sheriff.triage_labels(2), ["untriaged"]);
}

#[tokio::test]
async fn an_issue_that_was_reopened_while_the_database_was_lost_is_followed_again() {
    let (sheriff, lab) = with_an_issue().await;
    sheriff.ask(1, "/perf accept").await;
    sheriff.delete_database();
    sheriff.github.maintainer().reopen(1);
    sheriff.tick().await;
    sheriff.go_on(&lab.step(END, "Acme.Json.Reader", 1.0), END).await;
    assert_says(&sheriff.github.next_comment(1), "Recovered");
    assert_eq!((sheriff.state(1), sheriff.github.issues().len()), ("completed".to_owned(), 1));
}
