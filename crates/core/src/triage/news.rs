//! What is worth a comment, which notifies people. Everything else is an edit, which does not.

use itertools::Itertools;

use super::mutes::Mutes;
use crate::model::{Change, Direction, Incident};
use crate::ticket::IncidentSubject;

/// JSON holds no infinity, which is the factor of a step from zero.
const LARGEST_FACTOR: f64 = 1e6;

#[derive(Debug, Default)]
pub struct News<'a> {
    /// The platforms that the issue did not name, each with its worst row.
    pub platforms: Vec<&'a Change>,
    /// The worst row, if it is much worse than people have heard.
    pub worse: Option<&'a Change>,
    /// The largest factor that people will have heard of.
    pub worst: f64,
}

/// `told` is what the issue said last, unless it is new.
pub fn news<'a>(incident: &'a Incident, told: Option<&IncidentSubject>, mutes: &Mutes) -> News<'a> {
    let mut rows = incident.worst_first();
    rows.retain(|change| change.is_open() && !mutes.cover(change));
    let worst = rows.first().map_or(1.0, |change| change.factor().min(LARGEST_FACTOR));
    let Some(told) = told.filter(|_| incident.direction == Direction::Regression) else {
        return News { worst, ..News::default() };
    };
    let heard = told.worst.unwrap_or(worst);
    let worse = rows.first().copied().filter(|_| is_much_worse(worst, heard));
    let is_known = |change: &Change| {
        let mut claims = [&told.claim].into_iter().chain(&incident.claim);
        claims.any(|claim| change.platform_ids().any(|id| claim.platforms.may_hold(&id.0)))
    };
    let platforms = rows.into_iter().unique_by(|change| &change.platform);
    News {
        platforms: platforms.filter(|change| !is_known(change)).collect(),
        worst: if worse.is_some() { worst } else { heard },
        worse,
    }
}

/// Twice the loss, and a tenth more in all: from 2% to 5% is no news.
fn is_much_worse(factor: f64, heard: f64) -> bool {
    factor - 1.0 >= 2.0 * (heard - 1.0) && factor >= 1.1 * heard
}
