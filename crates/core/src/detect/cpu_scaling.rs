//! Compares like with like where a platform's runs land on different CPU models.

use std::collections::{BTreeMap, BTreeSet};

use super::stats::{median, scale};
use super::step::rule;
use super::succession::{self, Links};
use crate::model::{EnvironmentChange, Measurement, Point, Range, Rule, SeriesIndex};

/// Two models are compared once the runs have gone from one to the other this many times.
const MIN_SWITCHES: usize = 3;
/// Runs on models that cannot be compared with the usual ones count once this many come in a row.
const LASTING_RUNS: usize = 6;
/// The runs on each side of a switch that give the two levels.
const SIDE: usize = 3;

struct Run<'a> {
    point: usize,
    measurement: &'a Measurement,
    model: usize,
}

/// The runs of a window with their CPU models, and how to scale each model to a common speed.
pub struct CpuScaling<'a> {
    /// In order, without the runs on rare models.
    runs: Vec<Run<'a>>,
    models: Vec<&'a str>,
    /// For each model, the one to whose speed its values are scaled.
    reference: Vec<usize>,
    /// The models that are no reference, each listed after a model that it can be compared with.
    order: Vec<usize>,
    links: Links,
}

impl<'a> CpuScaling<'a> {
    /// `links` makes the runs of a series' predecessors count as its own.
    pub fn new(points: &'a [Point], links: Links) -> Self {
        let (mut models, mut runs) = (Vec::new(), Vec::with_capacity(points.len()));
        for (point, measurement) in
            points.iter().enumerate().flat_map(|(at, p)| p.runs.iter().map(move |run| (at, run)))
        {
            let name = measurement.environment.get("cpu").map_or("", String::as_str);
            let model = models.iter().position(|known| *known == name).unwrap_or_else(|| {
                models.push(name);
                models.len() - 1
            });
            runs.push(Run { point, measurement, model });
        }
        let mut cpus =
            Self { runs, reference: (0..models.len()).collect(), models, order: Vec::new(), links };
        if cpus.models.len() > 1 {
            cpus.link_models();
            cpus.drop_rare_models();
        }
        cpus
    }

    /// Groups the models that alternate often enough to be compared, each group under its commonest.
    fn link_models(&mut self) {
        let mut left: Vec<usize> = (0..self.models.len()).collect();
        left.sort_by_cached_key(|model| self.runs.iter().filter(|run| run.model == *model).count());
        while let Some(reference) = left.pop() {
            while let Some(place) =
                left.iter().rposition(|model| self.switches(*model, reference) >= MIN_SWITCHES)
            {
                let model = left.remove(place);
                self.reference[model] = reference;
                self.order.push(model);
            }
        }
    }

    /// How often the runs go between `model` and the group of `reference`.
    fn switches(&self, model: usize, reference: usize) -> usize {
        let leads = |a: &Run<'_>, b: &Run<'_>| a.model == model && self.reference[b.model] == reference;
        self.runs.windows(2).filter(|pair| leads(&pair[0], &pair[1]) || leads(&pair[1], &pair[0])).count()
    }

    /// Drops short streaks of runs outside the usual group of models, unless that would drop two thirds of
    /// all.
    fn drop_rare_models(&mut self) {
        let group = |run: &Run<'_>| self.reference[run.model];
        let visits: Vec<&[Run<'_>]> = self.runs.chunk_by(|a, b| group(a) == group(b)).collect();
        let usual =
            (0..self.models.len()).max_by_key(|g| self.runs.iter().filter(|run| group(run) == *g).count());
        let counts = |visit: &[Run<'_>]| visit.len() >= LASTING_RUNS || Some(group(&visit[0])) == usual;
        let kept: Vec<bool> =
            visits.iter().flat_map(|visit| std::iter::repeat_n(counts(visit), visit.len())).collect();
        if 3 * kept.iter().filter(|kept| **kept).count() >= kept.len() {
            let mut kept = kept.into_iter();
            self.runs.retain(|_| kept.next() == Some(true));
        }
    }

    /// Whether values need scaling before they are compared.
    pub fn is_mixed(&self) -> bool {
        !self.order.is_empty()
    }

    /// The model to whose speed the newest values are scaled, where runs name one.
    pub fn reference(&self) -> Option<&'a str> {
        Some(self.models[self.reference[self.runs.last()?.model]]).filter(|name| !name.is_empty())
    }

    fn value(&self, run: &Run<'_>, series: SeriesIndex) -> Option<f64> {
        let earlier =
            || succession::predecessors(&self.links, series).find_map(|old| run.measurement.value(old));
        run.measurement.value(series).or_else(earlier)
    }

    /// The point and the unscaled value of each run that measured `series`.
    pub fn raw(&self, series: SeriesIndex) -> impl DoubleEndedIterator<Item = (usize, f64)> + '_ {
        self.runs.iter().filter_map(move |run| Some((run.point, self.value(run, series)?)))
    }

    /// Like [`Self::raw`], with each value scaled to the speed of its reference model.
    pub fn scaled(&self, series: SeriesIndex) -> impl Iterator<Item = (usize, f64)> + '_ {
        let factors = self.factors(series);
        self.runs.iter().filter_map(move |run| {
            Some((run.point, scale(self.value(run, series)?, factors[run.model].recip())))
        })
    }

    /// The factor that converts a level of `series` on the model `name` to the present reference, if there is
    /// one.
    pub fn conversion(&self, series: SeriesIndex, name: &str) -> Option<f64> {
        let model = self.models.iter().position(|known| *known == name)?;
        (Some(self.models[self.reference[model]]) == self.reference())
            .then(|| self.factors(series)[model].recip())
    }

    /// For each model, the ratio of its values to its reference's. Ratios are taken where the runs switch
    /// models, so that a step in the series is not mistaken for a difference between them.
    fn factors(&self, series: SeriesIndex) -> Vec<f64> {
        let mut factors = vec![1.0_f64; self.models.len()];
        for (linked, &model) in self.order.iter().enumerate() {
            let is_known = |other: usize| {
                self.reference[other] == self.reference[model] && !self.order[linked + 1..].contains(&other)
            };
            let runs = self.runs.iter().filter(|run| is_known(run.model));
            let (sides, values): (Vec<bool>, Vec<f64>) = runs
                .filter_map(|run| {
                    Some((run.model == model, scale(self.value(run, series)?, factors[run.model].recip())))
                })
                .unzip();
            let ratio_at = |at: usize| {
                let before =
                    sides[..at].iter().rev().take(SIDE).take_while(|side| **side != sides[at]).count();
                let after = sides[at..].iter().take(SIDE).take_while(|side| **side == sides[at]).count();
                let rise = median(&values[at..at + after]) / median(&values[at - before..at]);
                if sides[at] { rise } else { rise.recip() }
            };
            let switches = (1..sides.len()).filter(|at| sides[at - 1] != sides[*at]);
            let ratios: Vec<f64> = switches.map(ratio_at).filter(|ratio| ratio.is_normal()).collect();
            factors[model] = if ratios.is_empty() { 1.0 } else { median(&ratios) };
        }
        factors
    }
}

/// A rule that says that levels were scaled, if they were.
pub fn scaling(points: &[Point]) -> Option<Rule> {
    let cpus = Some(CpuScaling::new(points, Links::new())).filter(CpuScaling::is_mixed)?;
    let (models, reference) = (cpus.models.len(), cpus.reference().unwrap_or("the commonest"));
    let text = format!(
        "Runs land on {models} CPU models. The levels and the noise are scaled to the speed of {reference}; graphs show the values as measured."
    );
    Some(rule("CPU models", true, &[("models", models as f64)], text))
}

/// The keys of the environment whose values differ for good across `range`.
pub fn environment_changes(points: &[Point], range: &Range) -> Vec<EnvironmentChange> {
    let (before, rest) = points.split_at(points.partition_point(|point| point.commit <= range.baseline));
    let after = &rest[rest.partition_point(|point| point.commit < range.compare)..];
    let before = values_by_key(before.iter().rev().take(10));
    let after = values_by_key(after.iter().take(LASTING_RUNS));
    let change = |(key, old): (&&str, &Vec<&str>)| {
        let new = after.get(key)?;
        let (olds, news) = (BTreeSet::from_iter(old), BTreeSet::from_iter(new));
        // A value that every run has to itself, such as a host name, explains nothing.
        let repeats = 2 * (olds.len() + news.len()) <= old.len() + new.len();
        // A rollout shows in a few runs before it holds for all.
        let early = old.iter().filter(|value| news.contains(value)).count();
        let is_rolled_out =
            news.len() == 1 && new.len() >= LASTING_RUNS && 3 * early <= old.len() && old[0] != new[0];
        let change = || EnvironmentChange {
            key: (*key).to_owned(),
            before: old[0].to_owned(),
            after: new[0].to_owned(),
        };
        (repeats && (early == 0 || is_rolled_out)).then(change)
    };
    before.iter().filter_map(change).collect()
}

fn values_by_key<'a>(points: impl Iterator<Item = &'a Point>) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, value) in points.flat_map(|point| &point.runs).flat_map(|run| &run.environment) {
        values.entry(key).or_default().push(value);
    }
    values
}
