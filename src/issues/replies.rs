//! Replies to commands, and how the bot knows that it has given one, with or without its database.

use jiff::Timestamp;
use perfsheriff_core::model::Comment;
use perfsheriff_core::outbox::Note;
use perfsheriff_core::text::markdown;
use perfsheriff_core::triage::imports::Imports;
use perfsheriff_core::triage::phases::Phases;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::state::{Bot, Result};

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
    /// The command's `Effect`. One that this release cannot read still counts as an answer.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub effect: Value,
    /// The platforms' first imports. Until the bot has filed an issue, no other marker holds them.
    #[serde(default, skip_serializing_if = "Imports::is_empty")]
    pub imports: Imports,
    /// Where in history a verdict took effect, in case the issue's own marker is never brought up to date.
    #[serde(default, skip_serializing_if = "Phases::is_empty")]
    pub phases: Phases,
}

impl Receipt {
    /// The reply as a comment. A later one for the same receipt edits it.
    pub fn note(&self, text: String) -> Note {
        Note { effect: Some(json!(self)), ..Note::kept_current(format!("reply-{}", self.stamp.key()), text) }
    }
}

/// What a command starts with.
pub const PREFIX: &str = "/perf";

/// What the person typed, to be shown back.
pub fn quoted(typed: &str) -> String {
    markdown::code(&markdown::shorten(typed, 80))
}

/// A reply's whole text: the command that it answers, `text`, and a link to the manual.
pub(crate) fn framed(bot: &Bot, words: &str, text: &str) -> Result<String> {
    let command = format!("{PREFIX} {}", markdown::shorten(words, 200));
    let manual_url = &bot.config.commands.manual_url;
    let data = json!({ "command": command.trim_end(), "answer": text.trim(), "manual_url": manual_url });
    Ok(bot.renderer.template("comments/commands/reply", &data)?)
}
