//! What a line asks for, or what is wrong with it. Pure.

use std::sync::LazyLock;

use itertools::Itertools;
use perfsheriff_core::model::{Duration, Pattern};
use perfsheriff_core::text::markdown;
use regex::Regex;
use serde::Serialize;

use super::reference::{Numbered, Reference};
use super::scan::{Line, first_word};
use crate::ingest::discard::Request;
use crate::issues::replies::{Mistake, PREFIX};

/// Markers hold what commands say, and must stay small.
const LONGEST_PATTERN: usize = 1000;
const MOST_CANDIDATES: usize = 10;
/// These are long and harmless enough to be suggested for a word that is two keystrokes off. Any
/// other, such as one that closes the issue, takes a word that is one off.
const LOOSELY_MATCHED: [&str; 4] = ["recheck", "culprit", "subscribe", "unsubscribe"];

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
    Cancel(String),
}

impl Command {
    pub fn needs_triage_permission(&self) -> bool {
        !matches!(self, Self::Help | Self::Status | Self::Subscribe(_) | Self::Unsubscribe(_) | Self::Job(_))
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Usage {
    pub syntax: &'static str,
    pub purpose: &'static str,
}

impl Usage {
    const fn new(syntax: &'static str, purpose: &'static str) -> Self {
        Self { syntax, purpose }
    }

    fn name(&self) -> &'static str {
        first_word(self.syntax).0
    }

    fn distance(&self, typed: &str) -> usize {
        strsim::damerau_levenshtein(typed, self.name())
    }
}

pub const USAGES: &[Usage] = &[
    Usage::new("help", "lists the commands"),
    Usage::new("status", "shows each row's state and newest value, and the mutes"),
    Usage::new("recheck", "judges each row again on all data up to now"),
    Usage::new("noise [PATTERN]", "these rows were false; their series need more evidence from now on"),
    Usage::new("accept [PATTERN]", "the cost is intended; the new level is the baseline"),
    Usage::new("mute PATTERN [for 30d]", "opens no issues for these benchmarks, for a time or for good"),
    Usage::new("unmute PATTERN", "ends a mute"),
    Usage::new("wait 7d", "rechecks by itself then"),
    Usage::new("culprit #PR|SHA", "records the cause and tells that pull request"),
    Usage::new("area NAME", "replaces the area label"),
    Usage::new("duplicate #N", "moves the rows to that issue and closes this one"),
    Usage::new("split PATTERN", "moves these rows to a new issue"),
    Usage::new("discard SHA[..SHA] [on MACHINE]", "takes the runs of those commits out of their series"),
    Usage::new("restore SHA[..SHA] [on MACHINE]", "puts discarded runs back"),
    Usage::new("subscribe AREA", "tags you on that area's regressions"),
    Usage::new("unsubscribe AREA", "stops that"),
    Usage::new("bench [FLAGS]", "benchmarks a pull request or commits"),
    Usage::new("bisect [PATTERN]", "narrows the range down to one commit"),
    Usage::new("cancel", "stops the jobs that were started here"),
];

/// `None` for talk: with a personal token, a mention of the bot is also one of a person.
pub fn parse(line: &Line, has_code: bool) -> Option<Result<Command, Mistake>> {
    let (word, rest) = first_word(&line.text);
    let is_flag = word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    if is_flag || (word.is_empty() && has_code && line.by_mention) {
        return Some(Ok(Command::Job(JobCommand::Bench(line.text.clone()))));
    }
    if word.is_empty() {
        return (!line.by_mention).then_some(Ok(Command::Help));
    }
    let name = markdown::shorten(word.trim_end_matches(['.', '!', '?', ':', ',']), 40).to_lowercase();
    let written = |usage: &Usage| markdown::code(&format!("{PREFIX} {}", usage.syntax));
    let unknown = format!("There is no command {}.", markdown::code(&name));
    let meant = meant_by(&name);
    let parsed = match meant {
        Some(usage) if usage.name() == name => {
            with_arguments(&name, rest).map_err(|why| format!("{why} Write it as {}.", written(usage)))
        }
        Some(usage) => Err(format!("{unknown} Did you mean {}?", written(usage))),
        None => Err(format!("{unknown} `{PREFIX} help` lists the commands.")),
    };
    let is_slip = meant.is_some_and(|usage| usage.distance(&name) <= name.len() / 4)
        && !rest.contains(char::is_whitespace);
    (parsed.is_ok() || is_slip || !line.by_mention).then(|| parsed.map_err(Mistake))
}

/// The command of that name, or the only one that it is a slip of the fingers for.
fn meant_by(name: &str) -> Option<&'static Usage> {
    let nearest = USAGES.iter().min_set_by_key(|usage| usage.distance(name));
    let is_near =
        |usage: &&Usage| usage.distance(name) <= if LOOSELY_MATCHED.contains(&usage.name()) { 2 } else { 1 };
    nearest.into_iter().exactly_one().ok().filter(is_near)
}

fn with_arguments(name: &str, rest: &str) -> Result<Command, String> {
    let bare =
        |command| if rest.is_empty() { Ok(command) } else { Err("That takes nothing more.".to_owned()) };
    let optional = || Some(rest).filter(|rest| !rest.is_empty()).map(pattern).transpose();
    match name {
        "status" => bare(Command::Status),
        "recheck" => bare(Command::Recheck),
        "noise" => optional().map(Command::Noise),
        "accept" => optional().map(Command::Accept),
        "mute" => mute(rest),
        "unmute" => pattern(rest).map(Command::Unmute),
        "wait" => duration(rest.strip_prefix("for ").unwrap_or(rest)).map(Command::Wait),
        "culprit" => references(rest).map(Command::Culprit),
        "area" => area(rest).map(Command::Area),
        "duplicate" => match &references(rest.strip_prefix("of ").unwrap_or(rest))?[..] {
            [Reference::Number(issue)] => Ok(Command::Duplicate(issue.clone())),
            _ => Err("That needs one issue.".to_owned()),
        },
        "split" => pattern(rest).map(Command::Split),
        "discard" | "restore" => runs(rest, name == "restore").map(Command::Discard),
        "subscribe" => area(rest).map(Command::Subscribe),
        "unsubscribe" => area(rest).map(Command::Unsubscribe),
        "bench" => Ok(Command::Job(JobCommand::Bench(rest.to_owned()))),
        "bisect" => optional().map(|pattern| Command::Job(JobCommand::Bisect(pattern))),
        "cancel" => Ok(Command::Job(JobCommand::Cancel(rest.to_owned()))),
        _ if rest.contains(char::is_whitespace) => Err("That takes nothing more.".to_owned()),
        _ => Ok(Command::Help),
    }
}

/// People put globs in backticks or quotes, or escape their stars, to keep Markdown off them.
fn unquoted(text: &str) -> String {
    let pairs = [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”')];
    let inner = pairs.into_iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    inner.map_or_else(|| text.replace(r"\*", "*").replace(r"\_", "_"), |inner| inner.trim().to_owned())
}

fn pattern(text: &str) -> Result<Pattern, String> {
    match unquoted(text) {
        glob if glob.is_empty() => Err("That needs a pattern, such as `Json.*`.".to_owned()),
        glob if glob.len() > LONGEST_PATTERN => {
            Err(format!("A pattern holds at most {LONGEST_PATTERN} bytes."))
        }
        glob => Ok(Pattern::new(&glob)),
    }
}

fn mute(text: &str) -> Result<Command, String> {
    static FOR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)(?:^|\s+)for\s+([\w .-]+)$").expect("a valid regex"));
    let Some(found) = FOR.captures(text) else { return Ok(Command::Mute(pattern(text)?, None)) };
    let glob = pattern(&text[..text.len() - found[0].len()])?;
    let is_lasting = ["good", "ever"].iter().any(|word| found[1].eq_ignore_ascii_case(word));
    Ok(Command::Mute(glob, if is_lasting { None } else { Some(duration(&found[1])?) }))
}

fn runs(text: &str, is_undo: bool) -> Result<Request, String> {
    let (names, on) =
        text.split_once(" on ").map_or((text, None), |(names, on)| (names, Some(unquoted(on.trim()))));
    let name = |word: &str| match Reference::parse(word) {
        Some(Reference::Commit(hash)) => hash,
        _ => unquoted(word),
    };
    let words = names.split(|letter: char| letter.is_whitespace() || letter == ',');
    let names: Vec<String> = words.filter(|word| !["", "and"].contains(word)).map(name).collect();
    if names.is_empty() {
        return Err("That needs a commit, a range of commits or a run's id.".to_owned());
    }
    Ok(Request { names, on, is_undo })
}

fn duration(text: &str) -> Result<Duration, String> {
    let length = unquoted(text.trim_end_matches('.')).parse().ok();
    length
        .filter(|length| *length > Duration::default())
        .ok_or_else(|| "That needs a length of time such as `12h`, `7d` or `2w`.".to_owned())
}

fn area(text: &str) -> Result<String, String> {
    let name = Some(unquoted(text)).filter(|name| (1..=50).contains(&name.chars().count()));
    name.ok_or_else(|| "That needs the name of one area.".to_owned())
}

fn references(text: &str) -> Result<Vec<Reference>, String> {
    let words = text.split(|letter: char| letter.is_whitespace() || letter == ',');
    let read = |word| {
        let shown = markdown::code(&markdown::shorten(word, 80));
        Reference::parse(word).ok_or_else(|| format!("{shown} is no issue, pull request or commit."))
    };
    let found =
        words.filter(|word| !["", "or", "and"].contains(word)).map(read).collect::<Result<Vec<_>, _>>()?;
    match found.len() {
        0 => Err("That needs a number or an address.".to_owned()),
        1..=MOST_CANDIDATES => Ok(found),
        _ => Err(format!("Name at most {MOST_CANDIDATES}.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(text: &str, by_mention: bool) -> Option<Result<Command, Mistake>> {
        parse(&Line { text: text.to_owned(), by_mention }, false)
    }

    #[test]
    fn arguments_are_read_as_people_write_them() {
        let glob = Pattern::new;
        for (text, command) in [
            ("", Command::Help),
            ("Status.", Command::Status),
            ("noise", Command::Noise(None)),
            ("noise `*Json*`", Command::Noise(Some(glob("*Json*")))),
            (r"accept \*Json\*", Command::Accept(Some(glob("*Json*")))),
            ("split Parse(text: \"a b\")", Command::Split(glob("Parse(text: \"a b\")"))),
            ("mute Json.* for 30 days", Command::Mute(glob("Json.*"), Some(Duration::days(30)))),
            ("mute `Json.*` for good", Command::Mute(glob("Json.*"), None)),
            ("mute \"wait for it\"", Command::Mute(glob("wait for it"), None)),
            ("wait for 2w", Command::Wait(Duration::days(14))),
            ("area \"needs design\"", Command::Area("needs design".into())),
            ("-amd --pr 5", Command::Job(JobCommand::Bench("-amd --pr 5".into()))),
        ] {
            assert_eq!(said(text, false), Some(Ok(command)), "{text}");
        }
    }

    #[test]
    fn a_mistake_says_how_to_write_it() {
        for (text, hint) in [
            ("nosie", "Did you mean `/perf noise [PATTERN]`?"),
            ("mute", "needs a pattern"),
            ("mute for 3d", "needs a pattern"),
            ("mute Json.* for 30", "length of time"),
            ("wait 0d", "length of time"),
            ("culprit @ann", "`@ann` is no issue"),
            ("duplicate #1 #2", "one issue"),
        ] {
            let Some(Err(Mistake(reply))) = said(text, false) else { panic!("{text} passes") };
            assert!(reply.contains(hint), "{text}: {reply}");
        }
    }

    #[test]
    fn only_a_typo_gets_a_suggestion() {
        let reply = |text| said(text, false).unwrap().unwrap_err().0;
        let others =
            "assign list snooze close none note ignore except unaccept deduplicate resubscribe run ok 噪音";
        for word in others.split(' ') {
            assert_eq!(
                reply(word),
                format!("There is no command `{word}`. `/perf help` lists the commands.")
            );
        }
        for (typo, meant) in
            [("acept", "accept"), ("stats", "status"), ("check", "recheck"), ("hlep", "help")]
        {
            assert!(reply(typo).contains(&format!("Did you mean `/perf {meant}")), "{typo}");
        }
    }

    #[test]
    fn talk_to_a_person_of_the_bots_name_is_left_alone() {
        for text in ["", "thanks!", "can you look?", "wait a moment", "help me with this", "- see above"] {
            assert_eq!(said(text, true), None, "{text}");
        }
        assert_eq!(said("status", true), Some(Ok(Command::Status)));
        assert!(said("rechekc", true).is_some_and(|parsed| parsed.is_err()));
        let alone = Line { text: String::new(), by_mention: true };
        assert_eq!(parse(&alone, true), Some(Ok(Command::Job(JobCommand::Bench(String::new())))));
    }
}
