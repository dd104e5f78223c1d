//! A change as the detector on another platform sees it.

use crate::model::{Change, Direction, Platform, Range, Verdict};

/// The changes of one class mostly give equal summaries, of which one is enough.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChangeSummary {
    pub platform: Platform,
    pub class: String,
    pub direction: Direction,
    pub range: Range,
    /// Where the numbers came back.
    pub recovery: Option<Range>,
    pub is_noise: bool,
}

impl ChangeSummary {
    pub fn of(change: &Change) -> Self {
        Self {
            platform: change.platform.clone(),
            class: change.series.class.clone(),
            direction: change.direction,
            range: change.range.clone(),
            recovery: change.recovery.as_ref().map(|recovery| recovery.range.clone()),
            is_noise: change.verdict == Some(Verdict::Noise),
        }
    }
}
