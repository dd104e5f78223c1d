//! The least that must be written to bring an issue in line with its draft. People's changes win.

use super::marker::IssueMarker;
use super::{Closing, Draft, Ticket, has_label, region};
use crate::model::{Issue, IssueEdit, Label};

#[derive(Debug, Default, PartialEq)]
pub struct Difference {
    pub add_labels: Vec<Label>,
    pub remove_labels: Vec<String>,
    pub edit: IssueEdit,
}

/// The edits that `issue` needs, once `ticket` has been updated from it. Only what the bot wants differently
/// than last time is written, so a title, label or state that a person changed stays.
pub fn difference(ticket: &Ticket, draft: &Draft, issue: &Issue) -> Difference {
    let Some(last) = ticket.marker.as_ref().filter(|_| !ticket.is_read_only()) else {
        return Difference::default();
    };
    let mut next = IssueMarker::of(ticket, draft);
    let mut difference = Difference::default();

    if issue.title != last.title {
        next.title.clone_from(&last.title);
    } else if draft.title != issue.title {
        difference.edit.title = Some(draft.title.clone());
    }

    let is_new =
        |label: &&Label| !has_label(&last.labels, &label.name) && !has_label(&issue.labels, &label.name);
    difference.add_labels = draft.labels.iter().filter(is_new).cloned().collect();
    let is_dropped = |name: &&String| has_label(&last.labels, name) && !has_label(&next.labels, name);
    difference.remove_labels = issue.labels.iter().filter(is_dropped).cloned().collect();

    let called_off = next.closed == Some(Closing::untouched()) && ticket.seen.touched;
    if ticket.closed_by_person() || called_off {
        next.closed.clone_from(&last.closed);
    }
    if next.closed != last.closed && issue.open == next.closed.is_some() {
        difference.edit.state = Some(if issue.open { "closed" } else { "open" });
        difference.edit.state_reason = next.closed.as_ref().map(|closing| closing.reason);
    }

    let body = region::replace(&issue.body, &next, &draft.body, ticket.written.as_deref());
    difference.edit.body = body.filter(|body| *body != region::unix_lines(&issue.body));
    difference
}
