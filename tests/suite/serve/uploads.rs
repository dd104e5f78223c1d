//! `POST /runs`.

use std::io::{Read, Write};
use std::net::TcpStream;

use futures_util::future::join_all;
use perfsheriff_core::model::Position;
use serde_json::{Value, json};

use crate::support::database::{Database, on_both_databases};
use crate::support::github::Fault;
use crate::support::project::eventually;
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::service::{Service, UPLOAD_TOKEN, send};
use crate::support::sheriff::Sheriff;

const GO: &str = "goos: linux\ngoarch: amd64\npkg: acme/json\nBenchmarkParse-8 \t 1000\t 1234 ns/op\nPASS\n";

on_both_databases!(uploads_bring_on_a_tick_that_files, many_uploads_during_a_tick_are_all_stored);

async fn uploads_bring_on_a_tick_that_files(database: Database) {
    let sheriff = database.sheriff("[run]\ninterval = '1h'");
    let service = Service::start(sheriff.command(&["serve"]));
    service.await_ticks(1).await;
    let lab = Lab::linux().step(WARM_UP, "Acme.Net", 2.0);
    let history: Value = (0..WARM_UP + SETTLE).map(|number| lab.run(number)).collect();
    for new_runs in [34, 0] {
        let (status, reply) = send(service.upload("", history.to_string())).await;
        assert_eq!(
            (status, reply.parse().ok()),
            (200, Some(json!({"runs": 34, "new_runs": new_runs, "errors": []})))
        );
    }
    service.await_metric("issues_opened_total", 1.0).await;
}

async fn many_uploads_during_a_tick_are_all_stored(database: Database) {
    let sheriff = database.sheriff("timeout = '1h'");
    sheriff.github.intercept(|_| Some(Fault::Hang));
    let mut service = Service::start(sheriff.command(&["serve"]));
    eventually("the tick waits for GitHub", || !sheriff.github.requests().is_empty());

    let lab = |number: usize| Lab::linux().on(&format!("lab-{}", number % 5), "linux", "x64");
    let uploads = (0..50).map(|number| service.upload("", lab(number).run(number / 5).to_string()));
    let webhooks = (0..20).map(|number| service.webhook(&number.to_string(), "push", &json!({})));
    let replies = join_all(uploads.chain(webhooks).map(send)).await;
    service.process.kill();
    assert!(replies.iter().all(|(status, _)| *status == 200), "{replies:?}");
    assert_eq!(database.open().await.run_count().await.unwrap(), 50);
}

#[tokio::test]
async fn the_query_says_what_the_file_does_not() {
    let database = Database::sqlite();
    let sheriff = database.sheriff("");
    let service = Service::start(sheriff.command(&["serve"]));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(GO.as_bytes()).unwrap();
    let query = "?commit=08acbb7&time=2024-04-11T14:29:36%2B02:00&machine=lab%201&config.go=1.22&branch=";
    let (status, reply) = send(service.upload(query, packed.finish().unwrap())).await;
    assert_eq!(status, 200, "{reply}");

    let store = database.open().await;
    let stored = store.platforms().await.unwrap().remove(0);
    assert_eq!((stored.platform.machine.as_deref(), &*stored.platform.config["go"]), (Some("lab 1"), "1.22"));
    let point = store.points_until(&stored.id, Position::MAX, 1).await.unwrap().remove(0);
    assert_eq!(
        (point.commit.time.to_string(), point.value(0)),
        ("2024-04-11T12:29:36Z".to_owned(), Some(1234.0))
    );
}

#[tokio::test]
async fn a_bad_upload_is_told_why() {
    let sheriff = Sheriff::with_config("[serve]\nmax_upload_mib = 1");
    let service = Service::start(sheriff.command(&["serve"]));
    let run = Lab::linux().run(0).to_string();
    let endless = futures_util::stream::repeat_with(|| std::io::Result::Ok(vec![b' '; 1 << 16]));
    let in_pieces = reqwest::Body::wrap_stream(futures_util::StreamExt::take(endless, 17));
    for (request, expected, cause) in [
        (service.post("/runs").body(run.clone()), 401, "Bearer"),
        (service.post("/runs").bearer_auth("upload-toke").body(run.clone()), 401, "Bearer"),
        (service.post("/runs").basic_auth("ci", Some(UPLOAD_TOKEN)).body(run.clone()), 401, "Bearer"),
        (service.upload("", ""), 422, "no results"),
        (service.upload("", "hello"), 422, "no results"),
        (service.upload("?name=night.json", run[..100].to_owned()), 422, "night.json"),
        (service.upload("", GO), 422, "no commit"),
        (service.upload("?commit=a%00b&time=2024-04-11", GO), 422, "commit"),
        (service.upload("?comit=1", GO), 400, "unknown parameter `comit`"),
        (service.upload("?time=soon", GO), 400, "`time`"),
        (service.upload("?format=gone", GO), 400, "unknown format"),
        (service.upload("", GO).header("content-type", "multipart/form-data"), 415, "--data-binary"),
        (service.upload("", vec![b' '; (1 << 20) + 1]), 413, "1 MiB"),
        (service.upload("", in_pieces), 413, "1 MiB"),
    ] {
        let (status, reply) = send(request).await;
        assert!(status == expected && reply.contains(cause), "{expected} {cause}: {status} {reply}");
    }
    assert_eq!(service.metric("runs").await, 0.0);
}

#[test]
fn a_request_that_stalls_is_ended() {
    let sheriff = Sheriff::with_config("[serve]\ntimeout = '1s'");
    let service = Service::start(sheriff.command(&["serve"]));
    let head =
        format!("POST /runs HTTP/1.1\r\nAuthorization: Bearer {UPLOAD_TOKEN}\r\nContent-Length: 9\r\n");
    let stalled = [head.clone(), head + "\r\n{"].map(|start| {
        let mut stream = TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    let [_, reply] = stalled.map(|mut stream| {
        let mut reply = String::new();
        stream.read_to_string(&mut reply).expect("the server ends the connection");
        reply
    });
    assert!(reply.starts_with("HTTP/1.1 408"), "{reply}");
}
