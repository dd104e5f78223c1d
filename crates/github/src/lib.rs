//! The only module that speaks to GitHub: one file for each part of its API.

pub mod actions;
mod ancestry;
mod client;
mod comments;
mod commits;
mod dispatch;
pub mod download;
mod error;
mod identity;
mod issues;
mod origins;
mod pages;
mod pulls;
mod pushes;
mod settings;
mod throttle;
pub mod webhook;

pub use client::{Client, Credential, Page};
pub use comments::Access;
pub use error::{Error, Result, unless_missing};
pub use identity::Identity;
pub use origins::Origin;
pub use pulls::{Pinned, PinnedPull};
pub use settings::Settings;
