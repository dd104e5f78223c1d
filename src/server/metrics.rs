//! `GET /healthz` and `GET /metrics`. Both are open, so they name no benchmark, platform or repository.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use jiff::Timestamp;
use store::Store;
use tokio::time::timeout;

use super::{Refusal, Service};
use crate::tick::Summary;

const DATABASE_PATIENCE: Duration = Duration::from_secs(3);

/// Each name follows `perfsheriff_`. One that ends in `_total` counts up from the process's start.
const HELP: &[(&str, &str)] = &[
    ("ticks_total", "Ticks: complete, incomplete for a source or GitHub, or failed."),
    ("last_tick_seconds", "How long the last tick took."),
    ("last_complete_tick_timestamp_seconds", "When a tick last left nothing undone; 0 before the first."),
    ("changes_total", "Changes that this process found."),
    ("issues_opened_total", "Issues that this process opened."),
    ("issues_waiting", "Incidents that are due an issue and wait for a later tick."),
    ("bad_files_total", "Files in the sources that could not be read."),
    ("source_failures_total", "Polls of a source that failed."),
    ("write_failures_total", "Writes to GitHub that failed."),
    ("requests_total", "HTTP requests, by route and status."),
    ("database_up", "Whether the database answers."),
    ("database_bytes", "The size of the database."),
    ("runs", "Runs in the database."),
    ("writes_waiting", "Writes to GitHub that wait in the outbox."),
];

/// By name, and then by labels as they are printed.
type Values = BTreeMap<(&'static str, String), f64>;

pub struct Metrics(Mutex<Values>);

impl Default for Metrics {
    /// An alert needs a value to be there before it rises.
    fn default() -> Self {
        let metrics = Self(Mutex::default());
        metrics.add_summary(&Summary::default());
        metrics.set("last_complete_tick_timestamp_seconds", 0.0);
        ["complete", "incomplete", "failed"].into_iter().for_each(|outcome| metrics.add_ticks(outcome, 0));
        for route in ["runs", "webhook"] {
            [400, 401, 403, 408, 413, 415, 422, 503]
                .into_iter()
                .for_each(|status| metrics.add_requests(route, status, 0));
        }
        metrics
    }
}

impl Metrics {
    pub fn note_tick(&self, summary: Option<&Summary>, took: Duration) {
        self.set("last_tick_seconds", took.as_secs_f64());
        let Some(summary) = summary else { return self.add_ticks("failed", 1) };
        self.add_summary(summary);
        if summary.has_failures() {
            return self.add_ticks("incomplete", 1);
        }
        self.add_ticks("complete", 1);
        self.set("last_complete_tick_timestamp_seconds", Timestamp::now().as_second() as f64);
    }

    fn add_summary(&self, summary: &Summary) {
        self.set("issues_waiting", summary.waiting as f64);
        for (name, count) in [
            ("changes_total", summary.new_changes),
            ("issues_opened_total", summary.delivered.opened.len()),
            ("bad_files_total", summary.polled.bad_files),
            ("source_failures_total", summary.polled.failed_sources),
            ("write_failures_total", summary.delivered.failed),
        ] {
            self.add(name, String::new(), count);
        }
    }

    fn add_ticks(&self, outcome: &str, count: usize) {
        self.add("ticks_total", format!("{{outcome=\"{outcome}\"}}"), count);
    }

    fn add_requests(&self, route: &str, status: u16, count: usize) {
        self.add("requests_total", format!("{{route=\"{route}\",status=\"{status}\"}}"), count);
    }

    fn add(&self, name: &'static str, labels: String, count: usize) {
        *self.values().entry((name, labels)).or_default() += count as f64;
    }

    fn set(&self, name: &'static str, value: f64) {
        self.values().insert((name, String::new()), value);
    }

    fn values(&self) -> MutexGuard<'_, Values> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
    service.metrics.add_requests(route, response.status().as_u16(), 1);
    response
}

/// Healthy means able to store what comes in. GitHub being down is no reason for a restart.
pub(super) async fn health(State(service): State<Arc<Service>>) -> Result<&'static str, Refusal> {
    match timeout(DATABASE_PATIENCE, service.bot.store.run_count()).await {
        Ok(Ok(_)) => Ok("ok\n"),
        _ => Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the database does not answer")),
    }
}

pub(super) async fn scrape(State(service): State<Arc<Service>>) -> impl IntoResponse {
    let stored = timeout(DATABASE_PATIENCE, of_database(&service.bot.store)).await.ok().and_then(Result::ok);
    let mut values = service.metrics.values().clone();
    let gauges = stored.unwrap_or_else(|| vec![("database_up", 0)]);
    values.extend(gauges.into_iter().map(|(name, value)| ((name, String::new()), value as f64)));

    let mut text = String::new();
    for (name, help) in HELP {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(text, "# HELP perfsheriff_{name} {help}\n# TYPE perfsheriff_{name} {kind}").ok();
        for ((_, labels), value) in values.iter().filter(|((other, _), _)| other == name) {
            writeln!(text, "perfsheriff_{name}{labels} {value}").ok();
        }
    }
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

async fn of_database(store: &Store) -> Result<Vec<(&'static str, i64)>> {
    Ok(vec![
        ("database_up", 1),
        ("database_bytes", store.size().await?),
        ("runs", store.stored_runs().await?),
        ("writes_waiting", store.waiting_write_count().await?),
    ])
}
