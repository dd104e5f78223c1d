//! One point of one platform: every series that it measured is judged.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::adaptive::{self, Judge, MIN_RUNS, Machine, Outcome, SCREEN_RUNS, Support};
use super::classic::Classic;
use super::fleet::Fleet;
use super::follow::{self, Level};
use super::lineage::{self, Links};
use super::settings::{Detector, is_counted};
use super::state::{KnownStep, Memory, State};
use super::step::Stretch;
use super::track::Track;
use super::watch::Watch;
use super::{Context, burst};
use crate::model::{Commit, Finding, Point, SeriesIndex};

pub struct Round<'a> {
    context: &'a Context<'a>,
    points: &'a [Point],
    fleet: Fleet<'a>,
    /// The series that the newest point measured and that may file.
    watched: Vec<SeriesIndex>,
    /// The tracks of the series with known steps or a predecessor, with their bursts levelled.
    levelled: BTreeMap<SeriesIndex, Track>,
    machine: OnceCell<Option<Machine>>,
}

impl<'a> Round<'a> {
    pub fn new(context: &'a Context<'a>, points: &'a [Point], links: Links) -> Self {
        let is_measured =
            |index: &usize| points.last().is_some_and(|newest| newest.values(*index).next().is_some());
        let may_file = |index: &usize| context.settings.may_file(&context.series[*index]);
        let watched = (0..context.series.len()).filter(is_measured).filter(may_file).collect();
        let fleet = Fleet::new(points, links);
        Self { context, points, fleet, watched, levelled: BTreeMap::new(), machine: OnceCell::new() }
    }

    pub fn run(mut self, state: &mut State) -> Vec<Finding> {
        let mut findings = self.level_tracks(state);
        findings.extend(match self.context.settings.detector {
            Detector::Adaptive => self.adaptive(state),
            Detector::Classic => self.classic(state),
        });
        findings
    }

    /// Ends bursts. That comes before any series is judged, since the machine's speed is taken from the levelled tracks.
    fn level_tracks(&mut self, state: &mut State) -> Vec<Finding> {
        let (mut findings, points) = (Vec::new(), self.points);
        let is_recent = |step: &KnownStep| *step.start() > points[0].commit;
        let may_have_burst = |memory: &Memory| memory.steps.iter().skip(1).any(is_recent);
        let has_burst =
            |memory: &Memory| memory.steps.iter().any(|step| step.ends.is_some() && is_recent(step));
        for &index in &self.watched {
            let starts =
                state.memories(index).flat_map(|memory| &memory.steps).filter(|step| is_recent(step));
            let starts: Vec<&Commit> = starts.map(KnownStep::start).collect();
            let is_successor = state.links.contains_key(&index);
            if is_successor || !starts.is_empty() {
                let track = self.measured(index);
                let track = if is_successor { lineage::rebase(track, points, index) } else { track };
                let cuts: Vec<usize> = starts.iter().map(|start| track.find(points, start)).collect();
                self.levelled.insert(index, burst::without_spikes(track, &cuts));
            }
            if state.series.get(&index).is_some_and(may_have_burst) {
                findings.extend(self.watch(state, index).end_burst(state));
            }
            for memory in state.memories(index).filter(|memory| has_burst(memory)) {
                self.levelled.insert(index, burst::level(self.track(index), &memory.steps, points));
            }
        }
        findings
    }

    fn classic(&self, state: &mut State) -> Vec<Finding> {
        let mut findings = Vec::new();
        for &index in &self.watched {
            let watch = self.watch(state, index);
            let time = |at: usize| self.points[watch.track.points[at]].commit.time;
            let classic = Classic { stretch: watch.stretch(), time: &time, caution: watch.caution };
            if let Some(step) = classic.find() {
                findings.extend(watch.take(state, &step));
                continue;
            }
            findings.extend(
                watch.refine(state, |stretch, start| Classic { stretch: *stretch, ..classic }.passing(start)),
            );
            findings.extend(watch.follow(state));
        }
        findings
    }

    fn adaptive(&self, state: &mut State) -> Vec<Finding> {
        let mut buffer = Vec::with_capacity(SCREEN_RUNS);
        let is_worth_a_look = |index: &usize| {
            state.series.get(index).is_some_and(|memory| self.needs_following(*index, memory))
                || self.passes_screen(*index, &mut buffer)
        };
        let candidates: Vec<SeriesIndex> = self.watched.iter().copied().filter(is_worth_a_look).collect();
        if candidates.is_empty() {
            return Vec::new();
        }
        let mut support = Support::new(state, self.context, self.points);
        let (mut findings, mut doubtful, mut stepped) = (Vec::new(), Vec::new(), false);
        for index in candidates {
            let watch = self.watch(state, index);
            match self.look(&watch, &support) {
                Outcome::Clear(step) => {
                    findings.extend(watch.take(state, &step));
                    support.add(
                        index,
                        &watch.series().class,
                        &watch.range(&step),
                        step.direction,
                        step.whole_suite,
                    );
                    stepped = true;
                    continue;
                }
                Outcome::Doubtful => doubtful.push(index),
                Outcome::Nothing => {}
            }
            findings.extend(
                watch.refine(state, |stretch, start| self.weigh(&watch, &support, stretch, start).step()),
            );
            findings.extend(watch.follow(state));
        }
        // A step that was raised after a doubtful one was judged may be the witness that it lacked.
        for index in doubtful.into_iter().filter(|_| stepped) {
            let watch = self.watch(state, index);
            findings
                .extend(self.look(&watch, &support).step().iter().flat_map(|step| watch.take(state, step)));
        }
        findings
    }

    /// A regression that has left the window is looked at only when a new value is near its old level,
    /// since such regressions pile up over the years.
    fn needs_following(&self, index: SeriesIndex, memory: &Memory) -> bool {
        let limits = self.context.settings.limits(&self.context.series[index]);
        let may_be_back = |step: &KnownStep| {
            let mut newest = self.fleet.raw(index).rev().take(MIN_RUNS);
            newest.any(|(_, value)| follow::is_back(step, Level { value, error: f64::INFINITY }, limits))
        };
        self.fleet.is_mixed()
            || memory.cpu.as_deref() != self.fleet.reference()
            || memory
                .steps
                .iter()
                .any(|step| step.range.compare >= self.points[0].commit || may_be_back(step))
    }

    fn passes_screen(&self, index: SeriesIndex, values: &mut Vec<f64>) -> bool {
        values.clear();
        if let Some(track) = self.levelled.get(&index) {
            values.extend(&track.values);
        } else if self.fleet.is_mixed() {
            values.extend(self.fleet.scaled(index).map(|(_, value)| value));
        } else {
            values.extend(self.fleet.raw(index).rev().take(SCREEN_RUNS).map(|(_, value)| value));
            values.reverse();
        }
        if burst::may_hold_one(values) {
            *values = self.track(index).values;
        }
        adaptive::may_have_stepped(values, self.context.settings.limits(&self.context.series[index]))
    }

    /// Looks for a new step.
    fn look(&self, watch: &Watch<'_>, support: &Support<'_>) -> Outcome {
        let stretch = watch.stretch();
        adaptive::guess(&stretch)
            .map_or(Outcome::Nothing, |guess| self.weigh(watch, support, &stretch, guess))
    }

    fn weigh(
        &self,
        watch: &Watch<'_>,
        support: &Support<'_>,
        stretch: &Stretch<'_>,
        guess: usize,
    ) -> Outcome {
        let series = watch.series();
        let witnesses = support.for_series(watch.index, &series.class, &watch.track, self.points);
        let machine = || if is_counted(series) { None } else { self.machine() };
        Judge { suite_size: self.watched.len(), caution: watch.caution, witnesses, machine: &machine }
            .weigh(stretch, guess)
    }

    fn machine(&self) -> Option<&Machine> {
        let build = || {
            let series = self.context.series;
            let timings: Vec<SeriesIndex> =
                self.watched.iter().copied().filter(|index| !is_counted(&series[*index])).collect();
            Machine::new(series, &timings, self.points.len(), |index| self.track(index))
        };
        self.machine.get_or_init(build).as_ref()
    }

    fn track(&self, index: SeriesIndex) -> Track {
        self.levelled.get(&index).cloned().unwrap_or_else(|| burst::without_spikes(self.measured(index), &[]))
    }

    fn measured(&self, index: SeriesIndex) -> Track {
        Track::new(self.context.series[index].better, self.fleet.scaled(index))
    }

    fn watch(&self, state: &mut State, index: SeriesIndex) -> Watch<'a> {
        if let Some(memory) = state.series.get_mut(&index) {
            self.follow_reference(memory, index);
        }
        Watch::new(self.context, self.points, index, self.track(index), state, self.fleet.reference())
    }

    /// Keeps remembered levels on the scale of the CPU model that values are now scaled to.
    fn follow_reference(&self, memory: &mut Memory, index: SeriesIndex) {
        let reference = self.fleet.reference();
        if memory.cpu.as_deref() != reference {
            if let Some(factor) = memory.cpu.as_deref().and_then(|cpu| self.fleet.conversion(index, cpu)) {
                memory.steps.iter_mut().for_each(|step| step.scale(factor));
            }
            memory.cpu = reference.map(str::to_owned);
        }
    }
}
