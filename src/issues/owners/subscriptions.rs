//! Who has asked to hear about which area.

use perfsheriff_core::triage::mutes::CommandOrder;
use serde::{Deserialize, Serialize};
use store::Record;

use super::is_same;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub area: String,
    pub login: String,
    /// False once it is ended.
    pub active: bool,
}

/// The latest `subscribe` or `unsubscribe` of each person for each area.
#[derive(Default, Serialize, Deserialize)]
pub struct Subscriptions(Vec<(CommandOrder, Subscription)>);

impl Subscriptions {
    pub fn add(&mut self, order: CommandOrder, new: Subscription) {
        let matches = |old: &Subscription| is_same(&old.area, &new.area) && is_same(&old.login, &new.login);
        match self.0.iter_mut().find(|(_, old)| matches(old)) {
            Some(entry) if entry.0 <= order => *entry = (order, new),
            Some(_) => {}
            None => self.0.push((order, new)),
        }
    }

    pub fn active(&self) -> impl Iterator<Item = &Subscription> {
        self.0.iter().map(|(_, subscription)| subscription).filter(|subscription| subscription.active)
    }

    pub fn areas_of(&self, login: &str) -> Vec<&str> {
        self.active().filter(|one| is_same(&one.login, login)).map(|one| one.area.as_str()).collect()
    }
}

impl Record for Subscriptions {
    const KIND: &'static str = "subscriptions";
}
