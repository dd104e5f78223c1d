//! A story of filing, tagging, a culprit, a split and a job. The bot gets to settle after each act.

use serde_json::json;

use super::ending::Ending;
use super::schedule::{Schedule, TIMEOUT};
use super::stage::Stage;
use crate::support::github::routes::actions::Artifact;
use crate::support::github::{Commit, Pull};
use crate::support::results::{Lab, SETTLE, WARM_UP, commit, commit_time};
use crate::support::sheriff::Sheriff;

const FILED: usize = WARM_UP + SETTLE;
const AREAS: &str = "\
    [[areas]]\nlabel = 'area-Json'\nbenchmarks = ['Acme.Json.*']\nowners = ['@ann']\n\
    [[areas]]\nlabel = 'area-Memory'\nowners = ['@bob']\n";

pub async fn live(schedule: &Schedule) -> Ending {
    let sheriff = Sheriff::with_config(&format!("timeout = '{TIMEOUT}'\n[jobs]\ntimeout = '30d'\n{AREAS}"));
    let github = sheriff.github.clone();
    let (maintainer, pull) = (github.maintainer(), seed_commits(&sheriff));
    let stage = Stage::new(sheriff, schedule, commit_time(FILED + 2 * SETTLE));

    let linux = Lab::linux()
        .step(WARM_UP, "Acme.Json.Reader", 1.5)
        .step(WARM_UP, "Acme.Text.Search.Small", 0.5)
        .step(FILED, "Acme.Net.Socket", 2.0)
        .step(FILED + SETTLE, "Acme.Json.Reader", 1.0);
    let windows = linux.clone().on("lab-2", "windows", "arm64");
    stage.sheriff.measure(&linux, 0..FILED);
    stage.settle_until_day(1).await;

    let json = stage.issue("Regressions in Reader");
    stage.sheriff.measure(&linux, FILED..FILED + SETTLE);
    stage.sheriff.measure(&windows, 0..FILED + SETTLE);
    maintainer.comment(json, &format!("/perf culprit #{pull}"));
    github.person("eve").comment(json, "/perf noise");
    github.person("sam").comment(json, "/perf subscribe Memory");
    stage.settle_until_day(2).await;

    let net = stage.issue("Regressions in Socket");
    maintainer.add_label(json, "area-Memory");
    maintainer.edit(json, json!({"title": "Parsing is slower"}));
    maintainer.comment(net, "/perf split *.Large");
    maintainer.comment(pull, "/perf bench");
    stage.settle_until_day(3).await;

    finish_the_job(&stage.sheriff);
    maintainer.comment(net, "/perf noise *.Small\n/perf accept *.Medium");
    stage.sheriff.measure(&linux, FILED + SETTLE..FILED + 2 * SETTLE);
    stage.sheriff.measure(&windows, FILED + SETTLE..FILED + 2 * SETTLE);
    stage.settle_until_day(12).await;

    // By now the improvement has gone untouched for a week.
    stage.settle_until_day(13).await;
    stage.end().await
}

/// Returns the pull request that brought the first regression.
fn seed_commits(sheriff: &Sheriff) -> u64 {
    for number in 0..FILED + 2 * SETTLE {
        let (sha, message, time) = (commit(number), format!("Change {number}"), commit_time(number));
        sheriff.github.push(Commit { sha, message, time, ..Commit::default() });
    }
    let (base, head) = (commit(WARM_UP - 1), commit(WARM_UP));
    let pull = Pull { base, merged_as: Some(head.clone()), head, ..Pull::default() };
    sheriff.github.person("pat").open_pull("Simpler parsing", pull)
}

fn finish_the_job(sheriff: &Sheriff) {
    let base = [100.0, 101.0, 99.0, 100.5, 99.5, 100.0];
    let head = base.map(|time| time * 1.5);
    let series = json!({"benchmark": "Acme.Json.Reader.Small", "metric": "time", "unit": "ns", "base": base, "head": head});
    let outcome = json!({"machine": ["Ubuntu 24.04"], "measurements": {"series": [series]}}).to_string();
    for dispatch in sheriff.github.dispatches() {
        sheriff.github.update_workflow_run(dispatch.run, |run| {
            run.conclusion = Some("success".into());
            run.artifacts = vec![Artifact::zip("perfsheriff-outcome", &[("outcome.json", &outcome)])];
        });
    }
}
