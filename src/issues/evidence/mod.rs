//! Gathers what an issue shows beyond its changes.

mod balance;
mod clone;
mod measurements;
mod remote;
mod suspects;
mod unmoved;

pub use balance::update_balance_sheets;
pub use measurements::add_measurements;
pub use suspects::{add_suspects, are_suspects_pending, queue_due_retries};
pub use unmoved::unmoved_platforms;
