//! The commands: how each is written, and which handler carries it out.
//!
//! A handler gives the reply, or fails with a `Mistake` that becomes it.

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

use perfsheriff_core::model::{Duration, Pattern, Verdict};
use serde::Serialize;
use serde_json::json;

use super::arguments::{
    area, duration, issue, nothing, optional_pattern, pattern, pattern_and_duration, references, runs,
};
use super::reference::{Numbered, Reference};
use super::scan::first_word;
use super::{Context, Reply};
use crate::ingest::discard::Request;
use crate::state::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Help,
    Status,
    Recheck,
    Noise(Option<Pattern>),
    Accept(Option<Pattern>),
    Mute(Pattern, Option<Duration>),
    Unmute(Pattern),
    Wait(Duration),
    Culprit(Vec<Reference>),
    Area(String),
    Duplicate(Numbered),
    Split(Pattern),
    Discard(Request),
    Subscribe(String),
    Unsubscribe(String),
    Job(JobCommand),
}

/// These check permission themselves, and work on any issue or pull request.
#[derive(Clone, Debug, PartialEq)]
pub enum JobCommand {
    /// With the rest of the line as it was typed.
    Bench(String),
    Bisect(Option<Pattern>),
    Cancel,
}

impl Command {
    pub fn needs_triage_permission(&self) -> bool {
        !matches!(self, Self::Help | Self::Status | Self::Subscribe(_) | Self::Unsubscribe(_) | Self::Job(_))
    }
}

#[derive(Serialize)]
pub struct Usage {
    /// The command's name, and then its arguments.
    pub syntax: &'static str,
    pub purpose: &'static str,
    /// Reads what follows the name.
    #[serde(skip)]
    pub parse: fn(&str) -> Result<Command, String>,
}

pub const USAGES: &[Usage] = &[
    Usage {
        syntax: "help",
        purpose: "lists the commands",
        parse: |rest| nothing(first_word(rest).1).map(|()| Command::Help),
    },
    Usage {
        syntax: "status",
        purpose: "shows each row's state and newest value, and the mutes",
        parse: |rest| nothing(rest).map(|()| Command::Status),
    },
    Usage {
        syntax: "recheck",
        purpose: "judges each row again on all data up to now",
        parse: |rest| nothing(rest).map(|()| Command::Recheck),
    },
    Usage {
        syntax: "noise [PATTERN]",
        purpose: "these rows were false; their series need more evidence from now on",
        parse: |rest| optional_pattern(rest).map(Command::Noise),
    },
    Usage {
        syntax: "accept [PATTERN]",
        purpose: "the cost is intended; the new level is the baseline",
        parse: |rest| optional_pattern(rest).map(Command::Accept),
    },
    Usage {
        syntax: "mute PATTERN [for 30d]",
        purpose: "opens no issues for these benchmarks, for a time or for good",
        parse: |rest| pattern_and_duration(rest).map(|(pattern, length)| Command::Mute(pattern, length)),
    },
    Usage {
        syntax: "unmute PATTERN",
        purpose: "ends a mute",
        parse: |rest| pattern(rest).map(Command::Unmute),
    },
    Usage {
        syntax: "wait 7d",
        purpose: "rechecks by itself then",
        parse: |rest| duration(rest.strip_prefix("for ").unwrap_or(rest)).map(Command::Wait),
    },
    Usage {
        syntax: "culprit #PR|SHA",
        purpose: "records the cause and tells that pull request",
        parse: |rest| references(rest).map(Command::Culprit),
    },
    Usage {
        syntax: "area NAME",
        purpose: "replaces the area label",
        parse: |rest| area(rest).map(Command::Area),
    },
    Usage {
        syntax: "duplicate #N",
        purpose: "moves the rows to that issue and closes this one",
        parse: |rest| issue(rest).map(Command::Duplicate),
    },
    Usage {
        syntax: "split PATTERN",
        purpose: "moves these rows to a new issue",
        parse: |rest| pattern(rest).map(Command::Split),
    },
    Usage {
        syntax: "discard SHA[..SHA] [on MACHINE]",
        purpose: "takes the runs of those commits out of their series",
        parse: |rest| runs(rest, false).map(Command::Discard),
    },
    Usage {
        syntax: "restore SHA[..SHA] [on MACHINE]",
        purpose: "puts discarded runs back",
        parse: |rest| runs(rest, true).map(Command::Discard),
    },
    Usage {
        syntax: "subscribe AREA",
        purpose: "tags you on that area's regressions",
        parse: |rest| area(rest).map(Command::Subscribe),
    },
    Usage {
        syntax: "unsubscribe AREA",
        purpose: "stops that",
        parse: |rest| area(rest).map(Command::Unsubscribe),
    },
    Usage {
        syntax: "bench [FLAGS]",
        purpose: "benchmarks a pull request or commits",
        parse: |rest| Ok(Command::Job(JobCommand::Bench(rest.to_owned()))),
    },
    Usage {
        syntax: "bisect [PATTERN]",
        purpose: "narrows the range down to one commit",
        parse: |rest| optional_pattern(rest).map(|pattern| Command::Job(JobCommand::Bisect(pattern))),
    },
    Usage {
        syntax: "cancel",
        purpose: "stops the jobs that were started here",
        parse: |_| Ok(Command::Job(JobCommand::Cancel)),
    },
];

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
