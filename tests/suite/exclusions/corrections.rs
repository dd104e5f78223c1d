//! A file that changes its numbers.

use std::fs;

use itertools::Itertools;

use super::*;
use crate::support::binary::succeed;
use crate::support::database::{Database, on_both_databases};

#[tokio::test]
async fn corrected_files_replace_their_runs_and_retract_the_issue() {
    for loses_database in [false, true] {
        let (_project, sheriff) = with_data_branch();
        file_wrong_runs(&sheriff).await;
        if loses_database {
            sheriff.delete_database();
        }
        sheriff.measure(&Lab::linux(), WRONG);
        sheriff.tick().await;
        assert_eq!((counted_runs(&sheriff).await, are_open(&sheriff)), (WRONG.end, vec![false]));
        assert!(next_comment(&sheriff, 1).starts_with("**The results were corrected.**"));
        assert_survives_the_database(&sheriff).await;
        remove_results(&sheriff);
        assert_survives_the_database(&sheriff).await;
    }
}

#[tokio::test]
async fn a_correction_changes_the_size_of_a_change_and_can_be_taken_back() {
    let sheriff = Sheriff::new();
    file_wrong_runs(&sheriff).await;
    let wrong_title = sheriff.github.issue(1).title;
    sheriff.measure(&Lab::linux().step(WRONG.start, READER, 1.5), WRONG);
    sheriff.tick().await;
    let title = sheriff.github.issue(1).title;
    assert!(title.contains("up to 1.5") && are_open(&sheriff) == [true], "{title}");

    sheriff.measure(&Lab::linux().step(WRONG.start, READER, 1000.0), WRONG);
    sheriff.tick().await;
    assert_eq!((sheriff.github.issue(1).title, counted_runs(&sheriff).await), (wrong_title, WRONG.end));
}

#[tokio::test]
async fn a_false_recovery_is_taken_back() {
    let sheriff = Sheriff::new();
    let lab = sheriff.file_a_regression().await;
    sheriff.measure(&lab, 34..70);
    sheriff.measure(&Lab::linux(), 70..76);
    sheriff.tick().await;
    assert!(next_comment(&sheriff, 1).starts_with("**Recovered.**"));
    sheriff.measure(&lab, 70..76);
    sheriff.tick().await;
    assert_eq!(are_open(&sheriff), [true]);
    assert_survives_the_database(&sheriff).await;
}

#[tokio::test]
async fn other_files_other_platforms_added_lines_and_ingested_runs_are_kept() {
    let (_project, sheriff) = with_data_branch();
    let run = |factor: f64| Lab::linux().step(0, READER, factor).run(0);
    let write = |name: &str, runs: &[serde_json::Value]| {
        fs::write(sheriff.path(name), runs.iter().join("\n")).unwrap()
    };
    write("results/a.jsonl", &[run(1.0)]);
    write("results/b.jsonl", &[run(1.1)]);
    sheriff.tick().await;
    write("results/a.jsonl", &[run(1.0), run(1.2)]);
    write("results/b.jsonl", &[Lab::linux().on("lab-2", "linux", "arm64").run(0)]);
    for factor in [1.3, 1.4] {
        write("upload.json", &[run(factor)]);
        succeed(&mut sheriff.command(&["ingest", "upload.json"]));
    }
    sheriff.tick().await;
    assert_eq!(counted_runs(&sheriff).await, 6);
    remove_results(&sheriff);
    assert_survives_the_database(&sheriff).await;
}

on_both_databases!(a_correction_counts_once_under_an_alias_and_in_a_pool);

async fn a_correction_counts_once_under_an_alias_and_in_a_pool(database: Database) {
    let sheriff = database.sheriff("[[aliases]]\nfrom = { benchmark = 'old' }\nto = { benchmark = 'new' }");
    let run =
        |name: &str, host: &str, number| Lab::with_benchmarks([name]).on(host, "linux", "x64").run(number);
    (0..12).for_each(|number| {
        sheriff.add_run(&number.to_string(), &run("old", &format!("pod-{number}"), number))
    });
    let lasting = |name: &str| Lab::with_benchmarks([name]).on("lab-2", "linux", "arm64").run(0);
    sheriff.add_run("lasting", &lasting("old"));
    sheriff.tick().await;
    sheriff.add_run("lasting", &lasting("new"));
    sheriff.tick().await;
    assert_eq!(counted_runs(&sheriff).await, 13);
    sheriff.add_run("11", &run("old", "pod-99", 11));
    sheriff.tick().await;
    assert_eq!(counted_runs(&sheriff).await, 13);
}
