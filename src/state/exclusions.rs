//! Which stored runs are in no series: discarded ones, those that a corrected file replaced, and those
//! of commits that left their branch. The journal holds all three, so they outlast the database.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use perfsheriff_core::model::{Exclusion, Position};
use serde::{Deserialize, Serialize};
use store::{Batch, Store};

use super::journal;

/// Takes runs out of their series, or puts them back. Markers hold these too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunExclusion {
    pub reason: Exclusion,
    /// The runs' digests.
    pub runs: Vec<String>,
    pub is_undone: bool,
    pub at: Timestamp,
}

impl journal::Entry for RunExclusion {
    const KIND: &'static str = "excluded-runs";
}

/// Commits that were found to have left a branch, or to be back on it.
#[derive(Serialize, Deserialize)]
struct BranchRewrite {
    branch: String,
    left: Vec<String>,
    returned: Vec<String>,
    tip: Tip,
    at: Timestamp,
}

impl journal::Entry for BranchRewrite {
    const KIND: &'static str = "branch-rewrite";
}

/// The newest commit of a branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    pub hash: String,
    /// The committer's time.
    pub committed: Position,
}

/// How many journal entries exclude or restore runs. The count only grows.
pub async fn entry_count(batch: &Batch) -> Result<usize> {
    Ok(journal::entries::<RunExclusion>(batch).await?.len() + rewrites(batch).await?.len())
}

/// All rewrites of branches, oldest first.
async fn rewrites(batch: &Batch) -> Result<Vec<BranchRewrite>> {
    let mut rewrites = journal::entries::<BranchRewrite>(batch).await?;
    rewrites.sort_by_key(|rewrite| rewrite.at);
    Ok(rewrites)
}

/// The commits that have left each branch, by the branch's name.
pub async fn dropped_commits(batch: &Batch) -> Result<HashMap<String, BTreeSet<String>>> {
    let mut dropped: HashMap<String, BTreeSet<String>> = HashMap::new();
    for BranchRewrite { branch, left, returned, .. } in rewrites(batch).await? {
        let commits = dropped.entry(branch).or_default();
        commits.extend(left);
        for hash in &returned {
            commits.remove(hash);
        }
    }
    Ok(dropped)
}

/// Records that `dropped` are now the measured commits that a branch lacks.
pub async fn note_dropped(
    batch: &mut Batch,
    branch: &str,
    dropped: &BTreeSet<String>,
    tip: Tip,
    now: Timestamp,
) -> Result<()> {
    let before = dropped_commits(batch).await?.remove(branch).unwrap_or_default();
    if before == *dropped {
        return Ok(());
    }
    let at = later_than(rewrites(batch).await?.last().map(|last| last.at), now)?;
    let (left, returned) = (dropped.difference(&before), before.difference(dropped));
    let (left, returned) = (left.cloned().collect(), returned.cloned().collect());
    journal::record(batch, &BranchRewrite { branch: branch.to_owned(), left, returned, tip, at })
}

/// A branch's tip when commits were last found to have left it.
pub async fn tip_after_rewrite(batch: &Batch, branch: &str) -> Result<Option<Tip>> {
    let last = rewrites(batch).await?.into_iter().rfind(|one| one.branch == branch && !one.left.is_empty());
    Ok(last.map(|rewrite| rewrite.tip))
}

/// A time later than `last`. That is `now`, unless the clock that gave `last` was ahead of this one.
fn later_than(last: Option<Timestamp>, now: Timestamp) -> Result<Timestamp> {
    let next = last.map(|last| last.checked_add(SignedDuration::from_micros(1))).transpose()?;
    Ok(next.map_or(now, |next| next.max(now)))
}

/// The runs that are excluded for `reason`, each with the time since when.
pub async fn runs_excluded_as(batch: &Batch, reason: Exclusion) -> Result<BTreeMap<String, Timestamp>> {
    let entries = journal::entries::<RunExclusion>(batch).await?;
    let mut runs = BTreeMap::new();
    for entry in entries.into_iter().filter(|one| one.reason == reason).sorted_by_key(|one| one.at) {
        for digest in entry.runs {
            match entry.is_undone {
                true => runs.remove(&digest),
                false => runs.insert(digest, entry.at),
            };
        }
    }
    Ok(runs)
}

/// An entry that overrules all earlier discards of those runs, once it is recorded.
pub async fn discard(
    batch: &Batch,
    runs: Vec<String>,
    is_undone: bool,
    now: Timestamp,
) -> Result<RunExclusion> {
    let earlier = journal::entries::<RunExclusion>(batch).await?;
    let last = earlier.iter().filter(|one| one.reason == Exclusion::Discarded).map(|one| one.at).max();
    Ok(RunExclusion { reason: Exclusion::Discarded, runs, is_undone, at: later_than(last, now)? })
}

/// Records which runs their files have ceased to hold, and which they hold again.
pub async fn note_replacements(store: &Store, batch: &mut Batch) -> Result<()> {
    let replaced = runs_excluded_as(batch, Exclusion::Replaced).await?;
    let outdated: BTreeMap<String, Timestamp> = store.outdated_runs().await?.into_iter().collect();
    let mut news: BTreeMap<(Timestamp, bool), Vec<String>> = BTreeMap::new();
    for (digest, at) in outdated.iter().filter(|(digest, _)| !replaced.contains_key(*digest)) {
        news.entry((*at, false)).or_default().push(digest.clone());
    }
    for (digest, since) in replaced.into_iter().filter(|(digest, _)| !outdated.contains_key(digest)) {
        if let Some(file) = store.file_of(&digest).await?.filter(|file| file.read_at > since) {
            news.entry((file.read_at, true)).or_default().push(digest);
        }
    }
    for ((at, is_undone), runs) in news {
        journal::record(batch, &RunExclusion { reason: Exclusion::Replaced, runs, is_undone, at })?;
    }
    Ok(())
}

/// Each run that the journal excludes, by digest, with the reason.
pub async fn in_force(store: &Store, batch: &Batch) -> Result<BTreeMap<String, Exclusion>> {
    let mut excluded = BTreeMap::new();
    for reason in [Exclusion::Discarded, Exclusion::Replaced] {
        excluded.extend(runs_excluded_as(batch, reason).await?.into_keys().map(|digest| (digest, reason)));
    }
    let dropped = dropped_commits(batch).await?;
    if dropped.values().all(BTreeSet::is_empty) {
        return Ok(excluded);
    }
    let platforms = store.platforms().await?.into_iter();
    let dropped: HashMap<_, _> =
        platforms.filter_map(|stored| Some((stored.id, dropped.get(&stored.platform.branch)?))).collect();
    for run in store.run_entries().await? {
        if dropped.get(&run.platform).is_some_and(|commits| commits.contains(&run.commit.hash)) {
            excluded.insert(run.digest, Exclusion::Dropped);
        }
    }
    Ok(excluded)
}
