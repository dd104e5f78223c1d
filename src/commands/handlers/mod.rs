//! What each command does. A handler gives the reply, or fails with a `Mistake` that becomes it.

mod areas;
mod culprit;
mod discard;
mod jobs;
pub mod moves;
pub mod mutes;
pub mod recheck;
mod rows;
mod status;
mod verdicts;

use anyhow::Result;
use perfsheriff_core::model::Verdict;
use serde_json::json;

use super::syntax::{Command, USAGES};
use super::{Context, Reply};

pub(super) async fn handle(context: &mut Context<'_, '_>, command: Command) -> Result<Reply> {
    match command {
        Command::Help => context.reply("commands/help", &json!({ "commands": USAGES })),
        Command::Status => status::status(context).await,
        Command::Recheck => recheck::recheck(context).await,
        Command::Noise(pattern) => verdicts::give(context, Verdict::Noise, pattern).await,
        Command::Accept(pattern) => verdicts::give(context, Verdict::Accepted, pattern).await,
        Command::Mute(pattern, length) => mutes::mute(context, pattern, length).await,
        Command::Unmute(pattern) => mutes::unmute(context, pattern).await,
        Command::Wait(length) => recheck::wait(context, length).await,
        Command::Culprit(references) => culprit::culprit(context, &references).await,
        Command::Area(name) => areas::area(context, &name).await,
        Command::Duplicate(of) => moves::duplicate(context, &of).await,
        Command::Split(pattern) => moves::split(context, &pattern).await,
        Command::Discard(request) => discard::discard(context, &request).await,
        Command::Subscribe(name) => areas::subscribe(context, &name).await,
        Command::Unsubscribe(name) => areas::unsubscribe(context, &name).await,
        Command::Job(command) => jobs::handle(context, command).await,
    }
}
