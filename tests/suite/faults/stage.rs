//! Where a story is played under one schedule.

use jiff::{SignedDuration, Timestamp};
use perfsheriff::state::Clock;
use perfsheriff::tick;
use perfsheriff_core::model::Position;

use super::ending::{self, Ending};
use super::schedule::Schedule;
use crate::support::sheriff::Sheriff;

pub struct Stage<'a> {
    pub sheriff: Sheriff,
    schedule: &'a Schedule,
    start: Timestamp,
}

impl<'a> Stage<'a> {
    pub fn new(sheriff: Sheriff, schedule: &'a Schedule, start: Timestamp) -> Self {
        sheriff.github.set_time(start);
        schedule.afflict(&sheriff);
        Self { sheriff, schedule, start }
    }

    /// Lets the bot settle, and starts the next act at a time that does not depend on how long that took.
    pub async fn settle_until_day(&self, day: i64) {
        self.schedule.settle(&self.sheriff).await;
        self.sheriff.github.set_time(self.start + SignedDuration::from_hours(24 * day));
    }

    /// The newest issue with those words in its title.
    pub fn issue(&self, words: &str) -> u64 {
        let issue = self.sheriff.github.issues().into_iter().rfind(|issue| issue.title.contains(words));
        issue.unwrap_or_else(|| panic!("no issue on {words}: {:?}", self.schedule.history())).number
    }

    pub async fn end(self) -> Ending {
        let bot = self.sheriff.bot().await;
        // The database may just have been lost.
        self.schedule.end_faults();
        tick::tick(&bot, Clock::at(self.sheriff.github.now())).await.unwrap();
        let mut runs = 0;
        for platform in bot.store.platforms().await.unwrap() {
            let points = bot.store.points_until(&platform.id, Position::MAX, usize::MAX).await.unwrap();
            runs += points.iter().map(|point| point.runs.len()).sum::<usize>();
        }
        let ending = ending::read(&self.sheriff, runs);
        bot.store.close().await;
        ending
    }
}
