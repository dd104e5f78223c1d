//! Whole lives of issues while GitHub fails, the bot is stopped, and its database is lost or replaced by
//! an earlier one. One schedule deletes the database after every tick, and each seed is another. All must
//! end as the run without faults does.
//!
//! `FAULT_SCHEDULES=1000 cargo test --release --test suite faults -- --nocapture` runs that many, and
//! `FAULT_SEED` sets the first.

mod ending;
mod life;
mod schedule;
mod stage;
mod upheavals;
mod verdicts;

use std::collections::BTreeMap;

use ending::Ending;
use schedule::Schedule;

const QUICK_SHARE: u64 = 2;

#[tokio::test]
async fn every_schedule_ends_as_the_faultless_run_does() {
    let expected = life::live(&Schedule::faultless()).await;
    insta::assert_snapshot!(expected.outline);
    assert_all_end_as(&expected, life::live).await;
}

#[tokio::test]
async fn verdicts_keep_their_place_in_history_under_every_schedule() {
    let expected = verdicts::live(&Schedule::faultless()).await;
    insta::assert_snapshot!(expected.outline);
    assert_all_end_as(&expected, verdicts::live).await;
}

#[tokio::test]
async fn a_history_and_a_suite_that_change_end_alike_under_every_schedule() {
    let expected = upheavals::live(&Schedule::faultless()).await;
    insta::assert_snapshot!(expected.outline);
    assert_all_end_as(&expected, upheavals::live).await;
}

async fn assert_all_end_as(expected: &Ending, live: impl AsyncFn(&Schedule) -> Ending) {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, count) = (number("FAULT_SEED", 1), number("FAULT_SCHEDULES", QUICK_SHARE));
    let seeded = (first..first + count).map(|seed| (format!("seed {seed}"), Schedule::seeded(seed)));
    let forgetful = ("the schedule that loses every database".to_owned(), Schedule::forgetful());

    let mut tally: BTreeMap<&str, usize> = BTreeMap::new();
    let mut diverged = Vec::new();
    for (name, schedule) in [forgetful].into_iter().chain(seeded) {
        let ending = live(&schedule).await;
        let (wanted, found) = (expected.outline.clone() + &expected.texts, ending.outline + &ending.texts);
        if wanted != found {
            let difference = similar::TextDiff::from_lines(&wanted, &found).unified_diff().to_string();
            println!("{name} ends otherwise:\n{difference}\n{:?}", schedule.history());
            diverged.push(name);
        }
        for (kind, _) in schedule.history() {
            *tally.entry(kind).or_default() += 1;
        }
    }
    assert_eq!(diverged, Vec::<String>::new());
    println!("{count} seeded schedules ended as the faultless run does. Faults: {tally:?}");
    assert!(tally.values().sum::<usize>() as u64 >= count, "the schedules must hold faults");
}
