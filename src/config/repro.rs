//! The `[[repro]]` entries of the config.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use formats::{normalise_arch, normalise_os};
use perfsheriff_core::model::{Pattern, Platform};
use perfsheriff_core::text;
use regex::Regex;
use serde::Deserialize;

/// A user's own command for some platforms. The first entry whose conditions all hold is used.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Custom {
    /// Only for results of this harness.
    pub harness: Option<String>,
    /// Only on machines of this name.
    pub machine: Option<Pattern>,
    /// Only on this OS.
    pub os: Option<String>,
    /// Only on this architecture.
    pub arch: Option<String>,
    /// Only on platforms with these config values.
    #[serde(default)]
    pub config: BTreeMap<String, Pattern>,
    /// What must be installed first.
    pub prerequisites: Option<String>,
    /// The commands for a POSIX shell.
    pub command: Script,
    /// The commands for PowerShell, where they differ in more than quoting.
    pub powershell: Option<Script>,
}

/// Shell lines with placeholders such as `{{filter}}`, each of which becomes quoted words.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Script(pub(crate) String);

const PLACEHOLDERS: [&str; 10] =
    ["filter", "benchmarks", "classes", "regex", "baseline", "compare", "clone_url", "machine", "os", "arch"];

pub(crate) static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*([\w.-]+)\s*\}\}").expect("the pattern is valid"));

impl TryFrom<String> for Script {
    type Error = String;

    fn try_from(script: String) -> Result<Self, String> {
        for found in PLACEHOLDER.captures_iter(&script) {
            let name = &found[1];
            if !PLACEHOLDERS.contains(&name) && !name.starts_with("config.") {
                let nearest = text::nearest(name, PLACEHOLDERS).map(|near| format!("; did you mean {near}?"));
                return Err(format!("there is no placeholder {}{}", &found[0], nearest.unwrap_or_default()));
            }
            if ends_in_quotes(&script[..found.get_match().start()]) {
                return Err(format!("{} stands inside quotes, which would undo its own", &found[0]));
            }
        }
        Ok(Self(script.trim().to_owned()))
    }
}

fn ends_in_quotes(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let open = line.chars().fold(None, |open, letter| match open {
        None if matches!(letter, '\'' | '"') => Some(letter),
        Some(quote) if quote == letter => None,
        _ => open,
    });
    open.is_some()
}

impl Custom {
    pub fn applies(&self, platform: &Platform, harness: Option<&str>) -> bool {
        let matches =
            |pattern: &Pattern, value: Option<&String>| value.is_some_and(|value| pattern.matches(value));
        self.harness
            .as_ref()
            .is_none_or(|wanted| harness.is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
            && self.machine.as_ref().is_none_or(|pattern| matches(pattern, platform.machine.as_ref()))
            && self.os.as_ref().is_none_or(|os| platform.os == Some(normalise_os(os)))
            && self.arch.as_ref().is_none_or(|arch| platform.arch == Some(normalise_arch(arch)))
            && self.config.iter().all(|(key, pattern)| matches(pattern, config_value(platform, key)))
    }
}

/// The platform's value for `key` in any letter case, since environment overrides arrive in lower case.
pub(crate) fn config_value<'a>(platform: &'a Platform, key: &str) -> Option<&'a String> {
    platform.config.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, value)| value)
}
