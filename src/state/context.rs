//! Where a tick's steps read and change the bot's state. Nothing counts until the batch is committed.

use std::collections::HashMap;

use anyhow::Result;
use perfsheriff_core::model::{Incident, IncidentId, IssueRef, Position};
use perfsheriff_core::ticket::{Draft, Ticket};
use serde::Serialize;
use store::{Batch, Record};

use super::outbox::{self, Note, Thread, Write};
use super::outline::{self, Outline};
use super::records::{Counters, IssueOwner, Logins, Membership, NeedsTriage, NewVerdict, Unread};
use super::{Bot, Clock, filed_issues};

pub struct TickContext<'a> {
    pub bot: &'a Bot,
    pub clock: Clock,
    pub batch: Batch,
    /// Whose markers are trusted. Filled when the tick first looks at GitHub.
    pub logins: Logins,
}

impl<'a> TickContext<'a> {
    pub fn new(bot: &'a Bot, clock: Clock) -> Self {
        Self { bot, clock, batch: bot.store.batch(), logins: Logins::default() }
    }

    pub async fn incident(&self, id: &IncidentId) -> Result<Option<Incident>> {
        self.batch.get(&id.0).await
    }

    /// The incident that has `id`'s changes now: itself, unless it was merged into another.
    pub async fn survivor_of(&self, id: &IncidentId) -> Result<Option<Incident>> {
        let mut visited = vec![id.clone()];
        let mut incident = self.incident(id).await?;
        while let Some(next) = incident.as_ref().and_then(|one| one.merged_into.clone()) {
            if visited.contains(&next) {
                break;
            }
            incident = self.incident(&next).await?;
            visited.push(next);
        }
        Ok(incident)
    }

    /// The incidents whose range ends at `start` or later, and whose outline is wanted, oldest first.
    pub async fn incidents_from(
        &self,
        start: Position,
        is_wanted: impl Fn(&Outline) -> bool,
    ) -> Result<Vec<Incident>> {
        let mut incidents = Vec::new();
        for outline in Outline::ending(&self.batch, start..=Position::MAX).await? {
            if is_wanted(&outline) {
                incidents.extend(self.incident(&outline.id).await?);
            }
        }
        incidents.sort_by_key(|incident| incident.sequence);
        Ok(incidents)
    }

    /// An empty incident, which exists once it is saved.
    pub async fn new_incident(&mut self) -> Result<Incident> {
        self.count(Counters::new_incident).await
    }

    /// The next value for [`Incident::filed`].
    pub async fn next_filed(&mut self) -> Result<i64> {
        self.count(Counters::next_filed).await
    }

    async fn count<T>(&mut self, take: impl FnOnce(&mut Counters) -> T) -> Result<T> {
        let mut counters: Counters = self.batch.single().await?;
        let taken = take(&mut counters);
        self.batch.put(&counters)?;
        Ok(taken)
    }

    /// Stores an incident. If it changed, it is triaged again and the detector hears of new verdicts.
    pub async fn save_incident(&mut self, incident: &Incident) -> Result<()> {
        let stored = self.incident(&incident.id).await?;
        if stored.as_ref() == Some(incident) {
            return Ok(());
        }
        let earlier = stored.iter().flat_map(|stored| &stored.changes);
        let verdicts: HashMap<_, _> = earlier.map(|change| (&change.id, change.verdict)).collect();
        for change in &incident.changes {
            let earlier = verdicts.get(&change.id);
            if earlier.is_none() {
                self.batch.put(&Membership { change: change.id.clone(), incident: incident.id.clone() })?;
            }
            if earlier.copied().flatten() != change.verdict {
                self.batch.put(&NewVerdict::of(change, &incident.id))?;
            }
        }
        outline::put_incident(&mut self.batch, incident)?;
        self.queue_triage(&incident.id).await
    }

    /// Has the incident triaged again.
    pub async fn queue_triage(&mut self, incident: &IncidentId) -> Result<()> {
        if self.batch.get::<NeedsTriage>(&incident.0).await?.is_some() {
            return Ok(());
        }
        self.batch.put(&NeedsTriage { incident: incident.clone(), refresh: false })
    }

    /// Has the incident's issue rendered again, even if it reports the same facts.
    pub fn refresh(&mut self, incident: &IncidentId) -> Result<()> {
        self.batch.put(&NeedsTriage { incident: incident.clone(), refresh: true })
    }

    /// The stored ticket, or a blank one.
    pub async fn ticket(&self, id: &str) -> Result<Ticket> {
        Ok(self.batch.get(id).await?.unwrap_or_else(|| Ticket::new(id)))
    }

    /// The ticket of an issue, if it is one of the bot's.
    pub async fn ticket_at(&self, issue: &IssueRef) -> Result<Option<Ticket>> {
        match self.batch.get::<IssueOwner>(&issue.key()).await? {
            Some(owner) => self.batch.get(&owner.ticket).await,
            None => Ok(None),
        }
    }

    /// Stores a ticket. If its issue looks different, its incident is triaged again.
    pub async fn save_ticket(&mut self, ticket: &Ticket) -> Result<()> {
        let stored = self.ticket(&ticket.id).await?;
        if stored == *ticket {
            return Ok(());
        }
        if let Some(issue) = ticket.issue.clone().filter(|_| stored.issue != ticket.issue) {
            // A transfer takes comments along, and no poll lists them as new.
            if stored.issue.is_some() {
                self.batch.put(&Unread(issue.clone()))?;
            }
            self.batch.put(&IssueOwner { issue, ticket: ticket.key() })?;
        }
        if ticket.incident_subject().is_some()
            && (&stored.issue, &stored.seen) != (&ticket.issue, &ticket.seen)
        {
            self.queue_triage(&IncidentId(ticket.id.clone())).await?;
        }
        filed_issues::record_change(self, &stored, ticket)?;
        self.batch.put(ticket)
    }

    /// Says how the ticket's issue should be. The outbox creates it, or writes the difference.
    pub async fn publish(&mut self, id: &str, draft: Draft) -> Result<()> {
        let ticket = self.ticket(id).await?;
        if ticket.draft.as_ref() == Some(&draft) {
            return Ok(());
        }
        let imports = super::imports::for_marker(self).await?;
        self.batch.put(&Ticket { draft: Some(draft), imports, ..ticket })?;
        self.send(Thread::Ticket(id.to_owned()), Write::Publish).await
    }

    /// Posts `templates/comments/TEMPLATE.hbs` on a thread, once for each `key`.
    pub async fn say_once(
        &mut self,
        thread: Thread,
        key: &str,
        template: &str,
        data: &impl Serialize,
    ) -> Result<()> {
        let text = self.bot.renderer.template(&format!("comments/{template}"), data)?;
        self.send(thread, Write::Comment(Note::once(key, text))).await
    }

    pub async fn send(&mut self, thread: Thread, write: Write) -> Result<()> {
        outbox::enqueue(&mut self.batch, thread, write).await
    }

    /// Remembers the author of something that the bot has just written, in case the token hid it.
    pub fn learn_login(&mut self, login: Option<&str>) -> Result<()> {
        let Some(login) = login.filter(|login| self.logins.add(login)) else { return Ok(()) };
        tracing::warn!(
            "the bot writes as `{login}`: add that to `github.logins`, or a new database will file again"
        );
        self.batch.put(&Logins(vec![login.to_owned()]))
    }
}
