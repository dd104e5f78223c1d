//! Creates and edits the bot's issues.

use std::collections::hash_map::Entry;

use anyhow::Context;
use github::Client;
use perfsheriff_core::model::{Issue, IssueEdit, Label, Repo, TicketId};
use perfsheriff_core::ticket::marker::{CommentMarker, IssueMarker};
use perfsheriff_core::ticket::{self, Closing, Draft, Ticket, has_label, region};

use super::OutboxSender;
use crate::state::{Result, TickContext};

/// Brings a ticket's issue in line with its draft. Doing it twice changes nothing more.
pub async fn publish(
    sender: &mut OutboxSender,
    tick: &mut TickContext<'_>,
    github: &Client,
    id: &TicketId,
) -> Result<()> {
    let mut ticket = tick.batch.ticket(id).await?;
    let Some(draft) = ticket.draft.clone() else { return Ok(()) };
    let issue = match ticket.issue {
        None => create(sender, tick, github, &mut ticket, &draft).await?,
        Some(_) => match fetch(tick, github, &mut ticket).await? {
            Some(issue) => issue,
            None => return Ok(()),
        },
    };
    if draft.closed == Some(Closing::untouched()) && issue.open && !ticket.seen.touched {
        let comments = github.comments(&issue.at).await?;
        ticket.seen.touched =
            comments.iter().any(|comment| CommentMarker::of_comment(&comment.body).is_none());
    }

    // Labels go first: the edit carries the marker that says they are set.
    let difference = ticket::difference(&ticket, &draft, &issue);
    change_labels(sender, github, &issue, &difference.add_labels, &difference.remove_labels).await?;
    if difference.edit != IssueEdit::default() {
        ticket.update_from(&github.edit_issue(&issue.at, &difference.edit).await?);
        match difference.edit.state {
            Some("closed") => sender.delivered.closed += 1,
            _ => sender.delivered.edited += 1,
        }
    }
    ticket.written = Some(draft.body);
    Ok(tick.save_ticket(&ticket).await?)
}

pub async fn relabel(
    sender: &mut OutboxSender,
    tick: &mut TickContext<'_>,
    github: &Client,
    id: &TicketId,
    add: &Label,
    remove: &[String],
) -> Result<()> {
    let mut ticket = tick.batch.ticket(id).await?;
    let Some(issue) = fetch(tick, github, &mut ticket).await? else { return Ok(()) };
    change_labels(sender, github, &issue, std::slice::from_ref(add), remove).await?;
    fetch(tick, github, &mut ticket).await.map(drop)
}

pub async fn assign(tick: &mut TickContext<'_>, github: &Client, id: &TicketId, login: &str) -> Result<()> {
    let mut ticket = tick.batch.ticket(id).await?;
    let Some(issue) = fetch(tick, github, &mut ticket).await? else { return Ok(()) };
    Ok(unless_refused(github.assign(&issue.at, login).await)?)
}

async fn change_labels(
    sender: &mut OutboxSender,
    github: &Client,
    issue: &Issue,
    add: &[Label],
    remove: &[String],
) -> Result<()> {
    if !add.is_empty() {
        create_missing_labels(sender, github, &issue.at.repo, add).await?;
        let names: Vec<String> = add.iter().map(|label| label.name.clone()).collect();
        unless_refused(github.add_labels(&issue.at, &names).await)?;
    }
    for name in remove {
        unless_refused(github.remove_label(&issue.at, name).await)?;
    }
    Ok(())
}

/// The ticket's issue as it is now, or `None` if it is let go. The ticket takes in what is found.
pub async fn fetch(
    tick: &mut TickContext<'_>,
    github: &Client,
    ticket: &mut Ticket,
) -> Result<Option<Issue>> {
    let Some(at) = ticket.issue.as_ref().filter(|_| !ticket.seen.deleted) else { return Ok(None) };
    let issue = github.issue_unless_gone(at).await?;
    if issue.is_none() {
        tracing::warn!("{at} is deleted or out of reach, so it is let go");
    }
    match &issue {
        Some(issue) => ticket.update_from(issue),
        None => ticket.seen.deleted = true,
    }
    tick.save_ticket(ticket).await?;
    Ok(issue.filter(|_| !ticket.is_read_only()))
}

async fn create(
    sender: &mut OutboxSender,
    tick: &mut TickContext<'_>,
    github: &Client,
    ticket: &mut Ticket,
    draft: &Draft,
) -> Result<Issue> {
    let repo = tick.bot.repo();
    create_missing_labels(sender, github, &repo, &draft.labels).await?;
    let marker = IssueMarker { closed: None, ..IssueMarker::of(ticket, draft) };
    let body = region::replace("", &marker, &draft.body, None).context("an issue's marker is too large")?;
    ticket.attempted = true;
    ticket.written = Some(draft.body.clone());
    tick.save_ticket(ticket).await?;
    tick.batch.commit().await?;

    let created = github.create_issue(&repo, &draft.title, &body, &marker.labels).await;
    sender.creations += usize::from(!matches!(created, Err(github::Error::Refused { .. })));
    let issue = created?;
    tracing::debug!("opened {}: {}", issue.at, issue.title);
    if !marker.labels.iter().all(|name| has_label(&issue.labels, name)) {
        tracing::warn!("GitHub dropped the labels of {}: the token needs write access", issue.at);
    }
    tick.learn_login(issue.author.as_deref())?;
    ticket.update_from(&issue);
    tick.save_ticket(ticket).await?;
    sender.delivered.opened.push(ticket.id.clone());
    Ok(issue)
}

/// GitHub would create them by itself, but grey and without a description.
async fn create_missing_labels(
    sender: &mut OutboxSender,
    github: &Client,
    repo: &Repo,
    labels: &[Label],
) -> Result<()> {
    let known = match sender.labels.entry(repo.key()) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(unknown) => {
            unknown.insert(github.label_names(repo).await?.iter().map(|name| name.to_lowercase()).collect())
        }
    };
    for label in labels {
        if !known.contains(&label.name.to_lowercase()) {
            unless_refused(github.create_label(repo, label).await)?;
            known.insert(label.name.to_lowercase());
        }
    }
    Ok(())
}

/// An issue without one of its labels is better than no issue.
pub fn unless_refused(outcome: github::Result<()>) -> github::Result<()> {
    match outcome {
        Err(error @ github::Error::Refused { .. }) => {
            tracing::warn!("{error}");
            Ok(())
        }
        other => other,
    }
}
