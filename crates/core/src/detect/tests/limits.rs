//! Which steps matter, and which metrics may file.

use super::Lab;
use crate::detect::{Override, Settings};
use crate::model::{Pattern, Series};

fn is_raised(unit: &str, before: f64, after: f64) -> bool {
    let mut lab = Lab::new(1, 1);
    lab.series[0].unit = unit.to_owned();
    lab.feed(30, |_| before);
    lab.feed(15, |_| after);
    !lab.changes.is_empty()
}

#[test]
fn a_step_must_matter() {
    assert!(is_raised("ns", 100.0, 105.5) && !is_raised("ns", 100.0, 104.5));
    assert!(is_raised("ns", 2.0, 3.1) && !is_raised("ns", 0.2, 0.9));
    assert!(is_raised("bytes", 1000.0, 1012.0) && !is_raised("bytes", 1000.0, 1008.0));
    assert!(is_raised("score", 0.2, 0.9) && !is_raised("bytes/s", 1000.0, 1030.0));
}

#[test]
fn twins_of_the_main_metric_do_not_file() {
    let may_file = |settings: &Settings, metric: &str, unit: &str| {
        settings.may_file(&Series { metric: metric.to_owned(), unit: unit.to_owned(), ..Series::default() })
    };
    let usual = Settings::default();
    assert!(may_file(&usual, "allocated", "bytes") && may_file(&usual, "instructions", "count"));
    assert!(!may_file(&usual, "cpu_time", "ns") && !may_file(&usual, "gc.alloc.rate", "MB/sec"));
    let chosen = Settings { metrics: Some(vec![Pattern::new("cpu_*")]), ..usual };
    assert!(may_file(&chosen, "cpu_time", "ns") && !may_file(&chosen, "allocated", "bytes"));
}

#[test]
fn the_last_override_that_sets_a_key_wins() {
    let entry = |glob: &str, threshold, min_ns| Override {
        benchmarks: vec![Pattern::new(glob)],
        threshold,
        min_ns,
        ..Override::default()
    };
    let overrides = vec![entry("*", Some(0.1), Some(5.0)), entry("Class1.*", Some(0.3), None)];
    let (settings, lab) = (Settings { overrides, ..Settings::default() }, Lab::new(2, 1));
    let limits = Vec::from_iter(
        lab.series.iter().map(|series| settings.limits(series)).map(|l| (l.relative, l.absolute)),
    );
    assert_eq!(limits, [(0.1, 5.0), (0.3, 5.0)]);
    let wrong = Settings { overrides: vec![entry("*", Some(-1.0), None)], ..Settings::default() };
    assert_eq!(
        wrong.validate().unwrap_err(),
        "`detect.overrides[0].threshold` must be a number that is 0 or more"
    );
}
