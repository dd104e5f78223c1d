//! What a webhook's signature and body say.

use perfsheriff_core::ticket::marker::CommentMarker;
use serde::Deserialize;

/// Whether `signature`, as `X-Hub-Signature-256` gives it, is that of `body`.
pub fn is_signed(body: &[u8], signature: &str, secret: &str) -> bool {
    octocrab::models::webhook_events::verify_signature(signature, secret, body).is_ok()
}

/// As much of a delivery as tells whether it is news.
#[derive(Default, Deserialize)]
pub struct Event {
    #[serde(skip)]
    name: String,
    sender: Option<Sender>,
    comment: Option<Comment>,
}

#[derive(Deserialize)]
struct Sender {
    login: String,
}

#[derive(Deserialize)]
struct Comment {
    body: String,
}

impl Event {
    /// A body of another shape is an event of which nothing but the name is known.
    pub fn read(name: &str, body: &[u8]) -> Self {
        Self { name: name.to_owned(), ..serde_json::from_slice(body).unwrap_or_default() }
    }

    pub fn is_ping(&self) -> bool {
        self.name == "ping"
    }

    /// Whether the bot's own writes cause such events. A maintainer who shares its login writes
    /// comments without a marker.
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
