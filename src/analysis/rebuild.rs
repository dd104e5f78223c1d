//! Brings incidents in line with markers that this database did not write: it is new, or older than they are.

use anyhow::Result;
use perfsheriff_core::model::{Claim, Incident, IncidentId};
use perfsheriff_core::ticket::{IncidentSubject, Ticket};
use perfsheriff_core::triage::claims;
use store::Store;

use crate::state::{TickContext, decisions, imports};

/// Gives each ticket's incident a claim on the rows that its issue reports, and moves known rows to it.
pub async fn adopt(tick: &mut TickContext<'_>, tickets: &[Ticket]) -> Result<()> {
    let mut adopted = Vec::new();
    for ticket in tickets {
        if let Some(marker) = &ticket.marker {
            imports::learn(&mut tick.batch, &marker.imports).await?;
        }
        let Some(subject) = ticket.incident_subject() else { continue };
        let id = ticket.id.incident();
        decisions::adopt_phases(tick, &id, &subject.phases).await?;
        adopted.push(as_marked(tick, id, subject).await?);
    }
    if adopted.is_empty() {
        return Ok(());
    }
    let by = tick.bot.config.group.by;
    // Rows may have been split off or merged away since.
    for index in 0..adopted.len() {
        let changes = std::mem::take(&mut adopted[index].changes);
        let mut rows = Incident { changes, ..Incident::default() };
        claims::hand_back(&mut rows, &mut adopted, by);
        adopted[index].changes.append(&mut rows.changes);
    }
    for mut incident in tick.batch.incidents().await? {
        if adopted.iter().any(|one| one.id == incident.id) {
            continue;
        }
        if incident.filed.is_none() {
            tick.batch.queue_triage(&incident.id).await?;
            continue;
        }
        // Its issue was about to be created, and another database may have created one in its place.
        let ticket = tick.batch.ticket(&incident.id.ticket()).await?;
        if ticket.issue.is_some() || incident.merged_into.is_some() {
            continue;
        }
        if let Some(command) = incident.id.split_command() {
            if let Some(twin) = adopted.iter_mut().find(|one| one.id.split_command() == Some(command)) {
                twin.changes.append(&mut incident.changes);
                incident.merged_into = Some(twin.id.clone());
            }
        } else if !incident.settled {
            claims::hand_back(&mut incident, &mut adopted, by);
        }
        if incident.merged_into.is_some() {
            tick.save_incident(&Incident { filed: None, ..incident }).await?;
            tick.save_ticket(&Ticket { draft: None, ..ticket }).await?;
        }
    }
    for incident in &adopted {
        tick.save_incident(incident).await?;
        decisions::repeat_phases(tick, &incident.id).await?;
        tick.batch.queue_triage(&incident.id).await?;
    }
    Ok(())
}

async fn as_marked(
    tick: &mut TickContext<'_>,
    id: IncidentId,
    subject: &IncidentSubject,
) -> Result<Incident> {
    let mut incident = match tick.batch.incident(&id).await? {
        Some(known) => known,
        None => Incident { id, direction: subject.direction, ..tick.new_incident().await? },
    };
    if incident.filed.is_none() {
        incident.filed = Some(tick.batch.next_filed().await?);
    }
    if !subject.culprits.is_empty() {
        incident.culprits.clone_from(&subject.culprits);
    }
    incident.settled |= subject.settled;
    incident.merged_into = subject.merged_into.clone().or(incident.merged_into);
    let claim = placed(&tick.bot.store, subject.claim.clone()).await?;
    incident.claim = Some(claim).filter(|_| incident.merged_into.is_none());
    Ok(incident)
}

/// A marker's claim, with its commits where this database has them.
pub(super) async fn placed(store: &Store, mut claim: Claim) -> Result<Claim> {
    for commit in claim.ranges.iter_mut().flat_map(|range| range.commits_mut()) {
        if let Some(stored) = store.commit(&commit.hash).await? {
            *commit = stored;
        }
    }
    Ok(claim)
}
