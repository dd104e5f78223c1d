//! Only code that was there when the comment was written is run.

use jiff::SignedDuration;

use super::{ask, assert_holds, next, with_a_pull};
use crate::support::github::{BOT, Commit, Pull, Role};
use crate::support::results::commit;
use crate::support::sheriff::Sheriff;

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// Commit 4 follows the head of the pull request, and claims to be from 1970.
fn with_a_later_commit() -> (Sheriff, u64) {
    let (sheriff, pull) = with_a_pull("");
    sheriff.github.add_commit(Commit { sha: commit(4), parents: vec![commit(3)], ..Commit::default() });
    sheriff.github.advance(MINUTE);
    (sheriff, pull)
}

async fn assert_refused(sheriff: &Sheriff, number: u64, head: usize) {
    let advice = format!("`-commits {},{}`", commit(1), commit(head));
    assert_holds(&next(sheriff, number).await, &["may have changed", &advice]);
    assert!(sheriff.github.dispatches().is_empty());
}

#[tokio::test]
async fn a_push_after_the_comment_or_in_its_second_waits_for_another_comment() {
    for (is_forced, is_hidden, delay) in
        [(false, false, 30), (false, false, 0), (true, false, 30), (false, true, 30), (false, true, 0)]
    {
        let (sheriff, pull) = with_a_later_commit();
        let github = &sheriff.github;
        github.repo("ann/widgets").with_repo(|fork| fork.private = is_hidden);
        github.repo("ann/widgets").grant(BOT, if is_hidden { Role::None } else { Role::Read });
        github.maintainer().comment(pull, "/perf bench");
        github.advance(SignedDuration::from_secs(delay));
        github.push_to_pull(pull, &commit(4), is_forced);
        assert_refused(&sheriff, pull, 4).await;
        assert_holds(&ask(&sheriff, pull, "/perf bench").await, &["Comparing", &commit(4)]);
    }
}

#[tokio::test]
async fn a_head_that_comes_back_is_not_taken_for_reviewed() {
    let (sheriff, pull) = with_a_later_commit();
    let github = &sheriff.github;
    github.push_to_pull(pull, &commit(4), false);
    github.push_to_pull(pull, &commit(3), true);
    github.advance(MINUTE);
    github.maintainer().comment(pull, "/perf bench");
    github.advance(MINUTE);
    github.push_to_pull(pull, &commit(4), false);
    assert_refused(&sheriff, pull, 4).await;

    // A closed pull request does not show what is pushed to its branch.
    github.person("ann").close(pull, "completed");
    github.maintainer().comment(pull, "/perf bench");
    github.advance(MINUTE);
    github.person("ann").reopen(pull);
    assert_refused(&sheriff, pull, 4).await;
}

#[tokio::test]
async fn an_edit_does_not_vouch_for_a_later_push() {
    let (sheriff, pull) = with_a_later_commit();
    let github = &sheriff.github;
    let comment = github.maintainer().comment(pull, "/perf bench");
    github.advance(MINUTE);
    github.push_to_pull(pull, &commit(4), false);
    github.advance(MINUTE);
    github.maintainer().edit_comment(comment, "/perf bench -arm");
    assert_refused(&sheriff, pull, 4).await;
}

#[tokio::test]
async fn a_pull_request_that_was_opened_after_the_comment_is_not_run() {
    let (sheriff, pull) = with_a_later_commit();
    let github = &sheriff.github;
    github.maintainer().comment(pull, &format!("/perf bench -pr {}", pull + 1));
    github.advance(SignedDuration::from_secs(5));
    github.person("eve").open_pull("Later", Pull { base: commit(2), head: commit(4), ..Pull::default() });
    assert_refused(&sheriff, pull, 4).await;
}

#[tokio::test]
async fn talk_and_pushes_to_other_branches_hold_up_nothing() {
    let (sheriff, pull) = with_a_later_commit();
    let github = &sheriff.github;
    github.push_to_pull(pull, &commit(4), true);
    github.advance(MINUTE);
    github.maintainer().comment(pull, "/perf bench");
    github.advance(MINUTE);
    github.person("ann").comment(pull, "Thanks!");
    github.repo("ann/widgets").push_to_branch("other", &commit(3));
    assert_holds(&next(&sheriff, pull).await, &["Comparing", &commit(4)]);
}

#[tokio::test]
async fn a_branch_means_its_commit_at_the_time_of_the_comment() {
    let (sheriff, pull) = with_a_later_commit();
    let github = &sheriff.github;
    github.push_to_branch("topic", &commit(3));
    github.advance(MINUTE);
    let commands =
        ["main,topic", "main,new", "refs/pull/1/head"].map(|it| format!("/perf bench -commits {it}"));
    github.maintainer().comment(pull, &commands.join("\n"));
    github.advance(MINUTE);
    github.push_to_branch("topic", &commit(4));
    github.push_to_branch("new", &commit(4));
    sheriff.tick().await;
    for part in [commit(3).as_str(), "was pushed after", "other people's pushes"] {
        assert_holds(&github.next_comment(pull), &[part]);
    }
    assert_eq!(github.dispatches().len(), 1);
}
