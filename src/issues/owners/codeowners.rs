//! Reads a CODEOWNERS file. Each rule is an area, named after its path.

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use itertools::Itertools;
use perfsheriff_core::model::Series;
use perfsheriff_core::triage::areas::mention;
use perfsheriff_core::triage::labels::{MAX_NAME_CHARACTERS, area_label};

pub struct Rule {
    pub label: String,
    /// Without those given by e-mail address, who cannot be tagged.
    pub owners: Vec<String>,
    paths: Gitignore,
    /// Unlike in a .gitignore, `docs/*` does not reach into the folders below.
    is_shallow: bool,
}

/// As on GitHub, a line that cannot be read is passed over.
pub fn rules(text: &str, prefix: &str) -> Vec<Rule> {
    text.lines().filter_map(|line| rule(line, prefix)).collect()
}

fn rule(line: &str, prefix: &str) -> Option<Rule> {
    let line = line.replace(r"\ ", "\0");
    let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
    let pattern = words.next().filter(|pattern| !pattern.starts_with('!'))?.replace('\0', " ");
    Some(Rule {
        label: area_label(&format!("{prefix}{}", name_of(&pattern, prefix)))?.name,
        owners: words.filter(|word| word.starts_with('@')).filter_map(mention).collect(),
        paths: GitignoreBuilder::new("").add_line(None, &pattern).ok()?.build().ok()?,
        is_shallow: pattern.ends_with("/*"),
    })
}

/// `/src/json/**` gives `src/json`. A path that is too long for a label keeps its end.
fn name_of(pattern: &str, prefix: &str) -> String {
    let parts = pattern.split('/').map(|part| part.replace(['*', '?'], "").trim_matches('.').to_owned());
    let parts = parts.filter(|part| !part.is_empty()).collect_vec();
    let mut endings = (0..parts.len()).map(|start| parts[start..].join("/"));
    let fitting = endings.find(|name| prefix.chars().count() + name.chars().count() <= MAX_NAME_CHARACTERS);
    fitting.or(parts.last().cloned()).unwrap_or_else(|| "other".to_owned())
}

/// The last rule that matches the benchmark's source file, unless that leaves it without owners.
pub fn rule_for<'a>(rules: &'a [Rule], series: &Series) -> Option<&'a Rule> {
    let source = series.source.as_ref()?.replace('\\', "/");
    let path = source.split(['#', ':']).next()?.trim_start_matches("./").trim_start_matches('/');
    let matches = |rule: &&Rule| match rule.is_shallow {
        true => rule.paths.matched(path, false).is_ignore(),
        false => rule.paths.matched_path_or_any_parents(path, false).is_ignore(),
    };
    rules.iter().rfind(matches).filter(|rule| !rule.owners.is_empty())
}
