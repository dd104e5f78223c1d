//! Compares like with like where the launches ran on different kinds of machine.

use itertools::Itertools;

use super::{Measurements, Side};
use crate::model::Run;

/// How the machines of the two sides differ.
#[derive(Clone, Debug, PartialEq)]
pub enum Mismatch {
    /// No kind of machine ran both sides.
    Disjoint { base: Vec<String>, head: Vec<String> },
    /// The sides ran on different mixes, so only the launches on one kind count.
    Narrowed { kept: String, left_out: Vec<String> },
}

impl Measurements {
    /// Collects the launches. If the sides ran on different mixes of machines, only one kind is kept.
    pub fn of(launches: &[(Side, Vec<Run>)]) -> Self {
        let machines = machines(launches);
        let on = |side: Side| {
            let of_side = launches.iter().zip(&machines).filter(|(launch, _)| launch.0 == side);
            of_side.map(|(_, machine)| machine.clone()).sorted().collect_vec()
        };
        let (base, head) = (on(Side::Base), on(Side::Head));
        let counts =
            |machine: &String| [&base, &head].map(|side| side.iter().filter(|it| *it == machine).count());
        let kinds = machines.iter().unique().collect_vec();
        let is_alike = kinds.iter().map(|kind| counts(kind)).all(|[a, b]| a * head.len() == b * base.len());
        let shared = kinds.iter().copied().filter(|kind| !counts(kind).contains(&0));
        let kept = shared.max_by_key(|kind| counts(kind).iter().product::<usize>()).filter(|_| !is_alike);

        let mismatch = (!is_alike).then(|| match kept {
            Some(kept) => Mismatch::Narrowed {
                kept: kept.clone(),
                left_out: kinds.iter().copied().filter(|kind| *kind != kept).cloned().collect(),
            },
            None => Mismatch::Disjoint {
                base: base.iter().dedup().cloned().collect(),
                head: head.iter().dedup().cloned().collect(),
            },
        });
        let mut measurements = Self { mismatch, ..Self::default() };
        for ((side, runs), machine) in launches.iter().zip(&machines) {
            if kept.is_none_or(|kept| kept == machine) {
                measurements.add(*side, runs);
            }
        }
        measurements
    }
}

/// Each launch's CPU model, architecture and system, as far as all launches tell them.
fn machines(launches: &[(Side, Vec<Run>)]) -> Vec<String> {
    let facts: [fn(&Run) -> Option<&String>; 3] =
        [|run| run.environment.get("cpu"), |run| run.machine.arch.as_ref(), |run| run.machine.os.as_ref()];
    let told = facts.map(|fact| {
        let all: Option<Vec<&String>> = launches.iter().map(|(_, runs)| runs.iter().find_map(fact)).collect();
        all.filter(|all| !all.iter().all_equal())
    });
    (0..launches.len()).map(|launch| told.iter().flatten().map(|all| all[launch]).join(" ")).collect()
}
