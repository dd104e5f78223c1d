//! The little that a tick needs to know of most incidents. An incident can take megabytes, so each has
//! an outline stored beside it, by which a tick chooses the few that it reads whole.

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::detect::ChangeSummary;
use perfsheriff_core::model::{
    ChangeId, Direction, Incident, IncidentId, Platform, PlatformId, Position, Range, SeriesIndex,
};
use serde::{Deserialize, Serialize};
use store::{Batch, Record};

#[derive(Serialize, Deserialize)]
pub struct Outline {
    pub id: IncidentId,
    /// The incident's rank.
    pub end: Position,
    pub direction: Direction,
    pub filed: Option<i64>,
    pub range: Option<Range>,
    pub hull: Option<Range>,
    /// Whether its issue's marker may claim changes that this database finds.
    pub is_claimant: bool,
    /// Its changes, with those that look alike from another platform together.
    #[serde(rename = "sightings")]
    pub summaries: Vec<(Arc<ChangeSummary>, Vec<ChangeId>)>,
    /// The series of its unresolved changes, and whether each has ended. `None` until it is worked out.
    #[serde(default)]
    pub followed: Option<Vec<(PlatformId, SeriesIndex, bool)>>,
}

impl Record for Outline {
    const KIND: &'static str = "outline";

    fn key(&self) -> String {
        self.id.0.clone()
    }

    fn rank(&self) -> i64 {
        self.end
    }
}

impl Outline {
    fn of(incident: &Incident) -> Self {
        let summaries =
            incident.changes.iter().map(|change| (Arc::new(ChangeSummary::of(change)), change.id.clone()));
        let unresolved = incident.changes.iter().filter(|change| change.state().is_unresolved());
        let followed =
            unresolved.map(|change| (change.platform.id(), change.series_index, !change.is_open()));
        Self {
            followed: Some(followed.collect()),
            id: incident.id.clone(),
            end: incident.rank(),
            direction: incident.direction,
            filed: incident.filed,
            range: incident.range(),
            hull: incident.hull(),
            is_claimant: incident.claim.is_some() && incident.merged_into.is_none(),
            summaries: summaries.into_group_map().into_iter().sorted_by(|a, b| a.1.cmp(&b.1)).collect(),
        }
    }

    /// Of the incidents whose range ends within `positions`.
    pub async fn ending(batch: &Batch, positions: RangeInclusive<Position>) -> Result<Vec<Arc<Self>>> {
        batch.ranked_shared(positions).await
    }

    pub fn overlaps(&self, range: &Range) -> bool {
        self.range.as_ref().is_some_and(|own| own.overlaps(range))
    }

    pub fn has_changes_on(&self, platform: &Platform) -> bool {
        self.summaries.iter().any(|(summary, _)| summary.platform == *platform)
    }
}

/// The one way to store an incident.
pub fn put_incident(batch: &mut Batch, incident: &Incident) -> Result<()> {
    batch.put(&Outline::of(incident))?;
    batch.put(incident)
}
