//! As a GitHub App, on Enterprise Server, and through a proxy.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::Engine;
use itertools::Itertools;
use serde_json::json;

use crate::support::binary::succeed;
use crate::support::github::{APP_ID, APP_SLUG, FakeGitHub};
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::service::{Service, send};
use crate::support::sheriff::Sheriff;

fn new_private_key() -> String {
    let key = KeyPair::generate(KeySize::Rsa2048).unwrap().as_der().unwrap();
    let text = base64::engine::general_purpose::STANDARD.encode(key.as_ref());
    let lines = text.chars().chunks(64).into_iter().map(String::from_iter).join("\n");
    format!("-----BEGIN PRIVATE KEY-----\n{lines}\n-----END PRIVATE KEY-----\n")
}

#[tokio::test]
async fn an_app_files_on_enterprise_server_and_renews_its_token() {
    let sheriff =
        Sheriff::on(FakeGitHub::start_enterprise(), &format!("app_id = {APP_ID}\napp_key_file = 'app.pem'"));
    std::fs::write(sheriff.path("app.pem"), new_private_key()).unwrap();
    sheriff.github.set_time(jiff::Timestamp::now());
    let mut command = sheriff.command(&["serve"]);
    command.env_remove("GITHUB_TOKEN").env("PERFSHERIFF_LOG", "trace");
    let service = Service::start(command);
    service.await_ticks(1).await;

    sheriff.pass_days(1);
    sheriff.measure(&Lab::linux().step(WARM_UP, "Acme.Net", 2.0), 0..WARM_UP + SETTLE);
    send(service.webhook("1", "push", &json!({}))).await;
    service.await_metric("issues_opened_total", 1.0).await;
    assert_eq!(sheriff.github.issue(1).user, Some(format!("{APP_SLUG}[bot]")));
    let log = service.process.log();
    assert!(!log.contains("ghs_") && !log.contains("eyJ") && !log.contains("upload-token"), "{log}");
}

#[test]
fn an_app_uses_its_installation_for_each_owner_that_the_config_names() {
    let config = format!("app_id = {APP_ID}\napp_key_file = 'app.pem'\nsource_repo = 'upstream/source'");
    let sheriff = Sheriff::with_config(&config);
    std::fs::write(sheriff.path("app.pem"), new_private_key()).unwrap();
    sheriff.github.set_time(jiff::Timestamp::now());
    let source = sheriff.github.repo("upstream/source");
    let issue = source.maintainer().open_issue("A long talk", "");
    let tick = || succeed(sheriff.command(&["run", "--once"]).env_remove("GITHUB_TOKEN"));
    sheriff.measure(&Lab::linux(), 0..2);
    // A public repository needs no installation.
    tick();

    source.with_repo(|repo| repo.private = true);
    source.install_app();
    source.maintainer().comment(issue, "/perf mute Acme.Net.*");
    for _ in 0..120 {
        source.maintainer().comment(issue, "This fills a second page.");
    }
    tick();
    assert!(source.next_comment(issue).contains("Acme.Net.*"));
    assert_eq!(source.reactions(source.issue(issue).comments[0].id), ["+1"]);
}

/// An HTTP proxy that leads to one server. Returns its address and all that clients have sent.
fn proxy_to(server: String) -> (String, Arc<Mutex<Vec<u8>>>) {
    let (listener, sent) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let proxy = (listener.local_addr().unwrap().to_string(), sent.clone());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, sent) = (TcpStream::connect(&server).unwrap(), sent.clone());
            let (mut replies, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut replies, &mut back));
            thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    sent.lock().unwrap().extend(&buffer[..count]);
                    server.write_all(&buffer[..count]).unwrap();
                }
            });
        }
    });
    proxy
}

#[test]
fn every_request_goes_through_the_proxy_unless_no_proxy_says_otherwise() {
    let sheriff = Sheriff::about_to_file("");
    let (proxy, sent) = proxy_to(sheriff.github.url().replace("http://", ""));
    let count = |text: &str| String::from_utf8_lossy(&sent.lock().unwrap()).matches(text).count();
    let mut command = sheriff.command(&["run", "--once"]);
    succeed(command.env("HTTP_PROXY", format!("http://user:password@{proxy}")));
    assert_eq!(sheriff.github.issues().len(), 2);
    let requests = sheriff.github.requests().len();
    assert_eq!((count(" HTTP/1.1\r\n"), count("proxy-authorization: Basic")), (requests, requests));

    succeed(command.env("NO_PROXY", "127.0.0.1"));
    assert!(sheriff.github.requests().len() > requests);
    assert_eq!(count(" HTTP/1.1\r\n"), requests);
}
