//! What a webhook's signature and body say.

use perfsheriff_core::ticket::marker::CommentMarker;
use serde::Deserialize;

use crate::issues::User;

/// Whether `signature`, as `X-Hub-Signature-256` gives it, is that of `body`.
pub fn is_signed(body: &[u8], signature: &str, secret: &str) -> bool {
    octocrab::models::webhook_events::verify_signature(signature, secret, body).is_ok()
}

/// The parts of a delivery that tell whether it needs a tick.
#[derive(Default, Deserialize)]
pub struct Event {
    #[serde(skip)]
    name: String,
    sender: Option<User>,
    comment: Option<Comment>,
}

#[derive(Deserialize)]
struct Comment {
    body: String,
}

impl Event {
    /// If the body has another shape, only the event's name is known.
    pub fn read(name: &str, body: &[u8]) -> Self {
        Self { name: name.to_owned(), ..serde_json::from_slice(body).unwrap_or_default() }
    }

    pub fn is_ping(&self) -> bool {
        self.name == "ping"
    }

    /// Whether one of the bot's own writes may have caused the event. A comment needs a marker for that, as a
    /// maintainer may share the bot's login.
    pub fn may_be_echo(&self) -> bool {
        match &self.comment {
            Some(comment) => CommentMarker::of_comment(&comment.body).is_some(),
            None => ["issues", "label", "push"].contains(&self.name.as_str()),
        }
    }

    pub fn is_from(&self, login: &str) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.login.eq_ignore_ascii_case(login))
    }
}
