//! `POST /webhook`: GitHub says that something happened. The next tick reads for itself what it was.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use github::webhook::{self, Event};
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Refusal, Service, access, body};

/// GitHub sends nothing larger.
const MAX_MIB: u64 = 25;
const MAX_HEADER_BYTES: usize = 200;

pub(super) async fn receive(
    State(service): State<Arc<Service>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let secret = access::configured(&service.settings().webhook_secret, "webhook_secret")?;
    let unsigned = || Refusal::new(StatusCode::UNAUTHORIZED, "`X-Hub-Signature-256` is missing or wrong");
    let signature = required(&headers, "X-Hub-Signature-256").map_err(|_| unsigned())?;

    let mut reserved = Vec::new();
    let body = body::read(body, MAX_MIB, service.settings().timeout.to_std(), |bytes| {
        let permits =
            u32::try_from(bytes).ok().and_then(|bytes| service.webhook_memory.try_acquire_many(bytes).ok());
        reserved.push(permits.ok_or_else(|| Refusal::unavailable("too many webhooks at once"))?);
        Ok(())
    })
    .await?;
    if !webhook::is_signed(&body, signature, secret) {
        return Err(unsigned());
    }

    let (id, name) = (required(&headers, "X-GitHub-Delivery")?, required(&headers, "X-GitHub-Event")?);
    let is_new = service.bot.store.add_delivery(id, name, Timestamp::now()).await?;
    tracing::debug!("webhook {id}: {name}{}", if is_new { "" } else { ", known already" });
    if is_new {
        tokio::spawn(request_tick_unless_echo(service.clone(), Event::read(name, &body)));
    }
    Ok(Json(json!({ "new": is_new })))
}

fn required<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a str, Refusal> {
    let value = headers.get(name).and_then(|value| value.to_str().ok());
    let value = value.filter(|value| (1..=MAX_HEADER_BYTES).contains(&value.len()));
    value.ok_or_else(|| Refusal::bad_request(format!("`{name}` is missing or too long")))
}

/// The bot's own writes must start no tick, as that would undo the limit on issues per tick.
async fn request_tick_unless_echo(service: Arc<Service>, event: Event) {
    let identity = match &service.bot.github {
        Some(github) if event.may_be_echo() => github.identity().await.ok(),
        _ => None,
    };
    if !event.is_ping() && !identity.is_some_and(|identity| event.is_from(identity.login())) {
        service.tick_requested.notify_one();
    }
}
