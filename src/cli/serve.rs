//! `perfsheriff serve`.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, timeout};

use super::shutdown::Shutdown;
use super::{UsageError, connect, run};
use crate::config::Config;
use crate::server::Service;
use crate::state::{Bot, Clock};
use crate::tick;

const EXAMPLES: &str = "\
Examples:
  PERFSHERIFF_SERVE__UPLOAD_TOKEN=s3cret perfsheriff serve
  perfsheriff serve --listen 0.0.0.0:8080 --log-json
  curl --fail-with-body -H 'Authorization: Bearer s3cret' --data-binary @bench.txt \\
    'http://127.0.0.1:8080/runs?commit=08acbb7&time=2024-04-11T14:29:36Z&machine=lab-1'";

/// How often the database is asked whether another process has stored runs.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// The longest pause after a tick that failed, as on a database that is restarting.
const MAX_PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// Tick, and serve webhooks, uploads, report pages, health and metrics
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The address and port [default: serve.listen, or 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
}

pub async fn run(args: &Args, config: Config) -> Result<()> {
    let listener = listen(args.listen.as_ref().unwrap_or(&config.serve.listen)).await?;
    let bot = connect::live_bot(config.clone()).await?;
    let github = connect::github(&config)?;
    let service = Service::new(Bot::dry(config, bot.store.without_locks(), github)?);
    let shutdown = Shutdown::on_signal()?;
    for (route, key) in bot.config.serve.closed_routes() {
        tracing::info!("{route} are closed: `serve.{key}` is not set.");
    }
    tracing::info!("Listening on http://{}", listener.local_addr()?);

    // Ticks keep to this thread and the routes to the runtime's others, so neither holds up the other.
    let server = tokio::spawn(service.clone().serve(listener, shutdown.clone().requested()));
    while tick_and_wait(&bot, &service, &shutdown).await.is_some() {}
    server.await?;
    bot.store.close().await;
    Ok(())
}

async fn listen(address: &str) -> Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => {
            Err(UsageError(format!("`{address}` is not an address and port such as 127.0.0.1:8080")).into())
        }
        bound => bound.with_context(|| format!("cannot listen on {address}")),
    }
}

/// Ticks once, and waits until the next tick is due. Gives `None` once the process is to stop.
async fn tick_and_wait(bot: &Bot, service: &Service, shutdown: &Shutdown) -> Option<()> {
    let (start, clock) = (Instant::now(), Clock::at(Timestamp::now()));
    let tick = async {
        let runs = bot.store.run_count().await?;
        let summary = tick::tick(bot, clock).await?;
        run::log_summary(bot, &summary).await?;
        anyhow::Ok((runs + i64::try_from(summary.polled.new_runs)?, summary))
    };
    let outcome = shutdown.tick(&bot.store, bot.config.github.timeout.to_std(), tick).await?;
    let outcome = outcome.inspect_err(|error| tracing::error!("{error:#}")).ok();
    service.note_tick(outcome.as_ref().map(|(_, summary)| summary), start.elapsed());

    let interval = bot.config.run.interval.to_std();
    let pause = if outcome.is_some() { interval } else { interval.min(MAX_PAUSE_AFTER_FAILURE) };
    let new_work = async {
        sleep(bot.config.serve.min_interval.to_std().saturating_sub(start.elapsed())).await;
        tokio::select! {
            () = service.tick_requested.notified() => (),
            () = wait_for_new_runs(bot, outcome.map(|(runs, _)| runs)) => (),
        }
    };
    shutdown.unless_requested(timeout(pause, new_work)).await.map(drop)
}

/// Returns once the number of runs is no longer `known`, because `ingest` or another replica has stored some.
async fn wait_for_new_runs(bot: &Bot, known: Option<i64>) {
    loop {
        sleep(POLL_INTERVAL).await;
        if let Some(known) = known
            && bot.store.run_count().await.is_ok_and(|runs| runs != known)
        {
            return;
        }
    }
}
