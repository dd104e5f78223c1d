//! Patterns of paths that pick a source's files and take facts from their names.

use formats::Facts;
use regex::Regex;
use serde::Deserialize;

/// One pattern or several; none stands for all files. `*` is any text within a name, `**/` any
/// folders, and `{machine}` is like `*` but sets that fact.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Patterns")]
pub struct Layout(Vec<Template>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a pattern or a list of patterns")]
enum Patterns {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug)]
struct Template {
    text: String,
    regex: Regex,
    /// The fact that each group of `regex` sets.
    names: Vec<String>,
}

impl Layout {
    pub fn patterns(&self) -> Vec<&str> {
        self.0.iter().map(|template| template.text.as_str()).collect()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|template| template.regex.is_match(path))
    }

    /// What the first pattern that matches takes from `path`.
    pub fn facts(&self, path: &str) -> Result<Facts, String> {
        let mut facts = Facts::default();
        let found = self.0.iter().find_map(|template| Some((template, template.regex.captures(path)?)));
        if let Some((template, groups)) = found {
            for (index, name) in template.names.iter().enumerate() {
                facts.set(name, &groups[index + 1])?;
            }
        }
        Ok(facts)
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        self.patterns() == other.patterns()
    }
}

impl TryFrom<Patterns> for Layout {
    type Error = String;

    fn try_from(patterns: Patterns) -> Result<Self, String> {
        let patterns = match patterns {
            Patterns::One(pattern) => vec![pattern],
            Patterns::Several(patterns) => patterns,
        };
        patterns.into_iter().map(Template::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl Template {
    fn parse(text: String) -> Result<Self, String> {
        let (mut regex, mut names) = (String::from("(?s)^"), Vec::new());
        let mut rest = text.trim_start_matches("./");
        while let Some(letter) = rest.chars().next() {
            let (piece, length) = match letter {
                '*' if rest.starts_with("**/") => ("(?:.*/)?".to_owned(), 3),
                '*' if rest.starts_with("**") => (".*".to_owned(), 2),
                '*' => ("[^/]*".to_owned(), 1),
                '?' => ("[^/]".to_owned(), 1),
                '{' => {
                    let name = rest[1..].split_once('}').map(|(name, _)| name).filter(|name| is_name(name));
                    let name = name.ok_or_else(|| {
                        format!("in `{text}`, braces must hold the name of one fact, as in {{machine}}")
                    })?;
                    names.push(name.to_owned());
                    ("([^/]+?)".to_owned(), name.len() + 2)
                }
                _ => (regex::escape(&letter.to_string()), letter.len_utf8()),
            };
            regex.push_str(&piece);
            rest = &rest[length..];
        }
        let regex = Regex::new(&format!("{regex}$")).map_err(|error| error.to_string())?;
        Ok(Self { text, regex, names })
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(pattern: &str) -> Result<Layout, String> {
        Patterns::One(pattern.to_owned()).try_into()
    }

    #[test]
    fn stars_stay_within_a_name_and_two_cross_folders() {
        for (pattern, path, matches) in [
            ("*.json", "a.json", true),
            ("*.json", "x/a.json", false),
            ("**/*.json", "a.json", true),
            ("**/*.json", "x/y/a.json", true),
            ("a.json", "a-json", false),
            ("{machine}/data.js", "data.js", false),
        ] {
            assert_eq!(layout(pattern).unwrap().matches(path), matches, "{pattern} {path}");
        }
    }

    #[test]
    fn names_in_braces_become_facts() {
        let facts = layout("{os}-{machine}/{jit}/*").unwrap().facts("linux-lab-1/tiered/a.json").unwrap();
        assert_eq!((facts.os.as_deref(), facts.machine.as_deref()), (Some("linux"), Some("lab-1")));
        assert_eq!(facts.config["jit"], "tiered");
    }

    #[test]
    fn braces_are_no_list_of_choices() {
        assert!(layout("*.{json,txt}").unwrap_err().contains("the name of one fact"));
        assert!(layout("{machine").is_err());
    }
}
