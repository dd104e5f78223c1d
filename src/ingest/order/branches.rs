//! Asks a local clone, or else GitHub, whether the measured commits are still on their branches.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::model::{DEFAULT_BRANCH, Duration, Repo};
use perfsheriff_core::order::graph::{Graph, is_hash};
use perfsheriff_core::order::presence::{self, Measured, Presence};
use serde::{Deserialize, Serialize};
use store::{Batch, Record, RunEntry, Store, StoredPlatform};

use super::clone::LocalClone;
use super::walk::{Walk, Walks};
use crate::state::exclusions::{self, Tip};

/// Without a new run, GitHub is asked about a branch this often…
const INTERVAL: Duration = Duration::seconds(15 * 60);
/// …for this long after its last commit.
const ACTIVE_FOR: Duration = Duration::days(30);
/// The most comparisons that one check asks GitHub for. Each settles a whole line of dropped commits.
const MAX_COMPARISONS: usize = 10;

/// What the last check of a branch found.
#[derive(Default, Serialize, Deserialize)]
struct CheckedBranch {
    branch: String,
    at: Timestamp,
    tip: Option<Tip>,
    /// The revisions that the clone had for the branch.
    revisions: Vec<String>,
    /// Whether GitHub had another tip than the clone, and answered in its place.
    is_clone_stale: bool,
    /// The number of each platform's last run.
    runs: BTreeMap<String, i64>,
    /// The measured commits that the branch lacked.
    absent: BTreeMap<String, Presence>,
}

impl Record for CheckedBranch {
    const KIND: &'static str = "checked-branch";

    fn key(&self) -> String {
        self.branch.clone()
    }
}

impl CheckedBranch {
    fn is_due(&self, now: Timestamp) -> bool {
        let is_active = |tip: &Tip| tip.committed >= ACTIVE_FOR.before(now).as_microsecond();
        self.tip.as_ref().is_some_and(is_active) && now >= INTERVAL.after(self.at)
    }

    /// Whether the branch has only grown since, so that what was on it still is.
    fn is_kept_in(&self, walk: &Walk) -> bool {
        self.tip.as_ref().is_some_and(|tip| walk.graph.find(&tip.hash).is_some())
    }

    /// Whether the walk lacks the run's commit, and this check does not say whether the branch has it.
    fn doubts(&self, walk: &Walk, run: &RunEntry) -> bool {
        let has_seen = self.runs.get(&run.platform.0).is_some_and(|last| run.number <= *last);
        walk.graph.find(&run.commit.hash).is_none() && !(has_seen && self.is_kept_in(walk))
    }
}

pub struct BranchCheck<'a> {
    pub(super) store: &'a Store,
    pub(super) clone: Option<LocalClone>,
    pub(super) walks: Option<Walks<'a>>,
    pub(super) now: Timestamp,
    /// What kept GitHub from ordering the new commits.
    pub(super) outage: Option<github::Error>,
}

impl BranchCheck<'_> {
    /// Records the commits that have left a branch or come back. Fails only on the database: a branch on
    /// which there is no answer stays as it was until the next tick. Returns the outage, if one kept
    /// GitHub from answering on a branch or on the order of commits.
    pub async fn run(mut self) -> Result<Option<github::Error>> {
        match &mut self.walks {
            Some(walks) => walks.renew_deadline(),
            None if self.clone.is_none() => return Ok(None),
            None => {}
        }
        let (mut batch, mut all_runs) = (self.store.batch(), None::<Vec<RunEntry>>);
        let mut checks: HashMap<String, CheckedBranch> =
            batch.all::<CheckedBranch>().await?.into_iter().map(|one| (one.key(), one)).collect();
        let platforms = self.store.platforms().await?;
        for of_branch in platforms.chunk_by(|a, b| a.platform.branch == b.platform.branch) {
            let branch = &of_branch[0].platform.branch;
            let last = checks
                .remove(branch)
                .unwrap_or_else(|| CheckedBranch { branch: branch.clone(), ..CheckedBranch::default() });
            let revisions = match &self.clone {
                Some(clone) => clone.revisions(branch).await,
                None => Vec::new(),
            };
            let needs_github = self.walks.is_some() && (revisions.is_empty() || last.is_clone_stale);
            let has_moved = revisions != last.revisions || (needs_github && last.is_due(self.now));
            if !has_moved && last.runs == run_counts(of_branch) {
                continue;
            }
            let runs = match &mut all_runs {
                Some(runs) => runs,
                unread => unread.insert(self.store.run_entries().await?),
            };
            let is_here = |run: &&RunEntry| of_branch.iter().any(|platform| platform.id == run.platform);
            let runs = runs.iter().filter(is_here).filter(|run| is_hash(&run.commit.hash)).collect_vec();
            match self.check(&last, &runs, &revisions).await {
                Ok(found) => {
                    let (branch, counts) = (branch.clone(), run_counts(of_branch));
                    let checked = CheckedBranch { branch, at: self.now, runs: counts, revisions, ..found };
                    record_dropped(&mut batch, &checked, &runs).await?;
                }
                Err(error) => {
                    tracing::warn!("cannot tell for now whether `{branch}` was rewritten: {error:#}");
                    self.outage = super::as_outage(&error).or(self.outage.take());
                }
            }
        }
        batch.commit().await?;
        Ok(self.outage)
    }

    /// Finds the branch's tip, and the measured commits that it lacks.
    async fn check(
        &mut self,
        last: &CheckedBranch,
        runs: &[&RunEntry],
        revisions: &[String],
    ) -> Result<CheckedBranch> {
        if runs.is_empty() {
            return Ok(CheckedBranch::default());
        }
        let mut local_walk = match &self.clone {
            Some(clone) => clone.walk(revisions).await?,
            None => None,
        };
        let is_clone_stale = match &local_walk {
            Some(local) => self.is_stale(local, last, runs).await,
            None => false,
        };
        local_walk.take_if(|_| is_clone_stale);
        let local_others = match self.clone.as_ref().zip(local_walk.as_ref()) {
            Some((clone, local)) => {
                let hashes = runs.iter().map(|run| run.commit.hash.as_str()).unique().collect_vec();
                clone.ancestors(&hashes, Some(&local.tip.hash)).await?
            }
            None => Graph::default(),
        };
        let is_doubtful = |walk: &Walk, run: &RunEntry| {
            let hash = &run.commit.hash;
            last.doubts(walk, run) || (walk.graph.find(hash).is_none() && local_others.find(hash).is_some())
        };
        let is_lacking = |walk: &Walk| {
            runs.iter().any(|run| is_doubtful(walk, run) && !walk.has_passed(run.commit.position))
        };
        let github = self.walks.as_ref().map(|walks| (walks.github, walks.repo));
        let walk = match &mut self.walks {
            Some(walks) if local_walk.is_none() => walks.of(&last.branch, is_lacking).await?,
            _ => local_walk.as_ref(),
        };
        let Some(walk) = walk else {
            return Ok(CheckedBranch { is_clone_stale, ..CheckedBranch::default() });
        };

        let was_rewritten = local_walk.is_none() && last.tip.is_some() && !last.is_kept_in(walk);
        let mut absent = last.absent.clone();
        absent.retain(|hash, _| walk.graph.find(hash).is_none());
        let doubtful =
            runs.iter().filter(|run| is_doubtful(walk, run) && walk.has_passed(run.commit.position));
        let (mut others, mut comparisons) = (Vec::<String>::new(), 0..MAX_COMPARISONS);
        // After one commit that GitHub does not know, it is unlikely to know the older ones.
        let mut has_missed = false;
        // Once the branch proves to have a commit that the walk lacks, absence from the walk proves nothing.
        let mut is_walk_short = false;
        for run in doubtful.rev().unique_by(|run| &run.commit.hash).collect_vec() {
            let hash = &run.commit.hash;
            let is_off =
                local_others.find(hash).is_some() || others.iter().any(|other| other.starts_with(hash));
            let presence = match github {
                _ if is_off => Presence::OffBranch,
                Some(github) if !has_missed && comparisons.next().is_some() => {
                    let base = if local_walk.is_some() { &last.branch } else { &walk.tip.hash };
                    let may_mean_default = last.branch == DEFAULT_BRANCH && !run.has_landed;
                    let lacked = match missing_from(github, base, hash).await {
                        // GitHub can fail on a large comparison, and its listing has shown the rewrite.
                        Err(_) if run.has_landed && was_rewritten => None,
                        // A database that is new at every tick cannot wait that out, so it asks just once more.
                        Err(error) if last.tip.is_none() && error.is_unanswered() => {
                            match missing_from(github, base, hash).await {
                                Err(error) if error.is_unanswered() => None,
                                answer => answer?,
                            }
                        }
                        answer => answer?,
                    };
                    match lacked {
                        None => Presence::Unknown,
                        Some(lacked) if lacked.is_empty() => Presence::OnBranch,
                        Some(_)
                            if may_mean_default
                                && missing_from(github, "HEAD", hash).await? == Some(Vec::new()) =>
                        {
                            Presence::OnBranch
                        }
                        Some(lacked) => {
                            others.extend(lacked);
                            Presence::OffBranch
                        }
                    }
                }
                _ if is_walk_short => continue,
                _ => Presence::Unknown,
            };
            has_missed |= presence == Presence::Unknown;
            is_walk_short |= presence == Presence::OnBranch;
            match presence {
                Presence::OnBranch => absent.remove(hash),
                _ => absent.insert(hash.clone(), presence),
            };
        }
        Ok(CheckedBranch { tip: Some(walk.tip.clone()), absent, is_clone_stale, ..CheckedBranch::default() })
    }

    /// Whether GitHub has the measured branch at another tip than the clone. A clone that has every
    /// measured commit costs no request.
    async fn is_stale(&mut self, local: &Walk, last: &CheckedBranch, runs: &[&RunEntry]) -> bool {
        let is_in_doubt = last.is_clone_stale || runs.iter().any(|run| last.doubts(local, run));
        let remote = match &mut self.walks {
            Some(walks) if is_in_doubt => walks.of(&last.branch, |_| false).await.ok().flatten(),
            _ => None,
        };
        match remote {
            Some(remote) => {
                remote.tip.hash != local.tip.hash
                    && runs.iter().any(|run| remote.graph.find(&run.commit.hash).is_some())
            }
            None => last.is_clone_stale && !last.is_kept_in(local),
        }
    }
}

fn run_counts(platforms: &[StoredPlatform]) -> BTreeMap<String, i64> {
    platforms.iter().map(|platform| (platform.id.0.clone(), platform.runs)).collect()
}

/// The commits up to `hash` that `base` lacks, or `None` if GitHub cannot relate the two.
async fn missing_from(
    (github, repo): (&github::Client, &Repo),
    base: &str,
    hash: &str,
) -> github::Result<Option<Vec<String>>> {
    match github.list_range(repo, base, hash).await {
        Ok(listing) => Ok(Some(listing.commits.into_iter().map(|commit| commit.hash).collect())),
        Err(github::Error::Refused { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Stores a check, and records in the journal which commits have left the branch or come back.
async fn record_dropped(batch: &mut Batch, checked: &CheckedBranch, runs: &[&RunEntry]) -> Result<()> {
    batch.put(checked)?;
    let Some(tip) = checked.tip.clone() else { return Ok(()) };
    let before = exclusions::dropped_commits(batch).await?.remove(&checked.branch).unwrap_or_default();
    let measured = runs.iter().map(|run| {
        let (hash, position) = (run.commit.hash.as_str(), run.commit.position);
        let presence = checked.absent.get(hash).copied().unwrap_or(Presence::OnBranch);
        (&run.platform, Measured { hash, position, presence, has_landed: run.has_landed })
    });
    let by_platform = measured.into_group_map();
    // What had left stays out until it is seen on the branch.
    let mut dropped: BTreeSet<String> = before.clone();
    for commit in by_platform.values().flatten().filter(|commit| commit.presence == Presence::OnBranch) {
        dropped.remove(commit.hash);
    }
    dropped.extend(by_platform.values().flat_map(|commits| presence::dropped(commits)).map(str::to_owned));
    if let Some(example) = dropped.difference(&before).next() {
        tracing::warn!(
            "`{}` lacks {} of its measured commits, such as {example}; their runs are left out until it has them",
            checked.branch,
            dropped.difference(&before).count()
        );
    }
    exclusions::note_dropped(batch, &checked.branch, &dropped, tip, checked.at).await
}
