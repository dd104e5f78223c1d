//! Hidden comments from which the bot can rebuild its state: `<!-- perfsheriff:KIND:VERSION:DATA -->`.
//!
//! DATA is JSON in Base64, so nothing in it can end the comment or mention anyone. A marker is to be
//! trusted only in text that one of the bot's own logins wrote.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Closing, Draft, Subject, Ticket};
use crate::model::TicketId;
use crate::triage::imports::Imports;

pub(super) const ISSUE_PREFIX: &str = "<!-- perfsheriff:issue:1:";
const COMMENT_PREFIX: &str = "<!-- perfsheriff:comment:1:";
const SUFFIX: &str = " -->";

/// Opens the bot's region of an issue. It holds what the bot last set, so that what differs is
/// known to be a person's doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueMarker {
    pub id: TicketId,
    pub title: String,
    pub labels: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed: Option<Closing>,
    pub facts: String,
    pub subject: Subject,
    #[serde(default, skip_serializing_if = "Imports::is_empty")]
    pub imports: Imports,
}

impl IssueMarker {
    pub fn of(ticket: &Ticket, draft: &Draft) -> Self {
        Self {
            id: ticket.id.clone(),
            title: draft.title.clone(),
            labels: draft.labels.iter().map(|label| label.name.clone()).collect(),
            closed: draft.closed.clone(),
            facts: draft.facts.clone(),
            subject: draft.subject.clone(),
            imports: ticket.imports.clone(),
        }
    }

    pub(super) fn to_line(&self) -> String {
        encode(ISSUE_PREFIX, self)
    }

    pub(super) fn from_line(line: &str) -> Option<Self> {
        decode(ISSUE_PREFIX, line)
    }
}

/// The first line of each of the bot's comments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommentMarker {
    /// Names the comment within its issue, so that it is never posted twice.
    pub key: String,
    /// What the comment did to the bot's state, for a rebuild.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Value>,
}

impl CommentMarker {
    /// A comment's whole body.
    pub fn above(&self, text: &str) -> String {
        format!("{}\n{}", encode(COMMENT_PREFIX, self), text.trim_end())
    }

    pub fn of_comment(body: &str) -> Option<Self> {
        decode(COMMENT_PREFIX, body.lines().next()?)
    }
}

fn encode(prefix: &str, data: &impl Serialize) -> String {
    format!("{prefix}{}{SUFFIX}", BASE64_STANDARD.encode(serde_json::json!(data).to_string()))
}

fn decode<T: DeserializeOwned>(prefix: &str, line: &str) -> Option<T> {
    let (data, _) = line.strip_prefix(prefix)?.split_once(SUFFIX)?;
    serde_json::from_slice(&BASE64_STANDARD.decode(data).ok()?).ok()
}
