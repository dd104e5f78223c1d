//! One tick does everything: poll, detect, group, look at GitHub, decide, and write the difference.
//!
//! Each step stores its outcome in one transaction and the next works from what is stored, so a tick
//! that is cut short anywhere is simply finished by the next. Of the processes that share a database,
//! one at a time is the writer; only detection goes on outside that part.

pub mod departures;
mod desk;
mod detection;
mod drafting;
mod evidence;
mod filing;
mod grouping;
pub mod imports;
mod known;
mod lane;
mod notices;
mod observe;
mod outline;
mod rebuild;
pub mod records;
mod rejudge;
mod renaming;
mod reorder;
mod retraction;
pub mod standing;
mod summary;
mod verdicts;

use std::time::SystemTime;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use desk::Desk;
pub(crate) use detection::Parked;
pub use filing::hand_back_claimed;
pub(crate) use rejudge::follow_exclusions;
pub use reorder::{follow_moves, runs_judged};
pub use summary::Summary;

use crate::bot::{Bot, Clock};
use crate::config::Duration;
use crate::outbox::Courier;
use crate::report;
use crate::store::Record;
use crate::{commands, github, health, sources};
use filing::Filing;

/// A new issue's number can be news to another issue, and that to a third. Anything further waits.
const ROUNDS: usize = 3;
/// GitHub gives up on a request after ten seconds; the rest is for getting it there.
const SETTLING_TIME: Duration = Duration::seconds(15);

/// The `[run]` table of the config.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The pause between ticks.
    pub interval: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self { interval: Duration::seconds(300) }
    }
}

/// GitHub has asked to be left alone until then, by the wall clock.
#[derive(Default, Serialize, Deserialize)]
struct Pause(Timestamp);

impl Record for Pause {
    const KIND: &'static str = "pause";
}

/// Kept so that the next process, be it a replica or cron's next run, holds to the same limits.
#[derive(Default, Serialize, Deserialize)]
struct RecentWrites(Vec<SystemTime>);

impl Record for RecentWrites {
    const KIND: &'static str = "recent-writes";
}

/// Fails only on the database or a template. Trouble with a source or GitHub is in the summary.
pub async fn tick(bot: &Bot, clock: Clock) -> Result<Summary> {
    let mut polled = as_writer(bot, gather(bot, &clock)).await?;
    let mut summary = process(bot, clock, &mut Parked::default()).await?;
    // A command has discarded or restored runs, and filing has waited for that to be judged.
    while summary.interrupted.is_none() && rejudge::is_due(&bot.store.batch()).await? {
        as_writer(bot, follow_exclusions(bot, clock)).await?;
        let again = process(bot, clock, &mut Parked::default()).await?;
        summary = Summary { new_changes: summary.new_changes + again.new_changes, ..again };
    }
    if bot.writer().is_some() {
        if let Err(error) = sources::archive::append_journal(&bot.config, &bot.store, clock.wall).await {
            tracing::error!("{error:#}");
            polled.failed_sources = polled.failed_sources.max(1);
        }
        bot.store.prune(&bot.config.store, clock.now).await?;
    }
    Ok(Summary { polled, ..summary })
}

/// Stores new runs and puts their commits in order.
async fn gather(bot: &Bot, clock: &Clock) -> Result<sources::Polled> {
    let polled = sources::poll(bot, clock).await?;
    let Pause(until) = bot.store.batch().single().await?;
    let branches =
        crate::order::arrange(bot, clock, bot.github.as_ref().filter(|_| clock.wall >= until)).await?;
    renaming::place_runs(bot, clock).await?;
    branches.run().await?;
    follow_exclusions(bot, *clock).await?;
    Ok(polled)
}

/// Applies the aliases and pools throw-away hosts at once, for runs that were stored outside a tick.
pub async fn place_runs(bot: &Bot, clock: &Clock) -> Result<()> {
    // A command that was given no config must not undo the aliases of the bot's.
    if bot.config.aliases.is_empty() && bot.store.has_aliases().await? {
        return Ok(());
    }
    as_writer(bot, renaming::place_runs(bot, clock)).await
}

/// The part of a tick that follows polling.
pub(crate) async fn process(bot: &Bot, clock: Clock, parked: &mut Parked) -> Result<Summary> {
    let mut new_changes = 0;
    if bot.writer().is_none() || detection::is_due(bot, &clock).await? {
        if let Some(github) = bot.writer()
            && let Some(why) = as_writer(bot, prepare_detection(bot, github, clock)).await?
        {
            return Ok(Summary { interrupted: Some(why), ..Summary::default() });
        }
        new_changes = detection::detect(bot, &clock, parked).await?;
    }
    Ok(Summary { new_changes, ..as_writer(bot, decide(bot, clock)).await? })
}

async fn as_writer<T>(bot: &Bot, work: impl Future<Output = Result<T>>) -> Result<T> {
    bot.store.as_writer(SETTLING_TIME.min(bot.config.github.timeout).to_std(), Box::pin(work)).await
}

/// What new points mean depends on what was decided before them, and this database may be new or older
/// than GitHub. Says why if GitHub could not be read; the points then wait.
async fn prepare_detection(bot: &Bot, github: &github::Client, clock: Clock) -> Result<Option<String>> {
    let mut desk = Desk::new(bot, clock);
    if let Some(why) = pause(&desk).await? {
        return Ok(Some(why));
    }
    match recall_decisions(&mut desk, github).await {
        Ok(()) => Ok(None),
        Err(error) => give_up(&mut desk, error.downcast()?).await.map(Some),
    }
}

async fn recall_decisions(desk: &mut Desk<'_>, github: &github::Client) -> Result<()> {
    let rebuilt = observe::observe(desk, github).await?;
    health::resume(desk, &rebuilt).await?;
    commands::recall_replies(desk, github).await?;
    desk.batch.commit().await?;
    follow_exclusions(desk.bot, desk.clock).await?;
    standing::place_decisions(desk).await?;
    imports::derive_unrecorded(desk).await?;
    desk.batch.commit().await
}

/// Why GitHub is to be left alone, if it is.
async fn pause(desk: &Desk<'_>) -> Result<Option<String>> {
    let Pause(until) = desk.batch.single().await?;
    let is_paused = desk.bot.writer().is_some() && desk.clock.wall < until;
    Ok(is_paused.then(|| format!("GitHub's rate limit lifts at {until:.0}")))
}

async fn decide(bot: &Bot, clock: Clock) -> Result<Summary> {
    let mut desk = Desk::new(bot, clock);
    grouping::group_findings(&mut desk).await?;

    let RecentWrites(earlier) = desk.batch.single().await?;
    bot.writer().iter().for_each(|github| github.recall_writes(&earlier));
    let (mut filing, mut courier) = (Filing::default(), Courier::default());
    let interrupted = if let Some(why) = pause(&desk).await? {
        Some(why)
    } else {
        match converse(&mut desk, &mut filing, &mut courier).await {
            Ok(()) => None,
            Err(error) => Some(give_up(&mut desk, error.downcast()?).await?),
        }
    };
    if let Some(writes) = bot.writer().map(github::Client::recent_writes).filter(|writes| *writes != earlier)
    {
        desk.batch.put(&RecentWrites(writes))?;
        desk.batch.commit().await?;
    }
    let waiting = filing.waiting;
    Ok(Summary { delivered: courier.delivered, waiting, interrupted, ..Summary::default() })
}

/// Reads GitHub, decides, and writes. Nothing is filed unless the reading succeeded.
async fn converse(desk: &mut Desk<'_>, filing: &mut Filing, courier: &mut Courier) -> Result<()> {
    if let Some(github) = desk.bot.writer() {
        let rebuilt = observe::observe(desk, github).await?;
        health::resume(desk, &rebuilt).await?;
        health::watch(desk).await?;
        desk.batch.commit_unflushed().await?;
        commands::attend(desk, github).await?;
        if rejudge::is_due(&desk.batch).await? {
            return Ok(());
        }
        crate::jobs::advance(desk, github).await?;
    }
    for round in 0..ROUNDS {
        let attended = filing.attend(desk).await?;
        if !attended && round > 0 {
            break;
        }
        if !report::publish_charts(desk).await? {
            filing.attend(desk).await?;
        }
        if !courier.deliver(desk).await? && !attended {
            break;
        }
    }
    // The next tick may be hours away, and may not have this database.
    if let Some(github) = desk.bot.writer()
        && crate::jobs::is_bisection_wanted(desk).await?
    {
        crate::jobs::advance(desk, github).await?;
        courier.deliver(desk).await?;
    }
    report::publish_site(desk).await
}

/// Drops the unfinished step, and notes how long GitHub wants to be left alone.
async fn give_up(desk: &mut Desk<'_>, error: github::Error) -> Result<String> {
    desk.batch.discard();
    if let github::Error::RateLimited { wait } = error {
        desk.batch.put(&Pause(desk.clock.wall_now().checked_add(wait)?))?;
        desk.batch.commit().await?;
    }
    Ok(error.to_string())
}
