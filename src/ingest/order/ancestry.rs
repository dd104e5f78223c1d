//! Asks a local clone, and then GitHub, how commits descend from each other.

use anyhow::{Result, ensure};
use itertools::Itertools;
use perfsheriff_core::model::Position;
use perfsheriff_core::order::graph::is_hash;
use perfsheriff_core::order::{PlacedBy, Placement};

use super::clone::LocalClone;
use super::walk::{Walk, Walks};

fn needs_ancestry(commit: &Placement) -> bool {
    commit.stage < PlacedBy::Ancestry && commit.landed.is_none() && is_hash(&commit.hash)
}

pub(super) async fn ask_clone(clone: &LocalClone, commits: &mut [Placement], now: Position) -> Result<()> {
    if commits.iter().any(needs_ancestry) {
        let hashes =
            commits.iter().map(|commit| commit.hash.as_str()).filter(|hash| is_hash(hash)).collect_vec();
        clone.ancestors(&hashes, None).await?.place(commits, now);
    }
    Ok(())
}

/// Places commits by GitHub's history. A new commit usually costs one request: the first page of its branch.
pub(super) async fn ask_github(
    walks: &mut Walks<'_>,
    commits: &mut [Placement],
    now: Position,
) -> Result<()> {
    let unplaced = commits.iter().filter(|commit| needs_ancestry(commit));
    for branch in unplaced.map(|commit| commit.branch.clone()).unique().collect_vec() {
        let on_branch = commits.iter().filter(|commit| commit.branch == branch).collect_vec();
        let Some(walk) = walks.of(&branch, |walk| lacks_any(walk, &on_branch)).await? else { continue };
        // A walk that ran out of time has the branch's newest part, and asking again would get no further.
        let has_any = on_branch.iter().any(|commit| walk.graph.find(&commit.hash).is_some());
        ensure!(has_any || !walk.is_out_of_time, "GitHub did not answer in time");
        walk.graph.place(commits, now);
    }
    Ok(())
}

/// Whether the walk must go on. It needs the unplaced commits, and one below them that has its place already.
fn lacks_any(walk: &Walk, commits: &[&Placement]) -> bool {
    let found = commits.iter().filter_map(|commit| Some((walk.graph.find(&commit.hash)?, commit)));
    let lowest_is_new =
        found.max_by_key(|(depth, _)| *depth).is_some_and(|(_, commit)| commit.landed.is_none());
    let mut missing = commits.iter().filter(|commit| walk.graph.find(&commit.hash).is_none());
    missing.any(|commit| {
        (needs_ancestry(commit) || (lowest_is_new && commit.landed.is_some()))
            && !walk.has_passed(commit.position)
    })
}
