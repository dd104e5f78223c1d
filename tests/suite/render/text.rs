//! Text from results stays text.

use perfsheriff_core::model::{Change, EnvironmentChange, Platform};
use perfsheriff_core::text::markdown;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::fixture::*;
use crate::support::github::markdown::{backlinks, mentions};
use crate::support::results::AWKWARD_NAMES;

fn assert_inert(text: &str) {
    assert!(mentions(text).is_empty() && backlinks(text, "acme/widgets").is_empty(), "{text}");
    assert!(!text.contains("<!-- perfsheriff"), "{text}");
    let html = Page::parse(text).html;
    let ours = ["details", "summary", "code", "sub"];
    for tag in ours {
        assert_eq!(
            html.matches(&format!("<{tag}>")).count(),
            html.matches(&format!("</{tag}>")).count(),
            "{text}"
        );
    }
    let our_tags: usize = ours.iter().map(|tag| 2 * html.matches(&format!("<{tag}>")).count()).sum();
    assert_eq!(html.matches('<').count(), our_tags, "{text}");
}

#[test]
fn awkward_names_show_as_they_are() {
    let changes =
        AWKWARD_NAMES.iter().zip(0..).map(|(name, rank)| change(name, 3.0 - f64::from(rank) / 10.0));
    let body = Case::of(changes).with_history().render().body;
    assert_inert(&body);
    assert_eq!(
        Page::parse(&body).rows().iter().map(|row| row[0].as_str()).collect::<Vec<_>>(),
        AWKWARD_NAMES
    );
    assert!(body.contains("### Regressions in `System.Buffers.Tests.RentReturnArrayPoolTests<Object>`"));
}

#[test]
fn across_classes_a_namespace_goes_only_if_the_names_still_differ() {
    let names = ["Json.Reader.read", "Xml.Reader.read", "Xml.Writer.write"]
        .map(|name| format!("Acme.Widgets.Benchmarks.Formats.{name}"));
    let mut changes = names.each_ref().map(|name| change(name, 1.5));
    changes[0].platform = platform("windows", "x64");
    let page = Page::parse(&Case::of(changes).render().body);
    let shown: Vec<_> = page.tables[0][1..].iter().map(|row| row[0].as_str()).collect();
    assert_eq!(shown, [&names[0], &names[1], "Writer.write"]);
}

fn hostile() -> impl Strategy<Value = String> {
    let pieces = "@octocat,#12,GH-12,a/b#3,https://github.com/a/b/issues/4,</details>,<!-- perfsheriff ,-->,<b>,&amp;,\
        `,``,```,|,\\,*,_,~,[,](x),!,$,:x:,1.,-,>,\", ,\n,\n\n,é,word";
    let pieces: Vec<&str> = pieces.split(',').collect();
    prop::collection::vec(prop::sample::select(pieces), 1..7).prop_map(|pieces| pieces.concat())
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(400))]
    #[test]
    fn text_and_code_read_as_they_were_given(raw in hostile()) {
        let (text, code) = (markdown::text(&raw), markdown::cell_code(&raw));
        let table = format!("{text}\n\n| a | b | c |\n|-|-|-|\n| {text} | {code} | end |\n\n{}", markdown::fence("sh", &raw));
        assert_inert(&table);
        let page = Page::parse(&table);
        let row: Vec<_> = page.tables[0][1].iter().map(|cell| cell.replace('\u{200b}', "")).collect();
        let line = raw.replace('\n', " ");
        prop_assert_eq!(row, [line.trim(), &line, "end"]);
        prop_assert_eq!(page.fences.len(), 1);
        prop_assert!(page.links.is_empty());
    }
}

proptest! {
    #![proptest_config(seeded(20))]
    #[test]
    fn no_fact_of_a_run_escapes_its_place(raw in hostile()) {
        let some = || Some(raw.clone());
        let config = [(raw.clone(), raw.clone())].into();
        let platform = Platform { branch: raw.clone(), machine: some(), os: some(), arch: some(), config };
        let environment = vec![EnvironmentChange { key: raw.clone(), before: raw.clone(), after: String::new() }];
        let mut odd = Change { platform, environment, ..change(&raw, 2.0) };
        (odd.series.metric, odd.series.unit, odd.series.source) = (raw.clone(), raw.clone(), some());
        (odd.series.main, odd.range.compare.hash) = (false, raw.clone());
        let mut case = Case::of([odd, change("Plain.name", 1.5)]).with_history();
        case.evidence_of(0).links.compare = [(raw.clone(), format!("https://example.com/{raw}")), ("x".into(), "javascript:alert(1)".into())].into();
        let issue = case.render();
        assert_inert(&issue.body);
        let page = Page::parse(&issue.body);
        prop_assert_eq!(page.rows().len(), 2);
        prop_assert!(page.links.iter().all(|link| link.starts_with(SOURCE) || link.starts_with("https://example.com/")));
        prop_assert!(!issue.title.contains('\n') && !issue.title.contains("@octocat"));
    }
}

#[test]
fn links_carry_no_login_and_leave_no_backlink() {
    assert_eq!(
        markdown::link("a", "https://ann:secret@example.com/a (1).zip"),
        "[a](https://example.com/a%20%281%29.zip)"
    );
    assert_eq!(
        markdown::link("a", "https://github.com/a/b/pull/7"),
        "[a](https://redirect.github.com/a/b/pull/7)"
    );
    assert_eq!(markdown::link("a", "file:///etc/passwd"), "a");
}
