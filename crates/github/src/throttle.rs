//! Keeps writes inside GitHub's secondary limits: 80 a minute and 500 an hour.

use std::time::{Duration, SystemTime};

/// So many writes need not wait. With one write a second after them, no minute holds 80.
const BURST: usize = 15;
const MAX_PER_HOUR: usize = 450;

pub struct WriteThrottle {
    interval: Duration,
    /// The times of the last hour's writes, in order.
    pub writes: Vec<SystemTime>,
}

impl WriteThrottle {
    /// The limits scale with `interval`, so that zero turns them off for a server that has none.
    pub fn new(interval: Duration) -> Self {
        Self { interval, writes: Vec::new() }
    }

    /// How long the next write must wait.
    pub fn wait(&mut self, now: SystemTime) -> Duration {
        let (minute, hour) = (self.interval.saturating_mul(60), self.interval.saturating_mul(3600));
        let age = |write: SystemTime| now.duration_since(write).unwrap_or_default();
        self.writes.retain(|&write| age(write) < hour);
        let age_of_last = |count: usize| Some(age(self.writes[self.writes.len().checked_sub(count)?]));
        if let Some(age) = age_of_last(MAX_PER_HOUR) {
            return hour - age;
        }
        match (age_of_last(BURST), age_of_last(1)) {
            (Some(burst), Some(last)) if burst < minute => self.interval.saturating_sub(last),
            _ => Duration::ZERO,
        }
    }

    pub fn record(&mut self, now: SystemTime) {
        if !self.interval.is_zero() {
            self.writes.push(now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_writes_stays_inside_both_limits() {
        let mut throttle = WriteThrottle::new(Duration::from_secs(1));
        let mut now = SystemTime::UNIX_EPOCH;
        let mut writes = Vec::new();
        for _ in 0..1_200 {
            now += throttle.wait(now);
            throttle.record(now);
            writes.push(now);
        }
        assert_eq!(writes[0], writes[BURST - 1], "a few writes do not wait");
        assert!(writes.windows(81).all(|span| span[80] >= span[0] + Duration::from_secs(60)));
        assert!(writes.windows(501).all(|span| span[500] >= span[0] + Duration::from_secs(3600)));
    }
}
