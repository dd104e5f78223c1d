//! BenchmarkDotNet's `-asm.md`, the companion of a JSON report.

use std::collections::{HashMap, VecDeque};

use itertools::Itertools;

use crate::source::Source;

/// A type's name without namespace or type arguments, and a method's.
type Method = (String, String);

/// The file names no parameters or jobs, so the cases of one method are told apart by their order.
#[derive(Default)]
pub struct Listings(HashMap<Method, VecDeque<String>>);

impl Listings {
    /// `cases` holds the type and method of each case that was measured.
    pub fn beside<'a>(source: &Source<'_>, cases: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let report = source.folder_and_name().1.rsplit_once("-report");
        let Some(text) = report.and_then(|(stem, _)| source.companion(&format!("{stem}-asm.md"))) else {
            return Self::default();
        };
        let mut listings: HashMap<Method, VecDeque<String>> = HashMap::new();
        for code in text.split("\n## ").map(fenced_code) {
            if let Some(method) = code.lines().find_map(|line| signature(line.strip_prefix("; ")?)) {
                listings.entry(method).or_default().push_back(code);
            }
        }
        // With one listing missing, the rest would go to the wrong cases.
        let counts = cases.map(|(class, method)| key(class, method)).counts();
        listings.retain(|method, listings| counts.get(method) == Some(&listings.len()));
        Self(listings)
    }

    pub fn next(&mut self, class: &str, method: &str) -> Option<String> {
        self.0.get_mut(&key(class, method))?.pop_front()
    }
}

/// The method and its callees, with an empty line between them.
fn fenced_code(section: &str) -> String {
    let blocks = section.split("```").skip(1).step_by(2);
    blocks.map(|block| block.lines().skip(1).map(str::trim_end).join("\n")).join("\n\n")
}

/// From ``Shop.Find`1[[System.Int32, System.Private.CoreLib]].InList(Int32)``.
fn signature(line: &str) -> Option<Method> {
    let (class, method) = line.split_once('(')?.0.rsplit_once('.')?;
    Some(key(class, method))
}

fn key(class: &str, method: &str) -> Method {
    let plain = class.split(['`', '<', '[']).next().and_then(|class| class.rsplit(['.', '+']).next());
    (plain.unwrap_or(class).to_owned(), method.to_owned())
}
