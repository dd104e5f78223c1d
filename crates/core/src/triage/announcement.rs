//! What is worth a comment, which notifies people. Everything else is an edit, which does not.

use itertools::Itertools;

use super::mutes::Mutes;
use crate::model::{Change, Direction, Incident};
use crate::ticket::IncidentSubject;

/// JSON holds no infinity, which is the factor of a step from zero.
const MAX_FACTOR: f64 = 1e6;

#[derive(Debug, Default)]
pub struct Announcement<'a> {
    /// The platforms that the issue did not name, each with its worst row.
    pub platforms: Vec<&'a Change>,
    /// The worst row, if it is much worse than the last one announced.
    pub worse: Option<&'a Change>,
    /// The largest factor announced, this comment included.
    pub worst: f64,
}

/// What is new in an incident. `previous` is what its issue last said, or `None` for a new issue.
pub fn of<'a>(incident: &'a Incident, previous: Option<&IncidentSubject>, mutes: &Mutes) -> Announcement<'a> {
    let mut rows = incident.worst_first();
    rows.retain(|change| change.is_open() && !mutes.cover(change));
    let worst = rows.first().map_or(1.0, |change| change.factor().min(MAX_FACTOR));
    let Some(previous) = previous.filter(|_| incident.direction == Direction::Regression) else {
        return Announcement { worst, ..Announcement::default() };
    };
    let announced = previous.worst.unwrap_or(worst);
    let worse = rows.first().copied().filter(|_| is_much_worse(worst, announced));
    let is_known = |change: &Change| {
        let mut claims = [&previous.claim].into_iter().chain(&incident.claim);
        claims.any(|claim| change.platform_ids().any(|id| claim.platforms.may_hold(&id.0)))
    };
    let platforms = rows.into_iter().unique_by(|change| &change.platform);
    Announcement {
        platforms: platforms.filter(|change| !is_known(change)).collect(),
        worst: if worse.is_some() { worst } else { announced },
        worse,
    }
}

/// Whether the loss has doubled and the level is a tenth worse. From 2% to 5% is not worth a comment.
fn is_much_worse(factor: f64, announced: f64) -> bool {
    factor - 1.0 >= 2.0 * (announced - 1.0) && factor >= 1.1 * announced
}
