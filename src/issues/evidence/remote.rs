//! Lists a range from GitHub in a bounded number of requests.
//!
//! A commit's paths cost a request each. In a long range, they are fetched for the commits that touched
//! the paths nearest to the benchmarks, and for those whose titles come nearest.

use std::collections::HashMap;

use github::{Client, Result};
use itertools::Itertools;
use perfsheriff_core::evidence::listing::{ListedCommit, Listing};
use perfsheriff_core::evidence::suspects::Subject;
use perfsheriff_core::model::{Range, Repo};

const MOST_PATH_QUERIES: usize = 6;
const MOST_COMMIT_LOOKUPS: usize = 25;
const MOST_PULL_LOOKUPS: usize = 5;

pub struct Remote<'a> {
    pub github: &'a Client,
    pub repo: &'a Repo,
    pub subject: &'a Subject<'a>,
    /// How many requests have been made.
    pub requests: usize,
}

impl Remote<'_> {
    /// The range's commits. What an `earlier` listing knew of them is not asked again.
    pub async fn list(&mut self, range: &Range, earlier: &[ListedCommit]) -> Result<Listing> {
        self.requests += 1;
        let mut listing =
            self.github.list_range(self.repo, &range.baseline.hash, &range.compare.hash).await?;
        self.requests += listing.commits.len() / 100;
        let earlier: HashMap<_, _> = earlier.iter().map(|commit| (&commit.hash, commit)).collect();
        for commit in &mut listing.commits {
            if let Some(&known) = earlier.get(&commit.hash) {
                commit.clone_from(known);
            }
        }
        if let [only] = listing.commits.as_mut_slice() {
            only.paths = Some(listing.paths.clone());
        }
        Ok(listing)
    }

    /// Looks up paths and pull requests. What was found before a failure stays.
    pub async fn deepen(&mut self, listing: &mut Listing, range: &Range) -> Result<()> {
        for hash in self.worth_a_look(listing, range).await? {
            if let Some(commit) = listing.commit_mut(&hash).filter(|commit| commit.paths.is_none()) {
                self.requests += 1;
                commit.paths = Some(self.github.paths_of_commit(self.repo, &hash).await?);
            }
        }
        // A pull request merged by rebasing leaves no trace in its commits' messages.
        for suspect in self.subject.rank(listing).ranked.into_iter().take(MOST_PULL_LOOKUPS) {
            if let Some(commit) = listing.commit_mut(&suspect.hash).filter(|commit| commit.pull.is_none()) {
                self.requests += 1;
                commit.pull = self.github.pull_of_commit(self.repo, &suspect.hash).await?;
            }
        }
        Ok(())
    }

    async fn worth_a_look(&mut self, listing: &Listing, range: &Range) -> Result<Vec<String>> {
        let by_title =
            self.subject.rank(listing).ranked.into_iter().map(|suspect| suspect.hash).collect_vec();
        if by_title.len() <= MOST_COMMIT_LOOKUPS {
            return Ok(by_title);
        }
        // A merge's paths are those of all that it brought.
        let mut heads = HashMap::new();
        for group in listing.by_pull() {
            heads.extend(group.iter().map(|commit| (commit.hash.as_str(), &group[group.len() - 1].hash)));
        }
        let mut leads = vec![by_title];
        for path in self.subject.likely_paths(&listing.paths).into_iter().take(MOST_PATH_QUERIES) {
            self.requests += 1;
            let touching = self.github.commits_touching(self.repo, &range.compare.hash, &path).await?;
            leads.push(
                touching.iter().filter_map(|hash| heads.get(hash.as_str()).copied().cloned()).collect(),
            );
        }
        let in_turn =
            (0..MOST_COMMIT_LOOKUPS).flat_map(|place| leads.iter().filter_map(move |lead| lead.get(place)));
        Ok(in_turn.unique().take(MOST_COMMIT_LOOKUPS).cloned().collect())
    }
}
