//! A made-up lab: 5,000 benchmarks on 20 platforms, with seeded noise and now and then a regression.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use perfsheriff_core::model::{Benchmark, Machine, Metric, Run};
use sha2::{Digest, Sha256};

pub const BENCHMARKS: usize = 5_000;
pub const PLATFORMS: usize = 20;
pub const SAMPLES: usize = 20;
const CASES_A_CLASS: usize = 20;
/// Each this many commits slow one more class on all platforms.
const COMMITS_A_REGRESSION: usize = 5;
/// A regression is reverted after so many commits, except that one in [`LASTING`] stays for good.
const COMMITS_TO_REVERT: usize = 22;
const LASTING: usize = 5;
const FIRST_REGRESSION: usize = 20;

pub struct Lab;

impl Lab {
    /// A run of commit 0 without values, for [`Self::measure`] to fill again and again.
    pub fn blank(platform: usize) -> Run {
        let benchmark = |index: usize| {
            let class = format!("System.Collections.Tests.Perf_Class{}", index / CASES_A_CLASS);
            let metric = Metric { name: "time".into(), unit: "ns".into(), ..Metric::default() };
            let name = format!("{class}.Method{}(Size: {})", index % CASES_A_CLASS / 4, 8 << (index % 4));
            Benchmark { name, class, metrics: vec![metric], ..Benchmark::default() }
        };
        Run {
            branch: "main".into(),
            machine: Machine {
                name: Some(format!("queue-{platform}")),
                os: Some(["linux", "windows"][platform % 2].into()),
                os_version: None,
                arch: Some(["x64", "arm64"][platform / 2 % 2].into()),
            },
            harness: Some("benchmarkdotnet".into()),
            environment: [("cpu".into(), format!("Model {platform}")), ("runtime".into(), ".NET 9".into())]
                .into(),
            benchmarks: (0..BENCHMARKS).map(benchmark).collect(),
            ..Run::default()
        }
    }

    /// Its hash and time.
    pub fn commit(number: usize) -> (String, Timestamp) {
        let time = Timestamp::constant(1_735_689_600, 0) + SignedDuration::from_hours(number as i64);
        (hex::encode(&Sha256::digest(number.to_string())[..20]), time)
    }

    /// Values keep all their digits, so that nothing compresses. Noise is from 0.5% to 5%.
    pub fn measure(run: &mut Run, platform: usize, commit: usize, samples: usize) {
        (run.commit, run.time) = Self::commit(commit);
        let mut random = fastrand::Rng::with_seed((commit * PLATFORMS + platform) as u64);
        let mut normal = move || 2.0 * (random.f64() + random.f64() + random.f64() - 1.5);
        for (index, benchmark) in run.benchmarks.iter_mut().enumerate() {
            let factor = if is_slow(index / CASES_A_CLASS, commit) { 1.3 } else { 1.0 };
            let level = factor * (20 + index * 7919 % 100_000) as f64;
            let noise = 0.005 * (1 + index % 10) as f64;
            let metric = &mut benchmark.metrics[0];
            metric.value = level * (1.0 + noise * normal());
            metric.samples = (0..samples).map(|_| round(metric.value * (1.0 + noise * normal()))).collect();
        }
    }

    /// Writes one run summary with samples for each platform.
    pub fn write_commit(commit: usize, folder: &Path) -> Result<Vec<PathBuf>> {
        let write = |platform| {
            let (mut run, path) = (Self::blank(platform), folder.join(format!("{commit}-{platform}.json")));
            Self::measure(&mut run, platform, commit, SAMPLES);
            let mut file = BufWriter::new(File::create(&path)?);
            serde_json::to_writer(&mut file, &run)?;
            file.flush()?;
            Ok(path)
        };
        (0..PLATFORMS).map(write).collect()
    }
}

fn is_slow(class: usize, commit: usize) -> bool {
    let since = commit.checked_sub(FIRST_REGRESSION + class * COMMITS_A_REGRESSION);
    since.is_some_and(|since| since < COMMITS_TO_REVERT || class.is_multiple_of(LASTING))
}

/// How many regressions the first `commits` bring.
pub fn regressions(commits: usize) -> usize {
    commits.saturating_sub(FIRST_REGRESSION).div_ceil(COMMITS_A_REGRESSION)
}

/// Harnesses print samples with a few decimals.
fn round(sample: f64) -> f64 {
    (sample * 1e4).round() / 1e4
}
