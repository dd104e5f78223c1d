//! Compares like with like where a platform's runs land on different CPU models.

use super::stats::{median, scale};
use super::succession::{self, Links};
use super::wording::rule;
use crate::model::{Measurement, Point, Rule, SeriesIndex};

/// Two models are compared once the runs have gone from one to the other this many times.
const MIN_SWITCHES: usize = 3;
/// Runs on models that cannot be compared with the usual ones count once this many come in a row.
pub const LASTING_RUNS: usize = 6;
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
        succession::chain(&self.links, series).find_map(|index| run.measurement.value(index))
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
