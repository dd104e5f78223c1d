//! The writes to GitHub that wait to be sent, and the comments that have been.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{IssueRef, Label, Repo, TicketId};

/// Where a write goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    /// One of the bot's own issues, wherever it is by then.
    Ticket(TicketId),
    /// Anyone's issue or pull request.
    Issue(IssueRef),
}

impl Thread {
    /// The id that the thread's ticket has, if the thread is one of the bot's issues.
    pub fn ticket(&self) -> TicketId {
        TicketId(self.key())
    }

    pub fn key(&self) -> String {
        match self {
            Self::Ticket(id) => id.0.clone(),
            Self::Issue(issue) => issue.key(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Write {
    /// Brings the ticket's issue in line with its draft, creating it if need be.
    Publish,
    Comment(Note),
    /// A reaction such as `+1` to someone's comment.
    React {
        repo: Repo,
        comment: u64,
        content: String,
    },
    /// Sets labels of a ticket's issue as a person asked, whoever set them before.
    Relabel {
        add: Label,
        remove: Vec<String>,
    },
    /// Adds an assignee to a ticket's issue.
    Assign(String),
}

impl Write {
    /// A newer write of the same name to the same thread replaces one that still waits.
    pub fn name(&self) -> String {
        match self {
            Self::Publish => "publish".to_owned(),
            Self::Comment(note) => format!("comment {}", note.key),
            Self::React { comment, content, .. } => format!("reaction {comment} {content}"),
            Self::Relabel { add, .. } => format!("label {}", add.name),
            Self::Assign(login) => format!("assignee {login}"),
        }
    }
}

/// A comment of the bot's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// Names the comment within its thread. Derive it from what the comment is about, so that a new
    /// database arrives at the same key and finds the comment already there.
    pub key: String,
    pub text: String,
    /// Goes into the marker, for a rebuild to read.
    pub effect: Option<Value>,
    /// Whether a later note of this key edits the comment. If not, the first one stands.
    pub kept_current: bool,
}

impl Note {
    pub fn once(key: impl Into<String>, text: String) -> Self {
        Self { key: key.into(), text, effect: None, kept_current: false }
    }

    pub fn kept_current(key: impl Into<String>, text: String) -> Self {
        Self { kept_current: true, ..Self::once(key, text) }
    }
}

/// A write in the outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub sequence: i64,
    pub thread: Thread,
    pub write: Write,
    pub failures: u32,
    /// How many of the failures were refusals by GitHub.
    #[serde(default)]
    pub refusals: u32,
    /// The earliest time of the next try, by the wall clock.
    pub not_before: Option<Timestamp>,
}

/// A comment that has been sent, as it was sent last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posted {
    /// The sequence number of the entry that first sent it.
    pub sequence: i64,
    pub thread: Thread,
    pub note: Note,
}
