//! Where a story is played under one schedule.

use jiff::{SignedDuration, Timestamp};
use perfsheriff::bot::{Bot, Clock};
use perfsheriff::sources;

use super::ending::{self, Ending};
use super::schedule::Schedule;
use crate::support::sheriff::Sheriff;

pub struct Stage<'a> {
    pub sheriff: Sheriff,
    bot: Bot,
    schedule: &'a Schedule,
    start: Timestamp,
}

impl<'a> Stage<'a> {
    pub async fn new(sheriff: Sheriff, schedule: &'a Schedule, start: Timestamp) -> Self {
        sheriff.github.set_time(start);
        schedule.afflict(&sheriff);
        Self { bot: sheriff.bot().await, sheriff, schedule, start }
    }

    /// Lets the bot settle, and starts the next act at a time that does not depend on how long that took.
    pub async fn settle_until_day(&mut self, day: i64) {
        self.schedule.settle(&self.sheriff, &mut self.bot).await;
        self.sheriff.github.set_time(self.start + SignedDuration::from_hours(24 * day));
    }

    /// The newest issue with those words in its title.
    pub fn issue(&self, words: &str) -> u64 {
        let issue = self.sheriff.github.issues().into_iter().rfind(|issue| issue.title.contains(words));
        issue.unwrap_or_else(|| panic!("no issue on {words}: {:?}", self.schedule.history())).number
    }

    pub async fn end(self) -> Ending {
        // The database may just have been lost.
        sources::poll(&self.bot, &Clock::at(self.sheriff.github.now())).await.unwrap();
        let ending = ending::read(&self.sheriff, self.bot.store.run_count().await.unwrap());
        self.bot.store.close().await;
        ending
    }
}
