//! `perfsheriff serve`: the real binary over HTTP.

mod pages;
mod signing_in;
mod stopping;
mod uploads;
mod webhooks;

use serde_json::{Value, json};

use crate::support::binary::output;
use crate::support::results::Lab;
use crate::support::service::{COMPLETE_TICKS, Service, send};
use crate::support::sheriff::Sheriff;

#[tokio::test]
async fn a_route_with_no_secret_is_closed() {
    let sheriff = Sheriff::with_config("[serve]\nupload_token = ' '");
    let service = Service::as_configured(sheriff.command(&["serve"]));
    let run = Lab::linux().run(0).to_string();
    for request in [
        service.post("/runs").header("authorization", "Bearer ").body(run.clone()),
        service.upload("", run),
        service.webhook("1", "push", &json!({})),
        service.get("/"),
        service.get("/data/catalog.js").bearer_auth(""),
    ] {
        let (status, reply) = send(request).await;
        assert!(status == 403 && reply.contains("is not set"), "{status} {reply}");
    }
    assert_eq!(service.metric("runs").await, 0.0);
    assert_eq!(send(service.get("/healthz")).await, (200, "ok\n".to_owned()));
}

#[tokio::test]
async fn metrics_and_logs_tell_what_happened() {
    let sheriff = Sheriff::about_to_file("");
    let service = Service::start(sheriff.command(&["serve", "--log-json"]));
    service.await_ticks(1).await;
    send(service.post("/runs")).await;
    for (name, value) in [
        (COMPLETE_TICKS, 1.0),
        ("changes_total", 6.0),
        ("issues_opened_total", 2.0),
        ("runs", 38.0),
        ("database_up", 1.0),
        ("requests_total{route=\"runs\",status=\"401\"}", 1.0),
    ] {
        assert_eq!(service.metric(name).await, value, "{name}");
    }
    let log = service.process.log();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["message"].as_str().unwrap().contains("Opened 2 issues")), "{log}");
}

#[tokio::test]
async fn each_metric_is_there_before_it_rises() {
    let sheriff = Sheriff::new();
    let service = Service::start(sheriff.command(&["serve"]));
    let (_, text) = send(service.get("/metrics")).await;
    let types = text.lines().filter_map(|line| line.strip_prefix("# TYPE perfsheriff_"));
    assert_eq!(
        Vec::from_iter(types),
        [
            "ticks_total counter",
            "last_tick_seconds gauge",
            "last_complete_tick_timestamp_seconds gauge",
            "changes_total counter",
            "issues_opened_total counter",
            "issues_waiting gauge",
            "bad_files_total counter",
            "source_failures_total counter",
            "write_failures_total counter",
            "requests_total counter",
            "database_bytes gauge",
            "runs gauge",
            "writes_waiting gauge",
            "database_up gauge",
        ]
    );
    for name in [r#"ticks_total{outcome="failed"}"#, r#"requests_total{route="webhook",status="401"}"#] {
        assert!(text.contains(&format!("\nperfsheriff_{name} 0\n")), "{text}");
    }
}

#[test]
fn an_address_that_cannot_be_used_is_named() {
    let (sheriff, taken) = (Sheriff::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    for (address, code) in [("8080".to_owned(), 2), (taken.local_addr().unwrap().to_string(), 1)] {
        let done = output(&mut sheriff.command(&["serve", "--listen", &address]));
        assert!(done.code == code && done.stderr.contains(&address), "{}", done.stderr);
    }
}
