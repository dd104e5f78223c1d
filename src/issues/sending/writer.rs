//! Creates and edits the bot's issues and comments on GitHub.

use std::collections::hash_map::Entry;

use anyhow::Context;
use github::Client;
use perfsheriff_core::model::{Comment, Issue, IssueEdit, IssueRef, Label, Repo, TicketId};
use perfsheriff_core::outbox::{Note, Thread};
use perfsheriff_core::ticket::marker::{CommentMarker, IssueMarker};
use perfsheriff_core::ticket::{self, Closing, Draft, Ticket, has_label, region};

use super::OutboxSender;
use crate::state::{Result, TickContext};

pub struct Writer<'a, 'bot> {
    pub sender: &'a mut OutboxSender,
    pub tick: &'a mut TickContext<'bot>,
    pub github: &'a Client,
}

impl Writer<'_, '_> {
    /// Brings a ticket's issue in line with its draft. Doing it twice changes nothing more.
    pub async fn publish(&mut self, id: &TicketId) -> Result<()> {
        let mut ticket = self.tick.batch.ticket(id).await?;
        let Some(draft) = ticket.draft.clone() else { return Ok(()) };
        let issue = match ticket.issue {
            None => Some(self.create(&mut ticket, &draft).await?),
            Some(_) => self.fetch(&mut ticket).await?,
        };
        let Some(issue) = issue else { return Ok(()) };
        if draft.closed == Some(Closing::untouched()) && issue.open && !ticket.seen.touched {
            let comments = self.github.comments(&issue.at).await?;
            ticket.seen.touched = comments.iter().any(|one| CommentMarker::of_comment(&one.body).is_none());
        }

        // Labels go first: the edit carries the marker that says they are set.
        let difference = ticket::difference(&ticket, &draft, &issue);
        self.change_labels(&issue.at, &difference.add_labels, &difference.remove_labels).await?;
        if difference.edit != IssueEdit::default() {
            ticket.update_from(&self.github.edit_issue(&issue.at, &difference.edit).await?);
            match difference.edit.state {
                Some("closed") => self.sender.delivered.closed += 1,
                _ => self.sender.delivered.edited += 1,
            }
        }
        ticket.written = Some(draft.body);
        Ok(self.tick.save_ticket(&ticket).await?)
    }

    pub async fn relabel(&mut self, id: &TicketId, add: &Label, remove: &[String]) -> Result<()> {
        let mut ticket = self.tick.batch.ticket(id).await?;
        let Some(issue) = self.fetch(&mut ticket).await? else { return Ok(()) };
        self.change_labels(&issue.at, std::slice::from_ref(add), remove).await?;
        self.fetch(&mut ticket).await.map(drop)
    }

    pub async fn assign(&mut self, id: &TicketId, login: &str) -> Result<()> {
        let Some(issue) = self.locate(id).await? else { return Ok(()) };
        Ok(unless_refused(self.github.assign(&issue, login).await)?)
    }

    /// Posts the note unless its marker is already there, and says whether it did.
    ///
    /// Looking every time costs one read, and covers a crash, a lost reply and a new database alike.
    pub async fn post(&mut self, thread: &Thread, note: &Note) -> Result<bool> {
        let issue = match thread {
            Thread::Issue(issue) => Some(issue.clone()),
            Thread::Ticket(id) => self.locate(id).await?,
        };
        let Some(issue) = issue else { return Ok(false) };
        let comments = match self.github.comments(&issue).await {
            Err(error) if error.is_missing() && has_left(self.github, &issue).await? => return Ok(false),
            comments => comments?,
        };
        let body = CommentMarker { key: note.key.clone(), effect: note.effect.clone() }.above(&note.text);
        let is_this_note = |comment: &Comment| {
            self.tick.logins.include(comment.author.as_deref())
                && CommentMarker::of_comment(&comment.body).is_some_and(|marker| marker.key == note.key)
        };
        let Some(existing) = comments.into_iter().find(is_this_note) else {
            let posted = self.github.create_comment(&issue, &body).await?;
            self.tick.learn_login(posted.author.as_deref())?;
            return Ok(true);
        };
        if note.kept_current && region::unix_lines(&existing.body) != body {
            self.github.edit_comment(&existing, &body).await?;
        }
        Ok(false)
    }

    /// Where the ticket's issue is now, or `None` if the bot can no longer write there.
    async fn locate(&mut self, id: &TicketId) -> Result<Option<IssueRef>> {
        let mut ticket = self.tick.batch.ticket(id).await?;
        Ok(self.fetch(&mut ticket).await?.map(|issue| issue.at))
    }

    /// Updates the ticket from GitHub, and returns its issue unless that is deleted or locked.
    async fn fetch(&mut self, ticket: &mut Ticket) -> Result<Option<Issue>> {
        let Some(at) = ticket.issue.as_ref().filter(|_| !ticket.seen.deleted) else { return Ok(None) };
        let issue = self.github.issue_unless_gone(at).await?;
        if let Some(issue) = &issue {
            ticket.update_from(issue);
        } else {
            tracing::warn!("{at} is deleted or out of reach, so it is let go");
            ticket.seen.deleted = true;
        }
        self.tick.save_ticket(ticket).await?;
        Ok(issue.filter(|_| !ticket.is_read_only()))
    }

    async fn create(&mut self, ticket: &mut Ticket, draft: &Draft) -> Result<Issue> {
        let repo = self.tick.bot.repo();
        self.create_missing_labels(&repo, &draft.labels).await?;
        let marker = IssueMarker { closed: None, ..IssueMarker::of(ticket, draft) };
        let body =
            region::replace("", &marker, &draft.body, None).context("an issue's marker is too large")?;
        ticket.attempted = true;
        ticket.written = Some(draft.body.clone());
        self.tick.save_ticket(ticket).await?;
        self.tick.batch.commit().await?;

        let created = self.github.create_issue(&repo, &draft.title, &body, &marker.labels).await;
        self.sender.creations += usize::from(!matches!(created, Err(github::Error::Refused { .. })));
        let issue = created?;
        tracing::debug!("opened {}: {}", issue.at, issue.title);
        if !marker.labels.iter().all(|name| has_label(&issue.labels, name)) {
            tracing::warn!("GitHub dropped the labels of {}: the token needs write access", issue.at);
        }
        self.tick.learn_login(issue.author.as_deref())?;
        ticket.update_from(&issue);
        self.tick.save_ticket(ticket).await?;
        self.sender.delivered.opened.push(ticket.id.clone());
        Ok(issue)
    }

    async fn change_labels(&mut self, issue: &IssueRef, add: &[Label], remove: &[String]) -> Result<()> {
        if !add.is_empty() {
            self.create_missing_labels(&issue.repo, add).await?;
            let names: Vec<String> = add.iter().map(|label| label.name.clone()).collect();
            unless_refused(self.github.add_labels(issue, &names).await)?;
        }
        for name in remove {
            unless_refused(self.github.remove_label(issue, name).await)?;
        }
        Ok(())
    }

    /// GitHub would create them by itself, but grey and without a description.
    async fn create_missing_labels(&mut self, repo: &Repo, labels: &[Label]) -> Result<()> {
        let known = match self.sender.labels.entry(repo.key()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let names = self.github.label_names(repo).await?;
                unknown.insert(names.iter().map(|name| name.to_lowercase()).collect())
            }
        };
        for label in labels {
            if !known.contains(&label.name.to_lowercase()) {
                unless_refused(self.github.create_label(repo, label).await)?;
                known.insert(label.name.to_lowercase());
            }
        }
        Ok(())
    }
}

/// Whether the issue was deleted or transferred.
async fn has_left(github: &Client, issue: &IssueRef) -> Result<bool> {
    Ok(github.issue_unless_gone(issue).await?.is_none_or(|found| found.at != *issue))
}

/// Turns a refusal into a warning. An issue without one of its labels is better than no issue.
pub fn unless_refused(outcome: github::Result<()>) -> github::Result<()> {
    match outcome {
        Err(error @ github::Error::Refused { .. }) => {
            tracing::warn!("{error}");
            Ok(())
        }
        other => other,
    }
}
