//! Tells lasting machines from throw-away hosts, by how their names recur.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

/// A name lasts for good once it has measured this many commits over [`LASTING_SPAN`] commits. An instance
/// that takes a few jobs does not.
const LASTING_COMMITS: usize = 8;
const LASTING_SPAN: usize = 20;
/// A new name that keeps measuring, beside the pool or for longer than its hosts, is a new machine after this
/// many commits.
const JOINING_COMMITS: usize = 3;
/// So many brief names, one after another, are a pool if they measured half of the commits.
pub const MIN_POOL_NAMES: usize = 3;
/// So many are a pool however little they measured.
const CERTAIN_POOL_NAMES: usize = 10;

/// The names whose runs belong on one platform together.
///
/// `runs` has the machine's name and the commit of each run of one branch, OS, architecture and config.
pub fn throw_away<'a, Commit: Ord>(runs: &[(Option<&'a str>, Commit)]) -> BTreeSet<&'a str> {
    let mut by_commit: BTreeMap<&Commit, BTreeSet<Option<&str>>> = BTreeMap::new();
    for (name, commit) in runs {
        by_commit.entry(commit).or_default().insert(*name);
    }
    let mut hosts: BTreeMap<&str, Host> = BTreeMap::new();
    for (place, names) in by_commit.values().enumerate() {
        for &name in names.iter().flatten() {
            hosts.entry(name).or_default().places.push(place);
        }
    }
    let total = by_commit.len();
    hosts.retain(|_, host| !host.lasts(total));
    let hosts_at = hosts.values().flat_map(|host| host.places.iter().copied()).counts();
    let gone = hosts.values().filter(|host| !host.keeps_measuring(total));
    let longest = gone.map(|host| host.places.len()).max().unwrap_or(0);
    hosts.retain(|_, host| {
        let shared = host.places.iter().filter(|place| hosts_at[*place] > 1).count();
        let outlasts = host.places.len() >= JOINING_COMMITS.max(2 * longest);
        !(host.keeps_measuring(total) && (shared >= JOINING_COMMITS || outlasts))
    });
    let starts = hosts.values().map(|host| host.places[0]).unique().count();
    let measured = hosts.values().flat_map(|host| &host.places).unique().count();
    let is_pool = starts >= CERTAIN_POOL_NAMES || (starts >= MIN_POOL_NAMES && 2 * measured >= total);
    hosts.into_keys().filter(|_| is_pool).collect()
}

#[derive(Default)]
struct Host {
    /// The places in the history of the commits that it measured, in order.
    places: Vec<usize>,
}

impl Host {
    fn lasts(&self, total: usize) -> bool {
        let (commits, first) = (self.places.len(), self.places[0]);
        let span = self.places[commits - 1] - first + 1;
        let is_proven = commits >= LASTING_COMMITS && span >= LASTING_SPAN;
        let fills_a_short_history = commits > 1 && 2 * span > total && 4 * commits >= total;
        is_proven || fills_a_short_history
    }

    /// Whether it has measured half of the commits since its first.
    fn keeps_measuring(&self, total: usize) -> bool {
        2 * self.places.len() >= total - self.places[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pooled(commits: usize, names_at: impl Fn(usize) -> Vec<String>) -> Vec<String> {
        let names: Vec<_> =
            (0..commits).flat_map(|at| names_at(at).into_iter().map(move |one| (one, at))).collect();
        let runs: Vec<_> = names.iter().map(|(name, at)| (Some(name.as_str()), *at)).collect();
        throw_away(&runs).into_iter().map(str::to_owned).collect()
    }

    #[test]
    fn hosts_that_take_a_few_jobs_are_pooled() {
        for jobs in [1, 2, 5, 10] {
            assert_eq!(pooled(50, |at| vec![format!("vm-{}", at / jobs)]).len(), 50 / jobs);
        }
        assert_eq!(pooled(50, |at| (0..3).map(|shard| format!("pod-{at}-{shard}")).collect()).len(), 150);
        assert_eq!(pooled(100, |at| vec![format!("ip-{}", at % 30)]).len(), 30);
    }

    #[test]
    fn lasting_hosts_are_apart_at_every_age() {
        for (commits, hosts) in (1..80).cartesian_product(1..=3) {
            assert_eq!(pooled(commits, |_| (0..hosts * 5).map(|one| format!("ip-{one}")).collect()), [""; 0]);
            if commits > hosts {
                assert_eq!(pooled(commits, |at| vec![format!("ip-{}", at % hosts)]), [""; 0], "{commits}");
            }
        }
    }

    #[test]
    fn a_new_machine_leaves_the_pool_and_a_few_visitors_make_none() {
        let joining =
            |at| [format!("pod-{at}")].into_iter().chain((at >= 47).then(|| "lab".to_owned())).collect();
        assert!(pooled(50, joining).iter().all(|name| name.starts_with("pod")));
        let visited = |at| vec![if at % 20 == 0 { format!("laptop-{at}") } else { "lab".to_owned() }];
        assert_eq!(pooled(100, visited), [""; 0]);
    }
}
