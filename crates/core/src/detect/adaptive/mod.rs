//! The adaptive detector: weighs a step against the noise of its own series, and against what the
//! rest of the suite did.

mod density;
mod explain;
mod fit;
mod machine;
mod model;
mod place;
mod related;
mod screen;

pub use density::MAX_BURST;
pub use fit::{MIN_HISTORY, MIN_RUNS, REACH, guess};
pub use machine::MachineSpeed;
pub use related::{RecentSteps, RelatedSteps};
pub use screen::{SCREEN_RUNS, may_have_stepped};

use super::history::History;
use super::stats::centre;
use super::step::{Segment, Step};
use crate::model::NoiseKind;
use fit::{Fit, baseline};
use related::Relation;

/// The evidence that a lone series needs, as a logarithm of odds.
const NEEDED_ALONE: f64 = 11.0;
/// The evidence needed if the same class also stepped here, or on another platform, or the whole suite did.
const NEEDED_WITH_SIBLING: f64 = 6.0;
const NEEDED_WITH_PLATFORM: f64 = 5.0;
const NEEDED_WITH_SUITE: f64 = 3.0;
/// With more series than this, chance alone produces small steps that look lasting.
const LARGE_SUITE: f64 = 1000.0;
/// The extra evidence that a faint step needs for each factor of e by which the suite exceeds
/// [`LARGE_SUITE`].
const NEEDED_IN_LARGE_SUITE: f64 = 5.0;
/// A step is fully faint up to the first of these multiples of the noise, and not faint from the second on.
const FAINT: [f64; 2] = [3.5, 5.0];
/// The evidence that a shift of the whole suite needs: alone, and if another platform shifted too.
const SUITE_NEEDS: f64 = 12.0;
const SUITE_NEEDS_WITH_PLATFORM: f64 = 9.0;
/// A shift of the whole suite is a slow machine until it has lasted this many observations.
const SUITE_RUNS: usize = 6;
/// A step is the machine's if the typical timing moved by this share of it.
const SHARED: f64 = 1.0 / 3.0;

/// The context in which a step of one series is judged.
pub struct Judge<'a> {
    /// How many series the platform watches.
    pub suite_size: usize,
    /// The factor on the evidence needed. Verdicts of noise raise it.
    pub caution: f64,
    pub related: RelatedSteps,
    /// Lazy, as it is slow to work out and only a step with some evidence needs it.
    pub machine: &'a dyn Fn() -> Option<&'a MachineSpeed>,
}

/// A step with the evidence that it has and needs.
#[derive(Clone, Copy, Debug)]
struct Assessment {
    fit: Fit,
    needed: f64,
    relation: Option<Relation>,
    /// By how much the machine's score moved at the step.
    machine: Option<f64>,
}

pub enum Outcome {
    Clear(Step),
    /// Too little evidence, unless a related series steps in the same place.
    Doubtful,
    Nothing,
}

impl Outcome {
    pub fn step(self) -> Option<Step> {
        match self {
            Self::Clear(step) => Some(step),
            _ => None,
        }
    }
}

impl Judge<'_> {
    pub fn alone(caution: f64) -> Self {
        Self { suite_size: 1, caution, related: RelatedSteps::default(), machine: &|| None }
    }

    /// Judges a step that begins at or near `guess`.
    pub fn weigh(&self, segment: &Segment<'_>, guess: usize) -> Outcome {
        match self.case(segment, guess) {
            Some(case) if case.fit.evidence < case.needed => Outcome::Doubtful,
            case => case.and_then(|case| step(segment, &case)).map_or(Outcome::Nothing, Outcome::Clear),
        }
    }

    fn needed(&self, fit: &Fit, relation: Option<Relation>) -> f64 {
        let needed = match relation {
            Some(Relation::Suite) => NEEDED_WITH_SUITE,
            Some(Relation::Platform) => NEEDED_WITH_PLATFORM,
            Some(Relation::Sibling) => NEEDED_WITH_SIBLING,
            Some(Relation::Neighbour) | None => self.needed_alone(fit),
        };
        needed * self.caution
    }

    /// The more series there are, the more chances noise has.
    fn needed_alone(&self, fit: &Fit) -> f64 {
        let (size, [faint, plain]) = (self.suite_size as f64, FAINT);
        let faintness = ((plain - fit.shift.abs() / fit.spread) / (plain - faint)).clamp(0.0, 1.0);
        NEEDED_ALONE
            + 0.7 * (size / 8.0).ln_1p()
            + NEEDED_IN_LARGE_SUITE * faintness * (size / LARGE_SUITE).ln().max(0.0)
    }

    fn case(&self, segment: &Segment<'_>, guess: usize) -> Option<Assessment> {
        let Segment { history, end, limits, .. } = *segment;
        if !limits.matters(history.level(baseline(segment, guess)), history.level(guess..end)) {
            return None;
        }
        let raw =
            fit::fit(segment, guess, &self.related.hints).filter(|fit| fit.evidence >= NEEDED_WITH_SUITE)?;
        match (self.machine)() {
            Some(machine) => self.beside_machine(segment, &machine.beside(history), &raw),
            None => Some(self.on_its_own(raw, None)),
        }
    }

    /// Tells the series' own step from a slow machine, and from a shift of the whole suite.
    fn beside_machine(&self, segment: &Segment<'_>, machine: &History, raw: &Fit) -> Option<Assessment> {
        let (start, end) = (raw.place.start, segment.end);
        let shift = centre(&machine.scores[start..end]) - centre(&machine.scores[baseline(segment, start)]);
        if shift * raw.shift.signum() > (segment.limits.relative / 2.0).max(SHARED * raw.shift.abs()) {
            let case = self.with_suite(segment, &Segment { history: machine, ..*segment }, raw);
            if case.is_some() || end - start < 2 * SUITE_RUNS {
                return case;
            }
        }
        let own = machine::without_machine(segment, machine, start);
        let fit = fit::fit(&Segment { history: &own, ..*segment }, start, &self.related.hints)?;
        // Subtracting the machine creates a false step in a series that did not follow it this time.
        let evidence = fit.evidence.min(1.5 * raw.evidence);
        (fit.direction == raw.direction)
            .then(|| self.on_its_own(Fit { place: fit.place, evidence, ..*raw }, Some(shift)))
    }

    fn on_its_own(&self, fit: Fit, machine: Option<f64>) -> Assessment {
        // Counts and sizes do not follow the machine, so they are no part of the suite's shift.
        let relation =
            self.related.of(&fit).filter(|relation| *relation != Relation::Suite || machine.is_some()).min();
        Assessment { needed: self.needed(&fit, relation), fit, relation, machine }
    }

    /// The step as a part of a lasting shift of the `whole` suite, if there is one.
    fn with_suite(&self, segment: &Segment<'_>, whole: &Segment<'_>, raw: &Fit) -> Option<Assessment> {
        let shared = fit::fit(whole, raw.place.start, &self.related.hints)?;
        let needed = match self.related.of(&shared).min() {
            Some(Relation::Suite) => 0.0,
            Some(Relation::Platform) => SUITE_NEEDS_WITH_PLATFORM,
            _ => SUITE_NEEDS,
        };
        let has_lasted = segment.end - shared.place.start >= SUITE_RUNS;
        (has_lasted && shared.direction == raw.direction && shared.evidence >= needed).then(|| {
            let evidence = fit::evidence_at(segment, shared.place.start, raw.direction);
            let (fit, relation) = (Fit { place: shared.place, evidence, ..*raw }, Some(Relation::Suite));
            Assessment { needed: self.needed(&fit, relation), fit, relation, machine: Some(shared.shift) }
        })
    }
}

/// The step of `case`, if it is large enough to matter even when one standard error smaller.
fn step(segment: &Segment<'_>, case: &Assessment) -> Option<Step> {
    let (Segment { history, end, limits, .. }, fit) = (*segment, &case.fit);
    let (old, new) = (baseline(segment, fit.place.start), fit.place.start..end);
    let (runs, noise) = ([old.len(), new.len()], history.noise(old.clone()));
    // A median jumps from one mode to the other.
    let [before, after] = [old, new].map(|span| {
        if noise.kind == NoiseKind::TwoModes { centre(&history.values[span]) } else { history.level(span) }
    });
    let error = 1.25 * fit.spread * (1.0 / runs[0] as f64 + 1.0 / runs[1] as f64).sqrt();
    let (low, high) = (before.min(after), before.max(after));
    if history.direction(before, after) != fit.direction
        || !limits.matters(low, (high - error * low).max(low))
    {
        return None;
    }
    let step = Step {
        start: fit.place.start,
        earliest: fit.place.earliest,
        latest: fit.place.latest,
        direction: fit.direction,
        before,
        after,
        error,
        noise,
        // A step with just enough evidence is real about 19 times in 20.
        confidence: 1.0 / (1.0 + (case.needed - fit.evidence - 3.0).exp()),
        whole_suite: case.relation == Some(Relation::Suite),
        rules: Vec::new(),
    };
    Some(Step { rules: explain::rules(&step, runs, limits, case), ..step })
}
