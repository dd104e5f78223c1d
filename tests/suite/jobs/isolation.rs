//! Other people's code runs on the bot's machine only where it cannot read the bot's secrets.

use std::fs;

use super::assert_holds;
use crate::support::binary::output;
use crate::support::github::{Commit, Pull};
use crate::support::project::{Project, eventually};
use crate::support::sheriff::Sheriff;

const BINARY: &str = env!("CARGO_BIN_EXE_perfsheriff");
/// Hides the bot's process, and none of its files.
const UNSHARE: &str = "'unshare', '--map-root-user', '--pid', '--fork', '--mount-proc'";

/// A bot with a home folder of its own, and an open pull request that halves the time.
struct Machine {
    project: Project,
    sheriff: Sheriff,
    pull: u64,
    head: String,
}

impl Machine {
    fn new(program: &str, bench: &str) -> Self {
        let project = Project::new();
        let [base, head] = ["1000", "500"].map(|cost| project.commit(cost, "A change"));
        let sheriff = Sheriff::with_config(&format!(
            "[jobs.local]\nenabled = true\nrepository = '{}'\nprogram = [{program}]\n{}{bench}\n\
             [bench.code]\nfile = 'snippets/mine.sh'\nrun = 'sh snippets/mine.sh'",
            project.repository().display(),
            project.bench_table()
        ));
        let github = &sheriff.github;
        github.set_time(jiff::Timestamp::now());
        github.push(Commit { sha: base.clone(), ..Commit::default() });
        github.add_commit(Commit { sha: head.clone(), parents: vec![base.clone()], ..Commit::default() });
        let pull =
            github.person("ann").open_pull("A change", Pull { base, head: head.clone(), ..Pull::default() });
        Self { project, sheriff, pull, head }
    }

    /// The job's answer, and the bot's log.
    fn ask(&self, command: &str) -> (String, String) {
        let (github, mut log) = (&self.sheriff.github, String::new());
        github.maintainer().comment(self.pull, command);
        let expected = github.issue(self.pull).comments.len() + 2;
        eventually("the answer comes", || {
            log +=
                &output(self.sheriff.command(&["run", "--once"]).env("HOME", self.project.folder())).stderr;
            github.issue(self.pull).comments.len() == expected
        });
        assert_holds(&github.next_comment(self.pull), &["Comparing"]);
        (github.next_comment(self.pull), log)
    }

    fn assert_refused(&self, command: &str, cause: &str) {
        let (answer, log) = self.ask(command);
        assert_holds(&answer, &["could read the bot's token", "jobs.local.program"]);
        assert_holds(&log, &[cause]);
        assert!(self.project.journal().is_empty() && !(answer + &log).contains(&self.sheriff.token));
    }
}

#[test]
fn by_default_only_merged_code_runs() {
    let machine = Machine::new("", "");
    machine.assert_refused("/perf bench", "a job can read");
    machine.assert_refused(&format!("/perf bench -commits {}", machine.head), "a job can read");
    machine.assert_refused("/perf bench -commits main,main\n```\ntrue\n```", "a job can read");
    assert_holds(&machine.ask("/perf bench -commits main,main").0, &["same"]);
}

#[test]
fn a_program_that_isolates_nothing_or_shows_nothing_is_not_enough() {
    Machine::new(&format!("'env', '-i', 'PATH=/usr/bin:/bin', '{BINARY}'"), "")
        .assert_refused("/perf bench", "a job can read");
    Machine::new("'true'", "").assert_refused("/perf bench", "could not run `cat`");
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_sandbox_must_hide_each_file_that_holds_a_secret() {
    let machine = Machine::new(&format!("{UNSHARE}, '{BINARY}'"), "");
    let files = [
        machine.project.folder().join(".git-credentials"),
        machine.sheriff.path("secrets.env"),
        machine.project.folder().join(".gitconfig"),
    ];
    for file in files {
        fs::write(&file, format!("# {}\n", machine.sheriff.token)).unwrap();
        machine.assert_refused("/perf bench", &file.file_name().unwrap().to_string_lossy());
        fs::remove_file(file).unwrap();
    }
    assert_holds(&machine.ask("/perf bench").0, &["1 better"]);
}

#[test]
#[ignore = "needs unshare and user namespaces"]
fn a_code_block_is_the_benchmark_where_the_shell_isolates_it() {
    assert_a_code_block_runs(&format!("{UNSHARE}, 'sh', '-ec'"));
}

#[test]
fn a_code_block_is_the_benchmark() {
    // This stands in for a sandbox: it shows no file that is named by its whole path.
    assert_a_code_block_runs(r#"'sh', '-c', 'case $1 in "cat "?/*) ;; *) sh -ec "$1" ;; esac', 'sh'"#);
}

fn assert_a_code_block_runs(shell: &str) {
    let machine = Machine::new("", &format!("shell = [{shell}]"));
    let command = "/perf bench\r\n```sh\r\necho \"BenchmarkMine 100 $(cat built) ns/op\"\r\n```";
    assert_holds(&machine.ask(command).0, &["1 better", "Mine", "| 0.50 |"]);
}
