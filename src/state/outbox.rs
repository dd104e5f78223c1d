//! The writes to GitHub that wait to be sent. Each is stored in the transaction that decides it.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::{IssueRef, Label, Repo};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use store::{Batch, Record};

/// Where a write goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Thread {
    /// One of the bot's own issues, wherever it is by then, by the ticket's id.
    Ticket(String),
    /// Anyone's issue or pull request.
    Issue(IssueRef),
}

impl Thread {
    pub fn key(&self) -> String {
        match self {
            Self::Ticket(id) => id.clone(),
            Self::Issue(issue) => issue.key(),
        }
    }

    /// The key of this thread's [`Entry`] or [`Posted`] record called `name`.
    pub fn key_of(&self, name: &str) -> String {
        format!("{} {name}", self.key())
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
    fn name(&self) -> String {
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

/// The [`Note::effect`] of a reply. Its marker is lost if the thread is locked, or if the reply or
/// its issue is deleted.
#[derive(Serialize, Deserialize)]
pub struct JournaledReceipt {
    pub thread: Thread,
    pub receipt: Value,
}

impl crate::state::journal::Entry for JournaledReceipt {
    const KIND: &'static str = "receipt";
}

/// A write that waits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub sequence: i64,
    pub thread: Thread,
    pub write: Write,
    pub failures: u32,
    /// The failures in which GitHub said no.
    #[serde(default)]
    pub refusals: u32,
    /// By the wall clock.
    pub not_before: Option<Timestamp>,
}

impl Record for Entry {
    const KIND: &'static str = "outbox";

    fn key(&self) -> String {
        self.thread.key_of(&self.write.name())
    }

    fn rank(&self) -> i64 {
        self.sequence
    }
}

/// A comment that has been sent, as it was sent last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posted {
    /// Of the entry that first sent it.
    pub sequence: i64,
    pub thread: Thread,
    pub note: Note,
}

impl Record for Posted {
    const KIND: &'static str = "posted";

    fn key(&self) -> String {
        self.thread.key_of(&self.note.key)
    }

    fn rank(&self) -> i64 {
        self.sequence
    }
}

#[derive(Default, Serialize, Deserialize)]
struct LastSequence(i64);

impl Record for LastSequence {
    const KIND: &'static str = "outbox-sequence";
}

/// Queues a write behind the thread's others, unless it is a comment that is already there.
pub async fn enqueue(batch: &mut Batch, thread: Thread, write: Write) -> Result<()> {
    let key = thread.key_of(&write.name());
    let waiting: Option<Entry> = batch.get(&key).await?;
    if let Write::Comment(note) = &write {
        let posted: Option<Posted> = batch.get(&thread.key_of(&note.key)).await?;
        let latest = match &waiting {
            Some(Entry { write: Write::Comment(waiting), .. }) => Some(waiting),
            _ => posted.as_ref().map(|posted| &posted.note),
        };
        if latest.is_some_and(|latest| !note.kept_current || latest == note) {
            return Ok(());
        }
    }
    let sequence = batch.single::<LastSequence>().await?.0 + 1;
    batch.put(&LastSequence(sequence))?;
    let (failures, refusals, not_before) =
        waiting.map_or((0, 0, None), |waiting| (waiting.failures, waiting.refusals, waiting.not_before));
    batch.put(&Entry { sequence, thread, write, failures, refusals, not_before })
}

/// Whether a comment of that key has been posted or waits to be.
pub async fn has_comment(batch: &Batch, thread: &Thread, key: &str) -> Result<bool> {
    let name = Write::Comment(Note::once(key, String::new())).name();
    Ok(batch.get::<Posted>(&thread.key_of(key)).await?.is_some()
        || batch.get::<Entry>(&thread.key_of(&name)).await?.is_some())
}
