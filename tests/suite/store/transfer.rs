//! `export` and `import`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::{AWKWARD, note, notes, put, run, stored_like};
use crate::support::binary::{output, succeed};
use crate::support::database::{Database, on_both_databases};
use crate::support::results::{SETTLE, WARM_UP, commit_time};
use crate::support::sheriff::Sheriff;

on_both_databases!(
    everything_goes_in_and_comes_out_again,
    a_damaged_export_leaves_the_database_empty,
    an_export_shows_one_moment,
    an_issue_lives_on_in_the_new_database,
);

async fn fill(database: &Database) {
    let store = database.open().await;
    store.add_runs(&[run("lab-1", 1), run("lab-1", 2), run("lab-2", 1)]).await.unwrap();
    put(&store, &[note(AWKWARD, i64::MIN)]).await.unwrap();
    store.add_delivery("1", "push", commit_time(0)).await.unwrap();
}

pub async fn export(database: &Database) -> String {
    let mut bytes = Vec::new();
    store::export(&database.settings(), Path::new(""), &mut bytes).await.unwrap();
    String::from_utf8(bytes).unwrap()
}

async fn example() -> String {
    let source = Database::sqlite();
    fill(&source).await;
    export(&source).await
}

pub async fn import(database: &Database, text: &str) -> Result<u64, String> {
    let imported = store::import(&database.settings(), Path::new(""), "backup", text.as_bytes()).await;
    imported.map_err(|error| format!("{error:#}"))
}

pub fn rows(export: &str) -> Vec<&str> {
    export.lines().sorted().collect()
}

async fn everything_goes_in_and_comes_out_again(database: Database) {
    let example = example().await;
    database.open().await.close().await;
    import(&database, &format!("\u{feff}{}", example.replace('\n', "\r\n"))).await.unwrap();
    assert!(import(&database, &example).await.unwrap_err().contains("not empty"));
    assert_eq!(rows(&export(&database).await), rows(&example));

    let store = database.open().await;
    assert_eq!(stored_like(&store, &run("lab-2", 1)).await, [run("lab-2", 1)]);
    assert_eq!(notes(&store).await, [note(AWKWARD, i64::MIN)]);
    assert_eq!(store.add_runs(&[run("lab-1", 2), run("lab-1", 3)]).await.unwrap(), 1);
}

async fn a_damaged_export_leaves_the_database_empty(database: Database) {
    let example = example().await;
    let lines = || example.lines();
    for (damaged, cause) in [
        (String::new(), "not what `perfsheriff export` writes"),
        (example[..example.len() / 2].to_owned(), "cut short"),
        (lines().dropping_back(1).join("\n"), "cut short"),
        (lines().filter(|line| !line.contains("deliveries")).join("\n"), "rows, but"),
        (example.repeat(2), "more follows"),
        (example.replace("\"schema\":", "\"schema\":99"), "a newer perfsheriff"),
        (example.replace("\"deliveries\"", "\"runs; --\""), "not what `perfsheriff export` writes"),
        (example.replace("\"event\"", "\"event\\\") --\""), "not what `perfsheriff export` writes"),
    ] {
        let error = import(&database, &damaged).await.unwrap_err();
        assert!(error.starts_with("backup") && error.contains(cause), "{cause}: {error}");
    }
    import(&database, &example).await.unwrap();
}

/// Has another run stored as soon as the export begins to arrive.
struct Interrupting<'a>(&'a Database, Vec<u8>);

impl Write for Interrupting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.1.is_empty() {
            let add = async || self.0.open().await.add_runs(&[run("lab-3", 7)]).await.unwrap();
            let runtime = || tokio::runtime::Runtime::new().unwrap();
            std::thread::scope(|scope| scope.spawn(|| runtime().block_on(add())).join().unwrap());
        }
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn an_export_shows_one_moment(database: Database) {
    fill(&database).await;
    let (before, mut during) = (export(&database).await, Interrupting(&database, Vec::new()));
    store::export(&database.settings(), Path::new(""), &mut during).await.unwrap();
    assert_eq!(rows(std::str::from_utf8(&during.1).unwrap()), rows(&before));
    assert!(export(&database).await.len() > before.len());
}

async fn an_issue_lives_on_in_the_new_database(database: Database) {
    let (sheriff, end) = (Sheriff::new(), WARM_UP + SETTLE);
    let lab = sheriff.file_a_regression().await.step(end, "Acme.Json.Reader", 1.0);
    succeed(&mut sheriff.command(&["export", "backup.jsonl"]));
    sheriff.configure(&database.config(""));
    succeed(&mut sheriff.command(&["import", "backup.jsonl"]));

    let summary = sheriff.tick().await;
    assert_eq!((summary.polled.new_runs, summary.new_changes), (0, 0));
    sheriff.assert_idle().await;
    sheriff.measure(&lab, end..end + SETTLE);
    sheriff.tick().await;
    assert!(sheriff.github.next_comment(1).contains("Recovered"));
    assert_eq!(sheriff.github.issues().len(), 1);
}

#[tokio::test]
async fn an_export_that_fails_overwrites_nothing() {
    let sheriff = Sheriff::new();
    fs::write(sheriff.path("backup.jsonl"), "yesterday's").unwrap();
    assert!(output(&mut sheriff.command(&["export", "backup.jsonl"])).stderr.contains("there is none"));
    assert_eq!(fs::read_to_string(sheriff.path("backup.jsonl")).unwrap(), "yesterday's");

    sheriff.tick().await;
    assert_eq!(output(&mut sheriff.command(&["export", "perfsheriff.db"])).code, 1);
    sheriff.assert_idle().await;
}
