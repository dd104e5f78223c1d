//! Ticks under a seeded sequence of faults.

use std::fs;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use jiff::SignedDuration;
use perfsheriff::state::{Bot, Clock};
use perfsheriff::tick;
use tokio::sync::Notify;

use crate::support::github::Fault;
use crate::support::sheriff::Sheriff;

/// How long the bot waits for a request that hangs.
pub const TIMEOUT: &str = "1s";
/// The faults of one act, after which GitHub behaves.
const MOST_FAULTS: usize = 6;
const DATABASE_FILES: [&str; 2] = ["perfsheriff.db", "perfsheriff.db-wal"];

#[derive(Clone)]
pub struct Schedule {
    loses_every_database: bool,
    dice: Arc<Mutex<Dice>>,
    stop: Arc<Notify>,
}

struct Dice {
    random: fastrand::Rng,
    /// The chance that a write goes wrong. That of a read is a quarter of it.
    chance: f64,
    left: usize,
    /// Each fault's kind, and where it struck.
    history: Vec<(&'static str, String)>,
    /// The database's files as they were after some of the earlier ticks.
    backups: Vec<[Option<Vec<u8>>; 2]>,
}

impl Dice {
    fn strikes(&mut self, share: f64) -> bool {
        let strikes = self.left > 0 && self.random.f64() < self.chance * share;
        self.left -= usize::from(strikes);
        strikes
    }

    fn pick(&mut self) -> (&'static str, Fault) {
        let limited = if self.random.bool() { 403 } else { 429 };
        let broken = [500, 502, 503][self.random.usize(..3)];
        match self.random.u8(..20) {
            0..3 => ("5xx", Fault::Status(broken)),
            3..6 => ("5xx after the write", Fault::WorkThenStatus(broken)),
            6..10 => ("lost reply", Fault::LoseReply),
            10 => (
                "limit with retry-after",
                Fault::RetryAfter { status: limited, seconds: self.random.u64(..900) },
            ),
            11 => ("limit without retry-after", Fault::SecondaryLimit { status: limited }),
            12 => ("primary limit", Fault::RateLimit { status: limited, reset_in: self.random.i64(1..3600) }),
            13 if self.random.bool() => ("hang", Fault::Hang),
            13 => ("hang after the write", Fault::WorkThenHang),
            14..16 => ("stop before a request", Fault::Hang),
            _ => ("stop after a request", Fault::WorkThenHang),
        }
    }
}

impl Schedule {
    pub fn faultless() -> Self {
        Self::with(fastrand::Rng::with_seed(0), 0.0)
    }

    /// Deletes the database after every tick.
    pub fn forgetful() -> Self {
        Self { loses_every_database: true, ..Self::faultless() }
    }

    pub fn seeded(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let chance = 0.1 + 0.4 * random.f64();
        Self::with(random, chance)
    }

    fn with(random: fastrand::Rng, chance: f64) -> Self {
        let dice = Dice { random, chance, left: 0, history: Vec::new(), backups: Vec::new() };
        Self { loses_every_database: false, dice: Arc::new(Mutex::new(dice)), stop: Arc::default() }
    }

    pub fn history(&self) -> Vec<(&'static str, String)> {
        self.dice.lock().unwrap().history.clone()
    }

    pub fn end_faults(&self) {
        self.dice.lock().unwrap().left = 0;
    }

    pub fn afflict(&self, sheriff: &Sheriff) {
        let schedule = self.clone();
        sheriff.github.intercept(move |request| {
            let mut dice = schedule.dice.lock().unwrap();
            if !dice.strikes(if request.is_write() { 1.0 } else { 0.25 }) {
                return None;
            }
            let (kind, fault) = dice.pick();
            dice.history.push((kind, format!("{} {}", request.method, request.path)));
            if kind.starts_with("stop") {
                schedule.stop.notify_waiters();
            }
            Some(fault)
        });
    }

    /// Ticks every twenty minutes, until one meets no fault and has nothing left to write.
    pub async fn settle(&self, sheriff: &Sheriff) {
        self.dice.lock().unwrap().left = MOST_FAULTS;
        for _ in 0..60 {
            sheriff.github.advance(SignedDuration::from_mins(20));
            let (mark, faults) = (sheriff.github.mark(), self.history().len());
            let bot = &sheriff.bot().await;
            let summary = self.tick(bot, Clock::at(sheriff.github.now())).await;
            let is_at_rest = summary.as_ref().is_some_and(|summary| !summary.has_failures())
                && self.history().len() == faults
                && sheriff.github.writes_since(mark).is_empty()
                && is_drained(bot).await;
            bot.store.close().await;
            if summary.is_none() {
                // A restart takes longer than the fake does to finish a request that is under way.
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            self.afflict_database(sheriff);
            if is_at_rest {
                return;
            }
        }
        panic!("the bot never comes to rest: {:#?}", self.history());
    }

    /// Between two ticks, may lose the database or put an earlier one in its place.
    fn afflict_database(&self, sheriff: &Sheriff) {
        if self.loses_every_database {
            return sheriff.delete_database();
        }
        let dice = &mut *self.dice.lock().unwrap();
        if dice.random.f64() >= dice.chance {
            return;
        }
        dice.backups.push(DATABASE_FILES.map(|name| fs::read(sheriff.path(name)).ok()));
        match dice.random.u8(..4) {
            0 => {
                sheriff.delete_database();
                dice.history.push(("lose the database", String::new()));
            }
            1 | 2 if dice.backups.len() > 1 => {
                sheriff.delete_database();
                let earlier = dice.random.usize(..dice.backups.len() - 1);
                for (name, bytes) in DATABASE_FILES.iter().zip(&dice.backups[earlier]) {
                    bytes.iter().for_each(|bytes| fs::write(sheriff.path(name), bytes).unwrap());
                }
                dice.history.push(("go back to an earlier database", format!("backup {earlier}")));
            }
            _ => dice.history.push(("back up the database", format!("backup {}", dice.backups.len() - 1))),
        }
    }

    /// `None` if the bot was stopped: at a request, or at any point where it waits for the database.
    async fn tick(&self, bot: &Bot, clock: Clock) -> Option<tick::Summary> {
        let mut waits = {
            let mut dice = self.dice.lock().unwrap();
            // Ticks differ tenfold in length.
            let most = [150, 500, 1_500][dice.random.usize(..3)];
            if dice.strikes(2.0) { dice.random.usize(..most) } else { usize::MAX }
        };
        let enough_waits = std::future::poll_fn(|_| {
            waits = waits.saturating_sub(1);
            if waits == 0 { Poll::Ready(()) } else { Poll::Pending }
        });
        tokio::select! {
            biased;
            () = self.stop.notified() => None,
            () = enough_waits => {
                self.dice.lock().unwrap().history.push(("stop at any step", String::new()));
                None
            }
            summary = tick::tick(bot, clock) => Some(summary.unwrap()),
        }
    }
}

async fn is_drained(bot: &Bot) -> bool {
    bot.store.batch().waiting_writes().await.unwrap().is_empty()
}
