//! Gathers what an issue shows beyond its changes.

mod balance;
mod clone;
mod measurements;
mod remote;
mod suspects;
mod unmoved;

use perfsheriff_core::evidence::Evidence;
use perfsheriff_core::model::Incident;

use crate::state::{Result, TickContext};

pub(super) use balance::update_balance_sheets;
pub(super) use suspects::{are_suspects_owed, queue_due_retries};

pub(super) const BEST_GRADE: u8 = 2;

/// The evidence that is worth an edit when it changes. A new point in a graph is not.
pub(super) async fn gather(tick: &mut TickContext<'_>, incident: &Incident) -> Result<Evidence> {
    let mut evidence = Evidence { unmoved: unmoved::platforms(tick, incident).await?, ..Evidence::default() };
    suspects::add(tick, incident, &mut evidence).await?;
    Ok(evidence)
}

/// How much is known of the suspects: nothing, a part, or all.
pub(super) fn grade_of_suspects(evidence: &Evidence) -> u8 {
    evidence.suspects.as_ref().map_or(0, |_| BEST_GRADE - u8::from(evidence.suspects_are_partial))
}

/// Adds the rest, for an issue that is about to be rendered.
pub(super) async fn complete(
    tick: &TickContext<'_>,
    incident: &Incident,
    evidence: &mut Evidence,
) -> Result<()> {
    measurements::add(tick, incident, evidence).await
}
