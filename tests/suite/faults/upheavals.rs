//! A story of a rebase, discarded runs, benchmarks that fail, go and get new names, and a silent platform.

use std::ops::Range;

use serde_json::json;

use super::ending::Ending;
use super::schedule::{Schedule, TIMEOUT};
use super::stage::Stage;
use crate::support::github::Commit;
use crate::support::results::{Lab, commit, commit_time};
use crate::support::sheriff::Sheriff;

const ALIAS: &str = "[[aliases]]\nfrom = { benchmark = 'Acme.Old.*' }\nto = { benchmark = 'Acme.New.*' }";
/// What a rebase adds to a commit's number to give its hash.
const REBASED: usize = 1000;

/// `renamed` is what one class is called.
fn lab(renamed: &str) -> Lab {
    let classes = ["Rebased", "Removed", "Wrong", renamed, "Broken", "Calm", "Still"];
    let names = classes.iter().flat_map(|class| ["A", "B"].map(|case| format!("Acme.{class}.{case}")));
    let mut lab = Lab::with_benchmarks(names)
        .step(18, "Acme.Removed", 1.4)
        .step(26, "Acme.Rebased", 1.5)
        .step(50, &format!("Acme.{renamed}"), 1.3)
        .step(56, "Acme.Rebased", 1.0)
        .step(72, &format!("Acme.{renamed}"), 1.0);
    lab.missing.extend(["Acme.Removed.A", "Acme.Removed.B"].map(|name| (name.to_owned(), 46..99)));
    lab.missing.insert("Acme.Broken.A".to_owned(), 60..99);
    lab
}

/// Pushes those commits and measures them.
fn grow(sheriff: &Sheriff, labs: &[&Lab], numbers: Range<usize>, offset: usize) {
    for number in numbers {
        let (sha, message, time) = (commit(number + offset), format!("Change {number}"), commit_time(number));
        for lab in labs {
            let mut run = lab.run(number);
            run["commit"] = json!(sha);
            run["failed"] = json!(Vec::from_iter((number >= 60).then_some("Acme.Broken.A")));
            sheriff.add_run(&format!("{}-{sha}", lab.machine()), &run);
        }
        sheriff.github.push(Commit { sha, message, time, ..Commit::default() });
    }
}

pub async fn live(schedule: &Schedule) -> Ending {
    let config = format!("timeout = '{TIMEOUT}'\n");
    let stage = Stage::new(Sheriff::with_config(&config), schedule, commit_time(84));
    let (sheriff, maintainer) = (&stage.sheriff, stage.sheriff.github.maintainer());
    let (linux, windows) = (lab("Old"), Lab::with_benchmarks(["Acme.Calm.A"]).on("lab-2", "windows", "x64"));
    grow(sheriff, &[&linux, &windows], 0..36, 0);
    stage.settle_until_day(1).await;

    maintainer.comment(stage.issue("Regressions in Rebased"), "/perf noise *.A");
    stage.settle_until_day(2).await;

    sheriff.github.set_branch("main", &commit(23));
    grow(sheriff, &[&linux, &windows], 24..40, REBASED);
    stage.settle_until_day(3).await;

    grow(sheriff, &[&linux.clone().step(40, "Acme.Wrong", 1000.0), &windows], 40..46, REBASED);
    stage.settle_until_day(4).await;

    let discard = format!("/perf discard {}..{} on lab-1", commit(REBASED + 40), commit(REBASED + 45));
    maintainer.comment(stage.issue("Regressions in Wrong"), &discard);
    stage.settle_until_day(5).await;

    grow(sheriff, &[&linux], 46..70, REBASED);
    stage.settle_until_day(6).await;

    maintainer.comment(stage.issue("Regressions in Old"), "/perf accept Acme.Old.A");
    maintainer.close(stage.issue("failing"), "not_planned");
    stage.settle_until_day(7).await;

    sheriff.configure(&format!("{config}{ALIAS}"));
    stage.settle_until_day(8).await;

    grow(sheriff, &[&lab("New")], 70..84, REBASED);
    stage.settle_until_day(9).await;
    stage.end().await
}
