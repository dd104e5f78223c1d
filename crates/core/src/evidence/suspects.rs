//! Ranks a range's pull requests and commits by how they relate to the benchmarks that moved.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::listing::{ListedCommit, Listing};
use super::words::{root, short_class, words};
use crate::model::{Pattern, Series};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suspects {
    /// The likeliest first.
    pub ranked: Vec<Suspect>,
    /// How many commits the range holds, and how many of them were not listed.
    pub commits: usize,
    pub unlisted: usize,
    /// The benchmarks' own source files that changed in the range.
    pub changed_sources: Vec<String>,
}

/// A pull request, or a commit that came without one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suspect {
    pub hash: String,
    pub pull: Option<u64>,
    pub title: String,
    pub author: Option<String>,
    /// Above zero if anything ties it to the benchmarks.
    pub score: f64,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It changes this file, which holds one of the benchmarks.
    BenchmarkSource(String),
    /// It changes this file, which is among the area's paths.
    AreaPath(String),
    /// It changes this file, whose path shares these words with the benchmarks' names.
    PathWords(String, Vec<String>),
    TitleWords(Vec<String>),
    /// It changes this many files, and nothing ties them to the benchmarks.
    Unrelated(usize),
    PathsUnknown,
    TestsOnly,
    DocsOnly,
}

// What each kind of tie adds to a score, before its rarity counts.
const SOURCE_WEIGHT: f64 = 8.0;
const AREA_WEIGHT: f64 = 3.0;
const CLASS_WORD_WEIGHT: f64 = 3.0;
const NAME_WORD_WEIGHT: f64 = 2.0;
const PARAMETER_WORD_WEIGHT: f64 = 0.5;
const FOLDER_SHARE: f64 = 0.5;
const TITLE_SHARE: f64 = 0.7;
const TESTS_SHARE: f64 = 0.2;

/// The words and paths of the benchmarks that moved, against which commits are matched.
#[derive(Clone)]
pub struct Subject<'a> {
    /// Each word of the benchmarks' names with its weight, keyed by the word's root.
    words: BTreeMap<String, (String, f64)>,
    sources: BTreeSet<&'a str>,
    area_paths: &'a [Pattern],
    source_weight: f64,
    area_weight: f64,
}

impl<'a> Subject<'a> {
    pub fn new(series: impl IntoIterator<Item = &'a Series>, area_paths: &'a [Pattern]) -> Self {
        let mut subject = Self {
            words: BTreeMap::new(),
            sources: BTreeSet::new(),
            area_paths,
            source_weight: SOURCE_WEIGHT,
            area_weight: AREA_WEIGHT,
        };
        for series in series {
            let without_parameters = series.benchmark.split(['(', '[']).next().unwrap_or_default();
            let class = short_class(&series.class);
            for (text, weight) in [
                (class, CLASS_WORD_WEIGHT),
                (without_parameters, NAME_WORD_WEIGHT),
                (&series.benchmark, PARAMETER_WORD_WEIGHT),
            ] {
                for word in words(text) {
                    let known = subject.words.entry(root(&word).to_owned()).or_insert((word, weight));
                    known.1 = known.1.max(weight);
                }
            }
            subject.sources.extend(series.source.as_deref().and_then(|source| source.split('#').next()));
        }
        subject
    }

    /// The files and folders whose history is likeliest to show the culprit: in turn, the closest of the
    /// `changed` paths and the area's folders.
    pub fn likely_paths(&self, changed: &[String]) -> Vec<String> {
        let scored =
            changed.iter().filter(|path| !is_docs(path)).map(|path| (self.judge_paths(&[path]).0, path));
        let related = scored.filter(|(score, _)| *score > 0.0).sorted_by(|a, b| b.0.total_cmp(&a.0));
        let folders = self.area_paths.iter().filter_map(|pattern| {
            let glob = pattern.to_string();
            let end = glob.find(['*', '?']).map_or(Some(glob.len()), |wild| glob[..wild].rfind('/'))?;
            Some(glob[..end].trim_end_matches('/').to_owned())
        });
        related.map(|(_, path)| path.clone()).interleave(folders).unique().collect()
    }

    pub fn rank(&self, listing: &Listing) -> Suspects {
        let groups = listing.by_pull();
        let subject = self.weighed_by_rarity(&groups);
        let suspects = groups.iter().rev().filter_map(|group| subject.judge(group));
        let all_paths = listing.commits.iter().flat_map(|commit| commit.paths.iter().flatten());
        let sources = all_paths.chain(&listing.paths).filter(|path| self.is_source(path));
        Suspects {
            ranked: suspects.sorted_by(|a, b| b.score.total_cmp(&a.score)).collect(),
            commits: listing.total.max(listing.commits.len()),
            unlisted: listing.total.saturating_sub(listing.commits.len()),
            changed_sources: sources.sorted().dedup().cloned().collect(),
        }
    }

    /// Lowers the weight of words and paths that many of the range's changes share, such as the project's
    /// name.
    fn weighed_by_rarity(&self, groups: &[Vec<&ListedCommit>]) -> Self {
        let rarity = |count: usize| (1.0 + groups.len() as f64 / count.max(1) as f64).ln();
        let (mut with_word, mut in_area) = (BTreeMap::new(), 0);
        for group in groups {
            let paths = group.iter().flat_map(|commit| commit.paths.iter().flatten()).collect_vec();
            let code =
                paths.iter().copied().filter(|path| !is_docs(path) && !is_test_or_ci(path)).collect_vec();
            if paths.is_empty() || !code.is_empty() {
                in_area += usize::from(code.iter().any(|path| self.is_in_area(path)));
                let text = group.iter().map(|commit| &commit.title).chain(code).join(" ");
                self.shared(&text).into_iter().for_each(|root| *with_word.entry(root).or_default() += 1);
            }
        }
        let mut weighed = self.clone();
        weighed.source_weight *= rarity(1);
        weighed.area_weight *= rarity(in_area);
        for (root, (_, weight)) in &mut weighed.words {
            *weight *= rarity(with_word.get(root.as_str()).copied().unwrap_or(0));
        }
        weighed
    }

    fn judge(&self, group: &[&ListedCommit]) -> Option<Suspect> {
        let head = group.last()?;
        let paths = group.iter().flat_map(|commit| commit.paths.iter().flatten()).unique().collect_vec();
        let code = paths.iter().copied().filter(|path| !is_docs(path)).collect_vec();
        let (mut score, mut reasons) = self.judge_paths(&code);
        let in_title = self.shared(&head.title);
        if !in_title.is_empty() {
            score += TITLE_SHARE * self.weight(&in_title);
            reasons.push(Reason::TitleWords(self.spell(&in_title)));
        }
        if group.iter().all(|commit| commit.paths.is_none()) {
            reasons.push(Reason::PathsUnknown);
        } else if code.is_empty() && !paths.is_empty() {
            (score, reasons) = (-2.0, vec![Reason::DocsOnly]);
        } else if !code.is_empty() && code.iter().all(|path| is_test_or_ci(path) && !self.is_source(path)) {
            score = if score > 0.0 { TESTS_SHARE * score } else { -1.0 };
            reasons.push(Reason::TestsOnly);
        } else if reasons.is_empty() {
            reasons.push(Reason::Unrelated(paths.len()));
        }
        // Whoever merged a pull request is not its author.
        let author = group.first()?.author.clone();
        Some(Suspect {
            hash: head.hash.clone(),
            pull: head.pull,
            title: head.title.clone(),
            author,
            score,
            reasons,
        })
    }

    /// Scores a change's paths. Only the closest counts, or a sweeping change would lead every list.
    fn judge_paths(&self, paths: &[&String]) -> (f64, Vec<Reason>) {
        let (sources, others): (Vec<&String>, Vec<&String>) =
            paths.iter().partition(|path| self.is_source(path));
        let in_area = paths.iter().find(|path| self.is_in_area(path));
        let closest =
            others.iter().rev().map(|path| self.judge_words(path)).max_by(|a, b| a.0.total_cmp(&b.0));
        let ties = [
            sources.first().map(|path| (self.source_weight, Reason::BenchmarkSource(path.to_string()))),
            closest.filter(|(score, _)| *score > 0.0),
            in_area.map(|path| (self.area_weight, Reason::AreaPath(path.to_string()))),
        ];
        let (scores, reasons): (Vec<f64>, _) = ties.into_iter().flatten().unzip();
        (scores.iter().fold(0.0, |sum, score| sum + score), reasons)
    }

    fn judge_words(&self, path: &str) -> (f64, Reason) {
        let file = path.rsplit('/').next().unwrap_or(path);
        let (in_path, in_file) = (self.shared(path), self.shared(file));
        let score = FOLDER_SHARE * self.weight(&in_path) + (1.0 - FOLDER_SHARE) * self.weight(&in_file);
        let share = if is_test_or_ci(path) { TESTS_SHARE } else { 1.0 };
        (share * score, Reason::PathWords(path.to_owned(), self.spell(&in_path)))
    }

    /// The roots of the benchmarks' words that `text` has too.
    fn shared(&self, text: &str) -> BTreeSet<&str> {
        let known = |word: &String| self.words.get_key_value(root(word)).map(|(root, _)| root.as_str());
        words(text).iter().filter_map(known).collect()
    }

    fn weight(&self, roots: &BTreeSet<&str>) -> f64 {
        roots.iter().map(|root| self.words[*root].1).sum()
    }

    fn spell(&self, roots: &BTreeSet<&str>) -> Vec<String> {
        let heaviest = roots.iter().map(|root| &self.words[*root]).sorted_by(|a, b| b.1.total_cmp(&a.1));
        heaviest.take(3).map(|(word, _)| word.clone()).collect()
    }

    /// Whether `path` holds a benchmark. Harnesses give paths from various roots, so a suffix is a match.
    fn is_source(&self, path: &str) -> bool {
        let ends = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('/'));
        self.sources.iter().any(|source| *source == path || ends(path, source) || ends(source, path))
    }

    /// Whether one of the area's patterns matches the path or a folder above it.
    fn is_in_area(&self, path: &str) -> bool {
        let folders = path.match_indices('/').flat_map(|(at, _)| [&path[..at], &path[..=at]]);
        folders.chain([path]).any(|part| self.area_paths.iter().any(|pattern| pattern.matches(part)))
    }
}

fn is_docs(path: &str) -> bool {
    let path = path.to_lowercase();
    let file = path.rsplit('/').next().unwrap_or_default();
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    let is_notice = matches!(stem, "readme" | "changelog" | "changes" | "license" | "authors" | "notice");
    matches!(extension, "md" | "mdx" | "markdown" | "rst" | "adoc")
        || (is_notice && matches!(extension, "" | "txt"))
        || matches!(path.split('/').next(), Some("doc" | "docs" | "documentation"))
}

fn is_test_or_ci(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_for_tests = |part: &str| {
        let stem = part.rsplit_once('.').map_or(part, |(stem, _)| stem);
        matches!(part, "test" | "tests" | "testdata" | "__tests__" | ".github" | ".circleci")
            || part.ends_with(".tests")
            || stem.starts_with("test_")
            || stem.ends_with("_test")
            || stem.ends_with(".test")
    };
    path.split('/').any(is_for_tests)
}
