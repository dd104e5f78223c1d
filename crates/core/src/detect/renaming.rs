//! Carries what the detector remembers of a series over to the series that its runs have moved to.

use super::state::{Memory, State};
use crate::model::{Commit, SeriesIndex};

/// Steps that were taken out of one series, to be added to another.
pub struct MovedSteps(Memory);

impl State {
    /// The series that have any state.
    pub fn remembered(&self) -> Vec<SeriesIndex> {
        self.series.keys().copied().collect()
    }

    /// Takes out the steps whose range ends at a commit that has moved.
    pub fn take_steps(&mut self, series: SeriesIndex, has_moved: impl Fn(&Commit) -> bool) -> MovedSteps {
        let memory = self.series.entry(series).or_default();
        let steps = memory.steps.extract_if(.., |step| has_moved(&step.range.compare)).collect();
        MovedSteps(Memory { steps, ..memory.clone() })
    }

    /// Adds moved steps to `series`. `convert` turns a level into the unit of that series.
    pub fn add_steps(
        &mut self,
        series: SeriesIndex,
        MovedSteps(moved): MovedSteps,
        convert: impl Fn(f64) -> f64,
    ) {
        let memory = self.series.entry(series).or_default();
        memory.called_noise.retain(|id| !moved.called_noise.contains(id));
        memory.called_noise.extend(moved.called_noise);
        memory.cpu = memory.cpu.take().or(moved.cpu);
        for mut step in moved.steps {
            step.map_levels(&convert);
            memory.insert(step);
        }
    }

    /// Adopts the horizon of the platform whose runs moved here, so that its forgotten steps are not raised
    /// again.
    pub fn share_horizon(&mut self, other: &Self) {
        let theirs = other.horizons.values().chain(&other.horizon).max();
        self.horizon = self.horizon.take().max(theirs.cloned());
    }
}
