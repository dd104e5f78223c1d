//! What each page's template is given.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::model::{Change, Commit, Direction, Platform, Range, Series};
use perfsheriff_core::text::markdown::{path_segment, short_hash};
use perfsheriff_core::text::{platforms, units};
use serde_json::{Value, json};

use super::cases::Case;
use super::catalog::{self, Catalog, ShownPlatform};
use super::drift::Drift;
use super::gfm;
use crate::state::Bot;

pub struct Pages<'a> {
    bot: &'a Bot,
    catalog: &'a Catalog,
    cases: &'a [Case],
    has_drift: bool,
    platforms: HashMap<Platform, usize>,
    /// The page of each issue by its reference, from the page of another.
    issues: HashMap<String, String>,
}

impl<'a> Pages<'a> {
    pub fn new(bot: &'a Bot, catalog: &'a Catalog, cases: &'a [Case], has_drift: bool) -> Self {
        let issues =
            cases.iter().filter_map(|case| Some((case.reference(bot)?, format!("../{}", case.page))));
        Self {
            bot,
            catalog,
            cases,
            has_drift,
            platforms: catalog.platform_places(),
            issues: issues.collect(),
        }
    }

    /// `root` leads from the page to the site's root.
    fn render(&self, name: &str, title: &str, root: &str, mut view: Value) -> Result<String> {
        view["page"] = json!({
            "name": name,
            "title": title,
            "root": root,
            "project": self.bot.config.github.source_repo(),
            "has_drift": self.has_drift,
        });
        Ok(self.bot.renderer.template(&format!("report/{name}"), &view)?)
    }

    pub fn overview(&self) -> Result<String> {
        let open = |direction| {
            self.cases
                .iter()
                .filter(|case| case.state() == "open" && case.incident.direction == direction)
                .count()
        };
        let day = |commit: Option<&Commit>| commit.map(|commit| units::date(commit.landed()));
        // The sort is stable, so the newest still come first.
        let cases = self.cases.iter().sorted_by_key(|case| {
            (
                case.state() == "unfiled",
                case.state() != "open",
                case.incident.direction != Direction::Regression,
            )
        });
        let view = json!({
            "regressions": open(Direction::Regression),
            "improvements": open(Direction::Improvement),
            "closed": self.cases.iter().filter(|case| case.state() == "closed").count(),
            "benchmarks": self.catalog.benchmarks.len(),
            "commits": self.catalog.commits.len(),
            "from": day(self.catalog.commits.first()),
            "to": day(self.catalog.commits.last()),
            "incidents": cases.map(|case| self.summary(case)).collect_vec(),
            "platforms": self.catalog.platforms.iter().map(|one| self.platform(one)).collect_vec(),
        });
        self.render("overview", "Overview", "", view)
    }

    fn platform(&self, shown: &ShownPlatform) -> Value {
        let platform = &shown.stored.platform;
        let is_open_here = |case: &&Case| {
            let is_here = |change: &Change| change.is_open() && change.platform == *platform;
            case.state() == "open"
                && case.incident.direction == Direction::Regression
                && case.incident.changes.iter().any(is_here)
        };
        let config = platform.config.iter().map(|(key, value)| format!("{key}={value}"));
        let facts = platform.machine.iter().chain([&platform.branch]).cloned().chain(config);
        json!({
            "name": shown.name,
            "facts": facts.filter(|fact| *fact != shown.name).join(" · "),
            "benchmarks": shown.benchmarks,
            "commits": shown.commits.len(),
            "newest": shown.commits.last().map(|commit| self.commit(commit)),
            "regressions": self.cases.iter().filter(is_open_here).count(),
        })
    }

    fn platform_name(&self, platform: &Platform) -> String {
        let shown = self.platforms.get(platform).map(|&place| self.catalog.platforms[place].name.clone());
        shown.unwrap_or_else(|| platforms::name(platform))
    }

    fn commit(&self, commit: &Commit) -> Value {
        let source = self.bot.config.github.source_url();
        json!({
            "short": short_hash(&commit.hash),
            "date": units::date(commit.landed()),
            "url": source.map(|source| format!("{source}/commit/{}", path_segment(&commit.hash))),
        })
    }

    fn range(&self, range: &Range) -> Value {
        let [baseline, compare] = [&range.baseline, &range.compare].map(|commit| path_segment(&commit.hash));
        let source = self.bot.config.github.source_url();
        json!({
            "baseline": self.commit(&range.baseline),
            "compare": self.commit(&range.compare),
            "url": source.map(|source| format!("{source}/compare/{baseline}...{compare}")),
        })
    }

    /// What the overview and the top of a test report say of an incident.
    fn summary(&self, case: &Case) -> Value {
        let changes = case.incident.worst_first();
        let platforms =
            changes.iter().map(|change| &change.platform).unique().map(|one| self.platform_name(one));
        json!({
            "title": case.title(),
            "page": case.page,
            "state": case.state(),
            "reference": case.reference(self.bot),
            "direction": case.incident.direction,
            "labels": case.ticket.seen.labels,
            "range": case.incident.range().map(|range| self.range(&range)),
            "trend": case.trend.iter().join(" "),
            "platforms": platforms.collect_vec(),
            "keys": changes.iter().map(|change| &change.series.benchmark).unique().map(|name| catalog::key_of(name)).join(" "),
            "worst": changes.first().map(|change| self.row(case, change)),
        })
    }

    /// What a row needs to name a series and have it charted.
    fn series(&self, platform: &Platform, series: &Series, around: &Commit) -> Value {
        json!({
            "benchmark": series.benchmark,
            "metric": series.metric,
            "main": series.main,
            "platform": self.platform_name(platform),
            "history": catalog::history_page(series),
            "key": catalog::key_of(&series.benchmark),
            "platform_place": self.platforms.get(platform),
            "commit_place": self.catalog.place_of(around),
        })
    }

    fn row(&self, case: &Case, change: &Change) -> Value {
        json!({
            "series": self.series(&change.platform, &change.series, &change.range.compare),
            "before": units::scaled(change.before, &change.series.unit),
            "after": units::scaled(change.after, &change.series.unit),
            "ratio": units::ratio(change.ratio()),
            "noise": units::percent(change.noise.relative),
            "range": self.range(&change.range),
            "status": (!change.is_open()).then(|| case.status_of(change)),
        })
    }

    /// `images` holds the SVG of the issue's chart images by address.
    pub fn incident(&self, case: &Case, images: &HashMap<String, String>) -> Result<String> {
        let context = gfm::Context { renderer: &self.bot.renderer, issues: &self.issues, images };
        let body = case.body();
        let posts: Vec<String> =
            body.into_iter().chain(&case.comments).map(|text| gfm::html(text, &context)).try_collect()?;
        // A dry run's issue was never written.
        let is_real = case.ticket.written.is_some() || body.is_none();
        let issue = case.ticket.issue.as_ref().filter(|_| is_real);
        let view = json!({
            "incident": self.summary(case),
            "issue_url": issue.map(|at| format!("{}/issues/{}", self.bot.config.github.url_of(&at.repo), at.number)),
            "historic": case.incident.changes.iter().all(|change| change.historic),
            "rows": case.incident.worst_first().into_iter().map(|change| self.row(case, change)).collect_vec(),
            "has_body": body.is_some(),
            "posts": posts,
        });
        self.render("incident", &case.title(), "../", view)
    }

    pub fn history(&self) -> Result<String> {
        self.render("history", "History", "", json!({}))
    }

    pub fn drift(&self, drift: &Drift) -> Result<String> {
        let pages: HashMap<_, _> = self.cases.iter().map(|case| (&case.incident.id, &case.page)).collect();
        let mut view = drift.view(self.bot, |incident| pages.get(incident).map(|page| (*page).clone()));
        for (place, row) in drift.rows.iter().enumerate() {
            view["rows"][place]["series"] = self.series(&row.platform, &row.series, &drift.since);
        }
        self.render("drift", &format!("Drift since {}", drift.name), "", view)
    }
}
