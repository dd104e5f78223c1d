//! Keeps one balance sheet current on each pull request that was named as a culprit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use perfsheriff_core::model::{Incident, IncidentId, IssueRef, Position, Range};
use perfsheriff_core::outbox::{Note, Thread, Write};
use serde::{Deserialize, Serialize};
use store::Record;

use crate::render::BalanceEntry;
use crate::state::TickContext;

#[derive(Serialize, Deserialize)]
struct Sheet {
    pull: IssueRef,
    /// The incidents that name it as their culprit, or have done so.
    incidents: BTreeSet<IncidentId>,
    /// Where the pull request landed, as far as those incidents tell.
    range: Option<Range>,
}

impl Record for Sheet {
    const KIND: &'static str = "balance-sheet";

    fn key(&self) -> String {
        self.pull.key()
    }
}

/// Updates each sheet that lists one of the `changed` incidents, or should now.
pub async fn update_balance_sheets(tick: &mut TickContext<'_>, changed: &[Incident]) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    let stored = tick.batch.all::<Sheet>().await?;
    let mut sheets: BTreeMap<_, _> = stored.into_iter().map(|sheet| (sheet.key(), sheet)).collect();
    let repos = tick.bot.config.github.repos();
    for incident in changed.iter().filter(|incident| !incident.changes.is_empty()) {
        if let Some(pull) = culprit_pull(incident).filter(|pull| repos.contains(&&pull.repo)) {
            let blank = Sheet { pull: pull.clone(), incidents: BTreeSet::new(), range: None };
            sheets.entry(pull.key()).or_insert(blank).incidents.insert(incident.id.clone());
        }
    }
    for sheet in sheets.into_values() {
        if changed.iter().any(|one| sheet.incidents.contains(&one.id) || sheet.overlaps(one.range())) {
            sheet.publish(tick).await?;
        }
    }
    Ok(())
}

fn culprit_pull(incident: &Incident) -> Option<&IssueRef> {
    incident.culprit()?.pull.as_ref()
}

impl Sheet {
    fn overlaps(&self, range: Option<Range>) -> bool {
        self.range.as_ref().zip(range).is_some_and(|(ours, theirs)| ours.overlaps(&theirs))
    }

    async fn publish(mut self, tick: &mut TickContext<'_>) -> Result<()> {
        let mut named = Vec::new();
        for id in &self.incidents {
            named.extend(tick.batch.incident(id).await?.filter(|one| culprit_pull(one) == Some(&self.pull)));
        }
        named.sort_by_key(|incident| incident.filed);
        let ranges = named.iter().filter_map(Incident::range);
        self.range = ranges.reduce(|shared, range| shared.intersection(&range).unwrap_or(shared));
        let start = self.range.as_ref().map_or(Position::MAX, |range| range.baseline.position);
        let mut others = Vec::new();
        for span in tick.batch.incident_spans(start..=Position::MAX, None).await? {
            if self.overlaps(span.range()) {
                others.extend(tick.batch.incident(&span.id).await?);
            }
        }
        others.retain(|other| other.culprit().is_none() && !other.follows_environment());
        others.sort_by_key(|incident| (incident.filed, incident.sequence));

        let mut entries = Vec::new();
        for incident in named.into_iter().chain(others) {
            let ticket = tick.batch.ticket(&incident.id.ticket()).await?;
            let issue = ticket.issue.map(|issue| issue.seen_from(&self.pull.repo));
            entries.push(BalanceEntry { confirmed: incident.culprit().is_some(), incident, issue });
        }
        let text =
            tick.bot.renderer.balance_sheet(&entries, tick.bot.config.github.source_url().as_deref())?;
        tick.batch.put(&self)?;
        let note = Note::kept_current("balance-sheet", text);
        tick.batch.queue_write(Thread::Issue(self.pull), Write::Comment(note)).await
    }
}
