//! Turns stored runs into stored incidents, and keeps those true when runs move or leave.

pub mod departures;
pub mod detection;
pub mod grouping;
mod known;
pub mod platform_scan;
pub mod rebuild;
pub mod rejudge;
pub mod renaming;
pub mod reorder;
mod verdicts;
