//! Builds two commits once each, and launches them in alternation until the verdict is clear.

mod answer;
pub(crate) mod bisect;
pub(crate) mod history;
mod machine;
pub(crate) mod process;
mod repository;
mod request;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use itertools::Itertools;
use perfsheriff_core::compare::Side;
use perfsheriff_core::job::Request;
use perfsheriff_core::model::Run;
use perfsheriff_core::text::markdown::short_hash;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use repository::Worktree;

use crate::config::bench::{MAX_LAUNCHES, Settings};
pub use repository::Repository;
pub use request::{Failure, MAX_OUTCOME_BYTES, OUTCOME_FILE, Outcome, filter};

pub(crate) const LOG_FILE: &str = "log.txt";
const PROFILES: &str = "profiles";

/// Where commits come from, and how they are built, launched and read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BenchSetup {
    pub repository: PathBuf,
    pub settings: Settings,
    pub formats: formats::Settings,
}

impl BenchSetup {
    pub fn new(repository: &Path, config: &Config) -> Self {
        Self {
            repository: repository.to_owned(),
            settings: config.bench.clone(),
            formats: config.formats.clone(),
        }
    }

    /// Leaves the log, the profiles and the outcome in `out`. Dropping the future kills what runs.
    pub async fn measure(&self, request: &Request, out: &Path) -> io::Result<Outcome> {
        let out = std::path::absolute(out)?;
        fs::create_dir_all(&out)?;
        File::create(out.join(LOG_FILE))?;
        let scratch = tempfile::Builder::new().prefix("perfsheriff-").tempdir()?;
        let session = Session { setup: self, request, out: &out, scratch: scratch.path() };
        let mut outcome = Outcome::default();
        outcome.failure = session.run(&mut outcome).await.err();
        outcome.write(&out)?;
        Ok(outcome)
    }
}

/// Options that read results which name no commit and no time.
pub fn launch_options(settings: &formats::Settings) -> formats::Options {
    let facts = formats::Facts {
        commit: Some("0".repeat(40)),
        time: Some(jiff::Timestamp::now()),
        ..Default::default()
    };
    formats::Options { facts, settings: settings.clone(), ..Default::default() }
}

struct Session<'a> {
    setup: &'a BenchSetup,
    request: &'a Request,
    out: &'a Path,
    scratch: &'a Path,
}

/// One side, checked out.
struct Checkout {
    side: Side,
    commit: String,
    worktree: Worktree,
}

impl Session<'_> {
    async fn run(&self, outcome: &mut Outcome) -> Result<(), Failure> {
        let (build, run) = self.commands()?;
        let sides = [self.check_out(Side::Base).await?, self.check_out(Side::Head).await?];
        [outcome.base, outcome.head] = sides.each_ref().map(|checkout| checkout.commit.clone());
        for (checkout, build) in sides.iter().cartesian_product(build) {
            tracing::info!("building the {}, {}", checkout.side.word(), short_hash(&checkout.commit));
            self.command("build", build, checkout, &self.scratch.join("build"), None).await?;
        }
        self.alternate(run, &sides, outcome).await?;
        if self.request.profile {
            outcome.profile_failure = self.profile(&sides, &mut outcome.profiles).await.err();
        }
        Ok(())
    }

    /// The commands that build and launch.
    fn commands(&self) -> Result<(Option<&String>, &String), Failure> {
        let settings = &self.setup.settings;
        let code = settings.code.as_ref().filter(|_| self.request.code.is_some());
        if code.is_none() && self.request.code.is_some() {
            return Err(Failure::new(
                "the config has no `[bench.code]` table, which says how to run a code block",
            ));
        }
        let build = code.and_then(|code| code.build.as_ref()).or(settings.build.as_ref());
        let run = code.and_then(|code| code.run.as_ref()).or(settings.run.as_ref());
        let missing = "the config has no `bench.run`, the command that launches the benchmarks";
        Ok((build, run.ok_or_else(|| Failure::new(missing))?))
    }

    async fn check_out(&self, side: Side) -> Result<Checkout, Failure> {
        let repository = Repository::at(&self.setup.repository);
        let commit = repository.resolve(self.request.commit(side)).await.map_err(Failure::new)?;
        // Both paths have the same length, as a longer one can shift a program's memory and its speed.
        let worktree =
            repository.worktree(&commit, self.scratch.join(side.word())).await.map_err(Failure::new)?;
        if let (Some(text), Some(code)) = (&self.request.code, &self.setup.settings.code) {
            let file = remove_below(&worktree.path, &code.file)?;
            fs::create_dir_all(file.parent().unwrap_or(&worktree.path))?;
            fs::write(file, text)?;
        }
        Ok(Checkout { side, commit, worktree })
    }

    async fn alternate(
        &self,
        run: &str,
        sides: &[Checkout; 2],
        outcome: &mut Outcome,
    ) -> Result<(), Failure> {
        let start = Instant::now();
        for round in 1..=MAX_LAUNCHES {
            tracing::info!("launch {round} of each side");
            // The sides take turns to go first, so that a machine that drifts favours neither.
            for checkout in [&sides[(round + 1) % 2], &sides[round % 2]] {
                let runs = self.launch(run, checkout).await?;
                if let Some(run) = runs.first().filter(|_| outcome.machine.is_empty()) {
                    outcome.machine = machine::describe(run);
                }
                outcome.measurements.add(checkout.side, &runs);
            }
            if outcome.measurements.series.is_empty() {
                return Err(match self.request.filters.iter().join("` or `").as_str() {
                    "" => Failure::new("no benchmark gave a result"),
                    filters => Failure::new(format!("no benchmark that matches `{filters}` gave a result")),
                });
            }
            if self.request.looks.is_enough(round, &outcome.measurements, &self.request.settings()) {
                break;
            }
            if is_over_budget(self.setup.settings.budget.to_std(), start.elapsed(), round) {
                tracing::info!("the budget is spent");
                break;
            }
        }
        Ok(())
    }

    /// Launches one side. Its results are the files in `$PERFSHERIFF_OUT` and `bench.results`, or else its
    /// stdout.
    async fn launch(&self, run: &str, checkout: &Checkout) -> Result<Vec<Run>, Failure> {
        let folder = remove_below(self.scratch, Path::new("results"))?;
        let stdout = remove_below(self.scratch, Path::new("stdout.txt"))?;
        let results =
            self.setup.settings.results.as_ref().map(|path| remove_below(&checkout.worktree.path, path));
        let files: Vec<PathBuf> = results.transpose()?.into_iter().chain([folder.clone()]).collect();
        let start = self.command("launch", run, checkout, &folder, Some(&stdout)).await?;

        let options = launch_options(&self.setup.formats);
        let mut errors = Vec::new();
        for paths in [files.into_iter().filter(|path| path.exists()).collect(), vec![stdout]] {
            let mut runs = Vec::new();
            for reading in formats::read_paths(&paths, &options) {
                runs.extend(reading.runs);
                errors.extend(reading.errors);
            }
            if !runs.is_empty() {
                runs.iter_mut().for_each(|run| self.narrow(run));
                return Ok(runs);
            }
        }
        let cause = errors.first().map(|error| format!(": {}", error.cause)).unwrap_or_default();
        Err(self.failure("launch", checkout, &format!("gave no results{cause}"), start))
    }

    /// Keeps what was asked for, as a harness may have run more.
    fn narrow(&self, run: &mut Run) {
        run.failed.retain(|name| self.request.wants(name));
        run.benchmarks.retain(|benchmark| self.request.wants(&benchmark.name));
        if let Some(wanted) = &self.request.metric {
            run.benchmarks
                .iter_mut()
                .for_each(|benchmark| benchmark.metrics.retain(|metric| metric.name == *wanted));
        }
    }

    async fn profile(&self, sides: &[Checkout; 2], names: &mut Vec<String>) -> Result<(), Failure> {
        let script = self.setup.settings.profile.as_ref();
        let script = script.ok_or_else(|| Failure::new("the config has no `bench.profile` command"))?;
        for checkout in sides {
            let folder = remove_below(self.out, &Path::new(PROFILES).join(checkout.side.word()))?;
            self.command("profiler", script, checkout, &folder, None).await?;
            let files = fs::read_dir(folder)?.flatten().map(|file| file.file_name()).sorted();
            names.extend(files.map(|name| format!("{}/{}", checkout.side.word(), name.display())));
        }
        Ok(())
    }

    /// Runs a command of the config in a worktree, and returns where its part of the log starts.
    ///
    /// Nothing of a request is ever part of `script`.
    async fn command(
        &self,
        what: &str,
        script: &str,
        checkout: &Checkout,
        folder: &Path,
        stdout: Option<&Path>,
    ) -> Result<u64, Failure> {
        let settings = &self.setup.settings;
        let mut log = File::options().append(true).open(self.out.join(LOG_FILE))?;
        writeln!(log, "== {what} of the {}, {}", checkout.side.word(), checkout.commit)?;
        let start = log.metadata()?.len();
        fs::create_dir_all(folder)?;

        let (shell, arguments) =
            settings.shell.split_first().ok_or_else(|| Failure::new("`bench.shell` is empty"))?;
        let mut command = process::confined(shell, &settings.pass_env);
        command.args(arguments).arg(script).current_dir(&checkout.worktree.path);
        command.env("PERFSHERIFF_OUT", folder).env("PERFSHERIFF_TARGET", &self.request.target);
        command.envs(self.request.filter_variables());
        command.stderr(log.try_clone()?).stdout(stdout.map_or_else(|| log.try_clone(), File::create)?);
        let ended = process::finish(command, settings.timeout.to_std()).await;
        if let Some(stdout) = stdout {
            writeln!(log, "{}", process::tail(stdout, 0)?)?;
        }
        ended.map(|()| start).map_err(|how| self.failure(what, checkout, &how, start))
    }

    fn failure(&self, what: &str, checkout: &Checkout, how: &str, log_start: u64) -> Failure {
        Failure {
            side: Some(checkout.side),
            cause: format!(
                "the {what} of the {} ({}) {how}",
                checkout.side.word(),
                short_hash(&checkout.commit)
            ),
            log: process::tail(&self.out.join(LOG_FILE), log_start).unwrap_or_default(),
        }
    }
}

/// Removes what stands at `path` below `root`, and returns the whole path.
fn remove_below(root: &Path, path: &Path) -> io::Result<PathBuf> {
    // A commit's symbolic link must not lead the removal out of its worktree.
    if path.ancestors().skip(1).any(|folder| folder != "" && root.join(folder).is_symlink()) {
        return Err(io::Error::other(format!("{} lies behind a symbolic link", path.display())));
    }
    let path = root.join(path);
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(&path)?,
        Ok(_) => fs::remove_file(&path)?,
        Err(_) => {}
    }
    Ok(path)
}

/// Whether to stop after `rounds` that took `elapsed`, because one more would pass the budget.
fn is_over_budget(budget: Duration, elapsed: Duration, rounds: usize) -> bool {
    // Two or three launches a side can confirm only a large change.
    elapsed.mul_f64(1.0 + 1.0 / rounds as f64) > budget && !(2..4).contains(&rounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_allows_one_round_or_four_and_more() {
        let minutes = |count: usize| Duration::from_secs(60 * count as u64);
        let rounds =
            |budget| (1..99).find(|&round| is_over_budget(minutes(budget), minutes(10 * round), round));
        assert_eq!([0, 19, 21, 39, 49, 51, 75].map(rounds), [1, 1, 4, 4, 4, 5, 7].map(Some));
    }
}
