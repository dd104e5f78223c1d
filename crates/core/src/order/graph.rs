//! Positions that agree with ancestry, as near as can be to the times that the runs gave.

use std::collections::{BTreeMap, HashMap};

use super::Placement;
use crate::model::Position;

/// A commit as git or GitHub describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub hash: String,
    pub parents: Vec<String>,
    /// The committer's time.
    pub committed: Position,
}

/// Whether git could know a commit by that name.
pub fn is_hash(name: &str) -> bool {
    (7..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The part of a repository's history that has been fetched.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_hash: BTreeMap<String, usize>,
}

impl Graph {
    pub fn extend(&mut self, nodes: Vec<Node>) {
        for node in nodes {
            if !self.by_hash.contains_key(&node.hash) {
                self.by_hash.insert(node.hash.clone(), self.nodes.len());
                self.nodes.push(node);
            }
        }
    }

    /// The index of the commit with that hash, which may be abbreviated.
    pub fn find(&self, hash: &str) -> Option<usize> {
        let (whole, &index) = self.by_hash.range(hash.to_owned()..).next()?;
        (is_hash(hash) && whole.starts_with(hash)).then_some(index)
    }

    /// Sets `landed` for the commits that the graph holds. A commit keeps its position if that agrees with
    /// ancestry. A commit that has `landed` already moves only to get behind an ancestor.
    pub fn place(&self, commits: &mut [Placement], now: Position) {
        let mut measured: HashMap<usize, Vec<&mut Placement>> = HashMap::new();
        for commit in commits {
            if let Some(index) = self.find(&commit.hash) {
                measured.entry(index).or_default().push(commit);
            }
        }
        let claimed =
            |index: usize| measured.get(&index).map(|same| same[0].landed.unwrap_or(same[0].position));
        let order = self.parents_first();
        let (mut floor, mut ceiling) = (vec![Position::MIN; order.len()], vec![Position::MAX; order.len()]);
        for &node in &order {
            let of_parents =
                self.parents(node).map(|parent| floor[parent].max(claimed(parent).unwrap_or(Position::MIN)));
            floor[node] = of_parents.max().unwrap_or(Position::MIN);
        }
        for &node in order.iter().rev() {
            let limit = ceiling[node].min(claimed(node).unwrap_or(Position::MAX));
            self.parents(node).for_each(|parent| ceiling[parent] = ceiling[parent].min(limit));
        }
        let mut landed = vec![Position::MIN; order.len()];
        for &node in &order {
            let after_parents = self.parents(node).map(|parent| landed[parent] + 1).max();
            landed[node] = after_parents.unwrap_or(Position::MIN);
            let Some(same) = measured.get_mut(&node) else { continue };
            let (stated, committed) = (same[0].position, self.nodes[node].committed);
            let fits = floor[node] <= stated && stated <= ceiling[node].min(now);
            // A time in the future would drag all later commits there.
            let wish = if fits || committed > now { stated.min(ceiling[node]) } else { committed };
            landed[node] = landed[node].max(same[0].landed.unwrap_or(wish));
            same.iter_mut().for_each(|commit| commit.landed = Some(landed[node]));
        }
    }

    fn parents(&self, node: usize) -> impl Iterator<Item = usize> {
        self.nodes[node].parents.iter().filter_map(|hash| self.by_hash.get(hash).copied())
    }

    fn parents_first(&self) -> Vec<usize> {
        let (mut order, mut entered) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut stack: Vec<(usize, bool)> = (0..self.nodes.len()).map(|node| (node, false)).collect();
        while let Some((node, parents_done)) = stack.pop() {
            if parents_done {
                order.push(node);
            } else if !std::mem::replace(&mut entered[node], true) {
                stack.push((node, true));
                stack.extend(self.parents(node).map(|parent| (parent, false)));
            }
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Position = 10_000;

    fn hash(number: usize) -> String {
        format!("{:07x}{number:033x}", 999 - number)
    }

    /// A line of commits that were committed at 1000, 1100, 1200 and so on.
    fn landed(stated: &[Position]) -> Vec<Position> {
        let node = |number: usize| Node {
            hash: hash(number),
            parents: number.checked_sub(1).map(hash).into_iter().collect(),
            committed: 1000 + 100 * number as i64,
        };
        let mut graph = Graph::default();
        graph.extend((0..stated.len()).rev().map(node).collect());
        let commit = |(number, &position)| Placement {
            hash: hash(number)[..7].into(),
            position,
            ..Placement::default()
        };
        let mut commits: Vec<Placement> = stated.iter().enumerate().map(commit).collect();
        graph.place(&mut commits, NOW);
        commits.iter().map(|commit| commit.landed.unwrap()).collect()
    }

    #[test]
    fn times_that_agree_with_ancestry_stay() {
        assert_eq!(landed(&[900, 1090, 1250]), [900, 1090, 1250]);
    }

    #[test]
    fn equal_times_are_told_apart() {
        assert_eq!(landed(&[1000, 1000, 1000]), [1000, 1001, 1002]);
    }

    #[test]
    fn a_time_that_is_too_early_or_too_late_gives_way_to_the_committers() {
        assert_eq!(landed(&[1000, 1100, 5, 1300]), [1000, 1100, 1200, 1300]);
        assert_eq!(landed(&[1000, 9000, 1200, 99_999]), [1000, 1100, 1200, 1300]);
    }
}
