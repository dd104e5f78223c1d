//! Sends the writes that wait in the outbox, and records the outcome.
//!
//! GitHub has no idempotency key, so each issue and comment carries a marker, and is looked for
//! before it is sent. Writes to one issue keep their order; one that fails holds up no other issue.

mod comments;
mod dry_run;
mod issues;
mod sender;

pub use sender::{Delivered, OutboxSender};
