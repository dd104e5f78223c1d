//! A request that is not served, and why.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde_json::json;

pub(super) struct Refusal {
    status: StatusCode,
    reason: String,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl Into<String>) -> Self {
        Self { status, reason: reason.into() }
    }

    pub fn bad_request(reason: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, reason)
    }

    pub fn unavailable(reason: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason)
    }
}

/// The server's own failure: the cause goes to the log, and the client may try again.
impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        tracing::error!("a request failed: {error:#}");
        Self::unavailable("the request failed, as the server's log explains; try again")
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Basic realm=\"perfsheriff\"")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "10")]),
            _ => None,
        };
        (self.status, hint, Json(json!({ "error": self.reason }))).into_response()
    }
}
