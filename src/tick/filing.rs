//! Goes through the incidents that need attention, and decides which get an issue now.

use anyhow::Result;

use super::drafting::{self, Case};
use super::records::{Alarm, Attention};
use super::{Desk, evidence, retraction, standing};
use crate::commands;
use crate::model::Incident;
use crate::owners::{self, Owners};
use crate::store::Record;
use crate::triage::mutes::Mutes;
use crate::triage::{self, claims};

/// Lives for one tick.
#[derive(Default)]
pub(super) struct Filing {
    filed: usize,
    /// Read when the first issue is drafted, so that an idle tick asks for no file.
    owners: Option<Owners>,
    /// Incidents that are due an issue and wait for a later tick.
    pub waiting: usize,
}

impl Filing {
    /// Says whether any incident needed attention.
    pub async fn attend(&mut self, desk: &mut Desk<'_>) -> Result<bool> {
        for alarm in desk.batch.ranked::<Alarm>(i64::MIN..=desk.clock.now.as_second()).await? {
            desk.batch.delete::<Alarm>(&alarm.key());
            desk.flag(&alarm.incident).await?;
        }
        evidence::flag_due_retries(desk).await?;
        commands::answer_splits(desk).await?;
        let mutes = standing::mutes(desk).await?;
        let mut flagged = flagged_incidents(desk).await?;
        if hand_back(desk, &flagged).await? {
            flagged = flagged_incidents(desk).await?;
        }
        if retraction::retract_issues(desk).await? {
            flagged = flagged_incidents(desk).await?;
        }
        // Issues that exist come first, oldest first.
        flagged.sort_by(|(a, _), (b, _)| {
            (a.filed.is_none(), a.filed)
                .cmp(&(b.filed.is_none(), b.filed))
                .then_with(|| triage::worst_first(a, b))
        });

        self.waiting = 0;
        let mut attended = false;
        let mut changed = Vec::new();
        for (mut incident, attention) in flagged {
            let is_hidden = incident.range().is_some_and(|range| range.compare.position > desk.clock.horizon);
            if is_hidden {
                continue;
            }
            if incident.filed.is_none() && triage::is_due(&incident, &desk.bot.config.group, &mutes) {
                if self.filed >= desk.bot.config.issues.per_tick {
                    self.waiting += 1;
                    continue;
                }
                self.filed += 1;
                incident.filed = Some(desk.next_filed().await?);
                crate::jobs::notice_filed(desk, &incident)?;
                desk.save_incident(&incident).await?;
            }
            if let Some(at) = mutes.next_end(&incident.changes) {
                desk.batch.put(&Alarm { incident: incident.id.clone(), at })?;
            }
            match incident.filed {
                Some(_) => {
                    self.follow(desk, &mut incident, &mutes, attention.refresh).await?;
                    attended = true;
                }
                None => desk.batch.delete::<Attention>(&attention.key()),
            }
            changed.push(incident);
        }
        evidence::update_balance_sheets(desk, &changed).await?;
        desk.batch.commit().await?;
        Ok(attended)
    }

    /// Brings an incident that has an issue, or is getting one, up to date.
    async fn follow(
        &mut self,
        desk: &mut Desk<'_>,
        incident: &mut Incident,
        mutes: &Mutes,
        refresh: bool,
    ) -> Result<()> {
        let decisions = standing::update(desk, incident).await?;
        desk.batch.delete::<Attention>(&incident.id.0);
        let owners = match &mut self.owners {
            Some(owners) => owners,
            unread => unread.insert(owners::load(desk).await?),
        };
        drafting::draft_issue(desk, &Case { incident, decisions: &decisions, mutes, owners }, refresh).await
    }
}

async fn flagged_incidents(desk: &mut Desk<'_>) -> Result<Vec<(Incident, Attention)>> {
    let mut flagged = Vec::new();
    for attention in desk.batch.all::<Attention>().await? {
        match desk.incident(&attention.incident).await? {
            Some(incident) => flagged.push((incident, attention)),
            None => desk.batch.delete::<Attention>(&attention.key()),
        }
    }
    Ok(flagged)
}

/// Moves changes to the issues that an earlier database filed for them.
pub async fn hand_back_claimed(desk: &mut Desk<'_>) -> Result<()> {
    let flagged = flagged_incidents(desk).await?;
    hand_back(desk, &flagged).await.map(drop)
}

/// Says whether any change moved.
async fn hand_back(desk: &mut Desk<'_>, flagged: &[(Incident, Attention)]) -> Result<bool> {
    let mut unfiled: Vec<&Incident> =
        flagged.iter().map(|(one, _)| one).filter(|one| one.filed.is_none()).collect();
    unfiled.sort_by_key(|incident| incident.sequence);
    let Some(start) = unfiled.iter().filter_map(|one| Some(one.hull()?.baseline.position)).min() else {
        return Ok(false);
    };
    retraction::follow_rewrites(desk, &unfiled).await?;
    let mut claimants = desk.incidents_from(start, |outline| outline.is_claimant).await?;
    if claimants.is_empty() {
        return Ok(false);
    }
    let mut moved = false;
    for incident in unfiled {
        let mut emptied = incident.clone();
        claims::hand_back(&mut emptied, &mut claimants, desk.bot.config.group.by);
        if emptied != *incident {
            desk.save_incident(&emptied).await?;
            moved = true;
        }
    }
    for claimant in claimants.iter().filter(|_| moved) {
        desk.save_incident(claimant).await?;
    }
    Ok(moved)
}
