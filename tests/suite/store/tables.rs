//! The tables of what the bot has decided, and the migration that fills them.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use itertools::Itertools;
use perfsheriff_core::job::Job;
use perfsheriff_core::model::{
    Change, ChangeId, Direction, Incident, IncidentId, IssueRef, Position, Repo, TicketId,
};
use perfsheriff_core::outbox::{Entry, Note, Posted, Thread, Write};
use perfsheriff_core::ticket::Ticket;
use perfsheriff_core::triage::decisions::Decisions;
use perfsheriff_core::triage::mutes::{CommandOrder, MuteChange, MuteLog};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use store::{Batch, Store, Triage};

use super::AWKWARD;
use super::transfer::{export, import, rows};
use crate::released::saved;
use crate::support::database::{Database, on_both_databases};
use crate::support::results::{SETTLE, WARM_UP};

on_both_databases!(
    a_verdict_writes_the_row_that_it_is_about,
    a_change_moves_without_the_others_being_written,
    a_batch_sees_its_own_incidents_and_others_do_not,
    any_text_and_any_key_is_stored,
    rows_that_contradict_the_schema_are_refused,
    every_record_of_the_release_is_carried_over,
    the_new_tables_go_through_an_export,
    oddities_of_the_release_are_migrated,
);

async fn select(database: &Database, sql: &str) -> sqlx::Result<Vec<String>> {
    let mut connection = AnyConnection::connect(&database.url()).await?;
    let selected = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut connection).await;
    connection.close().await?;
    selected
}

/// From now on, `written` gets the benchmark of each row of `changes` that is inserted or updated.
async fn log_written_changes(database: &Database) {
    database.execute("CREATE TABLE written (benchmark TEXT)").await;
    let triggers = match database {
        Database::Sqlite(_) => {
            "CREATE TRIGGER inserted AFTER INSERT ON changes BEGIN INSERT INTO written VALUES (NEW.benchmark); END;
             CREATE TRIGGER updated AFTER UPDATE ON changes BEGIN INSERT INTO written VALUES (NEW.benchmark); END"
        }
        Database::Postgres(_) => {
            "CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql
                 AS 'BEGIN INSERT INTO written VALUES (NEW.benchmark); RETURN NEW; END';
             CREATE TRIGGER written AFTER INSERT OR UPDATE ON changes FOR EACH ROW EXECUTE FUNCTION log_row()"
        }
    };
    database.execute(triggers).await;
}

fn change(name: &str) -> Change {
    let mut change = Change { id: ChangeId(name.to_owned()), before: 0.1, after: 3.0, ..Change::default() };
    change.series.benchmark = name.to_owned();
    change.range.compare.position = 10;
    change
}

fn incident(id: &str, sequence: i64, changes: &[&str]) -> Incident {
    let changes = changes.iter().map(|name| change(name)).collect();
    Incident { id: IncidentId(id.to_owned()), sequence, changes, ..Incident::default() }
}

async fn save(store: &Store, incidents: &[Incident]) {
    let mut batch = store.batch();
    incidents.iter().for_each(|incident| batch.save_incident(incident));
    batch.commit().await.unwrap();
}

async fn a_verdict_writes_the_row_that_it_is_about(database: Database) {
    let sheriff = database.sheriff("");
    let lab = sheriff.file_a_regression().await;
    log_written_changes(&database).await;
    sheriff.github.maintainer().comment(1, "/perf noise *Small");
    sheriff.tick().await;
    assert!(sheriff.github.next_comment(1).contains("2 rows are still open"));

    assert_eq!(select(&database, "SELECT benchmark FROM written").await.unwrap(), ["Acme.Json.Reader.Small"]);
    assert_eq!(select(&database, "SELECT outcome FROM verdicts").await.unwrap(), ["noise"]);
    let for_the_detector = "SELECT kind FROM records WHERE kind LIKE 'new-%' ORDER BY 1";
    assert_eq!(select(&database, for_the_detector).await.unwrap(), ["new-phases", "new-verdict"]);

    sheriff.measure(&lab, [WARM_UP + SETTLE]);
    sheriff.tick().await;
    assert_eq!(select(&database, for_the_detector).await.unwrap(), [""; 0]);
}

async fn a_change_moves_without_the_others_being_written(database: Database) {
    let store = database.open().await;
    save(&store, &[incident("x", 1, &["d", "c", "b", "a"]), incident("y", 2, &["e", "f"])]).await;
    log_written_changes(&database).await;
    let moved = [incident("x", 1, &["d", "b", "a", "f"]), incident("y", 2, &["e", "c"])];
    save(&store, &moved).await;

    assert_eq!(store.batch().incidents().await.unwrap(), moved);
    assert_eq!(select(&database, "SELECT benchmark FROM written ORDER BY 1").await.unwrap(), ["c", "f"]);
}

async fn a_batch_sees_its_own_incidents_and_others_do_not(database: Database) {
    let store = database.open().await;
    let (before, after) = (incident("x", 1, &["a", "b"]), [incident("x", 1, &[]), incident("y", 2, &["b"])]);
    save(&store, std::slice::from_ref(&before)).await;
    let mut batch = store.batch();
    after.iter().for_each(|incident| batch.save_incident(incident));
    batch.queue_refresh(&after[1].id);
    batch.queue_triage(&after[1].id).await.unwrap();

    let assert_is_after = async |batch: &Batch| {
        assert_eq!(batch.incidents().await.unwrap(), after);
        assert_eq!(batch.incidents_from(0).await.unwrap(), after[1..]);
        let ids = HashSet::from_iter(before.changes.iter().map(|change| &change.id));
        assert_eq!(batch.incidents_with_changes(&ids).await.unwrap(), after[1..]);
        let spans = batch.incident_spans(Position::MIN..=10, Some(Direction::Regression)).await.unwrap();
        assert_eq!(spans.iter().map(|span| span.range()).collect_vec(), [None, after[1].range()]);
        assert!(batch.incident_spans(0..=10, Some(Direction::Improvement)).await.unwrap().is_empty());
        assert_eq!(batch.triage_queue().await.unwrap(), [(after[1].id.clone(), Triage::Refresh)]);
    };
    assert_is_after(&batch).await;
    assert_eq!(store.batch().incidents().await.unwrap(), std::slice::from_ref(&before));
    batch.commit().await.unwrap();
    assert_is_after(&store.batch()).await;
    assert_eq!(store.batch().next_incident_sequence().await.unwrap(), 3);
}

fn long_text() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(9000).collect()
}

async fn any_text_and_any_key_is_stored(database: Database) {
    let (store, long) = (database.open().await, long_text());
    // U+FDD0 is what the store escapes a NUL with.
    let awkward = format!("{AWKWARD} \u{fdd0}0 \u{fdd0}\0 \u{fdd0}1");
    let mut odd = incident(&awkward, 1, &[&awkward, "long"]);
    odd.changes[1].series.benchmark.clone_from(&long);
    let ticket = Ticket { written: Some(awkward.clone()), ..Ticket::new(TicketId(awkward.clone())) };
    let (thread, note) = (Thread::Ticket(TicketId(long.clone())), Note::once(&*long, awkward.clone()));

    let mut batch = store.batch();
    batch.save_incident(&odd);
    batch.save_ticket(&ticket);
    batch.queue_write(thread.clone(), Write::Comment(note.clone())).await.unwrap();
    batch.commit().await.unwrap();

    assert_eq!(batch.incident(&odd.id).await.unwrap(), Some(odd));
    assert_eq!(batch.ticket(&ticket.id).await.unwrap(), ticket);
    assert!(batch.has_comment(&thread, &long).await.unwrap());
    let entry = batch.waiting_writes().await.unwrap().remove(0);
    assert_eq!(entry.write, Write::Comment(note));
    batch.remove_write(&entry);
    batch.commit().await.unwrap();
    assert_eq!(store.waiting_write_count().await.unwrap(), 0);
}

async fn rows_that_contradict_the_schema_are_refused(database: Database) {
    import(&database, &released_export()).await.unwrap();
    for (statement, constraint) in [
        ("DELETE FROM incidents", "foreign key"),
        ("DELETE FROM decisions", "foreign key"),
        ("UPDATE outbox SET ticket = 'unknown', issue = NULL", "foreign key"),
        ("UPDATE incidents SET filed = 1", "unique"),
        ("UPDATE changes SET id = 'same'", "unique"),
        ("UPDATE changes SET verdict = 'maybe'", "check"),
        ("UPDATE verdicts SET outcome = 'duplicate'", "check"),
        ("UPDATE jobs SET state = 'queued'", "check"),
    ] {
        let error = select(&database, statement).await.expect_err(statement).to_string();
        assert!(error.to_lowercase().contains(constraint), "{statement}: {error}");
    }
}

fn released_export() -> String {
    let folder = tempfile::tempdir().unwrap();
    saved::unpack("export.jsonl.gz", &folder.path().join("export"));
    fs::read_to_string(folder.path().join("export")).unwrap()
}

/// The release's records of a kind, by rank and key.
fn records<T: DeserializeOwned>(export: &str, kind: &str) -> Vec<T> {
    let rows =
        export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["row"]["columns"].take());
    let rows = rows.filter(|row| row["kind"] == kind);
    let rows = rows.sorted_by_key(|row| (row["rank"].as_i64(), row["key"].as_str().map(str::to_owned)));
    let records = rows.map(|row| serde_json::from_str(row["body"].as_str().unwrap()).unwrap()).collect_vec();
    assert!(!records.is_empty(), "the release left no `{kind}`");
    records
}

async fn assert_holds_the_records(store: &Store, export: &str) {
    let batch = store.batch();
    assert_eq!(batch.incidents().await.unwrap(), records::<Incident>(export, "incident"));
    assert_eq!(batch.all_decisions().await.unwrap(), records::<Decisions>(export, "decisions"));
    assert_eq!(batch.tickets().await.unwrap(), records::<Ticket>(export, "ticket"));
    assert_eq!(batch.waiting_writes().await.unwrap(), records::<Entry>(export, "outbox"));
    assert_eq!(batch.posted_comments().await.unwrap(), records::<Posted>(export, "posted"));
    assert_eq!(batch.jobs().await.unwrap(), records::<Job>(export, "job"));

    let mut mutes = MuteLog::default();
    for (turn, change) in records::<Vec<(CommandOrder, MuteChange)>>(export, "mutes").remove(0) {
        mutes.add(turn, change);
    }
    assert_eq!(batch.mute_log().await.unwrap(), mutes);
    let queued = batch.triage_queue().await.unwrap().into_iter().map(|(id, _)| json!(id)).collect_vec();
    assert_eq!(
        queued,
        records::<Value>(export, "attention").iter().map(|it| it["incident"].clone()).collect_vec()
    );
    for owner in records::<Value>(export, "issue-owner") {
        let issue: IssueRef = serde_json::from_value(owner["issue"].clone()).unwrap();
        assert_eq!(json!(batch.ticket_at(&issue).await.unwrap().unwrap().id), owner["ticket"]);
    }
}

async fn every_record_of_the_release_is_carried_over(database: Database) {
    let released = released_export();
    import(&database, &released).await.unwrap();
    let store = database.open().await;
    assert_holds_the_records(&store, &released).await;
    assert_holds_the_records(&store.with_scratch_state().await.unwrap(), &released).await;

    let left = "SELECT kind FROM records WHERE kind IN ('incident', 'outline', 'membership', 'attention', 'counters',
        'decisions', 'mutes', 'ticket', 'issue-owner', 'outbox', 'outbox-sequence', 'posted', 'job')";
    assert_eq!(select(&database, left).await.unwrap(), [""; 0]);
}

async fn the_new_tables_go_through_an_export(database: Database) {
    let (released, first, last) = (released_export(), Database::sqlite(), Database::sqlite());
    import(&first, &released).await.unwrap();
    let exported = export(&first).await;
    import(&database, &exported).await.unwrap();
    let again = export(&database).await;
    assert_eq!(rows(&again), rows(&exported));
    import(&last, &again).await.unwrap();
    assert_holds_the_records(&last.open().await, &released).await;
}

async fn oddities_of_the_release_are_migrated(database: Database) {
    let (long, repo) = (long_text(), Repo::placeholder());
    let mut first = Incident { filed: Some(1), ..incident("x", 1, &["shared", AWKWARD]) };
    first.merged_into = Some(IncidentId("lost".to_owned()));
    let second = Incident { filed: Some(1), ..incident("y", 1, &["shared", "twice", "twice"]) };
    let write = |ticket: &str| json!({"sequence": 1, "thread": {"ticket": ticket}, "write": {"assign": long}, "failures": 0});
    let records = [
        ("incident", json!(first)),
        ("incident", json!(second)),
        ("incident", json!({"id": "damaged"})),
        ("membership", json!({"change": "shared", "incident": "y"})),
        ("membership", json!({"change": "lost", "incident": "lost"})),
        ("attention", json!({"incident": "lost", "refresh": true})),
        ("decisions", json!({"incident": "lost", "area": AWKWARD})),
        ("issue-owner", json!({"issue": repo.issue(1), "ticket": "lost"})),
        ("ticket", json!({"id": long, "issue": repo.issue(u64::MAX)})),
        ("outbox", write("lost")),
        ("outbox", write(AWKWARD)),
    ];
    let rows = records.iter().enumerate().map(|(key, (kind, body))| {
        let columns = json!({"kind": kind, "key": key.to_string(), "rank": 0, "body": body.to_string()});
        json!({"row": {"table": "records", "columns": columns}})
    });
    let (heading, end) =
        (json!({"perfsheriff_export": {"schema": 1}}), json!({"end": {"rows": records.len()}}));
    let export = [heading].into_iter().chain(rows).chain([end]).join("\n");
    store::import(&database.settings(), Path::new(""), "odd", export.as_bytes()).await.unwrap();

    let batch = database.open().await.batch();
    let incidents = batch.incidents().await.unwrap();
    let ids = |incident: &Incident| incident.changes.iter().map(|change| change.id.0.clone()).collect_vec();
    assert_eq!(ids(&incidents[0]), ["shared+", AWKWARD]);
    assert_eq!(ids(&incidents[1]), ["shared", "twice", "twice+"]);
    assert_eq!(
        incidents.iter().map(|it| (it.sequence, it.filed)).collect_vec(),
        [(1, Some(1)), (2, Some(2))]
    );
    assert_eq!(incidents[0].merged_into, first.merged_into);
    assert_eq!(batch.decisions(&IncidentId("lost".to_owned())).await.unwrap().area.unwrap(), AWKWARD);
    assert_eq!(batch.ticket(&TicketId(long.clone())).await.unwrap().issue, Some(repo.issue(u64::MAX)));
    assert_eq!(batch.ticket_at(&repo.issue(1)).await.unwrap(), None);
    assert_eq!(batch.triage_queue().await.unwrap(), []);
    assert_eq!(batch.waiting_writes().await.unwrap().len(), 2);
    assert_eq!(select(&database, "SELECT body FROM records").await.unwrap(), [r#"{"id":"damaged"}"#]);
}
