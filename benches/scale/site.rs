//! One database with its history, and the real binary at work on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use perfsheriff_core::model::Position;
use store::{Settings, Store};
use wait4::Wait4;

use crate::lab::{BENCHMARKS, Lab, PLATFORMS};
use crate::support::binary::perfsheriff;
use crate::support::github::{Commit, FakeGitHub, REPO, TOKEN};

/// While the history is built.
const COMMITS_A_TICK: usize = 25;
/// The `directory` source reads a file again until it is this old.
const FILES_SETTLE: Duration = Duration::from_millis(2100);

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
    pub peak_mib: f64,
}

pub struct Site {
    pub store: Store,
    /// Of the whole database, before the first run with samples.
    pub bytes_a_point: f64,
    folder: PathBuf,
    github: FakeGitHub,
}

impl Site {
    /// Stores a history of so many commits, and has the bot work through it.
    pub async fn build(folder: PathBuf, url: &str, commits: usize) -> Result<Self> {
        fs::create_dir_all(folder.join("results"))?;
        let github = FakeGitHub::start();
        // No issue may be left waiting, or the idle tick would have work to do.
        let config = format!(
            "[github]\nrepo = '{REPO}'\napi_url = '{}'\nwrite_interval = '0s'\n[store]\nurl = '{url}'\n\
             [issues]\nper_tick = 1000\n\
             [[sources]]\nkind = 'directory'\npath = 'results'\n",
            github.url()
        );
        fs::write(folder.join("perfsheriff.toml"), config)?;
        let store = Store::open(&Settings::at(url), &folder).await?;
        let mut site = Self { store, bytes_a_point: 0.0, folder, github };
        let mut runs: Vec<_> = (0..PLATFORMS).map(Lab::blank).collect();
        for commit in 0..commits {
            runs.iter_mut().enumerate().for_each(|(platform, run)| Lab::measure(run, platform, commit, 0));
            site.push(commit);
            site.store.add_runs(&runs).await?;
            if (commit + 1).is_multiple_of(COMMITS_A_TICK) {
                let Cost { wall, peak_mib, .. } = site.tick()?;
                eprintln!("{} of {commits} commits; their tick: {wall:.1} s, {peak_mib:.0} MiB", commit + 1);
            }
        }
        site.bytes_a_point = site.store.size().await? as f64 / (commits * PLATFORMS * BENCHMARKS) as f64;
        Ok(site)
    }

    /// Without it, the bot would keep trying to list the suspects of every issue.
    fn push(&self, commit: usize) {
        let ((sha, time), message) = (Lab::commit(commit), format!("Change things (#{})", 10_000 + commit));
        self.github.push(Commit {
            sha,
            message,
            time,
            files: vec!["src/lib.rs".into()],
            ..Commit::default()
        });
    }

    pub async fn next_commit(&self) -> Result<usize> {
        Ok(self.store.commits(Position::MIN..=Position::MAX).await?.len())
    }

    /// Leaves in the source the runs of one new commit, and no others.
    pub async fn land_a_commit(&self) -> Result<()> {
        let results = self.folder.join("results");
        fs::remove_dir_all(&results)?;
        fs::create_dir(&results)?;
        let commit = self.next_commit().await?;
        self.push(commit);
        Lab::write_commit(commit, &results)?;
        tokio::time::sleep(FILES_SETTLE).await;
        Ok(())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = perfsheriff(&self.folder);
        command.args(arguments).env("GITHUB_TOKEN", TOKEN);
        command
    }

    pub fn tick(&self) -> Result<Cost> {
        // The fake's clock stands still, and GitHub lists again all that changed in the last second seen.
        self.github.advance(jiff::SignedDuration::from_mins(5));
        self.cost_of(&["run", "--once"])
    }

    pub fn cost_of(&self, arguments: &[&str]) -> Result<Cost> {
        let log = self.folder.join("log");
        let mut command = self.command(arguments);
        command.stdout(Stdio::null()).stderr(fs::File::create(&log)?);
        let start = Instant::now();
        let end = command.spawn()?.wait4()?;
        let wall = start.elapsed().as_secs_f64();
        ensure!(end.status.success(), "{arguments:?} failed: {}", fs::read_to_string(log)?);
        let cpu = (end.rusage.utime + end.rusage.stime).as_secs_f64();
        Ok(Cost { wall, cpu, peak_mib: end.rusage.maxrss as f64 / f64::from(1 << 20) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// How many issues there are on a whole class on all platforms, and how many others.
    pub fn issues(&self) -> (usize, usize) {
        let issues = self.github.issues();
        let real =
            issues.iter().filter(|issue| issue.title.contains(&format!("{PLATFORMS} platforms"))).count();
        (real, issues.len() - real)
    }
}
