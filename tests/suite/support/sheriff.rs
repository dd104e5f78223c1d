//! The bot in a folder of its own, with a real database, talking to a fake GitHub through octocrab.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use github::{Client, Credential};
use jiff::SignedDuration;
use perfsheriff::config::Config;
use perfsheriff::state::{Bot, Clock};
use perfsheriff::tick::{self, Summary};
use serde_json::Value;
use store::Store;
use tempfile::TempDir;

use super::binary;
use super::github::{FakeGitHub, REPO, TOKEN};
use super::results::{Lab, SETTLE, WARM_UP, commit_time};

/// Each tick starts a new bot on the same database, as a cron job does. The fake's clock is the tick's.
pub struct Sheriff {
    pub github: FakeGitHub,
    pub token: String,
    folder: TempDir,
}

impl Sheriff {
    pub fn new() -> Self {
        Self::with_config("")
    }

    /// `config` follows the keys of `[github]`, so it can add to them before it opens other tables.
    pub fn with_config(config: &str) -> Self {
        Self::on(FakeGitHub::start(), config)
    }

    pub fn on(github: FakeGitHub, config: &str) -> Self {
        github.set_time(commit_time(0));
        let sheriff = Self { github, token: TOKEN.to_owned(), folder: tempfile::tempdir().unwrap() };
        fs::create_dir(sheriff.path("results")).unwrap();
        sheriff.configure(config);
        sheriff
    }

    /// With the results of two regressions, which the next tick will file.
    pub fn about_to_file(config: &str) -> Self {
        let sheriff = Self::with_config(config);
        let lab = Lab::linux().step(WARM_UP, "Acme.Net", 2.0).step(WARM_UP + 4, "Acme.Text", 1.5);
        sheriff.measure(&lab, 0..WARM_UP + SETTLE + 4);
        sheriff
    }

    pub fn configure(&self, config: &str) {
        let url = self.github.url();
        let toml = format!(
            "[github]\nrepo = '{REPO}'\napi_url = '{url}'\nweb_url = 'https://github.example'\n\
             write_interval = '0s'\nmax_wait = '0s'\n{config}\n\
             [[sources]]\nkind = 'directory'\npath = 'results'\n"
        );
        fs::write(self.path("perfsheriff.toml"), toml).unwrap();
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// Puts the runs of those commits where the bot polls, and moves the clock past the last.
    pub fn measure(&self, lab: &Lab, commits: impl IntoIterator<Item = usize>) {
        for number in commits {
            self.add_run(&format!("{}-{number}", lab.machine()), &lab.run(number));
            self.github.set_time(self.github.now().max(commit_time(number) + SignedDuration::from_hours(1)));
        }
    }

    pub fn add_run(&self, name: &str, run: &Value) {
        fs::write(self.path(&format!("results/{name}.json")), run.to_string()).unwrap();
    }

    /// Slows the three `Acme.Json.Reader` benchmarks by half at commit [`WARM_UP`], and has that filed
    /// as issue 1. The next commit to measure is `WARM_UP + SETTLE`.
    pub async fn file_a_regression(&self) -> Lab {
        let lab = Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5);
        self.measure(&lab, 0..WARM_UP + SETTLE);
        assert_eq!(self.tick().await.delivered.opened.len(), 1);
        lab
    }

    pub fn pass_days(&self, days: i64) {
        self.github.advance(SignedDuration::from_hours(24 * days));
    }

    pub async fn bot(&self) -> Bot {
        let toml = fs::read_to_string(self.path("perfsheriff.toml")).unwrap();
        let config = Config::parse(&toml, self.folder(), []).unwrap();
        let store = Store::open(&config.store, &config.folder).await.unwrap();
        let github = Client::new(&config.github, &Credential::Token(self.token.as_str().into())).unwrap();
        Bot::live(config, store, github).unwrap()
    }

    /// A tick that must go through without a failure.
    pub async fn tick(&self) -> Summary {
        let summary = self.tick_with_faults().await;
        assert!(!summary.has_failures(), "{summary:?}");
        summary
    }

    pub async fn tick_with_faults(&self) -> Summary {
        self.github.advance(SignedDuration::from_secs(1));
        let bot = self.bot().await;
        let summary = tick::tick(&bot, Clock::at(self.github.now())).await.unwrap();
        bot.store.close().await;
        self.github.advance(SignedDuration::from_secs(1));
        summary
    }

    /// Ticks, and fails if that writes anything.
    pub async fn assert_idle(&self) {
        let mark = self.github.mark();
        self.tick().await;
        assert_eq!(self.github.writes_since(mark), Vec::<String>::new());
    }

    pub fn delete_database(&self) {
        fs::remove_file(self.path("perfsheriff.db")).unwrap();
        for leftover in ["perfsheriff.db-wal", "perfsheriff.db-shm"] {
            fs::remove_file(self.path(leftover)).ok();
        }
    }

    /// The real binary, in the bot's folder and with its token.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = binary::perfsheriff(self.folder());
        command.args(arguments).env("GITHUB_TOKEN", &self.token);
        command
    }
}

/// As in any conversation, a comment that the test did not expect is a failure.
impl Drop for Sheriff {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.github.assert_all_read();
        }
    }
}

/// An issue's or comment's text without the bot's markers, which hold random ids.
pub fn visible(body: &str) -> String {
    let lines = body.lines().filter(|line| !line.starts_with("<!-- perfsheriff:"));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}
