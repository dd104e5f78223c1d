//! Whether series stand at another level now than they did at an earlier commit.

pub mod cpus;
pub mod judge;
pub mod retired;
