//! A performance sheriff for GitHub: benchmark results in, one issue per cause out.
//!
//! ```text
//! sources ─► formats ─► store ─► detect ─► group ─► triage ─► render ─► github
//! ```
//!
//! [`tick`] runs that line once. `detect`, `group`, `triage` and `render` are pure; only `store`
//! holds SQL and only `github` speaks to GitHub.

pub mod bench;
pub mod bisect;
pub mod bot;
pub mod cli;
pub mod commands;
pub mod compare;
pub mod config;
pub mod detect;
pub mod discard;
pub mod drift;
pub mod evidence;
pub mod exclusions;
pub mod filed;
pub mod formats;
pub mod git;
pub mod github;
pub mod group;
pub mod health;
pub mod jobs;
pub mod journal;
pub mod model;
pub mod order;
pub mod outbox;
pub mod owners;
pub mod render;
pub mod replay;
pub mod report;
pub mod repro;
pub mod server;
pub mod sources;
pub mod status;
pub mod store;
pub mod text;
pub mod tick;
pub mod ticket;
pub mod triage;
