//! What maintainers have said and still holds: mutes, and the decisions on each incident.

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::model::{Incident, IncidentId, Position};
use perfsheriff_core::triage::decisions::Decisions;
use perfsheriff_core::triage::mutes::Mutes;
use perfsheriff_core::triage::phases::Phases;
use store::Batch;

use super::cursor::Cursor;
use super::records::NewPhases;
use super::{TickContext, imports};

pub async fn mutes_at(batch: &Batch, now: Timestamp) -> Result<Mutes> {
    Ok(batch.mute_log().await?.in_force(now))
}

pub async fn mutes(tick: &TickContext<'_>) -> Result<Mutes> {
    mutes_at(&tick.batch, tick.clock.now).await
}

/// The incidents of which a maintainer called any row noise.
pub async fn called_noise(batch: &Batch) -> Result<Vec<Incident>> {
    let mut called = Vec::new();
    for decisions in batch.all_decisions().await? {
        let incident = batch.incident(&decisions.incident).await?;
        called.extend(incident.filter(|incident| decisions.called_noise(incident)));
    }
    Ok(called)
}

/// Updates a filed incident's decisions from the state of its issue, and gives its rows their verdicts.
pub async fn update(tick: &mut TickContext<'_>, incident: &mut Incident) -> Result<Decisions> {
    let (ticket, stored) =
        (tick.batch.ticket(&incident.id.ticket()).await?, tick.batch.decisions(&incident.id).await?);
    let mut decisions = stored.clone();
    let judged = judged(tick, incident).await?;
    decisions.add_unmarked_phases(&ticket, judged.unwrap_or(Position::MAX));
    decisions.follow_open_state(&ticket);
    if let Some(judged) = judged {
        let terms = decisions.active(incident, &ticket);
        decisions.phases.begin(judged, terms);
    }
    if decisions != stored {
        tick.batch.save_decisions(&decisions);
    }
    decisions.enforce(incident, &ticket);
    // Whoever transferred the issue took it for real, so it is never merged away either.
    incident.settled |= ticket.issue.is_some_and(|issue| issue.repo != tick.bot.repo());
    tick.save_incident(incident).await?;
    // After a rebuild the detector can hold a verdict that the stored rows never had.
    if decisions.phases != stored.phases {
        tell_detector(tick, &decisions).await?;
    }
    Ok(decisions)
}

/// Notes which rows a recheck has changed, so that a new database repeats it at the same place.
pub async fn note_recheck(tick: &mut TickContext<'_>, incident: &Incident, rows: Vec<String>) -> Result<()> {
    let Some(judged) = judged(tick, incident).await?.filter(|_| !rows.is_empty()) else { return Ok(()) };
    let mut decisions = tick.batch.decisions(&incident.id).await?;
    decisions.phases.note_recheck(judged, rows.into_iter());
    tick.batch.save_decisions(&decisions);
    Ok(())
}

/// Takes in the phases that another database wrote into a marker of the incident's issue or of a reply.
pub async fn adopt_phases(tick: &mut TickContext<'_>, id: &IncidentId, marked: &Phases) -> Result<()> {
    if marked.is_empty() {
        return Ok(());
    }
    let (ticket, mut decisions) = (tick.batch.ticket(&id.ticket()).await?, tick.batch.decisions(id).await?);
    if decisions.adopt_phases(marked, &ticket) {
        tell_detector(tick, &decisions).await?;
    }
    Ok(())
}

/// Before detection, places the decisions that no marker has placed, such as a person's closing.
pub async fn place_decisions(tick: &mut TickContext<'_>) -> Result<()> {
    let newest = imports::newest_position(&tick.bot.store, tick.clock.horizon).await?;
    for (id, _) in tick.batch.triage_queue().await? {
        let (ticket, stored) = (tick.batch.ticket(&id.ticket()).await?, tick.batch.decisions(&id).await?);
        let mut decisions = stored.clone();
        decisions.add_unmarked_phases(&ticket, newest);
        if decisions != stored {
            tell_detector(tick, &decisions).await?;
        }
    }
    Ok(())
}

/// Has the detector go through an issue's phases, for rows that have just come to the issue or to a platform.
pub async fn repeat_phases(tick: &mut TickContext<'_>, id: &IncidentId) -> Result<()> {
    let decisions = tick.batch.decisions(id).await?;
    if decisions.phases.is_empty() {
        return Ok(());
    }
    tell_detector(tick, &decisions).await
}

/// Stores the decisions, and has the detector go through their phases for each row that is known.
async fn tell_detector(tick: &mut TickContext<'_>, decisions: &Decisions) -> Result<()> {
    let Decisions { incident, phases, .. } = decisions;
    let changes = tick.batch.incident(incident).await?.unwrap_or_default().changes;
    for (platform, changes) in changes.into_iter().map(|one| (one.platform.id(), one.id)).into_group_map() {
        tick.batch.put(&NewPhases {
            incident: incident.clone(),
            platform,
            changes,
            phases: phases.clone(),
        })?;
    }
    tick.batch.save_decisions(decisions);
    Ok(())
}

/// The position of the newest commit that has been judged on any of the incident's platforms.
pub async fn judged(tick: &TickContext<'_>, incident: &Incident) -> Result<Option<Position>> {
    let mut newest = None;
    for platform in incident.changes.iter().map(|change| &change.platform).unique().collect_vec() {
        let id = platform.id();
        let mut judged = tick.batch.get::<Cursor>(&id.0).await?.and_then(|cursor| cursor.judged);
        if judged.is_none() {
            let last = tick.bot.store.commits_until(&id, tick.clock.horizon, 1).await?.pop();
            judged = last.map(|commit| commit.position);
        }
        newest = newest.max(judged);
    }
    Ok(newest)
}
