//! Downloads that are bounded in time and size, and whose errors hold no address.

use std::time::Duration;

use anyhow::{Result, anyhow};
use reqwest::{ClientBuilder, Response};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn client(timeout: Duration) -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("perfsheriff/", env!("CARGO_PKG_VERSION")))
        .referer(false)
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(timeout)
}

/// Reads a response's body, or gives `None` if it holds more than `limit` bytes.
pub async fn body(mut response: Response, limit: u64) -> Result<Option<Vec<u8>>> {
    if response.content_length().is_some_and(|length| length > limit) {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        if (bytes.len() + chunk.len()) as u64 > limit {
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some(bytes))
}

/// The error's cause without its address, which may hold a password or a signature.
pub fn explain(error: reqwest::Error) -> anyhow::Error {
    if error.is_timeout() {
        return anyhow!("the server did not answer in time");
    }
    anyhow!("{}", anyhow::Error::from(error.without_url()).root_cause())
}
