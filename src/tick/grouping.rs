//! Sorts what detection found into the stored incidents.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use itertools::Itertools;

use super::detection::Harvest;
use super::outline::Outline;
use super::records::{Counters, Membership};
use super::{Desk, departures};
use crate::model::{ChangeId, Finding, Incident, Platform, Position, Range};
use crate::store::Record;
use crate::{group, journal};

pub(super) async fn group_findings(desk: &mut Desk<'_>) -> Result<()> {
    let harvests = desk.batch.all::<Harvest>().await?;
    let has_news = !harvests.is_empty();
    for harvest in harvests {
        desk.batch.delete::<Harvest>(&harvest.key());
        if !harvest.imports.is_empty() {
            journal::record(&mut desk.batch, &harvest.imports)?;
        }
        if !harvest.findings.is_empty() {
            group(desk, harvest.findings).await?;
        }
        flag_newly_measured(desk, &harvest.advanced).await?;
    }
    if has_news {
        departures::update(desk).await?;
    }
    desk.batch.commit().await
}

async fn group(desk: &mut Desk<'_>, findings: Vec<Vec<Finding>>) -> Result<()> {
    let mut incidents = incidents_concerned(desk, &findings.iter().flatten().collect_vec()).await?;
    let before = incidents.clone();
    let mut counters: Counters = desk.batch.single().await?;
    for findings in findings {
        group::apply(&mut incidents, findings, desk.bot.config.group.by, &mut || counters.new_incident());
    }
    desk.batch.put(&counters)?;
    for (index, incident) in incidents.iter().enumerate() {
        if before.get(index) != Some(incident) {
            desk.save_incident(incident).await?;
        }
    }
    Ok(())
}

/// The incidents that own one of the changes, and those that a change or a row of theirs may go to.
async fn incidents_concerned(desk: &Desk<'_>, findings: &[&Finding]) -> Result<Vec<Incident>> {
    let (mut incidents, mut placed) = (Vec::<Incident>::new(), HashSet::<ChangeId>::new());
    for id in findings.iter().map(|finding| finding.change_id()) {
        if placed.insert(id.clone())
            && let Some(membership) = desk.batch.get::<Membership>(&id.0).await?
            && incidents.iter().all(|incident| incident.id != membership.incident)
            && let Some(owner) = desk.incident(&membership.incident).await?
        {
            placed.extend(owner.changes.iter().map(|change| change.id.clone()));
            incidents.push(owner);
        }
    }

    let raised = findings.iter().filter_map(|finding| match finding {
        Finding::Change(change) => Some(change.range.clone()),
        Finding::Recovered { .. } => None,
    });
    let raised: HashSet<Range> = raised.collect();
    if !raised.is_empty() {
        add_overlapping(desk, &mut incidents, &raised).await?;
        // A range that moves can drive other rows out of their incident, and those go to its neighbours.
        let hulls = incidents.iter().filter_map(Incident::hull).collect();
        add_overlapping(desk, &mut incidents, &hulls).await?;
    }
    incidents.sort_by_key(|incident| incident.sequence);
    Ok(incidents)
}

async fn add_overlapping(
    desk: &Desk<'_>,
    incidents: &mut Vec<Incident>,
    ranges: &HashSet<Range>,
) -> Result<()> {
    let Some(start) = ranges.iter().map(|range| range.baseline.position).min() else { return Ok(()) };
    let is_wanted = |other: &Outline| {
        other.hull.as_ref().is_some_and(|hull| ranges.iter().any(|range| range.overlaps(hull)))
            && incidents.iter().all(|known| known.id != other.id)
    };
    let overlapping = desk.incidents_from(start, is_wanted).await?;
    incidents.extend(overlapping);
    Ok(())
}

/// An issue names the platforms that did not move, and one that has just got points may be among them.
async fn flag_newly_measured(
    desk: &mut Desk<'_>,
    advanced: &[(Platform, RangeInclusive<Position>)],
) -> Result<()> {
    let start = advanced.iter().map(|(_, ends)| *ends.start()).min().unwrap_or(Position::MAX);
    for outline in Outline::ending(&desk.batch, start..=Position::MAX).await? {
        let Some(range) = outline.range.as_ref().filter(|_| outline.filed.is_some()) else { continue };
        let has_news = |(platform, ends): &(_, RangeInclusive<_>)| {
            ends.contains(&range.compare.position) && !outline.has_changes_on(platform)
        };
        if advanced.iter().any(has_news) {
            desk.flag(&outline.id).await?;
        }
    }
    Ok(())
}
