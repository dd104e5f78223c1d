//! How the bot knows that it has answered a command, with or without its database. Pure.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::model::Comment;
use crate::outbox::Note;
use crate::store::Record;
use crate::triage::imports::Imports;
use crate::triage::phases::Phases;

/// Names one command of one comment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub comment: u64,
    /// A digest of the command's words, its author and when the comment was made. An edit elsewhere
    /// in the comment leaves it the same, and so does a transfer, which gives comments new ids.
    pub command: String,
}

impl Stamp {
    pub fn of(comment: &Comment, words: &str) -> Self {
        let words: Vec<&str> = words.split_whitespace().collect();
        let facts = json!([words, comment.author, comment.created_at.as_second()]);
        Self { comment: comment.id, command: hex::encode(&Sha256::digest(facts.to_string())[..6]) }
    }

    /// The same in every database.
    pub fn key(&self) -> String {
        format!("{}-{}", self.comment, self.command)
    }
}

/// What the marker of a reply holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(flatten)]
    pub stamp: Stamp,
    /// When the command was given, by GitHub's clock.
    pub at: Timestamp,
    /// An [`Effect`](super::Effect). One that this release cannot read still counts as an answer.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub effect: Value,
    /// Where there is no issue yet, only a reply shows since when the bot has been watching.
    #[serde(default, skip_serializing_if = "Imports::is_empty")]
    pub imports: Imports,
    /// Where in history a verdict took effect, in case the issue's own marker is never brought up to date.
    #[serde(default, skip_serializing_if = "Phases::is_empty")]
    pub phases: Phases,
}

impl Receipt {
    /// The reply. Sending another for the same receipt edits it.
    pub fn note(&self, text: String) -> Note {
        Note { effect: Some(json!(self)), ..Note::kept_current(format!("reply-{}", self.stamp.key()), text) }
    }
}

/// The commands of one thread that are dealt with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answered {
    pub thread: String,
    pub stamps: Vec<Stamp>,
}

impl Answered {
    /// Whether `stamp` names a command that was answered under the id it had before a transfer.
    pub fn has_twin(&self, stamp: &Stamp, thread: &[Comment]) -> bool {
        let is_gone = |id: u64| thread.iter().all(|comment| comment.id != id);
        self.stamps.iter().any(|known| known.command == stamp.command && is_gone(known.comment))
    }
}

impl Record for Answered {
    const KIND: &'static str = "answered";

    fn key(&self) -> String {
        self.thread.clone()
    }
}
