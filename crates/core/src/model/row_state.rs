//! What has become of a change: the one answer that issues, replies and reports give.

use super::{Change, DepartureCause, Direction, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RowState {
    Open,
    /// A regression whose series is back at its old level.
    Recovered,
    /// An improvement whose series is back at its old level.
    LostAgain,
    Noise,
    Accepted,
    Removed,
    Renamed,
    NewVersion,
    PlatformRetired,
}

impl RowState {
    /// A verdict outranks a recovery. The detector stops reporting on a row that has a verdict, so any other
    /// precedence would depend on which came first, and a rebuilt database could not tell.
    pub fn of(change: &Change) -> Self {
        match (change.verdict, &change.recovery, change.direction) {
            (Some(Verdict::Noise), ..) => Self::Noise,
            (Some(Verdict::Accepted), ..) => Self::Accepted,
            (None, Some(_), Direction::Regression) => Self::Recovered,
            (None, Some(_), Direction::Improvement) => Self::LostAgain,
            (None, None, _) => match change.departure.as_ref().map(|departure| &departure.cause) {
                Some(DepartureCause::Removed) => Self::Removed,
                Some(DepartureCause::Renamed { .. }) => Self::Renamed,
                Some(DepartureCause::NewVersion { .. }) => Self::NewVersion,
                Some(DepartureCause::PlatformRetired) => Self::PlatformRetired,
                None => Self::Open,
            },
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Recovered => "recovered",
            Self::LostAgain => "lost again",
            Self::Noise => "noise",
            Self::Accepted => "accepted",
            Self::Removed => "removed",
            Self::Renamed => "renamed",
            Self::NewVersion => "new version",
            Self::PlatformRetired => "platform retired",
        }
    }

    /// Whether the row ended because its series did.
    pub fn has_departed(self) -> bool {
        matches!(self, Self::Removed | Self::Renamed | Self::NewVersion | Self::PlatformRetired)
    }

    /// Whether the row has neither come back nor had a verdict.
    pub fn is_unresolved(self) -> bool {
        self == Self::Open || self.has_departed()
    }

    /// Whether the row ended because its series went back to the old level.
    pub fn is_back(self) -> bool {
        matches!(self, Self::Recovered | Self::LostAgain)
    }
}
