//! `perfsheriff status`.

use serde_json::Value;

use crate::support::binary::{output, succeed};
use crate::support::results::{Lab, SETTLE, WARM_UP};
use crate::support::sheriff::Sheriff;

#[tokio::test]
async fn status_lists_incidents_mutes_sources_and_noise() {
    let sheriff = Sheriff::with_config("[[sources]]\nkind = 'directory'\npath = 'missing'");
    assert_eq!(output(&mut sheriff.command(&["status"])).code, 1);
    let lab = Lab::linux().step(WARM_UP, "Acme.Net", 2.0).step(WARM_UP + 4, "Acme.Text", 1.5);
    sheriff.measure(&lab, 0..WARM_UP + 4 + SETTLE);
    sheriff.tick_with_faults().await;
    for (issue, command) in [(1, "/perf noise"), (2, "/perf mute Acme.Json.* for 30d")] {
        sheriff.github.maintainer().comment(issue, command);
        sheriff.tick_with_faults().await;
        sheriff.github.next_comment(issue);
    }

    let now = sheriff.github.now().to_string();
    let text = succeed(&mut sheriff.command(&["status", "--as-of", &now]));
    insta::assert_snapshot!(text.replace(&sheriff.folder().display().to_string(), ""));
    let json: Value = serde_json::from_str(&succeed(&mut sheriff.command(&["status", "--json"]))).unwrap();
    assert_eq!(
        [&json["issues"], &json["noise_issues"], &json["open_incidents"][0]["issue"]["number"]],
        [2, 1, 2]
    );
    assert_eq!(json["mutes"].as_array().unwrap().len(), 0, "that mute has run out by now");
}

#[tokio::test]
async fn status_and_check_show_a_bad_file_until_it_is_mended() {
    let sheriff = Sheriff::new();
    sheriff.measure(&Lab::linux(), 0..2);
    std::fs::write(sheriff.path("results/cut.json"), r#"{"commit": "abc", "benchmarks": [{"na"#).unwrap();
    sheriff.tick_with_faults().await;
    sheriff.tick_with_faults().await;
    for command in ["status", "check"] {
        let text = succeed(&mut sheriff.command(&[command]));
        assert!(text.contains("cut.json: line 1") && text.contains("truncated"), "{text}");
    }

    sheriff.add_run("cut", &Lab::linux().run(2));
    sheriff.tick().await;
    let json: Value = serde_json::from_str(&succeed(&mut sheriff.command(&["status", "--json"]))).unwrap();
    assert_eq!(json["sources"][0]["bad_files"], serde_json::json!([]));
}
