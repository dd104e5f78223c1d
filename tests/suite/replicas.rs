//! Several processes on one database.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use perfsheriff::state::Clock;
use perfsheriff::tick;
use serde_json::json;

use crate::support::binary::succeed;
use crate::support::database::{Database, on_both_databases};
use crate::support::postgres::Postgres;
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::service::{Running, Service, send};
use crate::support::sheriff::Sheriff;

const END: usize = WARM_UP + SETTLE;

on_both_databases!(
    processes_that_start_together_file_once,
    one_tick_beside_a_service_ends_with_its_work_done,
    any_replica_takes_uploads_and_webhooks,
);

/// Four platforms that share one regression.
fn labs() -> [Lab; 4] {
    ["a", "b", "c", "d"].map(|name| Lab::linux().on(name, "linux", "x64").step(WARM_UP, "Acme.Net", 2.0))
}

async fn processes_that_start_together_file_once(database: Database) {
    let sheriff = database.sheriff("");
    labs().iter().for_each(|lab| sheriff.measure(lab, 0..END));
    let processes: Vec<_> =
        (0..4).map(|_| Running::start(&mut sheriff.command(&["run", "--once"]))).collect();
    for mut process in processes {
        assert_eq!(process.finish(), Some(0));
        assert_eq!(sheriff.github.issues().len(), 1);
    }
    assert_eq!(database.open().await.run_count().await.unwrap(), 4 * END as i64);
    sheriff.assert_idle().await;
}

async fn one_tick_beside_a_service_ends_with_its_work_done(database: Database) {
    let sheriff = database.sheriff("[run]\ninterval = '1s'");
    let _service = Service::start(sheriff.command(&["serve"]));
    let lab = Lab::linux().step(WARM_UP, "Acme.Net", 2.0).step(END, "Acme.Text", 2.0);
    for (commits, issues) in [(0..END, 1), (END..END + SETTLE, 2)] {
        let runs: serde_json::Value = commits.map(|number| lab.run(number)).collect();
        std::fs::write(sheriff.path("runs.json"), runs.to_string()).unwrap();
        succeed(&mut sheriff.command(&["ingest", "runs.json"]));
        succeed(&mut sheriff.command(&["run", "--once"]));
        assert_eq!(sheriff.github.issues().len(), issues);
    }
}

async fn any_replica_takes_uploads_and_webhooks(database: Database) {
    let sheriff = database.sheriff("[run]\ninterval = '1h'");
    let replicas = [(); 3].map(|()| Service::start(sheriff.command(&["serve"])));
    let labs = labs();
    for number in 0..END {
        let uploads = labs.iter().zip(replicas.iter().cycle());
        let replies =
            join_all(uploads.map(|(lab, replica)| send(replica.upload("", lab.run(number).to_string()))))
                .await;
        assert!(replies.iter().all(|(status, _)| *status == 200), "{replies:?}");
    }
    let replies =
        join_all(replicas.iter().map(|replica| send(replica.webhook("1", "push", &json!({}))))).await;
    assert_eq!(replies.iter().filter(|(_, reply)| reply.contains("true")).count(), 1);

    succeed(&mut sheriff.command(&["run", "--once"]));
    assert_eq!(sheriff.github.issues().len(), 1);
    for replica in &replicas {
        assert_eq!(replica.metric("runs").await, 4.0 * END as f64);
        assert!(!replica.process.log().contains("error"));
    }

    // A platform whose upload came just after the issue was filed is news, once.
    drop(replicas);
    let news: Vec<String> =
        sheriff.github.issue(1).comments.iter().map(|_| sheriff.github.next_comment(1)).collect();
    assert!(news.iter().all(|text| text.contains("Also seen")) && news.iter().all_unique(), "{news:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_claimed_platform_is_passed_over_and_waited_for() {
    let database = Database::postgres();
    let Database::Postgres(server) = &database else { unreachable!() };
    let sheriff = database.sheriff("");
    labs().iter().for_each(|lab| sheriff.measure(lab, 0..END));
    succeed(&mut sheriff.command(&["ingest", "results"]));
    let other = database.open().await;
    let mut claims = other.join_detection().await.unwrap();
    assert!(claims.claim(&other.platforms().await.unwrap()[1].id).await.unwrap());

    let die_later = async {
        while server.sql("SELECT COUNT(*) FROM records WHERE kind = 'detector'") != "3" {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        assert!(sheriff.github.issues().is_empty());
        drop(claims);
    };
    let both = async { tokio::join!(sheriff.tick(), die_later) };
    let (summary, ()) = tokio::time::timeout(Duration::from_secs(120), both).await.unwrap();
    assert_eq!((summary.new_changes, sheriff.github.issues().len()), (12, 1));
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_writer_whose_connection_breaks_writes_no_more() {
    let server = Arc::new(Postgres::start());
    let sheriff = Sheriff::about_to_file(&format!("timeout = '3s'\n[store]\nurl = '{}'", server.url()));
    let mut breaking = Some(server.clone());
    sheriff.github.intercept(move |request| {
        let server = breaking.take_if(|_| request.is_write())?;
        server.sql("SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'");
        None
    });
    let mark = sheriff.github.mark();
    let cause = match tick::tick(&sheriff.bot().await, Clock::at(sheriff.github.now())).await {
        Ok(summary) => summary.interrupted.unwrap(),
        Err(error) => format!("{error:#}"),
    };
    assert!(cause.contains("lock"), "{cause}");
    assert_eq!(sheriff.github.writes_since(mark).len(), 1);

    sheriff.pass_days(1);
    sheriff.tick().await;
    assert_eq!(sheriff.github.issues().len(), 2);
}
