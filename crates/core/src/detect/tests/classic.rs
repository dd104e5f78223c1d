//! The classic rules.

use super::Lab;
use crate::detect::{Detector, Sample, TTest};
use crate::model::{Better, RuleOutcome};

fn classic(better: Better, levels: &[(f64, usize)]) -> Lab {
    let mut lab = Lab::new(1, 1);
    (lab.settings.detector, lab.series[0].better) = (Detector::Classic, better);
    lab.go_through(levels);
    lab
}

#[test]
fn a_step_is_raised_after_three_check_builds_with_every_rule() {
    let lab = classic(Better::Lower, &[(100.0, 30), (130.0, 20)]);
    assert_eq!((lab.story(), lab.raised_at[0]), (vec!["+30".to_owned()], 32));
    let rules = &lab.changes[0].rules;
    let names = Vec::from_iter(rules.iter().map(|rule| rule.name.as_str()));
    assert_eq!(names, ["base", "checked", "windowed", "change point", "standard deviation", "edge detector"]);
    assert!(rules.iter().all(|rule| rule.outcome == RuleOutcome::Holds && !rule.numbers.is_empty()));
}

#[test]
fn improvements_and_rates_mirror_the_rules() {
    assert_eq!(classic(Better::Lower, &[(100.0, 30), (70.0, 5)]).story(), ["-30"]);
    assert_eq!(classic(Better::Higher, &[(100.0, 30), (70.0, 5)]).story(), ["+30"]);
    assert_eq!(classic(Better::Lower, &[(100.0, 30), (130.0, 10), (100.0, 15)]).story(), ["+30..40"]);
}

#[test]
fn each_rule_can_hold_a_step_back() {
    let too_small = [(0.2, 30), (0.6, 10)];
    let too_short = [(100.0, 30), (130.0, 2), (100.0, 10)];
    let after_a_dip = [(100.0, 30), (80.0, 1), (100.0, 10)];
    let too_scattered = [(100.0, 30), (107.0, 1), (400.0, 1), (107.0, 1)];
    for levels in [&too_small[..], &too_short, &after_a_dip, &too_scattered] {
        assert!(classic(Better::Lower, levels).changes.is_empty(), "{levels:?}");
    }
}

#[test]
fn a_short_history_passes_the_windowed_rule_and_says_so() {
    let lab = classic(Better::Lower, &[(100.0, 3), (130.0, 3)]);
    assert_eq!(lab.changes[0].rules[2].outcome, RuleOutcome::TooFewPoints);
}

#[test]
fn the_t_test_has_welchs_error_and_pooled_freedom() {
    let (before, after) =
        (Sample { mean: 10.0, variance: 4.0, n: 8 }, Sample { mean: 13.0, variance: 2.0, n: 4 });
    let test = TTest::new(before, after).unwrap();
    assert_eq!((test.t, test.relative), (-3.0, -0.3));
    assert!((test.critical + 2.228_138_852).abs() < 1e-6);
}
