//! How often `compare` is wrong, and how often it finds a slowdown, on simulated launches.
//!
//! `cargo bench --bench verdicts [-- TRIALS]`

mod simulation;

use itertools::Itertools;
use simulation::{Noise, Plan, Scenario};

const SUITES: [usize; 4] = [1, 10, 100, 1000];

fn main() {
    let trials = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1000);
    let fixed = [(6, 6), (4, 4), (3, 3), (2, 2), (3, 10)].map(|(base, head)| Plan::Fixed(base, head));
    for plan in fixed.into_iter().chain([Plan::UntilClear].into_iter().chain([1, 2, 3].map(Plan::Stored))) {
        table("False verdicts", plan, |scenario| scenario.false_verdicts(trials));
    }
    for (plan, slowdown) in [
        (Plan::Fixed(6, 6), 1.1),
        (Plan::Fixed(4, 4), 1.2),
        (Plan::Fixed(3, 3), 1.5),
        (Plan::Fixed(2, 2), 4.0),
        (Plan::Stored(3), 1.5),
        (Plan::Stored(2), 1.5),
    ] {
        table(&format!("A ratio of {slowdown} found"), plan, |scenario| scenario.power(trials / 2, slowdown));
    }
}

fn table(title: &str, plan: Plan, share: impl Fn(Scenario) -> f64) {
    println!("\n{title}, {plan:?}, by the number of benchmarks");
    println!("{:12}{}", "", SUITES.iter().map(|size| format!("{size:8}")).join(""));
    for noise in Noise::ALL {
        let cell = |&benchmarks| format!("{:7.1}%", 100.0 * share(Scenario { noise, benchmarks, plan }));
        println!("{:12}{}", format!("{noise:?}"), SUITES.iter().map(cell).join(""));
    }
}
