//! The incidents as the site lists them, each with its issue and its page.

use std::collections::HashMap;

use anyhow::Result;
use perfsheriff_core::model::{Change, Direction, Incident, IncidentId, Position, TicketId};
use perfsheriff_core::text::units::count;
use perfsheriff_core::ticket::Ticket;

use crate::state::Bot;

pub struct Case {
    pub incident: Incident,
    /// Blank until the incident is filed.
    pub ticket: Ticket,
    pub comments: Vec<String>,
    /// Its test report, from the site's root.
    pub page: String,
    /// The values of its worst change next to the step.
    pub trend: Vec<f32>,
}

/// The page of an incident in a site that issues link to. The issue's marker keeps the id, so a
/// rebuilt database gives the same address.
pub fn linked_page(incident: &IncidentId) -> String {
    // An id comes back from a marker as any text.
    let is_plain = incident.0.len() <= 64 && incident.0.bytes().all(|byte| byte.is_ascii_hexdigit());
    format!(
        "incidents/{}.html",
        if is_plain { incident.0.clone() } else { super::catalog::key_of(&incident.0) }
    )
}

/// Newest first.
pub async fn read(bot: &Bot, horizon: Position) -> Result<Vec<Case>> {
    let records = bot.store.batch();
    let mut comments: HashMap<TicketId, Vec<String>> = HashMap::new();
    for posted in records.posted_comments().await? {
        comments.entry(posted.thread.ticket()).or_default().push(posted.note.text);
    }
    let mut tickets: HashMap<TicketId, Ticket> =
        records.tickets().await?.into_iter().map(|ticket| (ticket.id.clone(), ticket)).collect();
    let is_linked = bot.config.report.url.is_some() || bot.config.report.branch.is_some();

    let mut cases = Vec::new();
    for incident in records.incidents().await? {
        let ticket = tickets.remove(&incident.id.ticket()).unwrap_or_default();
        let is_hidden = incident.range().is_some_and(|range| range.compare.position > horizon);
        if is_hidden || (incident.changes.is_empty() && ticket.draft.is_none()) {
            continue;
        }
        let page = match &ticket.issue {
            Some(issue) if !is_linked && issue.repo == bot.repo() => {
                format!("incidents/{}.html", issue.number)
            }
            None if !is_linked => format!("incidents/unfiled-{}.html", incident.sequence),
            _ => linked_page(&incident.id),
        };
        cases.push(Case {
            comments: comments.remove(&ticket.id).unwrap_or_default(),
            incident,
            ticket,
            page,
            trend: Vec::new(),
        });
    }
    cases.sort_by_cached_key(|case| {
        std::cmp::Reverse((case.incident.range().map(|range| range.compare.position), case.incident.sequence))
    });
    Ok(cases)
}

impl Case {
    /// `open`, `closed` or `unfiled`.
    pub fn state(&self) -> &'static str {
        match &self.ticket.issue {
            None => "unfiled",
            Some(_) if self.ticket.seen.closed || self.ticket.seen.deleted => "closed",
            Some(_) => "open",
        }
    }

    /// The text of its issue. A database that was rebuilt may not have it.
    pub fn body(&self) -> Option<&String> {
        self.ticket.draft.as_ref().map(|draft| &draft.body).or(self.ticket.written.as_ref())
    }

    /// Its issue's, or else one that says as much.
    pub fn title(&self) -> String {
        if let Some(marker) = self.ticket.intended_marker() {
            return marker.title;
        }
        let changes = self.incident.worst_first();
        let amount = match self.incident.direction {
            Direction::Regression => count(changes.len(), "regression", "regressions"),
            Direction::Improvement => count(changes.len(), "improvement", "improvements"),
        };
        let classes =
            changes.iter().map(|change| change.series.class.as_str()).filter(|class| !class.is_empty());
        match classes.clone().next() {
            Some(first) if classes.clone().all(|class| class == first) => format!("{amount} in {first}"),
            Some(first) => format!("{amount} in {first} and others"),
            None => amount,
        }
    }

    /// `#12`, or `owner/repo#12` once the issue has moved.
    pub fn reference(&self, bot: &Bot) -> Option<String> {
        self.ticket.issue.as_ref().map(|issue| issue.seen_from(&bot.repo()))
    }

    /// What has become of one of its changes.
    pub fn status_of(&self, change: &Change) -> &'static str {
        if change.is_open() { self.state() } else { change.state().name() }
    }
}
