//! Lists a range from GitHub in a bounded number of requests.
//!
//! Each commit's paths cost a request. In a long range they are fetched only for the likeliest commits:
//! those whose titles resemble the benchmarks' names, and those that touched paths that do.

use std::collections::HashMap;

use github::{Client, Result};
use itertools::Itertools;
use perfsheriff_core::evidence::listing::{ListedCommit, Listing};
use perfsheriff_core::evidence::suspects::Subject;
use perfsheriff_core::model::{Range, Repo};

const MAX_PATH_QUERIES: usize = 6;
const MAX_COMMIT_LOOKUPS: usize = 25;
const MAX_PULL_LOOKUPS: usize = 5;

pub struct Remote<'a> {
    pub github: &'a Client,
    pub repo: &'a Repo,
    pub subject: &'a Subject<'a>,
    /// How many requests have been made.
    pub requests: usize,
}

impl Remote<'_> {
    /// The range's commits. Those that are in an `earlier` listing keep the details that it had.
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
    pub async fn add_details(&mut self, listing: &mut Listing, range: &Range) -> Result<()> {
        for hash in self.commits_to_look_up(listing, range).await? {
            if let Some(commit) = listing.commit_mut(&hash).filter(|commit| commit.paths.is_none()) {
                self.requests += 1;
                commit.paths = Some(self.github.paths_of_commit(self.repo, &hash).await?);
            }
        }
        // A pull request merged by rebasing leaves no trace in its commits' messages.
        for suspect in self.subject.rank(listing).ranked.into_iter().take(MAX_PULL_LOOKUPS) {
            if let Some(commit) = listing.commit_mut(&suspect.hash).filter(|commit| commit.pull.is_none()) {
                self.requests += 1;
                commit.pull = self.github.pull_of_commit(self.repo, &suspect.hash).await?;
            }
        }
        Ok(())
    }

    async fn commits_to_look_up(&mut self, listing: &Listing, range: &Range) -> Result<Vec<String>> {
        let by_title =
            self.subject.rank(listing).ranked.into_iter().map(|suspect| suspect.hash).collect_vec();
        if by_title.len() <= MAX_COMMIT_LOOKUPS {
            return Ok(by_title);
        }
        // A merge commit has the paths of all commits that it merged, so it stands for them.
        let mut heads = HashMap::new();
        for group in listing.by_pull() {
            heads.extend(group.iter().map(|commit| (commit.hash.as_str(), &group[group.len() - 1].hash)));
        }
        let mut rankings = vec![by_title];
        for path in self.subject.likely_paths(&listing.paths).into_iter().take(MAX_PATH_QUERIES) {
            self.requests += 1;
            let touching = self.github.commits_touching(self.repo, &range.compare.hash, &path).await?;
            let merges = touching.iter().filter_map(|hash| heads.get(hash.as_str()).copied());
            rankings.push(merges.cloned().collect());
        }
        let interleaved = (0..MAX_COMMIT_LOOKUPS)
            .flat_map(|place| rankings.iter().filter_map(move |ranking| ranking.get(place)));
        Ok(interleaved.unique().take(MAX_COMMIT_LOOKUPS).cloned().collect())
    }
}
