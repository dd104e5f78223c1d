//! Scales the runs of a platform that had several CPU models to the speed of one.
//!
//! Two models are compared only where the runs switch from one to the other, so that what the code
//! lost in between does not pass for a difference between them.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use crate::model::{Commit, Measurement, Point, SeriesIndex, median};

/// A model with fewer runs has no level, and its runs are left out.
const MIN_RUNS: usize = 3;
/// The most runs on each side of a switch that give the two levels.
const SIDE: usize = 5;
/// A jump within those runs is a step if it is this many times the spread on either side of it.
const STEP: f64 = 3.0;
/// With fewer switches than this, a change of the code at one of them moves the model's factor.
const SURE_SWITCHES: usize = 3;
/// How much less exact a median of ratios that share runs is than a mean of independent ones.
const MEDIAN_ERROR: f64 = 1.6;

struct Run<'a> {
    point: usize,
    model: usize,
    measurement: &'a Measurement,
}

/// Adjacent runs on two models: one whose factor is sought, and one whose factor is known.
struct Switch {
    own: Range<usize>,
    known: Range<usize>,
}

pub struct Cpus<'a> {
    points: &'a [Point],
    runs: Vec<Run<'a>>,
    /// The commonest model of the newest points.
    pub reference: &'a str,
    /// The other models with their switches, each listed after the models that it is compared with.
    links: Vec<(usize, Vec<Switch>)>,
    /// By how much each model's share of the runs has grown from then to now.
    growth: Vec<f64>,
}

/// One series at the speed of the reference.
pub struct Scaled {
    /// One for each point.
    pub values: Vec<Option<f64>>,
    /// The logarithm of the ratio that the change of CPUs makes from then to now.
    pub effect: f64,
    /// The standard error of `effect`, in units of the series' noise.
    pub error: f64,
}

fn model_of(run: &Measurement) -> &str {
    run.environment.get("cpu").map_or("", String::as_str)
}

pub fn are_mixed<'a>(points: impl Iterator<Item = &'a Point>) -> bool {
    !points.flat_map(|point| &point.runs).map(|run| model_of(run)).all_equal()
}

impl<'a> Cpus<'a> {
    /// The first `then` of `points` are compared with the last `now`. `None` where the models' names
    /// change so often that they tell nothing.
    pub fn new(points: &'a [Point], then: usize, now: usize) -> Option<Self> {
        let all =
            || points.iter().enumerate().flat_map(|(at, point)| point.runs.iter().map(move |run| (at, run)));
        let counts = all().map(|(_, run)| model_of(run)).counts();
        let models = counts.keys().copied().filter(|name| counts[name] >= MIN_RUNS).sorted().collect_vec();
        let mut runs = Vec::new();
        for (point, measurement) in all() {
            let model = models.binary_search(&model_of(measurement)).ok();
            runs.extend(model.map(|model| Run { point, model, measurement }));
        }
        if 2 * runs.len() < all().count() {
            return None;
        }
        let shares = |within: Range<usize>| {
            let runs = runs.iter().filter(|run| within.contains(&run.point)).collect_vec();
            let count = |model: usize| runs.iter().filter(|run| run.model == model).count();
            (0..models.len()).map(|model| count(model) as f64 / runs.len().max(1) as f64).collect_vec()
        };
        let (then, now) = (shares(0..then), shares(points.len().saturating_sub(now)..points.len()));
        let reference = now.iter().position_max_by(|a, b| a.total_cmp(b))?;
        let growth = now.iter().zip(&then).map(|(now, then)| now - then).collect();
        let links = links(&runs, models.len(), reference);
        Some(Self { points, runs, reference: models[reference], links, growth })
    }

    pub fn is_scaled(&self) -> bool {
        !self.links.is_empty()
    }

    /// The commits before and after each switch at which a change of the code passes for the CPU's.
    pub fn blind_spots(&self) -> Vec<[&'a Commit; 2]> {
        let unsure = self.links.iter().filter(|(_, switches)| switches.len() < SURE_SWITCHES);
        let after = unsure.flat_map(|(_, switches)| switches).map(|it| it.own.start.max(it.known.start));
        let points = self.points;
        after.sorted().map(|run| [run - 1, run].map(|run| &points[self.runs[run].point].commit)).collect()
    }

    pub fn scaled(&self, series: SeriesIndex) -> Scaled {
        let (mut factors, mut variances) =
            (vec![1.0_f64; self.growth.len()], vec![0.0_f64; self.growth.len()]);
        let value = |run: &Run<'_>, factors: &[f64]| {
            Some(run.measurement.value(series)? / factors[run.model]).filter(|value| value.is_finite())
        };
        for (model, switches) in &self.links {
            let (mut ratios, mut own_variance, mut inherited) = (Vec::new(), 0.0, 0.0_f64);
            for switch in switches {
                let at = switch.own.start.max(switch.known.start);
                let [mut own, mut known] = [&switch.own, &switch.known].map(|side| {
                    let nearest_first = side.clone().sorted_by_key(|run| run.abs_diff(at));
                    until_a_step(nearest_first.filter_map(|run| value(&self.runs[run], &factors)).collect())
                });
                let Some((a, b)) = median(&mut own).zip(median(&mut known)) else { continue };
                // No CPU makes a value zero.
                ratios.push(if (a / b).is_normal() { a / b } else { 1.0 });
                own_variance += 1.0 / own.len() as f64 + 1.0 / known.len() as f64;
                inherited = inherited.max(variances[self.runs[switch.known.start].model]);
            }
            // Without a factor, the model's values are left out.
            factors[*model] = median(&mut ratios).unwrap_or(f64::NAN);
            variances[*model] =
                inherited + own_variance * (MEDIAN_ERROR / ratios.len().max(1) as f64).powi(2);
        }
        let mut values = vec![None; self.points.len()];
        for runs in self.runs.chunk_by(|a, b| a.point == b.point) {
            values[runs[0].point] =
                median(&mut runs.iter().filter_map(|run| value(run, &factors)).collect_vec());
        }
        let effects = factors.iter().zip(&self.growth).map(|(factor, growth)| factor.ln() * growth);
        let errors = variances.iter().zip(&self.growth).map(|(variance, growth)| variance * growth * growth);
        Scaled {
            values,
            effect: effects.filter(|it| it.is_finite()).sum(),
            error: errors.sum::<f64>().sqrt(),
        }
    }
}

/// Keeps only the two values next to a switch if the level steps after them, since the median would
/// be the farther level, and a change of the code would pass for the CPU's.
fn until_a_step(mut values: Vec<f64>) -> Vec<f64> {
    let spread = |part: &[f64]| part.iter().minmax().into_option().map_or(0.0, |(low, high)| high - low);
    if let [_, near, far, _, ..] = values[..]
        && (near - far).abs() > STEP * spread(&values[..2]).max(spread(&values[2..]))
    {
        values.truncate(2);
    }
    values
}

/// Orders the models outwards from `reference`, each time taking the one with the most switches to those
/// taken.
fn links(runs: &[Run<'_>], models: usize, reference: usize) -> Vec<(usize, Vec<Switch>)> {
    let mut start = 0;
    let visits = runs.chunk_by(|a, b| a.model == b.model).map(|visit| {
        start += visit.len();
        (visit[0].model, start - visit.len()..start)
    });
    let visits = visits.collect_vec();
    let (mut is_known, mut links) = (vec![false; models], Vec::new());
    is_known[reference] = true;
    loop {
        let switches = visits.iter().tuple_windows().filter_map(|((left, before), (right, after))| {
            let before = before.start.max(before.end.saturating_sub(SIDE))..before.end;
            let after = after.start..after.end.min(after.start + SIDE);
            match (is_known[*left], is_known[*right]) {
                (true, false) => Some((*right, Switch { own: after, known: before })),
                (false, true) => Some((*left, Switch { own: before, known: after })),
                _ => None,
            }
        });
        let by_model = switches.into_group_map().into_iter();
        let Some(link) = by_model.max_by_key(|(model, switches)| (switches.len(), Reverse(*model))) else {
            return links;
        };
        is_known[link.0] = true;
        links.push(link);
    }
}

/// The indices of the effects that are far above the median. Each entry is a CPU's effect on a series, larger
/// where worse, and the margin that it must exceed.
pub fn high_outliers(effects: &[(f64, f64)]) -> Vec<usize> {
    let usual = median(&mut effects.iter().map(|it| it.0).collect_vec()).unwrap_or(0.0);
    let spread = median(&mut effects.iter().map(|it| (it.0 - usual).abs()).collect_vec()).unwrap_or(0.0);
    // Six median deviations are four standard ones.
    effects.iter().positions(|(effect, margin)| effect - usual > margin.max(6.0 * spread)).collect()
}
