//! The commits of a range, and the pull requests that brought them.

use std::collections::{BTreeSet, HashMap};

use regex::regex;
use serde::{Deserialize, Serialize};

/// The most commits of one range that are listed.
pub const MAX_COMMITS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Oldest first.
    pub commits: Vec<ListedCommit>,
    /// How many the range holds, which may be more than were listed.
    pub total: usize,
    /// The paths that differ between the range's ends, as far as they are known.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedCommit {
    pub hash: String,
    pub parents: Vec<String>,
    pub title: String,
    pub author: Option<String>,
    pub pull: Option<u64>,
    /// `None` if they were not looked up.
    pub paths: Option<Vec<String>>,
}

impl ListedCommit {
    /// Takes the title and the pull request from a message as GitHub writes it on a merge or a squash.
    pub fn new(hash: String, parents: Vec<String>, author: Option<String>, message: &str) -> Self {
        let pull_pattern = regex!(r"^Merge pull request #(\d+) .*|\s*\(#(\d+)\)$");
        let mut lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
        let subject = lines.next().unwrap_or_default();
        let pull = pull_pattern
            .captures(subject)
            .and_then(|found| found.get(1).or(found.get(2))?.as_str().parse().ok());
        let title = match pull_pattern.replace(subject, "") {
            rest if rest.is_empty() => lines.next().unwrap_or(subject).to_owned(),
            rest => rest.into_owned(),
        };
        Self { hash, parents, title, author, pull, paths: None }
    }
}

impl Listing {
    pub fn commit_mut(&mut self, hash: &str) -> Option<&mut ListedCommit> {
        self.commits.iter_mut().find(|commit| commit.hash == hash)
    }

    /// The commits as people merged them, oldest first: a pull request's together, its newest commit last.
    pub fn by_pull(&self) -> Vec<Vec<&ListedCommit>> {
        let merged_by = self.merged_by();
        let mut groups: Vec<Vec<&ListedCommit>> = Vec::new();
        let mut places = HashMap::new();
        for commit in &self.commits {
            let pull = merged_by.get(commit.hash.as_str()).copied().or(commit.pull);
            match pull.map(|pull| *places.entry(pull).or_insert(groups.len())) {
                Some(place) if place < groups.len() => groups[place].push(commit),
                _ => groups.push(vec![commit]),
            }
        }
        groups
    }

    /// For each commit that a merge brought in, the number of that merge's pull request.
    fn merged_by(&self) -> HashMap<&str, u64> {
        let by_hash: HashMap<&str, &ListedCommit> =
            self.commits.iter().map(|commit| (commit.hash.as_str(), commit)).collect();
        let first_parent = |commit: &&ListedCommit| by_hash.get(commit.parents.first()?.as_str()).copied();
        let mainline: Vec<_> =
            std::iter::successors(self.commits.last(), first_parent).take(self.commits.len()).collect();
        let mut seen: BTreeSet<&str> = mainline.iter().map(|commit| commit.hash.as_str()).collect();
        let mut merged_by = HashMap::new();
        for merge in mainline.into_iter().rev() {
            let mut pending: Vec<&String> = merge.parents.iter().skip(1).collect();
            while let Some(hash) = pending.pop() {
                if let Some(commit) = by_hash.get(hash.as_str()).filter(|_| seen.insert(hash)) {
                    merged_by.extend(merge.pull.map(|pull| (hash.as_str(), pull)));
                    pending.extend(&commit.parents);
                }
            }
        }
        merged_by
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merged_pull_request_is_one_group_under_its_own_title() {
        let commit = |hash: &str, parents: &[&str], message| {
            ListedCommit::new(
                hash.into(),
                parents.iter().map(|&parent| parent.into()).collect(),
                None,
                message,
            )
        };
        let commits = vec![
            commit("a", &["base"], "Start a cache"),
            commit("b", &["base"], "Tidy the parser (#7)\n\nSee #3"),
            commit("c", &["a"], "Finish the cache"),
            commit("d", &["b", "c"], "Merge pull request #9 from ann/cache\n\nCache lookups"),
            commit("e", &["d"], "Fix #4 directly"),
        ];
        let listing = Listing { commits, ..Listing::default() };
        let groups = listing.by_pull();
        let heads = groups.iter().map(|group| (group.len(), group[group.len() - 1]));
        assert_eq!(
            heads.map(|(size, head)| (size, head.pull, head.title.as_str())).collect::<Vec<_>>(),
            [(3, Some(9), "Cache lookups"), (1, Some(7), "Tidy the parser"), (1, None, "Fix #4 directly")]
        );
    }
}
