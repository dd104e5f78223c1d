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

/// Each person's last word on each area.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subscriptions(Vec<(CommandOrder, Subscription)>);

impl Subscriptions {
    pub fn add(&mut self, turn: CommandOrder, new: Subscription) {
        let is_about_it =
            |old: &Subscription| is_same(&old.area, &new.area) && is_same(&old.login, &new.login);
        match self.0.iter_mut().find(|(_, old)| is_about_it(old)) {
            Some(entry) if entry.0 <= turn => *entry = (turn, new),
            Some(_) => {}
            None => self.0.push((turn, new)),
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
