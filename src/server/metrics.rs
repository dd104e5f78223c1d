//! `GET /healthz` and `GET /metrics`. Both are open, so they name no benchmark, platform or repository.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use anyhow::Result;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header;
use jiff::Timestamp;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use store::Store;
use tokio::time::timeout;

use super::{Refusal, Service};
use crate::tick::Summary;

const DATABASE_TIMEOUT: Duration = Duration::from_secs(3);

/// What this process has counted since it started.
#[derive(Default)]
pub(super) struct Metrics {
    ticks: Family<[(&'static str, &'static str); 1], Counter>,
    last_tick_seconds: Gauge<f64, AtomicU64>,
    last_complete_tick: Gauge,
    changes: Counter,
    issues_opened: Counter,
    issues_waiting: Gauge,
    bad_files: Counter,
    source_failures: Counter,
    write_failures: Counter,
    requests: Family<[(&'static str, String); 2], Counter>,
}

impl Metrics {
    /// An alert needs a value to be there before it rises, so the usual labels start at zero.
    pub fn new() -> Self {
        let metrics = Self::default();
        for outcome in ["complete", "incomplete", "failed"] {
            metrics.ticks(outcome);
        }
        for route in ["runs", "webhook"] {
            for status in [400, 401, 403, 408, 413, 415, 422, 503] {
                metrics.requests(route, status);
            }
        }
        metrics
    }

    pub fn note_tick(&self, summary: Option<&Summary>, took: Duration) {
        self.last_tick_seconds.set(took.as_secs_f64());
        let Some(summary) = summary else {
            self.ticks("failed").inc();
            return;
        };
        self.changes.inc_by(summary.new_changes as u64);
        self.issues_opened.inc_by(summary.delivered.opened.len() as u64);
        self.issues_waiting.set(summary.waiting as i64);
        self.bad_files.inc_by(summary.polled.bad_files as u64);
        self.source_failures.inc_by(summary.polled.failed_sources as u64);
        self.write_failures.inc_by(summary.delivered.failed as u64);
        if !summary.has_failures() {
            self.last_complete_tick.set(Timestamp::now().as_second());
        }
        self.ticks(if summary.has_failures() { "incomplete" } else { "complete" }).inc();
    }

    fn ticks(&self, outcome: &'static str) -> Counter {
        self.ticks.get_or_create_owned(&[("outcome", outcome)])
    }

    fn requests(&self, route: &'static str, status: u16) -> Counter {
        self.requests.get_or_create_owned(&[("route", route.to_owned()), ("status", status.to_string())])
    }

    /// The encoder adds `_total` to the name of each counter.
    fn registry(&self) -> Registry {
        let mut all = Registry::with_prefix("perfsheriff");
        let help = "Ticks: complete, incomplete for a source or GitHub, or failed";
        all.register("ticks", help, self.ticks.clone());
        all.register("last_tick_seconds", "How long the last tick took", self.last_tick_seconds.clone());
        let help = "When a tick last left nothing undone; 0 before the first";
        all.register("last_complete_tick_timestamp_seconds", help, self.last_complete_tick.clone());
        all.register("changes", "Changes that this process found", self.changes.clone());
        all.register("issues_opened", "Issues that this process opened", self.issues_opened.clone());
        let help = "Incidents that are due an issue and wait for a later tick";
        all.register("issues_waiting", help, self.issues_waiting.clone());
        all.register("bad_files", "Files in the sources that could not be read", self.bad_files.clone());
        all.register("source_failures", "Polls of a source that failed", self.source_failures.clone());
        all.register("write_failures", "Writes to GitHub that failed", self.write_failures.clone());
        all.register("requests", "HTTP requests, by route and status", self.requests.clone());
        all
    }
}

pub(super) async fn count_request(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Response {
    let routes = ["webhook", "runs", "healthz", "metrics"];
    let route =
        routes.into_iter().find(|route| request.uri().path().get(1..) == Some(route)).unwrap_or("report");
    let response = next.run(request).await;
    service.metrics.requests(route, response.status().as_u16()).inc();
    response
}

/// Healthy means able to store what comes in. GitHub being down is no reason for a restart.
pub(super) async fn health(State(service): State<Arc<Service>>) -> Result<&'static str, Refusal> {
    match timeout(DATABASE_TIMEOUT, service.bot.store.run_count()).await {
        Ok(Ok(_)) => Ok("ok\n"),
        _ => Err(Refusal::unavailable("the database does not answer")),
    }
}

pub(super) async fn scrape(State(service): State<Arc<Service>>) -> Result<impl IntoResponse, Refusal> {
    let stored =
        timeout(DATABASE_TIMEOUT, database_gauges(&service.bot.store)).await.ok().and_then(Result::ok);
    let mut registry = service.metrics.registry();
    let is_up = ("database_up", "Whether the database answers", i64::from(stored.is_some()));
    for (name, help, value) in stored.into_iter().flatten().chain([is_up]) {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut text = String::new();
    prometheus_text::encode(&mut text, &registry).map_err(anyhow::Error::from)?;
    Ok(([(header::CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text))
}

/// Each gauge's name, help and value.
async fn database_gauges(store: &Store) -> Result<[(&'static str, &'static str, i64); 3]> {
    Ok([
        ("database_bytes", "The size of the database", store.size().await?),
        ("runs", "Runs in the database", store.stored_runs().await?),
        ("writes_waiting", "Writes to GitHub that wait in the outbox", store.waiting_write_count().await?),
    ])
}
