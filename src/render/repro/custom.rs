//! Fills in a user's own repro commands.

use regex::Captures;

use super::filter::Selection;
use super::harness::Harness;
use super::shell::Shell;
use super::{Repro, Request};
use crate::config::repro::{Custom, PLACEHOLDER, Script, config_value};

pub(super) fn repro(
    custom: &Custom,
    request: &Request<'_>,
    harness: Option<&Harness>,
    cases: &Selection<'_>,
) -> Repro {
    let written = |script: &Script, shell: Shell| {
        let fill = |found: &Captures<'_>| shell.quote_all(&words(&found[1], request, harness, cases));
        PLACEHOLDER.replace_all(&script.0, fill).into_owned()
    };
    Repro {
        prerequisites: custom.prerequisites.clone(),
        posix: written(&custom.command, Shell::Posix),
        powershell: written(custom.powershell.as_ref().unwrap_or(&custom.command), Shell::PowerShell),
    }
}

fn words(
    placeholder: &str,
    request: &Request<'_>,
    harness: Option<&Harness>,
    cases: &Selection<'_>,
) -> Vec<String> {
    let platform = request.platform;
    let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
    let word = match (placeholder, harness) {
        ("filter", Some(harness)) => return (harness.filter)(cases),
        ("filter" | "benchmarks", _) => return owned(cases.names()),
        ("classes", _) => return owned(cases.classes()),
        ("regex", _) => return vec![cases.regex().unwrap_or_else(|| ".".to_owned())],
        ("baseline", _) => Some(request.baseline),
        ("compare", _) => Some(request.compare),
        ("clone_url", _) => request.clone_url,
        ("machine", _) => platform.machine.as_deref(),
        ("os", _) => platform.os.as_deref(),
        ("arch", _) => platform.arch.as_deref(),
        (key, _) => config_value(platform, key.trim_start_matches("config.")).map(String::as_str),
    };
    vec![word.unwrap_or_default().to_owned()]
}
