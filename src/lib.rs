//! A performance sheriff for GitHub: benchmark results in, one issue per cause out.
//!
//! [`tick`] runs all steps once. `docs/design.md` has a map of the code.

// The layers, lowest first. A module imports only from the groups before its own.
pub mod config;

mod git;
pub mod render;

pub mod bench;
pub mod state;

pub mod ingest;
mod site;

mod health;

pub mod analysis;

pub mod issues;
mod status;

mod jobs;

pub mod commands;

pub mod tick;

mod server;

pub mod cli;
