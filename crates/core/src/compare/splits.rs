//! The permutations for the test: other ways to divide the launches into a base and a head.

use itertools::Itertools;

/// If there are more splits than this, this many are drawn at random.
const MAX_SPLITS: usize = 1499;

/// The launches that each other split gives to the head. The base's launches are numbered first.
pub(super) fn others(base: usize, head: usize) -> Vec<Vec<usize>> {
    let count = base + head;
    // With equal sides a split and its mirror image say the same, so the first launch stays put.
    let movable = usize::from(base == head)..count;
    let mut all: Vec<Vec<usize>> = movable.combinations(head).take(MAX_SPLITS + 2).collect();
    if all.len() <= MAX_SPLITS + 1 {
        // The last combination is the true split.
        all.pop();
        return all;
    }
    // A fixed seed: the same launches always get the same verdict.
    let mut random = fastrand::Rng::with_seed(1);
    let mut launches: Vec<usize> = (0..count).collect();
    let draw = |_| {
        random.shuffle(&mut launches);
        launches[..head].to_vec()
    };
    (0..MAX_SPLITS).map(draw).collect()
}
