//! The `local` runner: a worker process that outlives the tick, and a folder through which the two talk.

use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use github::Client;
use jiff::Timestamp;
use perfsheriff_core::job::{Job, Request, State};
use perfsheriff_core::model::Duration;
use perfsheriff_core::text::markdown;
use serde::{Deserialize, Serialize};

use super::{Ending, NEVER_STARTED, isolation, source_repo};
use crate::bench::{BenchSetup, Failure, LOG_FILE, OUTCOME_FILE, Outcome, process};
use crate::config::Config;
use crate::config::jobs::Local;
use crate::state::{TickContext, TickError};

const ORDER_FILE: &str = "order.json";
/// A worker holds its lock for as long as it lives.
const LOCK_FILE: &str = "lock";
/// Only the worker that creates it runs the job.
const CLAIM_FILE: &str = "claimed";
const CANCEL_FILE: &str = "cancel";
const WORKER_LOG_FILE: &str = "worker.txt";

/// How long a worker may take to claim its job, before `jobs.local.program` is taken to be wrong.
const CLAIM_TIMEOUT: Duration = Duration::seconds(600);

const NOT_ISOLATED: &str = "on the bot's machine this code could read the bot's token. Until the operator has \
    isolated jobs with `jobs.local.program`, only commits of the default branch run there, and no code block";

/// All that a worker is told. It reads no config, and has no token.
#[derive(Serialize, Deserialize)]
struct Order {
    rig: BenchSetup,
    request: Request,
    timeout: Duration,
    /// By the tick's clock, for a database that takes the job up later.
    #[serde(default)]
    written: Option<Timestamp>,
}

fn folder_of(job: &Job, config: &Config) -> PathBuf {
    config.jobs.local.folder.join(&job.id.0)
}

/// Whether this database, or one that was lost, has given the job to a worker.
pub(super) fn has_started(job: &Job, config: &Config) -> bool {
    job.state != State::Queued || folder_of(job, config).join(ORDER_FILE).exists()
}

/// Moves the job on as far as it goes without waiting.
pub(super) async fn advance_job(
    tick: &mut TickContext<'_>,
    github: &Client,
    job: &mut Job,
) -> Result<Option<Ending>, TickError> {
    let (config, now) = (&tick.bot.config, tick.clock.now);
    let folder = folder_of(job, config);
    if job.state == State::Queued {
        if !has_started(job, config)
            && let Some(ending) = start(tick, github, job).await?
        {
            return Ok(Some(ending));
        }
        let written = read_order(&folder).ok().and_then(|order| order.written);
        job.state = State::Running { since: written.map_or(now, |written| written.min(now)), run: None };
        tick.batch.save_job(job);
        tick.batch.commit().await?;
    }
    // Without the folder, this is another replica's job.
    if !folder.exists() {
        return Ok(None);
    }
    let outcome = if folder.join(CLAIM_FILE).exists() {
        if has_live_worker(&folder) {
            return Ok(None);
        }
        read_outcome(&folder)
    } else if job.started().is_some_and(|since| now < CLAIM_TIMEOUT.after(since)) {
        return Ok(spawn_worker(config, &folder).err().map(|error| failed_to_start(&error)));
    } else {
        failure(&folder, "no worker took the job")
    };
    Ok(Some(Ending { outcome, links: links(job, &config.jobs.local) }))
}

/// Tells the worker to stop, and says whether it has.
pub(super) fn stop(job: &Job, config: &Config) -> bool {
    let folder = folder_of(job, config);
    let is_told = File::create_new(folder.join(CANCEL_FILE))
        .map_or_else(|error| error.kind() == ErrorKind::AlreadyExists, |_| true);
    !has_started(job, config) || (is_told && !(folder.join(CLAIM_FILE).exists() && has_live_worker(&folder)))
}

pub(super) fn links(job: &Job, settings: &Local) -> Vec<String> {
    let id = &job.id.0;
    match settings.url.as_ref().map(|url| url.trim_end_matches('/')) {
        Some(url) => vec![
            markdown::link("Log", &format!("{url}/{id}/{LOG_FILE}")),
            markdown::link("Artifacts", &format!("{url}/{id}/")),
        ],
        None => vec![format!("Log and artifacts: job `{id}` on the bot's machine")],
    }
}

/// The details name paths of the bot's machine, so they go to its log only.
fn failed_to_start(error: &anyhow::Error) -> Ending {
    tracing::error!("a local job could not start: {error:#}");
    Ending::failed("the job could not start on the bot's machine, whose log says why")
}

/// Leaves the order for a worker, or says why the job does not run.
async fn start(tick: &TickContext<'_>, github: &Client, job: &Job) -> Result<Option<Ending>, TickError> {
    let (config, now) = (&tick.bot.config, tick.clock.now);
    if job.must_not_start {
        return Ok(Some(Ending::failed(NEVER_STARTED)));
    }
    let (is_merged, folder) = (is_merged(job, config, github).await?, folder_of(job, config));
    let worker = match make_folder(&config.jobs.local, &folder).and_then(|()| worker(config)) {
        Ok(worker) => worker,
        Err(error) => return Ok(Some(failed_to_start(&error))),
    };
    if !is_merged && let Err(error) = isolation::verify(config, worker, &folder).await {
        tracing::error!("local jobs are not isolated: {error:#}");
        fs::remove_dir_all(&folder).ok();
        return Ok(Some(Ending::failed(NOT_ISOLATED)));
    }
    Ok(write_order(job, config, &folder, now).err().map(|error| failed_to_start(&error)))
}

/// Whether the job runs nothing but the project's own code.
async fn is_merged(job: &Job, config: &Config, github: &Client) -> Result<bool, TickError> {
    if job.is_unmerged || job.request.code.is_some() {
        return Ok(false);
    }
    let repo = source_repo(config)?;
    let branch = github.default_branch(repo).await?;
    Ok(github.is_on_branch(repo, &branch, &job.request.base).await?
        && github.is_on_branch(repo, &branch, &job.request.head).await?)
}

fn make_folder(settings: &Local, folder: &Path) -> Result<()> {
    anyhow::ensure!(settings.enabled, "`jobs.local.enabled` is off");
    remove_old_folders(settings);
    // A tick that was cut short may have left part of one.
    fs::remove_dir_all(folder).ok();
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())
}

fn write_order(job: &Job, config: &Config, folder: &Path, now: Timestamp) -> Result<()> {
    let settings = &config.jobs.local;
    let repository = settings.repository.as_ref().or(config.github.clone.as_ref()).unwrap_or(&config.folder);
    let rig = BenchSetup::new(&std::path::absolute(repository.join("."))?, config);
    let order = Order { rig, request: job.request.clone(), timeout: config.jobs.timeout, written: Some(now) };
    Ok(serde_json::to_writer(File::create_new(folder.join(ORDER_FILE))?, &order)?)
}

fn read_order(folder: &Path) -> Result<Order> {
    Ok(serde_json::from_reader(BufReader::new(process::open_plain(&folder.join(ORDER_FILE))?))?)
}

fn remove_old_folders(settings: &Local) {
    for entry in fs::read_dir(&settings.folder).into_iter().flatten().flatten() {
        let written = entry.path().join(ORDER_FILE).metadata().and_then(|file| file.modified());
        let is_old = written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > settings.keep.to_std()));
        if is_old && let Err(error) = fs::remove_dir_all(entry.path()) {
            tracing::warn!("{}: {error}", entry.path().display());
        }
    }
}

/// `perfsheriff work`. Nothing of it comes from a job's folder, where jobs can write.
fn worker(config: &Config) -> Result<Command> {
    let program = &config.jobs.local.program;
    let path = program.first().map_or_else(std::env::current_exe, |path| Ok(path.into()))?;
    let mut command = process::confined(path, &config.bench.pass_env);
    command.args(program.iter().skip(1)).arg("work");
    Ok(command)
}

/// Starting a second worker for a job does no harm: it ends at once.
fn spawn_worker(config: &Config, folder: &Path) -> Result<()> {
    // With the bot's own output, whoever waits for the tick to end would wait for the worker too.
    let log = tempfile::NamedTempFile::new_in(folder)?.persist(folder.join(WORKER_LOG_FILE))?;
    let mut command = worker(config)?;
    command.arg(std::path::absolute(folder)?).stdout(log.try_clone()?).stderr(log);
    let program = command.get_program().display().to_string();
    tokio::process::Command::from(command).spawn().map(drop).context(program)
}

fn has_live_worker(folder: &Path) -> bool {
    process::open_plain(&folder.join(LOCK_FILE)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

fn read_outcome(folder: &Path) -> Outcome {
    match process::open_plain(&folder.join(OUTCOME_FILE)) {
        Ok(file) => Outcome::read_or_fail(file),
        Err(_) => failure(folder, "the worker ended without a result; the job is not run again by itself"),
    }
}

/// A failure, with the end of whichever log the job has left.
fn failure(folder: &Path, cause: &str) -> Outcome {
    let log =
        [LOG_FILE, WORKER_LOG_FILE].into_iter().find_map(|name| process::tail(&folder.join(name), 0).ok());
    Outcome::failed(Failure { log: log.unwrap_or_default(), ..Failure::new(cause) })
}

/// The worker: runs the job in `folder`, unless another has.
pub async fn work(folder: &Path) -> Result<()> {
    let order = read_order(folder)?;
    let lock = File::create(folder.join(LOCK_FILE))?;
    if lock.try_lock().is_err() || File::create_new(folder.join(CLAIM_FILE)).is_err() {
        return Ok(());
    }
    let cancelled = async {
        while folder.join(ORDER_FILE).exists() && !folder.join(CANCEL_FILE).exists() {
            tokio::time::sleep(std::time::Duration::from_millis(250)).await;
        }
    };
    tokio::select! {
        biased;
        () = cancelled => Ok(()),
        () = process::interrupted() => anyhow::bail!("interrupted"),
        () = tokio::time::sleep(order.timeout.to_std()) => {
            Ok(failure(folder, &super::timed_out(order.timeout)).write(folder)?)
        }
        measured = order.rig.measure(&order.request, folder) => Ok(measured.map(drop)?),
    }
}
