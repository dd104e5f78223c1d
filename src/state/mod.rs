//! What a tick works with, and the stored state that several features share.

mod bot;
mod context;
pub mod cursor;
pub mod decisions;
mod error;
pub mod exclusions;
pub mod filed_issues;
pub mod imports;
pub mod journal;

pub mod records;

pub use bot::{Bot, Clock, Mode, Progress};
pub use context::{TickContext, empty_incident};
pub use error::{Mistake, Result, TickError, mistake};
