//! GitHub answers 403 for other reasons than a permission that the operator forgot.

use super::{assert_says, with_an_issue};
use crate::archive::archiving;
use crate::support::github::{ACTIONS_TOKEN, BOT, Pull, Role};
use crate::support::results::Lab;
use crate::support::sheriff::Sheriff;

const SOURCE: &str = "source_repo = 'upstream/source'";

#[tokio::test]
async fn a_locked_pull_request_gets_no_comment_and_fails_no_tick() {
    let (_project, mut sheriff, _) = archiving();
    sheriff.token = ACTIONS_TOKEN.to_owned();
    sheriff.file_a_regression().await;
    let pull = sheriff.github.person("ann").open_pull("Check every byte", Pull::default());
    sheriff.github.maintainer().lock(pull);
    sheriff.github.maintainer().comment(pull, "/perf mute Acme.Net.*");
    sheriff.ask(1, &format!("/perf culprit #{pull}")).await;
    sheriff.assert_idle().await;

    sheriff.pass_days(30);
    sheriff.delete_database();
    assert_says(&sheriff.ask(1, "/perf status").await, "`Acme.Net.*`");
    assert_eq!(sheriff.github.issue(pull).comments.len(), 1);
}

#[tokio::test]
async fn a_full_thread_fails_no_tick() {
    let (sheriff, _) = with_an_issue().await;
    sheriff
        .github
        .with_repo(|repo| repo.issues.get_mut(&1).unwrap().comments.resize(2499, Default::default()));
    sheriff.github.maintainer().comment(1, "/perf noise");
    sheriff.tick().await;
    assert_eq!(sheriff.state(1), "not_planned");
    sheriff.assert_idle().await;
}

#[tokio::test]
async fn where_permissions_cannot_be_seen_those_in_the_issues_repository_count() {
    let sheriff = Sheriff::with_config(&format!("{SOURCE}\n[jobs]\nallow = ['jo']"));
    let source = sheriff.github.repo("upstream/source");
    source.grant(BOT, Role::Read);
    sheriff.measure(&Lab::linux(), 0..2);
    let pull = source.person("ann").open_pull("Docs", Pull::default());
    for (login, command, answer) in [
        ("ann", "mute *", "needs triage or write permission in `acme/widgets`"),
        ("maintainer", "mute Acme.Net.*", "Acme.Net.*"),
        ("maintainer", "cancel", "cannot see permissions in `upstream/source`"),
        ("jo", "cancel", "job"),
    ] {
        let comment = source.person(login).comment(pull, &format!("/perf {command}"));
        sheriff.tick().await;
        assert_says(&super::answer_in(&source.next_comment(pull)), answer);
        let reaction = if answer.contains('`') { "confused" } else { "+1" };
        assert_eq!(source.reactions(comment), [reaction], "{login}: {command}");
    }
}

#[tokio::test]
async fn a_command_where_the_token_cannot_reply_fails_no_tick() {
    let mut sheriff = Sheriff::with_config(SOURCE);
    sheriff.token = ACTIONS_TOKEN.to_owned();
    sheriff.measure(&Lab::linux(), 0..2);
    let source = sheriff.github.repo("upstream/source");
    let pull = source.person("ann").open_pull("Docs", Pull::default());
    source.person("ann").comment(pull, "/perf mute *");
    sheriff.tick().await;
    let issue = sheriff.github.person("ann").open_issue("A question", "");
    assert_says(&sheriff.ask(issue, "/perf status").await, "Nothing is muted");
}

#[test]
fn check_says_what_a_token_without_push_rights_cannot_do() {
    let mut sheriff = Sheriff::with_config(SOURCE);
    let source = sheriff.github.repo("upstream/source");
    let check = |sheriff: &Sheriff| {
        let output = sheriff.command(&["check"]).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    assert!(!check(&sheriff).1.contains("warning  upstream/source"));

    source.grant(BOT, Role::Read);
    let (passes, printed) = check(&sheriff);
    assert!(passes && printed.contains("commands go by permissions in acme/widgets"), "{printed}");
    sheriff.token = ACTIONS_TOKEN.to_owned();
    assert_says(&check(&sheriff).1, "the bot cannot comment there");

    sheriff.configure(&format!("{SOURCE}\n[[jobs.targets]]\nname = 'arm'\nruns_on = ['arm']"));
    sheriff.github.rename("acme/gadgets");
    let (passes, printed) = check(&sheriff);
    assert!(!passes && printed.contains("nobody can start a job"), "{printed}");
    assert_says(&printed, "renamed to acme/gadgets");
}
