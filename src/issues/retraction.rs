//! What becomes of an issue whose runs have left the series: it follows its change to the commits that
//! replaced its own, or is retracted once the results show that there is none.

use std::collections::HashSet;

use itertools::Itertools;
use perfsheriff_core::model::{
    Better, Change, Claim, CloseReason, Direction, Exclusion, Incident, Point, Position, Range, median,
};
use perfsheriff_core::outbox::Thread;
use perfsheriff_core::text::markdown;
use perfsheriff_core::ticket::{Closing, Subject, Ticket};
use perfsheriff_core::triage::claims;
use serde_json::json;
use store::{RunEntry, Store, StoredPlatform};

use crate::analysis::detection;
use crate::analysis::rejudge::{REACH, Rejudged};
use crate::ingest::sources;
use crate::state::{Bot, Result, TickContext, exclusions};

/// A margin around a commit's time: commits of the same second get positions a few microseconds apart.
const SECOND: Position = 1_000_000;
/// Until a step fills half of this many points, the detector may yet raise it.
const RECENT_POINTS: usize = 16;
/// Factors this close, as a logarithm, do not tell two changes apart.
const FACTOR_TOLERANCE: f64 = 0.1;

/// An issue's incident that has lost all its rows.
struct Orphan {
    incident: Incident,
    claim: Claim,
    /// The hull of the claim's ranges.
    range: Range,
    platforms: Vec<StoredPlatform>,
}

/// Where a rewrite can have put a change: from the first commit that it dropped to the new tip.
struct Rewritten {
    first: Position,
    last: Position,
}

async fn orphans(tick: &TickContext<'_>) -> Result<Vec<Orphan>> {
    let mut orphans = Vec::new();
    for incident in tick.batch.empty_claimants().await? {
        let Some(claim) = incident.claim.clone().filter(|claim| !claim.is_retracted) else { continue };
        let Some(range) = Range::hull_of(claim.ranges.iter()) else { continue };
        let mut platforms = tick.bot.store.platforms().await?;
        platforms.retain(|platform| claim.platforms.may_hold(&platform.id.0));
        orphans.push(Orphan { incident, claim, range, platforms });
    }
    Ok(orphans)
}

impl Orphan {
    /// The excluded runs of its platforms that are close enough to have caused its change.
    async fn excluded_near<'a>(&self, store: &Store, excluded: &'a [RunEntry]) -> Result<Vec<&'a RunEntry>> {
        let mut near = Vec::new();
        for platform in &self.platforms {
            let before = store.commits_until(&platform.id, self.range.baseline.position, REACH).await?;
            let is_earlier = |run: &RunEntry| {
                run.platform == platform.id && run.commit.position <= self.range.baseline.position
            };
            // A new database may lack the runs that showed the change, which then proves nothing.
            if before.is_empty() && !excluded.iter().any(is_earlier) {
                continue;
            }
            let after = store.commits_after(&platform.id, &self.range.compare, REACH).await?;
            let start = if before.len() < REACH { Position::MIN } else { before[0].position };
            let end = after.get(REACH - 1).map_or(Position::MAX, |commit| commit.position);
            let is_near =
                |run: &&RunEntry| run.platform == platform.id && (start..=end).contains(&run.commit.position);
            near.extend(excluded.iter().filter(is_near));
        }
        Ok(near)
    }

    /// `None` unless a commit at an end of one of its ranges was dropped.
    async fn rewritten(&self, tick: &TickContext<'_>, near: &[&RunEntry]) -> Result<Option<Rewritten>> {
        let dropped = near.iter().filter(|run| run.exclusion == Some(Exclusion::Dropped)).collect_vec();
        let ends = self.claim.ranges.iter().flat_map(|range| [&range.baseline.hash, &range.compare.hash]);
        let ends = ends.collect_vec();
        let lost = dropped.iter().find(|run| ends.contains(&&run.commit.hash));
        let platform = lost.and_then(|run| self.platforms.iter().find(|one| one.id == run.platform));
        let Some(platform) = platform else { return Ok(None) };
        let Some(tip) = exclusions::tip_after_rewrite(&tick.batch, &platform.platform.branch).await? else {
            return Ok(None);
        };
        let positions = dropped.iter().map(|run| run.commit.position).sorted().collect_vec();
        let last = match tick.bot.store.commit(&tip.hash).await? {
            Some(measured) => measured.position,
            None => tip.committed.max(positions[positions.len() - 1]).saturating_add(SECOND),
        };
        Ok(Some(Rewritten { first: positions[0].saturating_sub(SECOND), last }))
    }
}

/// Moves the claims of issues whose commits were rewritten to where their changes were found again.
pub async fn follow_rewrites(tick: &mut TickContext<'_>, unfiled: &[&Incident]) -> Result<()> {
    let excluded = tick.bot.store.excluded_runs().await?;
    if excluded.is_empty() {
        return Ok(());
    }
    let (mut moving, mut staying) = (Vec::new(), Vec::new());
    for orphan in orphans(tick).await? {
        let near = orphan.excluded_near(&tick.bot.store, &excluded).await?;
        match orphan.rewritten(tick, &near).await? {
            Some(rewritten) => {
                let ticket = tick.batch.ticket(&orphan.incident.id.ticket()).await?;
                moving.push((orphan, rewritten, ticket.incident_subject().and_then(|subject| subject.worst)));
            }
            None => staying.push(orphan),
        }
    }
    let by = tick.bot.config.group.by;
    let is_claimed = |change: &Change| {
        staying.iter().any(|one| {
            one.incident.direction == change.direction
                && one.claim.names(&change.platform.id(), &change.series)
                && claims::fit(change, &one.claim, by).is_some()
        })
    };
    let mut pairs = Vec::new();
    for (index, (orphan, rewritten, worst)) in moving.iter().enumerate() {
        for found in unfiled.iter().filter(|found| found.direction == orphan.incident.direction) {
            let mut rows = found.worst_first();
            rows.retain(|row| {
                rewritten.first <= row.range.compare.position
                    && row.range.baseline.position < rewritten.last
                    && orphan.claim.names(&row.platform.id(), &row.series)
                    && !is_claimed(row)
            });
            let Some(first) = rows.first().copied() else { continue };
            let distance = worst.map_or(0.0, |worst| (first.factor() / worst).ln().abs() / FACTOR_TOLERANCE);
            let order = (distance as u64, orphan.range.compare.position, first.range.compare.position);
            pairs.push((order, index, rows));
        }
    }
    // If a benchmark has several changes, each goes to the issue nearest in size. Commit order breaks ties.
    pairs.sort_by_key(|(order, ..)| *order);
    let (mut taken, mut moved) = (HashSet::new(), HashSet::new());
    for (_, index, rows) in pairs {
        if rows.iter().all(|row| taken.contains(&row.id)) || !moved.insert(index) {
            continue;
        }
        taken.extend(rows.iter().map(|row| row.id.clone()));
        let orphan = &moving[index].0;
        let ranges = Claim::of(&rows.into_iter().cloned().collect_vec()).ranges;
        let claim = Some(Claim { ranges, ..orphan.claim.clone() });
        tick.save_incident(&Incident { claim, ..orphan.incident.clone() }).await?;
    }
    Ok(())
}

/// Closes the issues whose change went with the runs that have left the series. Says whether there were any.
pub async fn retract_issues(tick: &mut TickContext<'_>) -> Result<bool> {
    let excluded = tick.bot.store.excluded_runs().await?;
    let rejudged = tick.batch.all::<Rejudged>().await?;
    let is_needed = !excluded.is_empty() || !rejudged.is_empty();
    if !is_needed
        || tick.clock.horizon != Position::MAX
        || sources::any_half_read(&tick.batch, &tick.clock).await?
        || detection::is_due(tick.bot, &tick.clock).await?
    {
        return Ok(false);
    }
    let (orphans, mut any) = (orphans(tick).await?, false);
    for Rejudged(id) in rejudged {
        if orphans.iter().all(|orphan| orphan.incident.id != id) {
            tick.batch.delete::<Rejudged>(&id.0);
        }
    }
    for orphan in orphans {
        let near = orphan.excluded_near(&tick.bot.store, &excluded).await?;
        if near.is_empty() && tick.batch.get::<Rejudged>(&orphan.incident.id.0).await?.is_none() {
            continue;
        }
        let rewritten = orphan.rewritten(tick, &near).await?;
        let (mut is_measured, mut may_show) = (rewritten.is_none(), false);
        for platform in &orphan.platforms {
            is_measured |= has_caught_up(tick, platform, &orphan.range).await?;
            may_show |= shows_recent_step(tick.bot, &orphan, platform).await?;
        }
        if is_measured && !may_show {
            let distance = |run: &RunEntry| run.commit.position.abs_diff(orphan.range.compare.position);
            let cause = near.iter().copied().min_by_key(|run| distance(run));
            retract(tick, orphan, cause, rewritten).await?;
            any = true;
        }
    }
    Ok(any)
}

/// Whether a platform has measured the branch as far as the last rewrite left it.
async fn has_caught_up(tick: &TickContext<'_>, platform: &StoredPlatform, range: &Range) -> Result<bool> {
    let Some(tip) = exclusions::tip_after_rewrite(&tick.batch, &platform.platform.branch).await? else {
        return Ok(true);
    };
    let store = &tick.bot.store;
    let Some(newest) = store.commits_until(&platform.id, Position::MAX, 1).await?.pop() else {
        return Ok(false);
    };
    let reached = match store.commit(&tip.hash).await? {
        Some(measured) => measured.position,
        None => tip.committed.saturating_add(SECOND),
    };
    // Without the journal, each new database takes the branch's newest commit for that tip.
    let is_long_ago = store.commits_after(&platform.id, &range.compare, REACH).await?.len() == REACH
        && tip.committed.saturating_sub(newest.position) > 3_600 * SECOND;
    Ok(is_long_ago || newest.position >= reached || tip.hash.starts_with(&newest.hash))
}

/// Whether most of the issue's benchmarks have just moved in its direction, too recently to be detected.
async fn shows_recent_step(bot: &Bot, orphan: &Orphan, platform: &StoredPlatform) -> Result<bool> {
    let (store, settings) = (&bot.store, &bot.config.detect);
    let points = store.points_until(&platform.id, Position::MAX, RECENT_POINTS).await?;
    let all = store.series(&platform.id).await?;
    let Some((newest, earlier)) = points.split_last() else { return Ok(false) };
    let (mut measured, mut moved) = (HashSet::new(), HashSet::new());
    for (index, series) in all.iter().enumerate() {
        if !settings.may_file(series) || !orphan.claim.names(&platform.id, series) {
            continue;
        }
        let level = median(&mut earlier.iter().filter_map(|point| point.value(index)).collect_vec());
        let Some((level, value)) = level.zip(newest.value(index)) else { continue };
        let is_worse = (value > level) == (series.better == Better::Lower);
        measured.insert(&series.benchmark);
        if is_worse == (orphan.incident.direction == Direction::Regression)
            && settings.limits(series).matters(level, value)
        {
            moved.insert(&series.benchmark);
        }
    }
    Ok(!moved.is_empty() && 2 * moved.len() >= measured.len())
}

async fn retract(
    tick: &mut TickContext<'_>,
    Orphan { mut incident, mut claim, range, platforms }: Orphan,
    cause: Option<&RunEntry>,
    rewritten: Option<Rewritten>,
) -> Result<()> {
    claim.is_retracted = true;
    // A faint step among the new commits may be raised later, and then belongs here.
    if let Some((rewritten, platform)) = rewritten.zip(platforms.first()) {
        let store = &tick.bot.store;
        let baseline = store.commits_until(&platform.id, rewritten.first, 1).await?.pop();
        let compare = store.commits_until(&platform.id, rewritten.last, 1).await?.pop();
        let range = baseline.zip(compare).map(|(baseline, compare)| Range { baseline, compare });
        claim.ranges.extend(range.filter(|range| range.baseline < range.compare));
    }
    incident.claim = Some(claim.clone());
    tick.save_incident(&incident).await?;
    tick.batch.delete::<Rejudged>(&incident.id.0);

    let ticket = tick.batch.ticket(&incident.id.ticket()).await?;
    let Some(mut draft) = ticket.current_draft().filter(|_| !ticket.is_read_only()) else { return Ok(()) };
    if let Subject::Incident(subject) = &mut draft.subject {
        subject.claim = claim;
    }
    if !ticket.seen.closed {
        let source_url = tick.bot.config.github.source_url();
        let is = |reason: Exclusion| cause.is_some_and(|run| run.exclusion == Some(reason));
        let platform = platforms.iter().find(|one| cause.is_some_and(|run| run.platform == one.id));
        let data = json!({
            "regression": incident.direction == Direction::Regression,
            "dropped": is(Exclusion::Dropped),
            "replaced": is(Exclusion::Replaced),
            "discarded": is(Exclusion::Discarded),
            "commit": cause.map(|run| markdown::commit(&run.commit.hash, source_url.as_deref())),
            "branch": platform.map(|one| markdown::shorten(&one.platform.branch, 100).into_owned()),
        });
        let key = format!("retracted-{}", markdown::short_hash(&range.compare.hash));
        tick.say_once(Thread::Ticket(ticket.id.clone()), &key, "retracted", &data).await?;
        draft.closed = Some(Closing::new(CloseReason::NotPlanned, &key));
    }
    Ok(tick.publish(&ticket.id, draft).await?)
}

/// Whether an issue that was closed as recovered is to stay so for now: its fix was rewritten, and the
/// commits that replaced it have too few runs to show it again.
pub async fn awaits_recovery(tick: &TickContext<'_>, incident: &Incident, ticket: &Ticket) -> Result<bool> {
    let closing = ticket.marker.as_ref().and_then(|marker| marker.closed.as_ref());
    if !ticket.seen.closed || closing.is_none_or(|closing| closing.cause != "recovered") {
        return Ok(false);
    }
    let (store, mut awaits) = (&tick.bot.store, false);
    let excluded = store.excluded_runs().await?;
    for platform in store.platforms().await? {
        let open = incident.changes.iter().filter(|row| row.is_open());
        let rows = open.filter(|row| row.platform == platform.platform).collect_vec();
        let Some(first) = rows.first().copied() else { continue };
        let newest = store.points_until(&platform.id, Position::MAX, 1).await?.pop();
        let lost_runs = excluded.iter().any(|run| run.platform == platform.id);
        awaits = lost_runs
            && (!has_caught_up(tick, &platform, &first.range).await?
                || newest.is_some_and(|point| are_back(&rows, &point)));
        if !awaits {
            break;
        }
    }
    Ok(awaits)
}

/// Whether most rows are nearer to their old level than to their new one at `point`.
fn are_back(rows: &[&Change], point: &Point) -> bool {
    let values = rows.iter().filter_map(|row| Some((row, point.value(row.series_index)?)));
    2 * values.filter(|(row, value)| (value - row.before).abs() < (value - row.after).abs()).count()
        > rows.len()
}
