//! Users' own templates.

use std::fs;

use perfsheriff::config::render::Settings;
use perfsheriff::render::{MAX_BODY_BYTES, Renderer};
use tempfile::TempDir;

use super::fixture::*;

fn folder_with(files: &[(&str, &str)]) -> (TempDir, Settings) {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }
    let settings = Settings { templates: Some(folder.path().to_owned()), ..Settings::default() };
    (folder, settings)
}

#[test]
fn a_template_and_a_partial_are_replaced() {
    let classes = "{{#*inline \"row\"}}{{name}} is {{ratio}}{{/inline}}\r\n\
        {{#each classes as |class|}}{{#each class.rows}}{{> row}} in {{../name}}{{/each}}{{/each}}\r\n";
    let files = [
        ("issue/title.hbs", "\u{feff}Slow: {{class}}\r\n"),
        ("issue/classes.hbs", classes),
        ("notes.txt", "{{"),
    ];
    let (_folder, settings) = folder_with(&files);
    let issue = Case { settings, ..Case::of([change("A.b", 1.5)]) }.render();
    assert_eq!(issue.title, "Slow: A");
    assert!(
        issue.body.contains("`A.b` is 1.50 in `A`\n") && issue.body.contains("Run information"),
        "{}",
        issue.body
    );
}

#[test]
fn copies_of_the_built_in_templates_change_nothing() {
    let mut case = super::whole::case_with_everything();
    let built_in = case.render();
    case.settings.templates = Some(concat!(env!("CARGO_MANIFEST_DIR"), "/templates").into());
    assert_eq!(case.render(), built_in);
}

#[test]
fn a_mistake_fails_at_start_up_with_its_file_and_line() {
    for (name, content, expected) in [
        ("issue/body.hbs", "one\ntwo {{#if summary}}\n{{/each}}", "body.hbs:3: "),
        ("issue/body.hbs", "one\n{{summary.factor", "body.hbs:2: "),
        (
            "issue/body.hbs",
            "\n{{#if overflow}}\n{{overflow.leftout}}{{/if}}",
            "body.hbs:3: unknown variable `leftout`; did you mean `left_out`?",
        ),
        (
            "issue/classes.hbs",
            "{{#each classes}}\n\n{{ratio}}{{/each}}",
            "classes.hbs:3: unknown variable `ratio`",
        ),
        (
            "issue/docs.hbs",
            "\n{{plurel 1 \"a\" \"b\"}}",
            "docs.hbs:2: unknown helper `plurel`; did you mean `plural`?",
        ),
        ("issue/docs.hbs", "{{fence guides}}", "docs.hbs:1: `fence` needs 2 argument(s)"),
        (
            "issue/body.hbs",
            "\n{{> issue/sumary}}",
            "body.hbs:2: unknown partial `issue/sumary`; did you mean `issue/summary`?",
        ),
        ("issue/docs.hbs", "{{> issue/body}}", "includes itself"),
        ("title.hbs", "", "title.hbs: replaces no built-in template; did you mean issue/title.hbs?"),
    ] {
        let (folder, settings) = folder_with(&[(name, content)]);
        let error = Renderer::new(&settings).err().expect(content).to_string();
        assert!(error.starts_with(folder.path().to_str().unwrap()) && error.contains(expected), "{error}");
    }
}

#[test]
fn a_template_cannot_break_githubs_limits() {
    let (title, body) =
        ("long ".repeat(100), "{{#each runs.rows}}".to_owned() + &"{{compare}}\n".repeat(700) + "{{/each}}");
    let (_folder, settings) = folder_with(&[("issue/title.hbs", &title), ("issue/body.hbs", &body)]);
    let issue = Case { settings, ..Case::of([change("A.b", 1.5)]) }.render();
    assert!(
        issue.title.chars().count() == 256
            && issue.body.len() <= MAX_BODY_BYTES
            && issue.body.ends_with("UTC")
    );
}
