//! One issue for a platform that misses many commits which others measured, closed when it is back.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::{Commit, Platform, PlatformId, Position, TicketId};
use perfsheriff_core::text::{markdown, platforms, units};
use perfsheriff_core::ticket::{LastMeasured, Problem};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{Record, StoredPlatform};

use super::signs;
use crate::state::TickContext;

/// How many of a platform's last commits show its habits.
const HABIT: usize = 20;
/// A platform with fewer points has no habits: it may have been a one-off.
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
        super::call_off(tick, &other).await?;
    }
    tick.batch.put(&Silence { since: since.clone(), ticket: Some(id.clone()) })
}

/// Returns when the grace of a platform that is behind runs out.
pub(super) async fn watch(
    tick: &mut TickContext<'_>,
    platforms: &[StoredPlatform],
    old_until: &(impl Fn(&PlatformId) -> Option<Position> + Sync),
) -> Result<Option<Timestamp>> {
    end_joined(tick).await?;
    let settings = &tick.bot.config.health;
    let mut again_at = None;
    for siblings in platforms.chunk_by(|a, b| a.platform.branch == b.platform.branch) {
        let habits = last_commits(tick, siblings, tick.clock.horizon, HABIT).await?;
        let mut branch = merged(&habits);
        let is_behind = |own: &Vec<Commit>| missed(own, &branch).len() >= settings.missed_commits.min(HABIT);
        // The longer look is needed only to judge a platform that is behind.
        if habits.iter().any(is_behind) {
            branch = merged(&last_commits(tick, siblings, tick.clock.horizon, BRANCH_COMMITS).await?);
        }
        for (platform, own) in siblings.iter().zip(&habits) {
            let Some(last) = own.last() else { continue };
            let missed = missed(own, &branch);
            if let Some(silence) = tick.batch.get::<Silence>(&platform.id.0).await? {
                let is_newer = last.hash != silence.since.commit.hash && *last > silence.since.commit;
                // A closed issue answers for one silence, and a new database may meet it in the next.
                let ticket = tick.batch.ticket(&silence.ticket.clone().unwrap_or_default()).await?;
                if !is_newer || (missed.len() >= settings.missed_commits && !ticket.closed_by_person()) {
                    continue;
                }
                end(tick, &silence, last).await?;
            }
            let allowed = signs::allowed_gap(own, &branch, settings.missed_commits);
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
    let mut all = commits.concat();
    all.sort();
    all.dedup();
    all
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
    let config: Vec<String> =
        facts.config.iter().take(20).map(|(key, value)| format!("{key}={value}")).collect();
    let data = json!({
        "platform": markdown::defuse(&markdown::one_line(&platforms::name(facts))),
        "machine": facts.machine,
        "branch": facts.branch,
        "config": markdown::shorten(&config.join(", "), 1000),
        "last": markdown::commit(&last.hash, tick.bot.config.github.source_url().as_deref()),
        "date": units::date(last.time),
        "missed": missed,
    });
    super::publish(tick, &id, "silent", &data, Problem::Silent(since.clone())).await?;
    tick.batch.put(&Silence { since, ticket: Some(id) })
}

async fn end(tick: &mut TickContext<'_>, silence: &Silence, last: &Commit) -> Result<()> {
    tick.batch.delete::<Silence>(&silence.key());
    let Some(id) = &silence.ticket else { return Ok(()) };
    let data =
        json!({ "last": markdown::commit(&last.hash, tick.bot.config.github.source_url().as_deref()) });
    super::close(tick, id, "platform-back", &data).await
}

/// A platform whose runs have all moved to another is not silent.
async fn end_joined(tick: &mut TickContext<'_>) -> Result<()> {
    for silence in tick.batch.all::<Silence>().await? {
        if tick.bot.store.is_emptied(&silence.since.platform).await? {
            tick.batch.delete::<Silence>(&silence.key());
            if let Some(id) = &silence.ticket {
                super::close(tick, id, "platform-joined", &json!({})).await?;
            }
        }
    }
    Ok(())
}
