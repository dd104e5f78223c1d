//! Branches that are rewritten, as GitHub and as a local clone show them.

use itertools::Itertools;
use serde_json::json;

use super::*;
use crate::support::github::{Commit, Fault};
use crate::support::results::{SETTLE, commit_time};

const END: usize = WARM_UP + SETTLE;

/// The branch `main`, in a clone or else on GitHub.
struct History {
    sheriff: Sheriff,
    clone: Option<Project>,
    /// Each commit's hash, and the number that gives its time.
    commits: Vec<(String, usize)>,
    made: usize,
    loses_database: bool,
}

impl History {
    /// In every way that must end alike, with the first commits measured as `lab` says.
    fn each(lab: &Lab, count: usize) -> impl Iterator<Item = Self> {
        [(false, false), (false, true), (true, false), (true, true)].into_iter().map(
            move |(is_local, loses_database)| {
                println!("in a clone: {is_local}; losing the database: {loses_database}");
                let clone = is_local.then(Project::new);
                let config =
                    clone.as_ref().map(|clone| format!("clone = '{}'", clone.repository().display()));
                let sheriff = Sheriff::with_config(&config.unwrap_or_default());
                let mut history = Self { sheriff, clone, commits: Vec::new(), made: 0, loses_database };
                history.grow(lab, 0..count, 0);
                history
            },
        )
    }

    /// Adds commits with the times of `numbers`, or `delay` commits later.
    fn push(&mut self, numbers: std::ops::Range<usize>, delay: usize) {
        for dated in numbers.map(|number| number + delay) {
            self.made += 1;
            let hash = match &self.clone {
                Some(clone) => {
                    clone.git(&["commit", "--quiet", "--allow-empty", "--message", &self.made.to_string()]);
                    clone.git(&["rev-parse", "HEAD"])
                }
                None => {
                    let sha = commit(self.made);
                    self.sheriff.github.push(Commit {
                        sha: sha.clone(),
                        time: commit_time(dated),
                        ..Commit::default()
                    });
                    sha
                }
            };
            self.commits.push((hash, dated));
        }
    }

    fn measure(&self, lab: &Lab, places: std::ops::Range<usize>) {
        for place in places {
            let ((hash, dated), mut run) = (&self.commits[place], lab.run(place));
            (run["commit"], run["time"]) = (json!(hash), json!(commit_time(*dated)));
            self.sheriff.add_run(hash, &run);
            self.sheriff.github.set_time(self.sheriff.github.now().max(commit_time(dated + 1)));
        }
    }

    fn grow(&mut self, lab: &Lab, numbers: std::ops::Range<usize>, delay: usize) {
        self.push(numbers.clone(), delay);
        self.measure(lab, numbers);
    }

    /// Makes the branch those commits, and gives the ones that it had.
    fn force(&mut self, commits: Vec<(String, usize)>) -> Vec<(String, usize)> {
        let tip = commits.last().unwrap().0.clone();
        match &self.clone {
            Some(clone) => drop(clone.git(&["reset", "--quiet", "--hard", &tip])),
            None => drop(self.sheriff.github.with_repo(|repo| repo.branches.insert("main".into(), tip))),
        }
        self.sheriff.pass_days(1);
        std::mem::replace(&mut self.commits, commits)
    }

    fn keep(&mut self, count: usize) -> Vec<(String, usize)> {
        self.force(self.commits[..count].to_vec())
    }

    /// Says which issues are open afterwards.
    async fn tick(&self) -> Vec<bool> {
        self.sheriff.tick().await;
        if self.loses_database {
            self.sheriff.delete_database();
        }
        are_open(&self.sheriff)
    }

    #[track_caller]
    fn assert_blames(&self, issue: u64, place: usize) {
        assert_range(&self.sheriff, issue, &self.commits[place - 1].0, &self.commits[place].0);
    }

    async fn assert_settled(&self) {
        self.sheriff.assert_idle().await;
        assert_survives_the_database(&self.sheriff).await;
    }
}

fn slower_from(place: usize) -> Lab {
    Lab::linux().step(place, READER, 1.6)
}

#[tokio::test]
async fn a_rewrite_that_keeps_the_dates_and_is_slower_is_filed() {
    for mut history in History::each(&Lab::linux(), WARM_UP + 30) {
        assert_eq!(history.tick().await, [false; 0]);
        history.keep(WARM_UP);
        history.grow(&slower_from(WARM_UP), WARM_UP..WARM_UP + 30, 0);
        assert_eq!(history.tick().await, [true]);
        history.assert_blames(1, WARM_UP);
        history.assert_settled().await;
        assert_eq!(counted_runs(&history.sheriff).await, WARM_UP + 30);
    }
}

#[tokio::test]
async fn a_rebase_that_keeps_the_culprit_keeps_its_issue() {
    for (delay, culprit) in [(20, WARM_UP + 2), (0, WARM_UP - 3)] {
        for mut history in History::each(&slower_from(WARM_UP), END) {
            assert_eq!(history.tick().await, [true]);
            history.keep(WARM_UP - 4);
            history.push(WARM_UP - 4..END, delay);
            // The new commits are measured a few at a time.
            for (from, to) in [WARM_UP - 4, WARM_UP - 3, WARM_UP + 3, END].into_iter().tuple_windows() {
                history.measure(&slower_from(culprit), from..to);
                assert_eq!(history.tick().await, [true]);
            }
            history.assert_blames(1, culprit);
            history.assert_settled().await;
        }
    }
}

#[tokio::test]
async fn a_squash_keeps_the_issue_open_until_it_has_runs_enough() {
    let lab = slower_from(WARM_UP - 2);
    for mut history in History::each(&slower_from(WARM_UP), END) {
        history.tick().await;
        history.keep(WARM_UP - 2);
        history.grow(&lab, WARM_UP - 2..WARM_UP - 1, 20);
        assert_eq!(history.tick().await, [true]);
        history.grow(&lab, WARM_UP - 1..END, 20);
        assert_eq!(history.tick().await, [true]);
        history.assert_blames(1, WARM_UP - 2);
    }
}

#[tokio::test]
async fn a_reset_that_drops_the_culprit_closes_its_issue_until_the_commits_return() {
    for mut history in History::each(&slower_from(WARM_UP), END) {
        history.tick().await;
        let before = history.keep(WARM_UP);
        assert_eq!(history.tick().await, [false]);
        let comment = next_comment(&history.sheriff, 1);
        assert!(comment.starts_with("**The branch was rewritten.**"), "{comment}");
        assert!(comment.contains(&before[WARM_UP].0[..7]), "{comment}");
        history.assert_settled().await;

        history.force(before);
        assert_eq!(history.tick().await, [true]);
        history.assert_blames(1, WARM_UP);
        history.assert_settled().await;
    }
}

#[tokio::test]
async fn a_dropped_speed_up_blames_nobody_and_a_later_regression_is_new() {
    for mut history in History::each(&Lab::linux().step(WARM_UP, READER, 0.5), WARM_UP + 25) {
        assert_eq!(history.tick().await, [true]);
        history.keep(WARM_UP);
        history.grow(&Lab::linux(), WARM_UP..END, 30);
        assert_eq!(history.tick().await, [false]);
        assert!(next_comment(&history.sheriff, 1).contains("do not show this improvement"));
        history.grow(&slower_from(END), END..END + SETTLE, 30);
        assert_eq!(history.tick().await, [false, true]);
        history.assert_blames(2, END);
    }
}

#[tokio::test]
async fn of_two_regressions_of_one_benchmark_the_one_that_stays_keeps_its_issue() {
    let both = Lab::linux().step(WARM_UP, READER, 2.0).step(END, READER, 2.6);
    for mut history in History::each(&both, END + SETTLE) {
        assert_eq!(history.tick().await, [true, true]);
        history.keep(WARM_UP);
        history.grow(&Lab::linux().step(END, READER, 1.3), WARM_UP..END + SETTLE, 25);
        assert_eq!(history.tick().await, [false, true]);
        next_comment(&history.sheriff, 1);
        history.assert_blames(2, END);
        history.assert_settled().await;
    }
}

#[tokio::test]
async fn an_accepted_regression_is_not_filed_again_after_a_rebase() {
    for mut history in History::each(&slower_from(WARM_UP), END) {
        history.tick().await;
        history.sheriff.github.maintainer().comment(1, "/perf accept");
        assert_eq!(history.tick().await, [false]);
        next_comment(&history.sheriff, 1);
        history.keep(WARM_UP - 2);
        history.grow(&slower_from(WARM_UP), WARM_UP - 2..END, 20);
        assert_eq!(history.tick().await, [false]);
        history.assert_settled().await;
    }
}

#[tokio::test]
async fn an_amended_fix_keeps_the_issue_closed_and_a_dropped_one_reopens_it() {
    let fixed = slower_from(WARM_UP).step(END, READER, 1.0);
    for mut history in History::each(&slower_from(WARM_UP), END) {
        history.tick().await;
        history.grow(&fixed, END..END + SETTLE, 0);
        assert_eq!(history.tick().await, [false]);
        next_comment(&history.sheriff, 1);
        history.keep(END);
        history.grow(&fixed, END..END + 1, 12);
        assert_eq!(history.tick().await, [false]);
        history.keep(END);
        history.grow(&slower_from(WARM_UP), END..END + 1, 18);
        assert_eq!(history.tick().await, [true]);
    }
}

#[tokio::test]
async fn commits_of_another_repository_or_that_are_not_pushed_yet_stay() {
    let mut history = History::each(&Lab::linux(), 5).next().unwrap();
    let elsewhere = Lab::linux().on("lab-2", "linux", "arm64");
    for (lab, number, dated) in [(&elsewhere, 900, 2), (&Lab::linux(), 901, 5)] {
        let mut run = lab.run(number);
        run["time"] = json!(commit_time(dated));
        history.sheriff.add_run(&number.to_string(), &run);
    }
    history.keep(5);
    history.tick().await;
    assert_eq!(counted_runs(&history.sheriff).await, 7);
}

#[tokio::test]
async fn a_rewrite_that_reaches_behind_the_first_import_files_only_what_is_new() {
    const COUNT: usize = WARM_UP + 75;
    let known = Lab::linux().step(WARM_UP - 6, "Acme.Net", 1.5);
    let mut history = History::each(&known, COUNT).next().unwrap();
    assert_eq!(history.tick().await, [false; 0]);
    history.keep(WARM_UP - 8);
    history.grow(&known.step(WARM_UP + 6, READER, 1.6), WARM_UP - 8..COUNT, 0);
    assert_eq!(history.tick().await, [true]);
    history.assert_blames(1, WARM_UP + 6);
    history.assert_settled().await;
}

#[tokio::test]
async fn a_clone_keeps_the_commits_that_are_not_pushed_or_not_checked_out() {
    let mut history = History::each(&Lab::linux(), 4).nth(2).unwrap();
    let git =
        |history: &History, line: &str| history.clone.as_ref().unwrap().git(&line.split(' ').collect_vec());
    let counted = async |history: &History| {
        history.tick().await;
        counted_runs(&history.sheriff).await
    };
    git(&history, "branch --move master");
    git(&history, "checkout --quiet -b topic HEAD~2");
    assert_eq!(counted(&history).await, 4);

    git(&history, "checkout --quiet master");
    git(&history, "update-ref refs/remotes/origin/master HEAD");
    history.grow(&Lab::linux(), 4..7, 0);
    assert_eq!(counted(&history).await, 7);

    git(&history, "update-ref refs/remotes/origin/master HEAD");
    git(&history, "update-ref refs/remotes/origin/master HEAD~2");
    assert_eq!(counted(&history).await, 5);
}

#[tokio::test]
async fn github_answers_for_a_stale_clone() {
    let mut history = History::each(&Lab::linux(), 6).nth(2).unwrap();
    let _stale = history.clone.take();
    for (sha, dated) in history.commits.clone() {
        history.sheriff.github.push(Commit { sha, time: commit_time(dated), ..Commit::default() });
    }
    history.grow(&Lab::linux(), 6..20, 0);
    history.tick().await;
    assert_eq!(counted_runs(&history.sheriff).await, 20);

    history.keep(3);
    history.grow(&Lab::linux(), 3..5, 20);
    history.tick().await;
    assert_eq!(counted_runs(&history.sheriff).await, 5);
    history.assert_settled().await;
}

#[tokio::test]
async fn a_new_database_leaves_out_the_dropped_commits_of_pooled_hosts() {
    let mut history = History::each(&Lab::linux(), 0).next().unwrap();
    for place in 0..12 {
        history.grow(&Lab::linux().on(&format!("pod-{place}"), "linux", "x64"), place..place + 1, 0);
    }
    history.keep(9);
    history.tick().await;
    assert_eq!(counted_runs(&history.sheriff).await, 9);
}

#[tokio::test]
async fn an_issue_whose_results_have_expired_is_not_retracted() {
    let mut history = History::each(&slower_from(WARM_UP), END).next().unwrap();
    history.tick().await;
    remove_results(&history.sheriff);
    history.sheriff.delete_database();
    history.grow(&slower_from(WARM_UP), END..END + 4, 0);
    history.keep(END + 3);
    assert_eq!(history.tick().await, [true]);
}

#[tokio::test]
async fn a_rewrite_is_followed_though_github_cannot_compare_the_commits() {
    let mut history = History::each(&Lab::linux(), 8).next().unwrap();
    history.tick().await;
    history.keep(5);
    history
        .sheriff
        .github
        .intercept(|request| request.path.contains("/compare/").then_some(Fault::Status(502)));
    history.tick().await;
    assert_eq!(counted_runs(&history.sheriff).await, 5);
}

/// An issue is open, and its culprit has just been rebased and measured again.
async fn rebased_on_github(loses_database: bool) -> History {
    let lab = slower_from(WARM_UP);
    let mut history = History::each(&lab, END).nth(usize::from(loses_database)).unwrap();
    assert_eq!(history.tick().await, [true]);
    history.keep(WARM_UP - 2);
    history.grow(&lab, WARM_UP - 2..END, 3);
    history
}

#[tokio::test]
async fn new_runs_wait_while_github_cannot_show_their_branch() {
    for loses_database in [false, true] {
        let history = rebased_on_github(loses_database).await;
        let (github, mark) = (&history.sheriff.github, history.sheriff.github.mark());
        github.intercept(|request| request.path.ends_with("/commits").then_some(Fault::Status(502)));
        assert!(history.sheriff.tick_with_faults().await.interrupted.unwrap().contains("502"));
        assert_eq!(github.writes_since(mark), Vec::<String>::new());

        github.clear_faults();
        assert_eq!(history.tick().await, [true]);
        history.assert_blames(1, WARM_UP);
    }
}

#[tokio::test]
async fn new_runs_do_not_wait_for_ever() {
    let lab = slower_from(WARM_UP);
    let mut history = History::each(&lab, WARM_UP).next().unwrap();
    history.tick().await;
    history.grow(&lab, WARM_UP..END, 0);
    let sheriff = &history.sheriff;
    sheriff.github.intercept(|request| request.path.ends_with("/commits").then_some(Fault::Status(502)));
    for _ in 0..3 {
        assert!(sheriff.tick_with_faults().await.interrupted.is_some());
        sheriff.pass_days(1);
    }
    assert_eq!(history.tick().await, [true]);
}

#[tokio::test]
async fn a_new_database_follows_a_rewrite_though_github_cannot_compare_the_commits() {
    let history = rebased_on_github(true).await;
    let github = &history.sheriff.github;
    github.intercept(|request| request.path.contains("/compare/").then_some(Fault::Status(502)));
    history.sheriff.tick().await;
    assert_eq!(counted_runs(&history.sheriff).await, END);
    assert_eq!(are_open(&history.sheriff), [true]);
}

#[tokio::test]
async fn a_rewrite_is_followed_in_the_tick_in_which_an_alias_moves_the_runs() {
    for alias in [
        "from = { benchmark = 'Acme.Net.*' }\nto = { benchmark = 'Acme.Web.*' }",
        "from = { machine = 'lab-1' }\nto = { machine = 'lab-9' }",
    ] {
        let history = rebased_on_github(false).await;
        history.sheriff.configure(&format!("[[aliases]]\n{alias}"));
        assert_eq!(history.tick().await, [true], "{alias}");
        history.assert_blames(1, WARM_UP);
    }
}

#[tokio::test]
async fn an_earlier_database_calls_off_the_issue_that_it_was_about_to_create_before_a_rewrite() {
    let lab = slower_from(WARM_UP);
    let mut history = History::each(&lab, END).next().unwrap();
    let database = history.sheriff.path("perfsheriff.db");
    history.sheriff.github.fail_next("POST", "/issues", Fault::Status(502));
    history.sheriff.tick_with_faults().await;
    let earlier = std::fs::read(&database).unwrap();
    history.sheriff.delete_database();
    assert_eq!(history.tick().await, [true]);

    history.keep(WARM_UP - 2);
    history.grow(&lab, WARM_UP - 2..END, 3);
    history.sheriff.delete_database();
    std::fs::write(database, earlier).unwrap();
    assert_eq!(history.tick().await, [true]);
    history.assert_blames(1, WARM_UP);
}
