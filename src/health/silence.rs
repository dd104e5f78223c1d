//! One issue for a platform that misses many commits which others measured, closed when it is back.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::model::{Commit, Platform, PlatformId, Position, TicketId};
use perfsheriff_core::text::{markdown, platforms, units};
use perfsheriff_core::ticket::{LastMeasured, Problem};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::{Record, StoredPlatform};

use crate::state::TickContext;

/// How many of a platform's last commits show how often it usually measures.
const RECENT_COMMITS: usize = 20;
/// A platform with fewer points is never silent, as it may have been a one-off.
const MIN_POINTS: usize = 3;
/// How many of each platform's last commits make up the branch's.
const BRANCH_COMMITS: usize = 500;

#[derive(Serialize, Deserialize)]
struct Silence {
    since: LastMeasured,
    /// `None` if it was already silent at its first import.
    ticket: Option<TicketId>,
}

impl Record for Silence {
    const KIND: &'static str = "silence";

    fn key(&self) -> String {
        self.since.platform.0.clone()
    }
}

pub(super) async fn resume(tick: &mut TickContext<'_>, id: &TicketId, since: &LastMeasured) -> Result<()> {
    if let Some(Silence { ticket: Some(other), .. }) = tick.batch.get(&since.platform.0).await? {
        super::cancel_unfiled(tick, &other).await?;
    }
    tick.batch.put(&Silence { since: since.clone(), ticket: Some(id.clone()) })
}

/// Opens and closes the issues. Returns the earliest time at which the grace of a platform that is behind
/// runs out.
pub(super) async fn watch(
    tick: &mut TickContext<'_>,
    platforms: &[StoredPlatform],
    old_until: &(impl Fn(&PlatformId) -> Option<Position> + Sync),
) -> Result<Option<Timestamp>> {
    // A platform whose runs have all moved to another is not silent.
    for silence in tick.batch.all::<Silence>().await? {
        if tick.bot.store.is_emptied(&silence.since.platform).await? {
            end(tick, &silence, "platform-joined", &json!({})).await?;
        }
    }
    let settings = &tick.bot.config.health;
    let mut again_at = None;
    for siblings in platforms.chunk_by(|a, b| a.platform.branch == b.platform.branch) {
        let recent = last_commits(tick, siblings, tick.clock.horizon, RECENT_COMMITS).await?;
        let mut branch = merged(&recent);
        let is_behind =
            |own: &Vec<Commit>| missed(own, &branch).len() >= settings.missed_commits.min(RECENT_COMMITS);
        // The longer look is needed only to judge a platform that is behind.
        if recent.iter().any(is_behind) {
            branch = merged(&last_commits(tick, siblings, tick.clock.horizon, BRANCH_COMMITS).await?);
        }
        for (platform, own) in siblings.iter().zip(&recent) {
            let Some(last) = own.last() else { continue };
            let missed = missed(own, &branch);
            if let Some(silence) = tick.batch.get::<Silence>(&platform.id.0).await? {
                let is_newer = last.hash != silence.since.commit.hash && *last > silence.since.commit;
                // An issue that a person closed covers only one silence, and a new database may meet it in
                // the next.
                let ticket = tick.batch.ticket(&silence.ticket.clone().unwrap_or_default()).await?;
                if !is_newer || (missed.len() >= settings.missed_commits && !ticket.closed_by_person()) {
                    continue;
                }
                let last = markdown::commit(&last.hash, tick.bot.config.github.source_url().as_deref());
                end(tick, &silence, "platform-back", &json!({ "last": last })).await?;
            }
            let allowed = allowed_gap(own, &branch, settings.missed_commits);
            if own.len() < MIN_POINTS || missed.len() < allowed {
                continue;
            }
            let since = LastMeasured { platform: platform.id.clone(), commit: last.clone() };
            let due = settings.grace.after(missed[0].landed());
            let earlier = match old_until(&platform.id) {
                Some(until) => {
                    last_commits(tick, siblings, until.min(tick.clock.horizon), BRANCH_COMMITS).await?
                }
                None => Vec::new(),
            };
            if self::missed(own, &merged(&earlier)).len() >= allowed {
                tick.batch.put(&Silence { since, ticket: None })?;
            } else if due <= tick.clock.now {
                begin(tick, &platform.platform, since, missed.len()).await?;
            } else {
                again_at = again_at.into_iter().chain([due]).min();
            }
        }
    }
    Ok(again_at)
}

async fn last_commits(
    tick: &TickContext<'_>,
    platforms: &[StoredPlatform],
    until: Position,
    count: usize,
) -> Result<Vec<Vec<Commit>>> {
    let mut commits = Vec::new();
    for platform in platforms {
        commits.push(tick.bot.store.commits_until(&platform.id, until, count).await?);
    }
    Ok(commits)
}

fn merged(commits: &[Vec<Commit>]) -> Vec<Commit> {
    commits.iter().flatten().sorted().dedup().cloned().collect()
}

/// How many of its branch's commits a platform may miss in a row: `at_least`, or more for one that
/// habitually skips many, as a nightly run does. Both lists are in order.
fn allowed_gap(own: &[Commit], branch: &[Commit], at_least: usize) -> usize {
    let place = |commit: &Commit| branch.partition_point(|other| other < commit);
    let longest = own.windows(2).map(|pair| place(&pair[1]) - place(&pair[0])).max().unwrap_or(0);
    at_least.max(3 * longest).max(1)
}

/// The branch's commits after a platform's last.
fn missed<'a>(own: &[Commit], branch: &'a [Commit]) -> &'a [Commit] {
    own.last().map_or(&[], |last| &branch[branch.partition_point(|commit| commit <= last)..])
}

async fn begin(
    tick: &mut TickContext<'_>,
    facts: &Platform,
    since: LastMeasured,
    missed: usize,
) -> Result<()> {
    let id = TicketId(uuid::Uuid::new_v4().simple().to_string());
    let last = &since.commit;
    let config = facts.config.iter().take(20).map(|(key, value)| format!("{key}={value}")).join(", ");
    let data = json!({
        "platform": markdown::defuse(&markdown::one_line(&platforms::name(facts))),
        "machine": facts.machine,
        "branch": facts.branch,
        "config": markdown::shorten(&config, 1000),
        "last": markdown::commit(&last.hash, tick.bot.config.github.source_url().as_deref()),
        "date": units::date(last.time),
        "missed": missed,
    });
    super::publish(tick, &id, "silent", &data, Problem::Silent(since.clone())).await?;
    tick.batch.put(&Silence { since, ticket: Some(id) })
}

async fn end(tick: &mut TickContext<'_>, silence: &Silence, template: &str, data: &Value) -> Result<()> {
    tick.batch.delete::<Silence>(&silence.key());
    let Some(id) = &silence.ticket else { return Ok(()) };
    super::close(tick, id, template, data).await
}
