//! The data branch.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use perfsheriff::state::journal;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha512};

use crate::sources::{poll, stored_runs, summary, write};
use crate::support::binary::succeed;
use crate::support::project::Project;
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::sheriff::Sheriff;

pub fn archiving() -> (Project, Sheriff, String) {
    let project = Project::new();
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    project.commit("1", "Start");
    let config = format!("[archive]\nbranch = 'data'\nurl = 'file://{}'\n", project.repository().display());
    (project, Sheriff::with_config(&config), config)
}

fn lose_all_but_the_branch(sheriff: &Sheriff) {
    sheriff.delete_database();
    fs::remove_dir_all(sheriff.path("results")).unwrap();
    fs::create_dir(sheriff.path("results")).unwrap();
}

#[tokio::test]
async fn the_database_is_rebuilt_from_the_branch_and_nothing_is_written_twice() {
    let (project, sheriff, _) = archiving();
    let lab = sheriff.file_a_regression().await;
    write(&sheriff.path("one.json"), &lab.run(WARM_UP + SETTLE).to_string());
    succeed(&mut sheriff.command(&["ingest", "one.json"]));
    sheriff.tick().await;
    sheriff.assert_idle().await;
    let log = || project.git(&["log", "--format=%s", "--diff-filter=A", "data", "--", "runs"]);
    assert_eq!(log(), format!("Add 1 run\nAdd {} runs", WARM_UP + SETTLE));

    let (before, tip) = (stored_runs(&sheriff).await, project.git(&["rev-parse", "data"]));
    lose_all_but_the_branch(&sheriff);
    sheriff.tick().await;
    let after = stored_runs(&sheriff).await;
    assert!(after.len() == before.len() && before.iter().all(|run| after.contains(run)));
    assert_eq!((sheriff.github.issues().len(), project.git(&["rev-parse", "data"])), (1, tip));
}

#[tokio::test]
async fn a_dry_run_publishes_nothing_and_the_next_tick_does() {
    let (project, sheriff, _) = archiving();
    sheriff.measure(&Lab::linux(), 0..2);
    succeed(&mut sheriff.command(&["run", "--once", "--dry-run"]));
    assert_eq!(project.git(&["branch", "--list", "data"]), "");
    for _ in ["new", "deleted"] {
        poll(&sheriff).await;
        assert_eq!(project.git(&["log", "--format=%s", "data", "--"]), "Add 2 runs");
        project.git(&["branch", "-D", "data"]);
    }
}

#[tokio::test]
async fn a_refused_push_loses_nothing() {
    let (project, sheriff, _) = archiving();
    project.git(&["config", "receive.hideRefs", "refs/heads/data"]);
    write(&sheriff.path("results/0.json"), &summary(0));
    assert_eq!(poll(&sheriff).await.failed_sources, 1);
    project.git(&["config", "--unset", "receive.hideRefs"]);
    assert_eq!(poll(&sheriff).await.failed_sources, 0);
    assert_eq!(project.git(&["log", "--format=%s", "data", "--"]), "Add 1 run");
}

#[tokio::test]
async fn the_branch_keeps_runs_as_they_came_so_that_any_alias_applies_to_a_rebuild() {
    let (project, sheriff, config) = archiving();
    let alias =
        |to| format!("{config}[[aliases]]\nfrom = {{ benchmark = 'old' }}\nto = {{ benchmark = '{to}' }}");
    sheriff.configure(&alias("first"));
    sheriff.measure(&Lab::with_benchmarks(["old"]), 0..2);
    succeed(&mut sheriff.command(&["ingest", "results"]));
    sheriff.tick().await;
    let commits = project.git(&["rev-list", "--count", "data", "--"]);
    lose_all_but_the_branch(&sheriff);
    for (config, name) in [(alias("new"), "new"), (config.clone(), "old")] {
        sheriff.configure(&config);
        sheriff.tick().await;
        let names: Vec<String> =
            stored_runs(&sheriff).await.iter().map(|run| run.benchmarks[0].name.clone()).collect();
        assert_eq!(names, [name, name]);
    }
    assert_eq!(project.git(&["rev-list", "--count", "data", "--"]), commits);
}

#[test]
fn an_empty_database_judges_nothing_while_the_branch_cannot_be_read() {
    let sheriff = Sheriff::with_config("[archive]\nbranch = 'data'\nurl = 'missing.git'");
    sheriff.measure(&Lab::linux().step(WARM_UP, "Acme.Json.Reader", 1.5), 0..WARM_UP + SETTLE);
    assert_eq!(crate::sources::run_once(&sheriff, &[]).code, 1);
    assert!(sheriff.github.issues().is_empty());
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note(String);

impl journal::Entry for Note {
    const KIND: &'static str = "note";
}

async fn notes(sheriff: &Sheriff) -> Vec<Note> {
    let store = sheriff.bot().await.store;
    let notes = journal::entries(&store.batch()).await.unwrap();
    store.close().await;
    notes
}

#[tokio::test]
async fn the_journal_outlives_the_database_and_is_never_read_as_results() {
    let (project, sheriff, _) = archiving();
    sheriff.measure(&Lab::linux(), 0..2);
    let store = sheriff.bot().await.store;
    let mut batch = store.batch();
    for _ in ["once", "again"] {
        journal::record(&mut batch, &Note(summary(7))).unwrap();
    }
    batch.commit().await.unwrap();
    store.close().await;
    succeed(&mut sheriff.command(&["run", "--once", "--dry-run"]));
    assert_eq!(project.git(&["branch", "--list", "data"]), "");

    for _ in ["new", "deleted"] {
        project.git(&["update-ref", "-d", "refs/heads/data"]);
        sheriff.tick().await;
        sheriff.tick().await;
        assert_eq!(project.git(&["log", "--format=%s", "data", "--", "runs"]), "Add 2 runs");
    }
    let tip = project.git(&["rev-parse", "data"]);
    lose_all_but_the_branch(&sheriff);
    assert_eq!(sheriff.tick().await.polled.bad_files, 0);
    assert_eq!((notes(&sheriff).await, stored_runs(&sheriff).await.len()), (vec![Note(summary(7))], 2));
    assert_eq!(project.git(&["rev-parse", "data"]), tip);
}

#[tokio::test]
#[ignore = "compresses 70 MB, which is slow without optimisation"]
async fn a_run_too_large_for_one_file_lies_in_parts_and_is_read_back_whole() {
    let (project, sheriff, _) = archiving();
    let noise: Vec<u8> = (0..820_000_u32).flat_map(|number| Sha512::digest(number.to_le_bytes())).collect();
    let mut run = Lab::linux().run(0);
    run["benchmarks"][0]["disassembly"] = BASE64_STANDARD.encode(noise).into();
    sheriff.add_run("large", &run);
    poll(&sheriff).await;
    let sizes = project.git(&["ls-tree", "-r", "--format=%(objectsize)", "data"]);
    let sizes: Vec<u64> = sizes.lines().map(|size| size.parse().unwrap()).collect();
    assert!(sizes.len() == 2 && sizes.iter().all(|size| *size < 50 << 20), "{sizes:?}");

    let before = stored_runs(&sheriff).await;
    lose_all_but_the_branch(&sheriff);
    poll(&sheriff).await;
    assert!(stored_runs(&sheriff).await == before);
    assert_eq!(project.git(&["rev-list", "--count", "data", "--"]), "1");
}
