//! Reads what follows `bench` in a comment. Pure.

use itertools::Itertools;
use perfsheriff_core::job::Target;
use perfsheriff_core::model::Pattern;
use perfsheriff_core::text;
use regex::regex;

use crate::bench;
use crate::config::jobs::FLAGS;
use crate::issues::replies::quoted;

#[derive(Debug, Default, PartialEq)]
pub struct Flags {
    pub targets: Vec<Target>,
    pub pull: Option<u64>,
    /// None, or one to compare with its parent, or a base and a head.
    pub commits: Vec<String>,
    pub filters: Vec<Pattern>,
    pub profile: bool,
}

impl Flags {
    /// The error is Markdown that says what to correct.
    pub fn parse(line: &str, known: &[Target]) -> Result<Self, String> {
        let mut flags = Self::default();
        let mut words = words(line).peekable();
        while let Some(word) = words.next() {
            // Phones turn two hyphens into a dash.
            let flag = word.trim_start_matches(['-', '–', '—']);
            let (name, attached) =
                flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let mut value = |example: &str| {
                let given = attached.map(str::to_owned).or_else(|| words.next_if(|it| !it.starts_with('-')));
                let advice = format!("`-{name}` needs a value, as in `-{name} {example}`.");
                given.filter(|it| !it.is_empty()).ok_or(advice)
            };
            match name.to_lowercase().as_str() {
                "pr" => flags.pull = Some(pull_number(&value("1234")?)?),
                "commits" | "commit" => flags.commits = commits(&value("a1b2c3d,e4f5a6b")?)?,
                "filter" => flags.filters.push(bench::filter(&value("*Parse*")?)),
                "profiler" | "profile" => flags.profile = true,
                _ => {
                    let target =
                        known.iter().find(|target| target.names().any(|it| it.eq_ignore_ascii_case(name)));
                    let target = target.ok_or_else(|| unknown(&word, name, known))?;
                    if !flags.targets.contains(target) {
                        flags.targets.push(target.clone());
                    }
                }
            }
        }
        if flags.pull.is_some() && !flags.commits.is_empty() {
            return Err("Give either `-pr` or `-commits`, not both.".to_owned());
        }
        Ok(flags)
    }
}

/// Splits at spaces, except within quotes or backticks, within brackets and after a comma.
fn words(line: &str) -> impl Iterator<Item = String> {
    let word = regex!(
        r#"(\S+?=)??(?:"([^"]*)"|'([^']*)'|`([^`]*)`|“([^”]*)”)(?:\s|$)|((?:\([^)]*\)|,\s*[^\s-]|\S)+)"#
    );
    word.captures_iter(line).map(|parts| parts.iter().skip(1).flatten().map(|part| part.as_str()).collect())
}

fn pull_number(typed: &str) -> Result<u64, String> {
    let number = typed.trim_start_matches('#').parse::<u64>();
    number.map_err(|_| format!("{} is not the number of a pull request.", quoted(typed)))
}

fn commits(typed: &str) -> Result<Vec<String>, String> {
    let names: Vec<String> =
        typed.replace("...", ",").replace("..", ",").split(',').map(|it| it.trim().to_owned()).collect();
    if names.len() > 2 || names.iter().any(|name| name.is_empty() || name == ".") {
        let why = "`-commits` takes a base and a head, as in `-commits a1b2c3d,e4f5a6b`, or one commit.";
        return Err(why.to_owned());
    }
    Ok(names)
}

fn unknown(word: &str, name: &str, known: &[Target]) -> String {
    let nearest = text::nearest(name, known.iter().flat_map(Target::names).chain(FLAGS));
    let hint = nearest.map(|name| format!(" Did you mean `-{name}`?")).unwrap_or_default();
    let spellings = |target: &Target| target.names().map(|name| format!("`-{name}`")).join(" or ");
    let targets = known.iter().map(spellings).join("; ");
    format!("{} is no flag or target.{hint} The targets are {targets}.", quoted(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::jobs::Settings;

    fn parse(line: &str) -> Result<Flags, String> {
        Flags::parse(line, &Settings::default().targets())
    }

    #[test]
    fn flags_take_one_dash_or_two() {
        for line in ["-amd -arm -pr 115134 -profiler", "--AMD --arm -x64 --pr=#115134 —profiler"] {
            let flags = parse(line).unwrap();
            assert_eq!(
                flags.targets.iter().map(|target| &target.name).collect_vec(),
                ["linux-x64", "linux-arm64"]
            );
            assert_eq!((flags.pull, flags.profile), (Some(115134), true));
        }
    }

    #[test]
    fn commits_are_read_as_people_write_them() {
        for line in
            ["-commits a1,v1.2", "-commits a1, v1.2 -arm", "--commits=a1..v1.2", "-commits `a1...v1.2`"]
        {
            assert_eq!(parse(line).unwrap().commits, ["a1", "v1.2"], "{line}");
        }
    }

    #[test]
    fn filters_keep_every_character() {
        let line = r#"-filter Parse -filter *Flags(text: "Red, Blue") --filter='a b\*' -filter `$(x) "y"?` -filter size=1*"#;
        let filters = parse(line).unwrap().filters.iter().map(Pattern::to_string).collect_vec();
        assert_eq!(filters, ["*Parse*", r#"*Flags(text: "Red, Blue")"#, r"a b\*", r#"$(x) "y"?"#, "size=1*"]);
    }

    #[test]
    fn mistakes_say_how_to_correct_them() {
        for (line, advice) in [
            ("-windos", "Did you mean `-windows`?"),
            ("-pr -arm", "`-pr` needs a value"),
            ("-pr @octocat", "`@octocat` is not the number"),
            ("-commits a,b,c", "takes a base and a head"),
            ("-pr 1 -commits a,b", "not both"),
        ] {
            assert!(parse(line).unwrap_err().contains(advice), "{line}");
        }
    }
}
