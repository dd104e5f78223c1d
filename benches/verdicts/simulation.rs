//! Seeded comparisons of made-up suites, shared by the benchmark and the tests.

use std::f64::consts::TAU;

use fastrand::Rng;
use perfsheriff_core::compare::{
    Checkpoints, ComparisonResult, Measured, Measurements, Row, Settings, StoredNoise,
};

/// How launches vary. Unless it says otherwise, each kind has a standard deviation of about 2%.
#[derive(Clone, Copy, Debug)]
pub enum Noise {
    Normal,
    /// Exponential: launches are only ever slowed.
    Skewed,
    /// Student's t with 3 degrees of freedom.
    HeavyTailed,
    /// Most of it is shared by all benchmarks of a launch, and skewed.
    Correlated,
    /// The machine's speed wanders from launch to launch.
    Drifting,
    /// The other benchmarks have anything from 0.4% to 10%.
    Mixed,
    /// A tenth of the other benchmarks land on one of two levels, 10% apart.
    TwoModes,
    /// Every benchmark lands on one of two levels, 10% apart, and is steady to 0.2% there.
    AllTwoModes,
    /// The same, with the levels of each from 5% to 2.5 times apart.
    FarModes,
    /// A timer whose step is 4% of the value.
    Coarse,
}

impl Noise {
    pub const ALL: [Self; 10] = [
        Self::Normal,
        Self::Skewed,
        Self::HeavyTailed,
        Self::Correlated,
        Self::Drifting,
        Self::Mixed,
        Self::TwoModes,
        Self::AllTwoModes,
        Self::FarModes,
        Self::Coarse,
    ];
}

#[derive(Clone, Copy, Debug)]
pub enum Plan {
    /// That many launches of the base and of the head.
    Fixed(usize, usize),
    /// In alternation until the verdict is clear.
    UntilClear,
    /// That many launches a side, after a history of 30 runs.
    Stored(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub noise: Noise,
    pub benchmarks: usize,
    pub plan: Plan,
}

impl Scenario {
    /// The share of comparisons of a commit with itself that show any `better` or `worse`.
    pub fn false_verdicts(self, trials: u64) -> f64 {
        self.share(trials, 1.0, |rows| rows.iter().any(|row| row.verdict.is_change()))
    }

    /// The share of comparisons that find that one benchmark takes `slowdown` times as long.
    pub fn power(self, trials: u64, slowdown: f64) -> f64 {
        self.share(trials, slowdown, |rows| rows[0].verdict == ComparisonResult::Worse)
    }

    fn share(self, trials: u64, slowdown: f64, counts: impl Fn(&[Row]) -> bool) -> f64 {
        let mut seeds = Rng::with_seed(self.benchmarks as u64);
        (0..trials).filter(|_| counts(&self.trial(seeds.fork(), slowdown))).count() as f64 / trials as f64
    }

    fn trial(self, random: Rng, slowdown: f64) -> Vec<Row> {
        let mut suite = Suite::new(self, random, slowdown);
        let settings = Settings::default();
        let (base, head) = match self.plan {
            Plan::Fixed(base, head) => (base, head),
            Plan::Stored(launches) => {
                (0..30).for_each(|_| suite.launch(false));
                for measured in &mut suite.measurements.series {
                    measured.stored = StoredNoise::of(measured.base.drain(..));
                }
                (launches, launches)
            }
            Plan::UntilClear => {
                let looks = Checkpoints { first: 6, last: 24 };
                for round in 1.. {
                    suite.round(round, true, true);
                    if looks.is_enough(round, &suite.measurements, &settings) {
                        break;
                    }
                }
                return looks.compare(&suite.measurements, &settings);
            }
        };
        (1..=base.max(head)).for_each(|round| suite.round(round, round <= base, round <= head));
        perfsheriff_core::compare::compare(&suite.measurements, &settings, perfsheriff_core::compare::RISK)
    }
}

struct Suite {
    noise: Noise,
    random: Rng,
    slowdown: f64,
    /// A number from 0 to 1 that each benchmark keeps; the first has the middle.
    traits: Vec<f64>,
    drift: f64,
    measurements: Measurements,
}

impl Suite {
    fn new(scenario: Scenario, mut random: Rng, slowdown: f64) -> Self {
        let traits =
            (0..scenario.benchmarks).map(|index| if index == 0 { 0.5 } else { random.f64() }).collect();
        let series = vec![Measured::default(); scenario.benchmarks];
        let measurements = Measurements { series, ..Measurements::default() };
        Self { noise: scenario.noise, drift: normal(&mut random), random, slowdown, traits, measurements }
    }

    /// The sides take turns to go first.
    fn round(&mut self, round: usize, base: bool, head: bool) {
        for is_head in [round.is_multiple_of(2), !round.is_multiple_of(2)] {
            if if is_head { head } else { base } {
                self.launch(is_head);
            }
        }
    }

    fn launch(&mut self, is_head: bool) {
        let random = &mut self.random;
        let shared = exponential(random);
        self.drift = 0.8 * self.drift + 0.6 * normal(random);
        for (index, (measured, &own)) in self.measurements.series.iter_mut().zip(&self.traits).enumerate() {
            let deviations = match self.noise {
                Noise::Skewed => exponential(random),
                Noise::HeavyTailed => {
                    normal(random) / (0..3).map(|_| normal(random).powi(2)).sum::<f64>().sqrt()
                }
                Noise::Correlated => 0.9 * shared + 0.44 * normal(random),
                Noise::Drifting => 0.8 * self.drift + 0.6 * normal(random),
                Noise::Mixed => normal(random) * 25f64.powf(own - 0.5),
                Noise::TwoModes if own < 0.1 => normal(random) / 2.0 + if random.bool() { 5.0 } else { 0.0 },
                Noise::AllTwoModes => normal(random) / 10.0 + if random.bool() { 5.0 } else { 0.0 },
                Noise::FarModes => normal(random) / 10.0 + if random.bool() { 2.5 + 43.0 * own } else { 0.0 },
                Noise::Normal | Noise::TwoModes | Noise::Coarse => normal(random),
            };
            let factor = if is_head && index == 0 { self.slowdown } else { 1.0 };
            let value = (25.0 + own) * factor * (0.02 * deviations).exp();
            let value = if matches!(self.noise, Noise::Coarse) { value.round() } else { value };
            if is_head { &mut measured.head } else { &mut measured.base }.push(value);
        }
    }
}

fn exponential(random: &mut Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}

fn normal(random: &mut Rng) -> f64 {
    (2.0 * exponential(random)).sqrt() * (TAU * random.f64()).cos()
}
