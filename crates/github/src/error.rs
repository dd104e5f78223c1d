//! What can go wrong with a request, sorted by what the caller may do next.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use jiff::Timestamp;

pub type Result<T> = std::result::Result<T, Error>;

/// The wait that GitHub's docs ask for when a reply to a rate limit names none.
const SECONDARY_LIMIT_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was done, and nothing should be asked before `wait` has passed.
    #[error("GitHub's rate limit is reached; it lifts in {} s", wait.as_secs())]
    RateLimited { wait: Duration },
    /// Nothing was done, and the same request would get the same answer.
    #[error("{request}: GitHub answered {status}: {message}")]
    Refused { request: String, status: StatusCode, message: String },
    /// A write may or may not have been done.
    #[error("{request}: {cause}")]
    Unclear { request: String, cause: String },
    /// As `Unclear`, and GitHub may still be working on it.
    #[error("{request}: GitHub did not answer in time")]
    TimedOut { request: String },
    /// The write was not sent, and no other will be: the process is stopping, or has lost the writer's lock.
    #[error("{request} was not sent: {cause}")]
    Withheld { request: String, cause: String },
}

impl Error {
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the thing does not exist, is deleted, or is hidden from this token.
    pub fn is_missing(&self) -> bool {
        matches!(
            self.status(),
            Some(StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::MOVED_PERMANENTLY)
        )
    }

    pub fn is_forbidden(&self) -> bool {
        self.status() == Some(StatusCode::FORBIDDEN)
    }

    /// Whether GitHub gave no usable answer, so that asking again may help.
    pub fn is_unanswered(&self) -> bool {
        matches!(self, Self::Unclear { .. } | Self::TimedOut { .. })
    }

    /// Whether a thread is locked or full. Only the message tells that from a missing permission.
    pub fn is_thread_closed(&self) -> bool {
        let Self::Refused { status: StatusCode::FORBIDDEN, message, .. } = self else { return false };
        let message = message.to_lowercase();
        ["is locked", "commenting is disabled"].iter().any(|words| message.contains(words))
    }

    pub(super) fn from_reply(
        request: String,
        status: StatusCode,
        headers: &HeaderMap,
        message: String,
    ) -> Self {
        if status.is_server_error() {
            return Self::Unclear { request, cause: format!("GitHub answered {status}") };
        }
        match rate_limit_wait(status, headers, &message) {
            Some(wait) => Self::RateLimited { wait },
            None => Self::Refused { request, status, message },
        }
    }

    pub(super) fn from_octocrab(request: String, error: octocrab::Error) -> Self {
        match error {
            // An App's token is fetched on the way, and that can be refused.
            octocrab::Error::GitHub { source, .. } => {
                Self::from_reply(request, source.status_code, &HeaderMap::new(), source.message.clone())
            }
            other => {
                let chain = anyhow::Error::from(other);
                if chain.chain().filter_map(|cause| cause.downcast_ref()).any(reqwest::Error::is_timeout) {
                    return Self::TimedOut { request };
                }
                Self::Unclear { request, cause: chain.root_cause().to_string() }
            }
        }
    }
}

/// The reason that the body of an error reply gives.
pub(super) fn message_of(body: &[u8]) -> String {
    let reply: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let message = reply["message"].as_str().unwrap_or("no reason given");
    let detail = reply["errors"][0]["message"].as_str().or(reply["errors"][0]["code"].as_str());
    detail.map_or_else(|| message.to_owned(), |detail| format!("{message} ({detail})"))
}

/// How long to wait, if the reply is a rate limit. A 403 is one only if a header or the message says so.
fn rate_limit_wait(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Duration> {
    if ![StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS].contains(&status) {
        return None;
    }
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| text(name)?.trim().parse::<u32>().ok();
    if let Some(seconds) = number("retry-after") {
        return Some(Duration::from_secs(seconds.into()));
    }
    if let (Some(0), Some(reset)) = (number("x-ratelimit-remaining"), number("x-ratelimit-reset")) {
        // The reset time is on GitHub's clock.
        let date = text("date").and_then(|date| jiff::fmt::rfc2822::parse(date).ok());
        let now = date.map_or_else(Timestamp::now, |date| date.timestamp());
        return Some(Duration::from_secs((i64::from(reset) - now.as_second()).max(1).unsigned_abs()));
    }
    let message = message.to_lowercase();
    let named = message.contains("rate limit") || message.contains("abuse detection");
    (named || status == StatusCode::TOO_MANY_REQUESTS).then_some(SECONDARY_LIMIT_WAIT)
}

/// Turns the error for something that GitHub does not have into the default value.
pub fn unless_missing<T: Default>(outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| if error.is_missing() { Ok(T::default()) } else { Err(error) })
}
