//! The shell steps of action.yml, run as a runner would run them.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use regex::{Captures, Regex};
use sha2::{Digest, Sha256};

use crate::sources::web::Web;
use crate::support::binary::{Output, output, project, succeed};
use crate::support::github::ACTIONS_TOKEN;
use crate::support::project::Project;
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::sheriff::Sheriff;

/// A job in the bot's folder, and a release whose binary hands over to the one under test.
struct Job {
    sheriff: Sheriff,
    releases: Web,
    archive: String,
}

impl Job {
    fn new(config: &str) -> Self {
        let (sheriff, releases) = (Sheriff::with_config(config), Web::start());
        let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_perfsheriff"));
        fs::write(sheriff.path("perfsheriff"), script).unwrap();
        let pack = "chmod +x perfsheriff && tar -czf release.tgz perfsheriff";
        succeed(Command::new("sh").args(["-c", pack]).current_dir(sheriff.folder()));
        let bytes = fs::read(sheriff.path("release.tgz")).unwrap();
        let version = env!("CARGO_PKG_VERSION");
        let archive = format!("/home/perfsheriff/releases/download/v{version}/perfsheriff-Linux-X64.tar.gz");
        releases
            .put(&format!("{archive}.sha256"), format!("{}  name\n", hex::encode(Sha256::digest(&bytes))));
        releases.put(&archive, bytes);
        Self { sheriff, releases, archive }
    }

    /// The output of the last step that ran.
    fn run(&self, inputs: &[(&str, &str)]) -> Output {
        let action = fs::read_to_string(project("action.yml")).unwrap();
        let field =
            |text: &str, pattern: &str| Some(Regex::new(pattern).unwrap().captures(text)?[1].to_owned());
        let input = |name: &str| match inputs.iter().find(|(given, _)| *given == name) {
            Some((_, value)) => (*value).to_owned(),
            None => field(&action, &format!(r"\n  {name}:\n.*\n    default: '?([^'\n]*)")).expect(name),
        };
        let evaluate = |text: &str| {
            let expression = |kind: &str| Regex::new(&format!(r"\$\{{\{{ {kind}\.(\S+) \}}\}}")).unwrap();
            let text = expression("inputs").replace_all(text, |found: &Captures| input(&found[1]));
            let context = |found: &Captures| match &found[1] {
                "token" => ACTIONS_TOKEN.to_owned(),
                "api_url" => self.sheriff.github.url(),
                "action_repository" => "home/perfsheriff".to_owned(),
                other => panic!("no context github.{other}"),
            };
            expression("github").replace_all(&text, context).into_owned()
        };
        fs::write(self.sheriff.path("path"), "").unwrap();
        let (mut last, variable) = (None, Regex::new(r"(?m)^        ([A-Z_]+): (.*)").unwrap());
        for step in action.split("\n    - ").skip(1) {
            let Some(script) = field(step, r"\n      run: (.*)") else { continue };
            if field(step, r"if: inputs.command == '(\w+)'").is_some_and(|needed| needed != input("command"))
            {
                continue;
            }
            let variables =
                variable.captures_iter(step).map(|found| (found[1].to_owned(), evaluate(&found[2])));
            if last.insert(output(self.shell(&script).envs(variables))).code != 0 {
                break;
            }
        }
        last.unwrap()
    }

    fn shell(&self, script: &str) -> Command {
        let added = fs::read_to_string(self.sheriff.path("path")).unwrap().replace('\n', ":");
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(self.sheriff.folder()).env_clear();
        bash.env("PATH", format!("{added}/usr/bin:/bin")).env("GITHUB_PATH", self.sheriff.path("path"));
        bash.env("GITHUB_ACTION_PATH", project("")).env("RUNNER_TEMP", self.sheriff.path("temp"));
        bash.envs([
            ("GITHUB_SERVER_URL", self.releases.url.as_str()),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
        ]);
        bash
    }
}

#[test]
#[ignore = "needs bash, curl, tar and sha256sum"]
fn a_tick_files_once_whether_the_cache_is_lost_or_stale() {
    let repository = Project::new();
    let job = Job::new(&format!("[archive]\nurl = '{}'", repository.repository().display()));
    let tick = || {
        let done = job.run(&[("data-branch", "data")]);
        assert_eq!(done.code, 0, "{}{}", done.stdout, done.stderr);
    };
    let (lab, database) =
        (Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5), job.sheriff.path("perfsheriff.db"));
    job.sheriff.measure(&lab, 0..WARM_UP);
    tick();
    let stale = fs::read(&database).unwrap();
    job.sheriff.measure(&lab, WARM_UP..WARM_UP + SETTLE);
    tick();
    job.sheriff.delete_database();
    fs::write(&database, stale).unwrap();
    tick();
    job.sheriff.delete_database();
    tick();
    assert_eq!(job.sheriff.github.issues().len(), 1);
    for folder in ["runs", "journal"] {
        assert_eq!(repository.git(&["rev-list", "--count", "data", "--", folder]), "2", "{folder}");
    }
}

#[test]
#[ignore = "needs bash, curl, tar and sha256sum"]
fn install_only_puts_it_on_the_path() {
    let job = Job::new("");
    assert_eq!(job.run(&[("command", "install")]).code, 0);
    assert!(succeed(&mut job.shell("perfsheriff --version")).starts_with("perfsheriff "));
    assert!(job.sheriff.github.requests().is_empty());
}

#[test]
#[ignore = "needs bash, curl, tar and sha256sum"]
fn a_wrong_input_or_download_stops_the_job() {
    let job = Job::new("");
    assert!(job.run(&[("command", "tock")]).stdout.contains("must be 'tick' or 'install'"));
    assert!(job.run(&[("version", "99.0.0")]).stdout.contains("there is no release 99.0.0"));
    job.releases.put(&job.archive, "other bytes");
    let done = job.run(&[]);
    assert!(done.code == 1 && done.stdout.contains("does not match its checksum"), "{}", done.stdout);
}
