//! One issue for the benchmarks that start to fail together, closed when all are back or removed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::model::{Commit, NameFilter, Platform, PlatformId, Position, TicketId};
use perfsheriff_core::text::{markdown, platforms};
use perfsheriff_core::ticket::{Problem, Ticket};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{Batch, Moved, Record, StoredPlatform};

use super::streaks::failure_streaks;
use crate::ingest::sources;
use crate::state::TickContext;

/// A benchmark that none of this many points names has been removed.
const RECENT_POINTS: usize = 10;
const MAX_ROWS: usize = 50;
const FILTER_BYTES: usize = 2048;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Failure {
    benchmark: String,
    platform: Platform,
    since: Commit,
}

/// Failures by the key `PLATFORM BENCHMARK`.
type Failures = BTreeMap<String, Failure>;

/// The failures that share one issue.
#[derive(Default, Serialize, Deserialize)]
struct FailureGroup {
    /// The id of its ticket. It is empty for the failures that were there at the first import.
    id: TicketId,
    failures: Failures,
    /// The rows of an issue that an earlier database filed.
    claim: Option<NameFilter>,
    /// A person closed that issue, so it stands only for failures that have lasted since.
    #[serde(default)]
    is_dismissed: bool,
}

impl FailureGroup {
    fn claims(&self, key: &str, failure: &Failure) -> bool {
        let name = if self.is_dismissed { key_with_start(key, failure) } else { key.to_owned() };
        self.claim.as_ref().is_some_and(|rows| rows.may_hold(&name))
    }

    fn filter(&self) -> NameFilter {
        let names = self.failures.iter().flat_map(|(key, one)| [key.clone(), key_with_start(key, one)]);
        NameFilter::of(names, FILTER_BYTES)
    }

    /// Whether a marker holds exactly these failures. The first release left out where they started.
    fn is_marked_as(&self, rows: &NameFilter) -> bool {
        *rows == self.filter() || *rows == NameFilter::of(self.failures.keys(), FILTER_BYTES)
    }
}

fn key_with_start(key: &str, failure: &Failure) -> String {
    format!("{key} {}", failure.since.hash)
}

impl Record for FailureGroup {
    const KIND: &'static str = "failing";

    fn key(&self) -> String {
        self.id.0.clone()
    }
}

pub(super) async fn resume(tick: &mut TickContext<'_>, ticket: &Ticket, rows: &NameFilter) -> Result<()> {
    for other in tick.batch.all::<FailureGroup>().await?.into_iter().filter(|other| !other.id.0.is_empty()) {
        if other.failures.keys().any(|key| rows.may_hold(key))
            && super::cancel_unfiled(tick, &other.id).await?
        {
            tick.batch.delete::<FailureGroup>(&other.id.0);
        }
    }
    let (id, is_dismissed) = (ticket.id.clone(), ticket.closed_by_person());
    tick.batch.put(&FailureGroup { id, failures: Failures::new(), claim: Some(rows.clone()), is_dismissed })
}

/// Adds the new names of failures whose runs have moved. The next check drops the old names, if those no
/// longer fail.
pub async fn follow_move(batch: &mut Batch, moved: &Moved) -> Result<()> {
    if moved.failed.is_empty() {
        return Ok(());
    }
    for mut group in batch.all::<FailureGroup>().await? {
        for failure in group.failures.clone().into_values().filter(|one| one.platform == moved.from) {
            let Some(benchmark) = moved.failed.get(&failure.benchmark).cloned() else { continue };
            let key = format!("{} {benchmark}", moved.to.id().0);
            let renamed = Failure { benchmark, platform: moved.to.clone(), ..failure };
            group.failures.entry(key).or_insert(renamed);
        }
        batch.put(&group)?;
    }
    Ok(())
}

pub(super) async fn watch(
    tick: &mut TickContext<'_>,
    platforms: &[StoredPlatform],
    old_until: &(impl Fn(&PlatformId) -> Option<Position> + Sync),
) -> Result<()> {
    let mut groups: Vec<FailureGroup> = tick.batch.all().await?;
    // Ids are random, and a failure that two groups could take goes to the older.
    groups
        .sort_by_key(|group| group.failures.iter().map(|(key, one)| (one.since.clone(), key.clone())).min());
    let before: Vec<Failures> = groups.iter().map(|group| group.failures.clone()).collect();
    let mut still_failing = BTreeSet::new();
    let is_rebuilt = groups.iter().any(|group| group.claim.is_some());
    let aliases = if is_rebuilt { &tick.bot.config.aliases[..] } else { &[] };
    let renames = sources::renames(&tick.bot.store, aliases).await?;
    for platform in platforms {
        let mut failures = failures_of(tick, platform).await?;
        still_failing.extend(failures.iter().map(|(key, ..)| key.clone()));
        failures.retain(|(key, ..)| groups.iter().all(|group| !group.failures.contains_key(key)));
        find_streak_starts(tick, platform, failures.iter_mut().map(|(_, failure, _)| failure).collect())
            .await?;
        for (key, failure, streak) in failures {
            let is_old = Some(failure.since.position) <= old_until(&platform.id);
            let is_lasting = streak >= tick.bot.config.health.failures;
            let former = renames.of_benchmark(&platform.platform, &failure.benchmark);
            let keys = former.pairs(&platform.id, &failure.benchmark);
            let keys = keys.into_iter().map(|(id, benchmark)| format!("{} {benchmark}", id.0)).collect_vec();
            if let Some(group) = group_for(&mut groups, &keys, &failure, is_old, is_lasting) {
                group.failures.insert(key, failure);
            }
        }
    }

    for (index, group) in groups.iter_mut().enumerate() {
        group.failures.retain(|key, _| still_failing.contains(key));
        if group.claim.is_some() && group.failures.is_empty() && sources::any_unread(&tick.batch).await? {
            continue;
        }
        let is_as_filed = match group.claim.take() {
            Some(rows) => group.is_marked_as(&rows),
            None => before.get(index) == Some(&group.failures),
        };
        if group.failures.is_empty() {
            tick.batch.delete::<FailureGroup>(&group.id.0);
            super::close(tick, &group.id, "benchmarks-back", &json!({})).await?;
            continue;
        }
        if !group.id.0.is_empty() && !is_as_filed {
            publish(tick, group).await?;
        }
        tick.batch.put(group)?;
    }
    Ok(())
}

/// Each failing benchmark's key, and for how many points in a row it has failed.
async fn failures_of(
    tick: &TickContext<'_>,
    platform: &StoredPlatform,
) -> Result<Vec<(String, Failure, usize)>> {
    let count = RECENT_POINTS.max(tick.bot.config.health.failures);
    let points = tick.bot.store.points_until(&platform.id, tick.clock.horizon, count).await?;
    if points.iter().flat_map(|point| &point.runs).all(|run| run.failed.is_empty()) {
        return Ok(Vec::new());
    }
    let series = tick.bot.store.series(&platform.id).await?;
    let streaks = failure_streaks(&points, &series).into_iter().map(|(name, commits)| {
        let since = commits[0].clone();
        let failure = Failure { benchmark: name.to_owned(), platform: platform.platform.clone(), since };
        (format!("{} {name}", platform.id.0), failure, commits.len())
    });
    Ok(streaks.collect())
}

/// Moves the start of each failure back past the last few points, to where its streak began.
async fn find_streak_starts(
    tick: &TickContext<'_>,
    platform: &StoredPlatform,
    mut failures: Vec<&mut Failure>,
) -> Result<()> {
    let mut end = tick.clock.horizon;
    while !failures.is_empty() {
        let count = 2 * RECENT_POINTS.max(tick.bot.config.health.failures);
        let points = tick.bot.store.points_until(&platform.id, end, count).await?;
        let series = tick.bot.store.series(&platform.id).await?;
        let streaks = failure_streaks(&points, &series);
        failures.retain_mut(|failure| {
            let start = streaks.get(failure.benchmark.as_str()).map(|commits| commits[0]);
            start.filter(|start| **start < failure.since).map(|start| failure.since = start.clone()).is_some()
        });
        end = failures.iter().map(|failure| failure.since.position).max().unwrap_or(end);
    }
    Ok(())
}

/// The group that a new failure belongs to, if it counts yet.
fn group_for<'a>(
    groups: &'a mut Vec<FailureGroup>,
    keys: &[String],
    failure: &Failure,
    is_old: bool,
    is_lasting: bool,
) -> Option<&'a mut FailureGroup> {
    let claimed = groups.iter().position(|group| keys.iter().any(|key| group.claims(key, failure)));
    let related = |group: &FailureGroup| {
        let is_alike = |other: &Failure| other.benchmark == failure.benchmark || other.since == failure.since;
        !group.id.0.is_empty() && group.failures.values().any(is_alike)
    };
    let (found, new_id) = match (is_old, is_lasting) {
        _ if claimed.is_some() => (claimed, String::new()),
        (true, _) => (groups.iter().position(|group| group.id.0.is_empty()), String::new()),
        (false, true) => (groups.iter().position(related), uuid::Uuid::new_v4().simple().to_string()),
        (false, false) => return None,
    };
    let index = found.unwrap_or_else(|| {
        groups.push(FailureGroup { id: TicketId(new_id), ..FailureGroup::default() });
        groups.len() - 1
    });
    groups.get_mut(index)
}

async fn publish(tick: &mut TickContext<'_>, group: &FailureGroup) -> Result<()> {
    let source_url = tick.bot.config.github.source_url();
    let failures = group.failures.values().sorted_by_key(|one| (&one.benchmark, &one.platform)).collect_vec();
    let places = failures.iter().map(|failure| &failure.platform).unique().collect_vec();
    let names: BTreeMap<_, _> = places.iter().copied().zip(platforms::distinct_names(&places)).collect();
    let rows = failures.iter().take(MAX_ROWS).map(|failure| {
        json!({
            "benchmark": markdown::shorten(&failure.benchmark, 200),
            "platform": names[&failure.platform],
            "since": markdown::commit(&failure.since.hash, source_url.as_deref()),
        })
    });
    let data = json!({
        "count": failures.iter().map(|failure| &failure.benchmark).unique().count(),
        "first": markdown::defuse(&markdown::one_line(&markdown::shorten(&failures[0].benchmark, 120))),
        "rows": rows.collect_vec(),
        "left_out": failures.len().saturating_sub(MAX_ROWS),
    });
    super::publish(tick, &group.id, "failing", &data, Problem::Failing(group.filter())).await
}
