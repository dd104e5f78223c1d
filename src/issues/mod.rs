//! Turns incidents into issues: reads GitHub, decides what each issue should say, and writes it.

pub mod culprits;
mod drafting;
mod evidence;
pub mod filing;
mod notices;
pub mod observe;
pub mod owners;
pub mod replies;
mod retraction;
pub mod sending;
