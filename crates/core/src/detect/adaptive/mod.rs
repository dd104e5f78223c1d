//! The adaptive detector: weighs a step against the noise of its own series, and against what the
//! rest of the suite did.

mod density;
mod explain;
mod fit;
mod machine;
mod model;
mod place;
mod screen;
mod support;

pub use density::MAX_BURST;
pub use explain::Reasons;
pub use fit::{MIN_HISTORY, MIN_RUNS, REACH, guess};
pub use machine::Machine;
pub use screen::{SCREEN_RUNS, may_have_stepped};
pub use support::{Support, Witnesses};

use super::stats::centre;
use super::step::{Grounds, Step, Stretch};
use super::track::Track;
use crate::model::NoiseKind;
use fit::{Fit, baseline};
use support::Witness;

/// The evidence that a lone series needs, as a logarithm of odds.
const NEEDED_ALONE: f64 = 11.0;
/// What is needed beside a step of the same class, of that class elsewhere, and of the whole suite.
const NEEDED_WITH_SIBLING: f64 = 6.0;
const NEEDED_WITH_PLATFORM: f64 = 5.0;
const NEEDED_WITH_SUITE: f64 = 3.0;
/// Among more series than this, chance alone brings steps of a few times the noise that look lasting.
const CROWD: f64 = 1000.0;
/// What such a faint step needs more, for each factor of e by which the suite exceeds a [`CROWD`].
const NEEDED_IN_CROWD: f64 = 5.0;
/// A step is wholly faint up to the first multiple of the noise, and not at all from the second on.
const FAINT: [f64; 2] = [3.5, 5.0];
/// What the machine's own track needs for a shift of the whole suite: alone, and beside another platform's.
const SUITE_NEEDS: f64 = 12.0;
const SUITE_NEEDS_WITH_PLATFORM: f64 = 9.0;
/// A shift of the whole suite is a slow machine until it has lasted this many observations.
const SUITE_RUNS: usize = 6;
/// A step is the machine's if the typical timing moved by this share of it.
const SHARED: f64 = 1.0 / 3.0;

/// What a step in one series is judged by, beside its own points.
pub struct Judge<'a> {
    /// How many series the platform watches.
    pub suite_size: usize,
    /// What multiplies the evidence needed, after verdicts of noise.
    pub caution: f64,
    pub witnesses: Witnesses,
    /// Asked only of a step that has some evidence, as it takes time to work out.
    pub machine: &'a dyn Fn() -> Option<&'a Machine>,
}

/// A step with the evidence that it has and needs.
#[derive(Clone, Copy, Debug)]
struct Case {
    fit: Fit,
    needed: f64,
    witness: Option<Witness>,
    /// By how much the machine's score moved at the step.
    machine: Option<f64>,
}

/// How a step fared.
pub enum Outcome {
    Clear(Step),
    /// Not enough as it stands, but it may be if a related series steps in the same place.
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
    /// For a series that has no others beside it.
    pub fn alone(caution: f64) -> Self {
        Self { suite_size: 1, caution, witnesses: Witnesses::default(), machine: &|| None }
    }

    /// Judges a step that begins at or near `guess`.
    pub fn weigh(&self, stretch: &Stretch<'_>, guess: usize) -> Outcome {
        match self.case(stretch, guess) {
            Some(case) if case.fit.evidence < case.needed => Outcome::Doubtful,
            case => case.and_then(|case| step(stretch, &case)).map_or(Outcome::Nothing, Outcome::Clear),
        }
    }

    fn needed(&self, fit: &Fit, witness: Option<Witness>) -> f64 {
        let needed = match witness {
            Some(Witness::Suite) => NEEDED_WITH_SUITE,
            Some(Witness::Platform) => NEEDED_WITH_PLATFORM,
            Some(Witness::Sibling) => NEEDED_WITH_SIBLING,
            Some(Witness::Neighbour) | None => self.needed_alone(fit),
        };
        needed * self.caution
    }

    /// The more series there are, the more chances noise has.
    fn needed_alone(&self, fit: &Fit) -> f64 {
        let (size, [faint, plain]) = (self.suite_size as f64, FAINT);
        let faintness = ((plain - fit.shift.abs() / fit.spread) / (plain - faint)).clamp(0.0, 1.0);
        NEEDED_ALONE + 0.7 * (size / 8.0).ln_1p() + NEEDED_IN_CROWD * faintness * (size / CROWD).ln().max(0.0)
    }

    fn case(&self, stretch: &Stretch<'_>, guess: usize) -> Option<Case> {
        let Stretch { track, end, limits, .. } = *stretch;
        if !limits.matters(track.level(baseline(stretch, guess)), track.level(guess..end)) {
            return None;
        }
        let raw = fit::fit(stretch, guess, &self.witnesses.hints)
            .filter(|fit| fit.evidence >= NEEDED_WITH_SUITE)?;
        match (self.machine)() {
            Some(machine) => self.beside_machine(stretch, &machine.beside(track), &raw),
            None => Some(self.on_its_own(raw, None)),
        }
    }

    /// Tells the series' own step from a slow machine, and from a shift of the whole suite.
    fn beside_machine(&self, stretch: &Stretch<'_>, machine: &Track, raw: &Fit) -> Option<Case> {
        let (start, end) = (raw.place.start, stretch.end);
        let shift = centre(&machine.scores[start..end]) - centre(&machine.scores[baseline(stretch, start)]);
        if shift * raw.shift.signum() > (stretch.limits.relative / 2.0).max(SHARED * raw.shift.abs()) {
            let case = self.with_suite(stretch, &Stretch { track: machine, ..*stretch }, raw);
            if case.is_some() || end - start < 2 * SUITE_RUNS {
                return case;
            }
        }
        let own = machine::without_machine(stretch, machine, start);
        let fit = fit::fit(&Stretch { track: &own, ..*stretch }, start, &self.witnesses.hints)?;
        // Taking the machine out makes a step in a series that did not follow it this time.
        let evidence = fit.evidence.min(1.5 * raw.evidence);
        (fit.direction == raw.direction)
            .then(|| self.on_its_own(Fit { place: fit.place, evidence, ..*raw }, Some(shift)))
    }

    fn on_its_own(&self, fit: Fit, machine: Option<f64>) -> Case {
        // Counts and sizes do not follow the machine, so they are no part of the suite's shift.
        let witness =
            self.witnesses.of(&fit).filter(|witness| *witness != Witness::Suite || machine.is_some()).min();
        Case { needed: self.needed(&fit, witness), fit, witness, machine }
    }

    /// The step as a part of a lasting shift of the `whole` suite, if there is one.
    fn with_suite(&self, stretch: &Stretch<'_>, whole: &Stretch<'_>, raw: &Fit) -> Option<Case> {
        let shared = fit::fit(whole, raw.place.start, &self.witnesses.hints)?;
        let needed = match self.witnesses.of(&shared).min() {
            Some(Witness::Suite) => 0.0,
            Some(Witness::Platform) => SUITE_NEEDS_WITH_PLATFORM,
            _ => SUITE_NEEDS,
        };
        let has_lasted = stretch.end - shared.place.start >= SUITE_RUNS;
        (has_lasted && shared.direction == raw.direction && shared.evidence >= needed).then(|| {
            let evidence = fit::evidence_at(stretch, shared.place.start, raw.direction);
            let (fit, witness) = (Fit { place: shared.place, evidence, ..*raw }, Some(Witness::Suite));
            Case { needed: self.needed(&fit, witness), fit, witness, machine: Some(shared.shift) }
        })
    }
}

/// The step of `case`, if it is large enough to matter even when one standard error smaller.
fn step(stretch: &Stretch<'_>, case: &Case) -> Option<Step> {
    let (Stretch { track, end, limits, .. }, fit) = (*stretch, &case.fit);
    let (old, new) = (baseline(stretch, fit.place.start), fit.place.start..end);
    let (runs, noise) = ([old.len(), new.len()], track.noise(old.clone()));
    // A median jumps from one mode to the other.
    let [before, after] = [old, new].map(|span| {
        if noise.kind == NoiseKind::TwoModes { centre(&track.values[span]) } else { track.level(span) }
    });
    let error = 1.25 * fit.spread * (1.0 / runs[0] as f64 + 1.0 / runs[1] as f64).sqrt();
    let (low, high) = (before.min(after), before.max(after));
    if track.direction(before, after) != fit.direction || !limits.matters(low, (high - error * low).max(low))
    {
        return None;
    }
    Some(Step {
        start: fit.place.start,
        earliest: fit.place.earliest,
        latest: fit.place.latest,
        direction: fit.direction,
        before,
        after,
        error,
        noise,
        // What just reaches the need is right about 19 times in 20.
        confidence: 1.0 / (1.0 + (case.needed - fit.evidence - 3.0).exp()),
        whole_suite: case.witness == Some(Witness::Suite),
        grounds: Grounds::Weighed(Box::new(Reasons { runs, limits, case: *case })),
    })
}
