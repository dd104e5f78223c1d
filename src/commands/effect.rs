//! What a command did, in a form that means the same whenever it is applied.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::handlers::recheck::Wait;
use super::handlers::{moves, mutes};
use super::receipt::Receipt;
use crate::exclusions::RunExclusion;
use crate::jobs::{self, Accepted};
use crate::journal;
use crate::model::{Culprit, IncidentId, IssueRef};
use crate::outbox::Thread;
use crate::owners::{Subscription, Subscriptions};
use crate::tick::{Desk, imports, standing};
use crate::triage::decisions::{Decisions, Outcome, Rows, Ruling};
use crate::triage::mutes::MuteChange;

/// Markers hold these, so a variant keeps its form once released.
///
/// Which rows an issue has is not among them: the issue's own marker says that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Mute(MuteChange),
    Subscription(Subscription),
    Rulings(Vec<Ruling>),
    Wait {
        until: Timestamp,
    },
    /// A wait ended, and its recheck found this.
    Waited(Vec<Ruling>),
    Culprits(Vec<Culprit>),
    Area(String),
    /// `into` took the rows, if the other issue is one of the bot's.
    Duplicate {
        of: IssueRef,
        into: Option<IncidentId>,
    },
    Discard(RunExclusion),
    Split {
        into: IncidentId,
    },
    Jobs(Box<Accepted>),
    /// By their ids.
    JobsCancelled(Vec<String>),
}

/// Applies the effect of a reply on `thread`, whether it is being written or was found on GitHub.
pub(super) async fn apply(desk: &mut Desk<'_>, thread: &Thread, receipt: &Receipt) -> Result<()> {
    imports::learn(&mut desk.batch, &receipt.imports).await?;
    let Ok(effect) = Effect::deserialize(&receipt.effect) else { return Ok(()) };
    let (at, id) = (receipt.at, IncidentId(thread.key()));
    standing::adopt_phases(desk, &id, &receipt.phases).await?;
    let turn = (at, receipt.stamp.comment);
    match effect {
        Effect::Mute(change) => mutes::log(desk, turn, change).await,
        Effect::Subscription(subscription) => {
            let mut all: Subscriptions = desk.batch.single().await?;
            all.add(turn, subscription);
            desk.batch.put(&all)
        }
        Effect::Rulings(rulings) => rule(desk, &id, at, rulings).await,
        Effect::Wait { until } => desk.batch.put(&Wait { incident: id, until, given_at: at }),
        Effect::Waited(rulings) => {
            desk.batch.delete::<Wait>(&id.0);
            rule(desk, &id, at, rulings).await
        }
        Effect::Culprits(culprits) => recall_culprits(desk, &id, culprits).await,
        Effect::Area(label) => decide(desk, &id, |decisions| decisions.area = Some(label)).await,
        Effect::Duplicate { of, into } => {
            if let Some(into) = into {
                pass_rulings_on(desk, &id, &into).await?;
                moves::note_merge(desk, &id, into).await?;
            }
            rule(desk, &id, at, vec![Ruling { rows: Rows::ALL, outcome: Outcome::Duplicate(of) }]).await
        }
        Effect::Jobs(accepted) => accepted.store(desk, thread, at).await,
        Effect::JobsCancelled(ids) => jobs::note_cancelled(desk, &ids).await,
        Effect::Discard(entry) => journal::record(&mut desk.batch, &entry),
        Effect::Split { into } => pass_rulings_on(desk, &id, &into).await,
    }
}

async fn decide(desk: &mut Desk<'_>, id: &IncidentId, change: impl FnOnce(&mut Decisions)) -> Result<()> {
    let mut decisions = standing::decisions(desk, id).await?;
    change(&mut decisions);
    desk.batch.put(&decisions)?;
    desk.flag(id).await
}

async fn rule(desk: &mut Desk<'_>, id: &IncidentId, at: Timestamp, rulings: Vec<Ruling>) -> Result<()> {
    decide(desk, id, |decisions| rulings.into_iter().for_each(|ruling| decisions.add(at, ruling))).await
}

async fn pass_rulings_on(desk: &mut Desk<'_>, from: &IncidentId, to: &IncidentId) -> Result<()> {
    let theirs = standing::decisions(desk, from).await?;
    decide(desk, to, |decisions| decisions.take_over(&theirs)).await
}

/// The issue's marker has the last word, since a bisection names a culprit without a command.
async fn recall_culprits(desk: &mut Desk<'_>, id: &IncidentId, culprits: Vec<Culprit>) -> Result<()> {
    match desk.incident(id).await?.filter(|incident| incident.culprits.is_empty()) {
        Some(incident) => desk.save_incident(&crate::model::Incident { culprits, ..incident }).await,
        None => Ok(()),
    }
}
