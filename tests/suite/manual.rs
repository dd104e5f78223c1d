//! The manual's examples print what it says, and its links lead somewhere.
//!
//! An example is a `console` block. A line that starts with `$ ` is a command, which takes in a
//! here-document or lines continued with `\`. The lines below it are its output, where `…` is any text.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use regex::Regex;

use crate::support::binary::{output, project};
use crate::support::github::{FakeGitHub, TOKEN};

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).sorted();
    [project("README.md"), project("CHANGELOG.md")].into_iter().chain(docs).collect()
}

fn events(text: &str) -> impl Iterator<Item = Event<'_>> {
    TextMergeStream::new(Parser::new_ext(text, Options::ENABLE_TABLES))
}

fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let blocks = events(&text).tuple_windows().filter_map(|pair| match pair {
        (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))), Event::Text(block)) => {
            (&*name == language).then(|| block.into_string())
        }
        _ => None,
    });
    blocks.collect()
}

/// Each command with its output.
fn examples(block: &str) -> Vec<(String, String)> {
    let example = Regex::new(r"\A(.*<<'EOF'\n(?s:.*?)\nEOF|(?:.*\\\n)*.*)\n?((?s:.*))").unwrap();
    let block = format!("\n{block}");
    let parts = block.split("\n$ ").skip(1).map(|text| example.captures(text).unwrap());
    parts.map(|parts| (parts[1].to_owned(), parts[2].trim_end().to_owned())).collect()
}

/// A page's commands run in turn in one folder, which has the project's `examples` and `config`.
#[cfg(unix)]
fn run_examples(page: &Path) -> usize {
    let examples = blocks(page, "console").iter().flat_map(|block| examples(block)).collect_vec();
    let (folder, github) = (tempfile::tempdir().unwrap(), FakeGitHub::start());
    for name in ["examples", "config"] {
        std::os::unix::fs::symlink(project(name), folder.path().join(name)).unwrap();
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_perfsheriff")).parent().unwrap();
    for (command, expected) in &examples {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1\n{command}")).current_dir(folder.path()).env_clear();
        shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        shell.env("GITHUB_TOKEN", TOKEN).env("PERFSHERIFF_GITHUB__API_URL", github.url());
        let printed = output(shell.env("PERFSHERIFF_GITHUB__WRITE_INTERVAL", "0s")).stdout;
        let pattern = format!(r"\A{}\z", expected.split('…').map(regex::escape).join("(?s:.*)"));
        let fits = Regex::new(&pattern).unwrap().is_match(printed.trim_end());
        assert!(fits, "{}: `{command}` printed\n{printed}\nand not\n{expected}", page.display());
    }
    examples.len()
}

#[test]
#[cfg(unix)]
fn the_examples_print_what_the_manual_says() {
    let count: usize = pages().iter().map(|page| run_examples(page)).sum();
    assert!(count >= 10, "only {count} examples were found");
}

#[test]
fn each_config_example_is_a_valid_config() {
    let folder = tempfile::tempdir().unwrap();
    let mut count = 0;
    for page in pages() {
        for block in blocks(&page, "toml") {
            let repo = ("PERFSHERIFF_GITHUB__REPO".to_owned(), "acme/widgets".to_owned());
            if let Err(error) = perfsheriff::config::Config::parse(&block, folder.path(), [repo]) {
                panic!("{}: {error}\n{block}", page.display());
            }
            count += 1;
        }
    }
    assert!(count >= 10, "only {count} examples were found");
}

/// As GitHub names them.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in events(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let words = heading.to_lowercase().replace(' ', "-");
                anchors.push(words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), ""));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn no_link_within_the_project_is_dead() {
    let mut dead = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for event in events(&text) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let leads_somewhere = link.starts_with("https://")
                || target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            if !leads_somewhere {
                dead.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(dead, Vec::<String>::new());
}
