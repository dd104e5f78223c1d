//! A row has one state, wherever it is shown.

use std::fs;

use crate::support::binary::succeed;
use crate::support::results::{SETTLE, WARM_UP};
use crate::support::sheriff::{Sheriff, visible};

const END: usize = WARM_UP + SETTLE;

#[tokio::test]
async fn a_verdict_on_a_recovered_row_is_its_state_in_the_issue_the_status_and_the_report() {
    for (command, state) in [("noise", "noise"), ("accept", "accepted")] {
        let sheriff = Sheriff::new();
        let lab = sheriff.file_a_regression().await.step(END, "Acme.Json.Reader.Small", 1.0);
        sheriff.measure(&lab, END..END + SETTLE);
        sheriff.tick().await;
        assert!(sheriff.github.issue(1).body.contains("recovered in"));

        let mut reply = String::new();
        for text in [format!("/perf {command} *Small"), "/perf status".to_owned()] {
            sheriff.github.maintainer().comment(1, &text);
            sheriff.tick().await;
            reply = visible(&sheriff.github.next_comment(1));
        }
        for text in [reply, visible(&sheriff.github.issue(1).body)] {
            let is_row = |line: &&str| line.starts_with('|') && line.contains("Reader.Small");
            assert!(text.lines().find(is_row).unwrap().contains(state), "{text}");
            assert!(!text.contains("recovered in") && !text.contains("**Recovered"), "{text}");
        }
        succeed(&mut sheriff.command(&["report", "--out", "site"]));
        let page = fs::read_to_string(sheriff.path("site/incidents/1.html")).unwrap();
        assert!(page.contains(&format!("badge {state}")) && !page.contains("badge recovered"), "{page}");
    }
}
