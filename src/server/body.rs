//! Reads a request's body within limits of size and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use http::StatusCode;

use super::Refusal;

/// `reserve_memory` is told the size of each piece as it arrives, and may refuse it.
pub(super) async fn read(
    body: Body,
    max_mib: u64,
    time_limit: Duration,
    mut reserve_memory: impl FnMut(usize) -> Result<(), Refusal>,
) -> Result<Vec<u8>, Refusal> {
    let too_large =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body has more than {max_mib} MiB"));
    let check_size = |bytes: u64| if bytes > max_mib << 20 { Err(too_large()) } else { Ok(()) };
    check_size(body.size_hint().lower())?;
    let reading = async {
        let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(piece) = pieces.next().await {
            let piece = piece.map_err(|_| Refusal::bad_request("the body broke off"))?;
            check_size((bytes.len() + piece.len()) as u64)?;
            reserve_memory(piece.len())?;
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes)
    };
    let too_slow = format!("the body did not arrive within {} s", time_limit.as_secs());
    tokio::time::timeout(time_limit, reading)
        .await
        .unwrap_or(Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, too_slow)))
}
