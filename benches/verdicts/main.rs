//! How often `compare` is wrong, and how often it finds a slowdown, on simulated launches.
//!
//! `cargo bench --bench verdicts [-- TRIALS [LARGEST_SUITE [PLAN]]]`, where a plan is such as `Fixed(3, 3)`.

mod simulation;

use itertools::Itertools;
use simulation::{Noise, Plan, Scenario};

const SUITES: [usize; 4] = [1, 10, 100, 1000];

fn main() {
    let arguments = std::env::args().skip(1).filter(|argument| argument != "--bench").collect_vec();
    let number = |place: usize| arguments.get(place).map_or(1000, |it| it.parse::<u64>().expect("a number"));
    let trials = number(0);
    let suites = SUITES.into_iter().filter(|&size| size as u64 <= number(1)).collect_vec();
    let table = |title: &str, plan: Plan, share: &dyn Fn(Scenario) -> f64| {
        if arguments.get(2).is_none_or(|wanted| format!("{plan:?}").contains(wanted.as_str())) {
            print_table(title, plan, &suites, share);
        }
    };
    let fixed = [(6, 6), (4, 4), (3, 3), (2, 2), (3, 10)].map(|(base, head)| Plan::Fixed(base, head));
    for plan in fixed.into_iter().chain([Plan::UntilClear].into_iter().chain([1, 2, 3].map(Plan::Stored))) {
        table("False verdicts", plan, &|scenario| scenario.false_verdicts(trials));
    }
    for (plan, slowdown) in [
        (Plan::Fixed(6, 6), 1.1),
        (Plan::Fixed(4, 4), 1.2),
        (Plan::Fixed(3, 3), 1.5),
        (Plan::Fixed(2, 2), 4.0),
        (Plan::Stored(3), 1.5),
        (Plan::Stored(2), 1.5),
    ] {
        table(&format!("A ratio of {slowdown} found"), plan, &|scenario| {
            scenario.power(trials / 2, slowdown)
        });
    }
}

fn print_table(title: &str, plan: Plan, suites: &[usize], share: &dyn Fn(Scenario) -> f64) {
    println!("\n{title}, {plan:?}, by the number of benchmarks");
    println!("{:12}{}", "", suites.iter().map(|size| format!("{size:8}")).join(""));
    for noise in Noise::ALL {
        let cell = |&benchmarks| format!("{:7.1}%", 100.0 * share(Scenario { noise, benchmarks, plan }));
        println!("{:12}{}", format!("{noise:?}"), suites.iter().map(cell).join(""));
    }
}
