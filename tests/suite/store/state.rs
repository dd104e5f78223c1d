//! Records, and the locks under which they are written.

use std::cell::Cell;
use std::path::Path;
use std::time::Duration;

use futures_util::future::join_all;
use store::{Settings, Store};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{AWKWARD, Note, note, notes, put};
use crate::support::database::{Database, on_both_databases};
use crate::support::postgres::Postgres;

/// Long enough for something that does not wait to be done.
const MOMENT: Duration = Duration::from_millis(300);

on_both_databases!(
    records_are_stored_by_the_batch_under_any_key,
    a_record_that_changed_meanwhile_is_not_deleted,
    one_process_at_a_time_is_the_writer,
    a_writer_that_is_dropped_lets_go,
    moving_commits_and_detecting_exclude_each_other,
);

async fn records_are_stored_by_the_batch_under_any_key(database: Database) {
    let store = database.open().await;
    let long: String = std::iter::repeat_with(fastrand::alphanumeric).take(9000).collect();
    let all = [note(&long, i64::MIN), note("B", 1), note("a", 1), note(AWKWARD, i64::MAX)];
    put(&store, &all).await.unwrap();
    assert_eq!(notes(&store).await, all);

    let mut batch = store.batch();
    assert_eq!(batch.get(AWKWARD).await.unwrap(), Some(all[3].clone()));
    batch.delete::<Note>("a");
    batch.put(&note(&long, 2)).unwrap();
    assert_eq!(batch.ranked::<Note>(0..=5).await.unwrap(), [note("B", 1), note(&long, 2)]);
    assert_eq!(notes(&store).await, all);
    batch.commit().await.unwrap();
    assert_eq!(store.count::<Note>().await.unwrap(), 3);

    put(&store.with_scratch_state().await.unwrap(), &[note("dry", 0)]).await.unwrap();
    assert_eq!(store.count::<Note>().await.unwrap(), 3);
}

async fn a_record_that_changed_meanwhile_is_not_deleted(database: Database) {
    let store = database.open().await;
    put(&store, &[note("a", 1), note("b", 1)]).await.unwrap();
    let mut batch = store.batch();
    notes(&store).await.iter().for_each(|note| batch.delete_unless_changed(note).unwrap());
    put(&store, &[note("b", 2)]).await.unwrap();
    batch.commit().await.unwrap();
    assert_eq!(notes(&store).await, [note("b", 2)]);
}

async fn one_process_at_a_time_is_the_writer(database: Database) {
    let count_up = async |_| {
        let store = database.open().await;
        let work = async {
            let count = notes(&store).await.first().map_or(0, |note| note.1);
            tokio::time::sleep(Duration::from_millis(20)).await;
            store.permit_write().await?;
            put(&store, &[note("count", count + 1)]).await
        };
        // Writers that end in good order leave the next nothing to wait for.
        timeout(Duration::from_secs(120), store.as_writer(Duration::from_secs(600), work))
            .await
            .unwrap()
            .unwrap();
    };
    join_all((0..5).map(count_up)).await;
    assert_eq!(notes(&database.open().await).await, [note("count", 5)]);
}

async fn a_writer_that_is_dropped_lets_go(database: Database) {
    let (first, second) = (database.open().await, database.open().await);
    let (started, has_started) = oneshot::channel();
    let endless = async {
        started.send(()).ok();
        std::future::pending::<anyhow::Result<()>>().await
    };
    tokio::select! { _ = first.as_writer(Duration::ZERO, endless) => (), _ = has_started => () }
    timeout(Duration::from_secs(120), second.as_writer(Duration::ZERO, async { Ok(()) }))
        .await
        .unwrap()
        .unwrap();
}

async fn moving_commits_and_detecting_exclude_each_other(database: Database) {
    let (writer, other) = (database.open().await, database.open().await);
    let (mut detecting, is_detecting) = (other.join_detection().await.unwrap(), Cell::new(true));
    let finish = async {
        tokio::time::sleep(MOMENT).await;
        is_detecting.set(false);
        detecting.release().await;
    };
    let reorder = async {
        writer.exclude_detection().await?;
        assert!(!is_detecting.get());
        assert!(timeout(MOMENT, other.join_detection()).await.is_err());
        Ok(())
    };
    tokio::join!(writer.as_writer(Duration::ZERO, reorder), finish).0.unwrap();
    other.join_detection().await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_lost_lock_commits_nothing_and_permits_no_write() {
    let database = Database::postgres();
    let (store, successor) = (database.open().await, database.open().await);
    let mut claims = store.join_detection().await.unwrap();
    let work = async {
        store.permit_write().await?;
        let sent = std::time::Instant::now();
        database.execute("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'").await;
        successor.as_writer(10 * MOMENT, put(&successor, &[note("successor", 0)])).await?;
        assert!(sent.elapsed() > 9 * MOMENT, "the successor waits until the last write has settled");

        assert!(store.permit_write().await.is_err());
        assert!(put(&store, &[note("deposed", 0)]).await.is_err());
        put(&store.without_locks(), &[note("beside", 1)]).await
    };
    store.as_writer(Duration::ZERO, work).await.unwrap();

    let mut batch = store.batch();
    batch.put(&note("detected", 0)).unwrap();
    assert!(batch.commit_under(&mut claims).await.is_err());
    store.as_writer(Duration::ZERO, put(&store, &[note("again", 2)])).await.unwrap();
    assert_eq!(notes(&store).await, [note("successor", 0), note("beside", 1), note("again", 2)]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_connection_that_breaks_is_replaced() {
    let database = Database::postgres();
    let store = database.open().await;
    let cut_all = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                   WHERE datname = current_database() AND pid <> pg_backend_pid()";
    store.count::<Note>().await.unwrap();
    database.execute(cut_all).await;
    tokio::time::sleep(MOMENT).await;
    assert_eq!(store.count::<Note>().await.unwrap(), 0);

    // Questions that never pause may meet each broken connection, but only once.
    let (is_cut, mut failures) = (Cell::new(false), 0);
    let ask = async {
        while !is_cut.get() {
            failures += usize::from(store.count::<Note>().await.is_err());
        }
    };
    let cut = async {
        database.execute(cut_all).await;
        is_cut.set(true);
    };
    tokio::join!(ask, cut);
    failures += usize::from(store.count::<Note>().await.is_err());
    assert!(failures <= 10, "{failures} failures on at most ten connections");
    store.count::<Note>().await.unwrap();
    store.close().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_writer_needs_no_old_connection_but_that_of_its_lock() {
    let server = Postgres::start();
    let store = Store::open(&Settings::at(&server.url()), Path::new("")).await.unwrap();
    let work = async {
        server.sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE backend_type = 'client backend'
             AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')",
        );
        let mut batch = store.batch();
        batch.put(&note("a", 1))?;
        batch.commit().await?;
        assert_eq!((notes(&store).await, store.run_count().await?), (vec![note("a", 1)], 0));
        store.permit_write().await
    };
    store.as_writer(Duration::ZERO, work).await.unwrap();
}
