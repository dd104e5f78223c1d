//! The range's pull requests and commits, linked so that GitHub notifies nobody.

use itertools::Itertools;
use perfsheriff_core::evidence::suspects::{self, Reason};
use perfsheriff_core::text::{markdown, units};
use serde::Serialize;

use super::Issue;
use crate::render::words;

const UNFOLDED: usize = 5;
/// How far a suspect's score must lead the next for the first screen to name it.
const CLEAR_LEAD: f64 = 1.25;

#[derive(Serialize)]
pub struct Suspects {
    lead: Option<Suspect>,
    only_one: bool,
    first: Vec<Suspect>,
    others: Vec<Suspect>,
    more: usize,
    unlisted: usize,
}

#[derive(Clone, Serialize)]
struct Suspect {
    rank: usize,
    reference: String,
    title: String,
    author: Option<String>,
    reason: String,
}

impl Issue<'_> {
    pub(super) fn suspects(&self, most: usize) -> Option<Suspects> {
        let suspects = self.input.evidence.suspects.as_ref()?;
        let (top, rest) = suspects.ranked.split_first()?;
        let ranked = suspects.ranked.iter().take(most).zip(1..);
        let mut first = ranked.map(|(suspect, rank)| self.suspect(suspect, rank)).collect_vec();
        let more = suspects.ranked.len() - first.len();
        let others = first.split_off(first.len().min(UNFOLDED));
        let leads = rest.first().is_none_or(|next| top.score > (CLEAR_LEAD * next.score).max(0.0));
        Some(Suspects {
            lead: first.first().filter(|_| leads && !self.input.incident.follows_environment()).cloned(),
            only_one: rest.is_empty(),
            first,
            others,
            more,
            unlisted: suspects.unlisted,
        })
    }

    fn suspect(&self, suspect: &suspects::Suspect, rank: usize) -> Suspect {
        let commit = markdown::commit(&suspect.hash, self.input.source_url);
        let reference = match suspect.pull {
            Some(number) => self.pull_link(number).unwrap_or(format!("PR {number} ({commit})")),
            None => commit,
        };
        Suspect {
            rank,
            reference,
            title: markdown::text(&markdown::shorten(&suspect.title, 150)),
            author: suspect.author.as_deref().map(words::fact),
            reason: suspect.reasons.iter().map(reason).join("; "),
        }
    }

    /// Only github.com has an address for a pull request that leaves no backlink on it.
    fn pull_link(&self, number: u64) -> Option<String> {
        let address =
            markdown::url(&format!("{}/pull/{number}", self.input.source_url?.trim_end_matches('/')))?;
        address.starts_with("https://redirect.github.com/").then(|| format!("[PR {number}]({address})"))
    }
}

fn reason(reason: &Reason) -> String {
    let path = |path: &str| markdown::code(&markdown::shorten(path, 120));
    let quoted = |shared: &[String]| shared.iter().map(|word| format!("“{}”", words::fact(word))).join(", ");
    match reason {
        Reason::BenchmarkSource(source) => format!("changes the benchmark's own source, {}", path(source)),
        Reason::AreaPath(changed) => format!("changes {} in the area's paths", path(changed)),
        Reason::PathWords(changed, shared) => {
            format!("changes {}, which matches {}", path(changed), quoted(shared))
        }
        Reason::TitleWords(shared) => format!("its title matches {}", quoted(shared)),
        Reason::Unrelated(files) => {
            format!("changes {}, with no visible tie", units::count(*files, "file", "files"))
        }
        Reason::PathsUnknown => "its files were not looked up".to_owned(),
        Reason::TestsOnly => "changes only tests or CI".to_owned(),
        Reason::DocsOnly => "changes only docs".to_owned(),
    }
}
