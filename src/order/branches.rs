//! Asks a local clone, or else GitHub, whether the measured commits are still on their branches.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::clone::LocalClone;
use super::graph::{Graph, is_hash};
use super::presence::{self, Measured, Presence};
use super::walk::{Walk, Walks};
use crate::config::Duration;
use crate::exclusions::{self, Tip};
use crate::github;
use crate::model::{DEFAULT_BRANCH, Repo};
use crate::store::{Batch, Record, RunEntry, Store, StoredPlatform};

/// Without a new run, GitHub is asked about a branch this often…
const INTERVAL: Duration = Duration::seconds(15 * 60);
/// …for this long after its last commit.
const ACTIVE_FOR: Duration = Duration::days(30);
/// One question settles a whole line of dropped commits.
const MOST_QUESTIONS: usize = 10;

/// What the last look at a branch found.
#[derive(Default, Serialize, Deserialize)]
struct Checked {
    branch: String,
    at: Timestamp,
    tip: Option<Tip>,
    /// The number of each platform's last run.
    runs: BTreeMap<String, i64>,
    /// The measured commits that the branch lacked.
    absent: BTreeMap<String, Presence>,
}

impl Record for Checked {
    const KIND: &'static str = "checked-branch";

    fn key(&self) -> String {
        self.branch.clone()
    }
}

impl Checked {
    fn is_due(&self, now: Timestamp) -> bool {
        let is_active = |tip: &Tip| tip.committed >= ACTIVE_FOR.before(now).as_microsecond();
        self.tip.as_ref().is_some_and(is_active) && now >= INTERVAL.after(self.at)
    }

    /// Whether the branch has only grown since, so that what was on it still is.
    fn is_kept_in(&self, walk: &Walk) -> bool {
        self.tip.as_ref().is_some_and(|tip| walk.graph.find(&tip.hash).is_some())
    }

    fn has_seen(&self, run: &RunEntry) -> bool {
        self.runs.get(&run.platform.0).is_some_and(|last| run.number <= *last)
    }
}

pub(super) struct BranchCheck<'a, 'b> {
    pub store: &'a Store,
    pub clone: Option<&'a LocalClone>,
    pub walks: Option<&'a mut Walks<'b>>,
    pub now: Timestamp,
}

impl BranchCheck<'_, '_> {
    /// Records the commits that have left a branch or come back. Fails only on the database: a branch on
    /// which there is no answer stays as it was until the next tick.
    pub async fn run(mut self) -> Result<()> {
        let (mut batch, mut all_runs) = (self.store.batch(), None::<Vec<RunEntry>>);
        let mut checks: HashMap<String, Checked> =
            batch.all::<Checked>().await?.into_iter().map(|one| (one.key(), one)).collect();
        let platforms = self.store.platforms().await?;
        for of_branch in platforms.chunk_by(|a, b| a.platform.branch == b.platform.branch) {
            let branch = &of_branch[0].platform.branch;
            let last = checks
                .remove(branch)
                .unwrap_or_else(|| Checked { branch: branch.clone(), ..Checked::default() });
            let local_tip = match self.clone {
                Some(clone) => clone.tip(branch).await,
                None => None,
            };
            let has_moved = match &local_tip {
                Some(hash) => last.tip.as_ref().is_none_or(|tip| tip.hash != *hash),
                None => self.walks.is_some() && last.is_due(self.now),
            };
            if !has_moved && last.runs == last_runs(of_branch) {
                continue;
            }
            let runs = match &mut all_runs {
                Some(runs) => runs,
                unread => unread.insert(self.store.run_entries().await?),
            };
            let is_here = |run: &&RunEntry| of_branch.iter().any(|platform| platform.id == run.platform);
            let runs = runs.iter().filter(is_here).filter(|run| is_hash(&run.commit.hash)).collect_vec();
            match self.look(&last, &runs, local_tip).await {
                Ok(found) => {
                    let checked =
                        Checked { branch: branch.clone(), at: self.now, runs: last_runs(of_branch), ..found };
                    note(&mut batch, &checked, &runs).await?;
                }
                Err(error) => {
                    tracing::warn!("cannot tell for now whether `{branch}` was rewritten: {error:#}")
                }
            }
        }
        batch.commit().await
    }

    /// Finds the branch's tip, and the measured commits that it lacks.
    async fn look(
        &mut self,
        last: &Checked,
        runs: &[&RunEntry],
        local_tip: Option<String>,
    ) -> Result<Checked> {
        let (local, mut local_others) = (self.clone.zip(local_tip), Graph::default());
        let local_walk = match local.filter(|_| !runs.is_empty()) {
            Some((clone, tip)) => {
                let hashes = runs.iter().map(|run| run.commit.hash.as_str()).unique().collect_vec();
                local_others = clone.ancestors(&hashes, Some(&tip)).await?;
                clone.walk(&last.branch, &tip).await?
            }
            None => None,
        };
        let is_doubtful = |walk: &Walk, run: &RunEntry| {
            walk.graph.find(&run.commit.hash).is_none() && !(last.is_kept_in(walk) && last.has_seen(run))
        };
        let is_lacking = |walk: &Walk| {
            runs.iter().any(|run| is_doubtful(walk, run) && !walk.has_passed(run.commit.position))
        };
        let github = self.walks.as_ref().map(|walks| (walks.github, walks.repo));
        let walk = match &mut self.walks {
            Some(walks) if local_walk.is_none() && !runs.is_empty() => {
                walks.of(&last.branch, is_lacking).await?
            }
            _ => local_walk.as_ref(),
        };
        let Some(walk) = walk else { return Ok(Checked::default()) };

        let mut absent = last.absent.clone();
        absent.retain(|hash, _| walk.graph.find(hash).is_none());
        let doubtful =
            runs.iter().filter(|run| is_doubtful(walk, run) && walk.has_passed(run.commit.position));
        let (mut others, mut questions) = (Vec::<String>::new(), 0..MOST_QUESTIONS);
        // After one commit that GitHub does not know, it is unlikely to know the older ones.
        let mut has_missed = false;
        for run in doubtful.rev().unique_by(|run| &run.commit.hash).collect_vec() {
            let hash = &run.commit.hash;
            let is_off =
                local_others.find(hash).is_some() || others.iter().any(|other| other.starts_with(hash));
            let presence = match github {
                _ if is_off => Presence::OffBranch,
                Some(github) if !has_missed && questions.next().is_some() => {
                    let base = if local_walk.is_some() { &last.branch } else { &walk.tip.hash };
                    let may_mean_default = last.branch == DEFAULT_BRANCH && !run.has_landed;
                    match lacked_by(github, base, hash).await? {
                        None => Presence::Unknown,
                        Some(lacked) if lacked.is_empty() => Presence::OnBranch,
                        Some(_)
                            if may_mean_default
                                && lacked_by(github, "HEAD", hash).await? == Some(Vec::new()) =>
                        {
                            Presence::OnBranch
                        }
                        Some(lacked) => {
                            others.extend(lacked);
                            Presence::OffBranch
                        }
                    }
                }
                _ => Presence::Unknown,
            };
            has_missed |= presence == Presence::Unknown;
            match presence {
                Presence::OnBranch => absent.remove(hash),
                _ => absent.insert(hash.clone(), presence),
            };
        }
        Ok(Checked { tip: Some(walk.tip.clone()), absent, ..Checked::default() })
    }
}

fn last_runs(platforms: &[StoredPlatform]) -> BTreeMap<String, i64> {
    platforms.iter().map(|platform| (platform.id.0.clone(), platform.runs)).collect()
}

/// The commits up to `hash` that `base` lacks, or `None` if GitHub cannot relate the two.
async fn lacked_by(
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

async fn note(batch: &mut Batch, checked: &Checked, runs: &[&RunEntry]) -> Result<()> {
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
