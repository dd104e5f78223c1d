//! Tells apart benchmarks of one name in several of cargo's bench targets.

use std::collections::HashMap;

use regex::regex;

use crate::draft::{Case, Draft};

/// What cargo says when a target exits with an error.
pub const CRASH: &str = "error: bench failed";
const MAX_FILE_NAME_BYTES: usize = 255;

/// The results of a log, each with the target that cargo was running, if it says so.
#[derive(Default)]
pub struct Targets<'a> {
    current: Option<&'a str>,
    cases: Vec<(Case, Option<&'a str>)>,
    failed: Vec<(&'a str, Option<&'a str>)>,
}

/// From `Running benches/json.rs (target/release/deps/json-0a1b2c3d4e5f6a7b)`, `json`.
pub fn started_by(line: &str) -> Option<&str> {
    let running = regex!(r"(?:^|\s)Running .*[/\\]([^/\\\s]+)-[0-9a-f]{16}");
    Some(running.captures(line)?.get(1)?.as_str()).filter(|target| target.len() <= MAX_FILE_NAME_BYTES)
}

impl<'a> Targets<'a> {
    pub fn start(&mut self, target: &'a str) {
        self.current = Some(target);
    }

    pub fn add(&mut self, case: Case) {
        self.cases.push((case, self.current));
    }

    pub fn last_case(&mut self) -> Option<&mut Case> {
        self.cases.last_mut().map(|(case, _)| case)
    }

    pub fn fail(&mut self, name: Option<&'a str>) {
        self.failed.extend(name.map(|name| (name, self.current)));
    }

    /// A name that several targets have becomes `name (target)`.
    pub fn into_draft(self, harness: &str) -> Draft {
        let mut only_target = HashMap::new();
        let measured = self.cases.iter().map(|(case, target)| (case.name.as_str(), *target));
        for (name, target) in measured.chain(self.failed.iter().copied()) {
            let only = only_target.entry(name.to_owned()).or_insert(Some(target));
            *only = only.filter(|only| *only == target);
        }
        let longer = |name: &str, target: Option<&str>| {
            target.filter(|_| only_target[name].is_none()).map(|target| format!("{name} ({target})"))
        };
        let mut draft = Draft::of(harness);
        for (mut case, target) in self.cases {
            if let Some(name) = longer(&case.name, target) {
                case.rename(name);
            }
            draft.cases.push(case);
        }
        for (name, target) in self.failed {
            draft.failed.push(longer(name, target).unwrap_or_else(|| name.to_owned()));
        }
        draft
    }
}
