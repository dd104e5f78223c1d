use perfsheriff::config::Config;
use perfsheriff::ingest::sources::{Polled, Status};
use serde_json::json;

use super::*;
use crate::support::binary::succeed;

#[tokio::test]
async fn only_what_is_new_or_changed_is_read() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux(), 0..3);
    assert_eq!(poll(&sheriff).await, Polled { files: 3, runs: 3, new_runs: 3, ..Polled::default() });
    assert_eq!(poll(&sheriff).await, Polled::default());

    let path = sheriff.path("results/lab-1-2.json");
    let modified = path.metadata().unwrap().modified().unwrap();
    write(&path, &summary(2).replace(&commit(2), &commit(3)));
    fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(poll(&sheriff).await, Polled { files: 1, runs: 1, new_runs: 1, ..Polled::default() });
}

#[tokio::test]
async fn a_bad_file_is_reported_once_and_read_when_mended() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux(), 0..1);
    write(&sheriff.path("results/cut.json"), &summary(1)[..200]);
    let first = run_once(&sheriff, &[]);
    assert_eq!((first.code, first.stderr.matches("cut.json").count()), (0, 1), "{}", first.stderr);
    assert!(first.stderr.contains("line 1") && first.stderr.contains("1 new run"), "{}", first.stderr);
    assert!(!run_once(&sheriff, &[]).stderr.contains("cut.json"));
    write(&sheriff.path("results/cut.json"), &summary(1));
    assert_eq!(poll(&sheriff).await.new_runs, 1);
}

#[tokio::test]
async fn a_dry_run_leaves_a_bad_file_to_be_reported() {
    let sheriff = Sheriff::new();
    write(&sheriff.path("results/cut.json"), &summary(1)[..200]);
    succeed(&mut sheriff.command(&["run", "--once", "--dry-run"]));
    assert_eq!(poll(&sheriff).await.bad_files, 1);
}

#[tokio::test]
async fn an_asv_file_is_read_again_when_its_companion_comes() {
    let sheriff = Sheriff::new();
    let file = json!({
        "version": 2, "commit_hash": commit(0), "date": commit_time(0).as_millisecond(), "params": { "machine": "m" },
        "result_columns": ["result"], "results": { "a.track_size": [[5]] },
    });
    write(&sheriff.path("results/m/a.json"), &file.to_string());
    poll(&sheriff).await;
    write(&sheriff.path("results/benchmarks.json"), r#"{"a.track_size": {"unit": "bytes"}, "version": 2}"#);
    poll(&sheriff).await;
    assert_eq!(stored_runs(&sheriff).await.last().unwrap().benchmarks[0].metrics[0].unit, "bytes");
    assert_eq!(poll(&sheriff).await, Polled::default());
}

#[tokio::test]
async fn facts_come_from_the_path_and_the_config() {
    let source = "[[sources]]\nkind = 'directory'\npath = 'site'\nfiles = '{os}/{machine}/data.js'\nfacts = { arch = 'aarch64', Jit = 'on' }";
    let sheriff = Sheriff::with_config(source);
    write(&sheriff.path("site/Linux/big/data.js"), &data_js("a", "ns", &[1.0]));
    write(&sheriff.path("site/data.js"), &data_js("a", "ns", &[2.0]));
    poll(&sheriff).await;
    let run = only(stored_runs(&sheriff).await);
    assert_eq!(json!(run.machine), json!({ "name": "big", "os": "linux", "arch": "arm64" }));
    assert_eq!(run.config["Jit"], "on");
}

#[tokio::test]
async fn a_failing_source_stops_no_other_and_is_remembered() {
    let sheriff = Sheriff::with_config("[[sources]]\nkind = 'directory'\npath = 'missing'");
    sheriff.measure(&Lab::linux(), 0..1);
    let polled = poll(&sheriff).await;
    assert_eq!((polled.failed_sources, polled.new_runs), (1, 1));
    let statuses: Vec<Status> = sheriff.bot().await.store.batch().all().await.unwrap();
    let failing: Vec<_> =
        statuses.iter().filter(|status| status.failing).map(|status| &status.label).collect();
    assert_eq!(failing, ["directory missing"]);
}

#[test]
fn a_wrong_source_is_refused_with_its_cause() {
    for (keys, cause) in [
        ("kind = 'directory'\npth = 'a'", "did you mean `path`"),
        ("kind = 'direktory'", "did you mean `directory`"),
        ("kind = 'http'", "needs `url`"),
        ("kind = 'directory'\npath = 'a'\nworkflow = 'b'", "takes no `workflow`"),
        ("kind = 'git'\nbranch = '--all'", "no name of a branch"),
        ("kind = 'git'\nbranch = 'a'\nurl = 'https://ann:pw@git.example/a'", "use `token_env`"),
        ("kind = 'bucket'\nurl = 'ftp://a/b'", "s3://"),
    ] {
        let error = Config::parse(&format!("[[sources]]\n{keys}"), Path::new(""), []).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
