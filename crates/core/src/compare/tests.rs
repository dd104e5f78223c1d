use super::*;
use crate::model::{Benchmark, Metric, Run};

const BASE: [f64; 6] = [100.0, 102.0, 98.0, 101.0, 99.0, 100.5];

fn measured(base: &[f64], head: &[f64]) -> Measured {
    Measured { base: base.to_vec(), head: head.to_vec(), ..Measured::default() }
}

fn bytes(base: &[f64], head: &[f64]) -> Measured {
    Measured { unit: "bytes".to_owned(), ..measured(base, head) }
}

fn judged(measured: Measured) -> Row {
    let measurements = Measurements { series: vec![measured], ..Measurements::default() };
    compare(&measurements, &Settings::default(), RISK).remove(0)
}

fn close(found: f64, expected: f64) -> bool {
    (found - expected).abs() < 1e-4
}

#[test]
fn a_lone_benchmark_gets_students_interval() {
    // Logarithms -0.01, 0, 0.01 twice a side: a deviation of √(0.0008 / 10); t(10) at 3% is 2.5275.
    let base = [-0.01f64, 0.0, 0.01, -0.01, 0.0, 0.01].map(f64::exp);
    let row = judged(measured(&base, &base.map(|value| value * 1.005)));
    let margin = 2.5275 * (0.0008f64 / 10.0 / 3.0).sqrt();
    let [low, high] = row.interval.unwrap();
    assert!(
        close(row.ratio.unwrap(), 1.005)
            && close(low, 1.005 / margin.exp())
            && close(high, 1.005 * margin.exp())
    );
    assert_eq!((row.verdict, row.basis), (ComparisonResult::Same, Basis::Launches));
}

#[test]
fn the_direction_follows_the_metric() {
    let up = measured(&BASE, &BASE.map(|value| value * 1.2));
    let down = measured(&BASE, &BASE.map(|value| value * 0.8));
    let rate = |measured: &Measured| Measured { better: Better::Higher, ..measured.clone() };
    let verdicts = [rate(&up), rate(&down), up, down].map(|it| judged(it).verdict);
    assert_eq!(
        verdicts,
        [
            ComparisonResult::Better,
            ComparisonResult::Worse,
            ComparisonResult::Worse,
            ComparisonResult::Better
        ]
    );
}

#[test]
fn too_little_evidence_is_not_sameness() {
    assert_eq!(judged(measured(&BASE, &BASE)).verdict, ComparisonResult::Same);
    let wild = judged(measured(&[80.0, 120.0, 100.0], &[125.0, 85.0, 100.0]));
    assert_eq!(wild.verdict, ComparisonResult::Unknown);
    assert!(wild.launches_needed.unwrap() > 50);
}

#[test]
fn exact_metrics_need_no_statistics() {
    let row = judged(bytes(&[64.0; 2], &[66.0; 2]));
    assert_eq!((row.verdict, row.basis), (ComparisonResult::Worse, Basis::Exact));
    assert_eq!(row.interval, row.ratio.map(|ratio| [ratio; 2]));
    assert_eq!(row.base, Some(Level { mean: 64.0, error: Some(0.0), launches: 2 }));
    assert_eq!(judged(measured(&[1e6; 3], &[1e6 + 8.0; 3])).verdict, ComparisonResult::Same);
}

#[test]
fn zeros_have_verdicts() {
    let seen = |base: f64, head: f64| {
        let row = judged(bytes(&[base; 3], &[head; 3]));
        (row.verdict, row.ratio)
    };
    assert_eq!(seen(0.0, 0.0), (ComparisonResult::Same, Some(1.0)));
    assert_eq!(seen(0.0, 24.0), (ComparisonResult::Worse, None));
    assert_eq!(seen(24.0, 0.0), (ComparisonResult::Better, Some(0.0)));
    assert_eq!(judged(measured(&[0.0, 0.1, 0.0], &[0.1, 0.0, 0.1])).verdict, ComparisonResult::Unknown);
}

#[test]
fn one_launch_needs_stored_noise() {
    let alone = judged(measured(&[100.0], &[150.0]));
    assert_eq!(
        (alone.verdict, alone.interval, alone.launches_needed),
        (ComparisonResult::Unknown, None, Some(6))
    );

    // The history's one real step is no noise.
    let stored = StoredNoise::of(BASE.into_iter().chain(BASE.map(|value| value * 3.0)));
    let with_history = |head: f64| judged(Measured { stored, ..measured(&[100.0], &[head]) }).verdict;
    assert_eq!(
        [with_history(150.0), with_history(104.0)],
        [ComparisonResult::Worse, ComparisonResult::Unknown]
    );
    assert_eq!(StoredNoise::of(BASE), None);
}

#[test]
fn launches_are_gathered_by_benchmark_and_config() {
    let run = |runtime: &str, version: &str, value: f64| Run {
        config: [("Runtime".to_owned(), runtime.to_owned()), ("Gc".to_owned(), "on".to_owned())].into(),
        benchmarks: vec![Benchmark {
            name: "parse".to_owned(),
            version: Some(version.to_owned()),
            metrics: vec![Metric { value, ..Metric::default() }],
            ..Benchmark::default()
        }],
        ..Run::default()
    };
    let mut measurements = Measurements::default();
    measurements.add(Side::Base, &[run("8", "a", 1.0), run("8", "a", 3.0), run("9", "a", 5.0)]);
    measurements.add(Side::Head, &[run("8", "b", 4.0), run("10", "a", 6.0)]);
    assert_eq!(measurements.series[0].base, [2.0]);
    let rows = compare(&measurements, &Settings::default(), RISK);
    let seen: Vec<_> = rows.iter().map(|row| (row.benchmark.as_str(), row.basis)).collect();
    let expected = [
        ("parse [Runtime=8]", Basis::OtherVersion),
        ("parse [Runtime=9]", Basis::OnlyInBase),
        ("parse [Runtime=10]", Basis::OnlyInHead),
    ];
    assert_eq!(seen, expected);
    assert!(rows.iter().all(|row| row.verdict == ComparisonResult::Unknown && row.launches_needed.is_none()));
}

#[test]
fn the_other_splits_leave_out_the_true_one_and_mirror_images() {
    assert_eq!(splits::others(2, 2), [[1, 2], [1, 3]]);
    assert_eq!(
        [splits::others(6, 6).len(), splits::others(2, 6).len(), splits::others(40, 40).len()],
        [461, 27, 1499]
    );
}
