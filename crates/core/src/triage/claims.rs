//! Hands changes that a new database finds again back to the issues that already report them.

use crate::group::By;
use crate::model::{Change, Claim, Incident, Range};

/// How well a change matches an issue's claim. Fields compare in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    overlaps: bool,
    benchmark: bool,
    platform: bool,
    class: bool,
    same_range: bool,
}

/// `None` if the change cannot be one of the claim's rows.
pub fn fit(change: &Change, claim: &Claim, by: By) -> Option<Fit> {
    let any_range = |test: &dyn Fn(&Range) -> bool| claim.ranges.iter().any(test);
    let class = change.class_names().any(|class| claim.classes.may_hold(class));
    let fit = Fit {
        overlaps: any_range(&|range| range.overlaps(&change.range)),
        benchmark: class && change.benchmark_names().any(|name| claim.benchmarks.may_hold(name)),
        platform: change.platform_ids().any(|id| claim.platforms.may_hold(&id.0)),
        class,
        same_range: any_range(&|range| *range == change.range),
    };
    // With runs in another order, the same step can be placed one point off.
    let touches =
        any_range(&|range| range.compare == change.range.baseline || range.baseline == change.range.compare);
    let belongs = match by {
        By::Cause => fit.class || fit.same_range,
        By::Class => fit.class,
        By::Platform => fit.platform && (fit.class || fit.same_range),
    };
    ((fit.overlaps && belongs) || (touches && fit.benchmark && fit.platform)).then_some(fit)
}

/// Moves the changes of `found`, which has no issue, to the `claimants` that fit them best.
///
/// Changes that none claims go with the others, since grouping took them all for one cause. If no
/// change is claimed, nothing moves.
pub fn hand_back(found: &mut Incident, claimants: &mut [Incident], by: By) {
    let best_for = |change: &Change| {
        let fits = claimants.iter().enumerate().filter_map(|(index, claimant)| {
            let claim = claimant.claim.as_ref().filter(|_| claimant.direction == change.direction)?;
            Some((fit(change, claim, by)?, std::cmp::Reverse(claimant.filed), index))
        });
        fits.max().map(|(_, _, index)| index)
    };
    let places: Vec<Option<usize>> = found.changes.iter().map(best_for).collect();
    let votes = |index: &usize| places.iter().filter(|place| **place == Some(*index)).count();
    let Some(favourite) = (0..claimants.len()).rev().max_by_key(votes).filter(|index| votes(index) > 0)
    else {
        return;
    };
    for (change, place) in found.changes.drain(..).zip(places) {
        claimants[place.unwrap_or(favourite)].changes.push(change);
    }
    found.merged_into = Some(claimants[favourite].id.clone());
}
