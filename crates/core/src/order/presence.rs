//! Which measured commits have left their branch.

use serde::{Deserialize, Serialize};

use crate::model::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    OnBranch,
    /// The repository has the commit, but the branch does not.
    OffBranch,
    /// The repository does not have it.
    Unknown,
}

pub struct Measured<'a> {
    pub hash: &'a str,
    pub position: Position,
    pub presence: Presence,
    /// Whether the repository once had it.
    pub has_landed: bool,
}

/// The hashes of one platform's commits that have left the branch.
///
/// A platform with no commit on the branch may measure another repository, and loses none. An unknown
/// commit may be older than the repository or not pushed yet, so it has left only if it lies between
/// commits of the branch or once followed one.
pub fn dropped<'a>(commits: &[Measured<'a>]) -> Vec<&'a str> {
    let on_branch = commits.iter().filter(|one| one.presence == Presence::OnBranch).map(|one| one.position);
    let Some((first, last)) = on_branch.clone().min().zip(on_branch.max()) else { return Vec::new() };
    let has_left = |commit: &&Measured<'_>| match commit.presence {
        Presence::OnBranch => false,
        Presence::OffBranch => true,
        Presence::Unknown => first <= commit.position && (commit.has_landed || commit.position <= last),
    };
    commits.iter().filter(has_left).map(|commit| commit.hash).collect()
}
