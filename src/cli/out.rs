//! What `--out` receives: the issues that the bot has filed or would have, and the report.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use perfsheriff_core::model::{Change, Direction, Position};
use perfsheriff_core::text::units::count;
use perfsheriff_core::text::{markdown, platforms};
use regex::regex;
use serde::Serialize;
use store::Store;

use crate::site;
use crate::state::Bot;

/// How many titles are logged. More would distract from the last line, which says where to look.
const MAX_TITLES: usize = 10;

/// Writes the issues and the report into `folder`. Commits after `horizon` are left out of the report.
pub async fn write(bot: &Bot, horizon: Position, folder: &Path) -> Result<()> {
    let issues = read_issues(&bot.store).await?;
    write_issues(&issues, folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    for issue in issues.iter().rev().take(MAX_TITLES).rev() {
        tracing::info!("  {:>3} {:<6} {}", issue.number, issue.state, issue.title);
    }
    tracing::info!("Wrote {} to {}.", count(issues.len(), "issue", "issues"), folder.display());
    log_report_path(&site::write(bot, horizon, folder, None).await?);
    Ok(())
}

pub fn log_report_path(page: &Path) {
    tracing::info!("Open {} in a browser.", page.display());
}

/// One entry of `issues.json`.
#[derive(Serialize)]
struct FiledIssue {
    /// The number that references in other issues use.
    number: u64,
    title: String,
    body: String,
    comments: Vec<String>,
    labels: Vec<String>,
    /// `open` or `closed`.
    state: &'static str,
    direction: Direction,
    changes: Vec<FiledChange>,
}

#[derive(Serialize)]
struct FiledChange {
    benchmark: String,
    class: String,
    metric: String,
    machine: String,
    baseline: String,
    compare: String,
    ratio: Option<f64>,
    recovered: bool,
    state: &'static str,
}

impl FiledChange {
    fn of(change: &Change) -> Self {
        Self {
            benchmark: change.series.benchmark.clone(),
            class: change.series.class.clone(),
            metric: change.series.metric.clone(),
            machine: change.platform.machine.clone().unwrap_or_else(|| platforms::name(&change.platform)),
            baseline: change.range.baseline.hash.clone(),
            compare: change.range.compare.hash.clone(),
            ratio: change.ratio(),
            recovered: change.state().is_back(),
            state: change.state().name(),
        }
    }
}

/// The incidents' issues, oldest first.
async fn read_issues(store: &Store) -> Result<Vec<FiledIssue>> {
    let batch = store.batch();
    let mut comments = site::comments_by_ticket(&batch).await?;
    let mut incidents = batch.incidents().await?;
    incidents.retain(|incident| incident.filed.is_some());
    incidents.sort_by_key(|incident| incident.filed);

    let mut issues = Vec::new();
    for incident in incidents {
        let ticket = batch.ticket(&incident.id.ticket()).await?;
        let (Some(issue), Some(marker)) = (ticket.issue, ticket.marker) else { continue };
        issues.push(FiledIssue {
            number: issue.number,
            title: marker.title,
            body: ticket.draft.map(|draft| draft.body).or(ticket.written).unwrap_or_default(),
            comments: comments.remove(&ticket.id).unwrap_or_default(),
            labels: ticket.seen.labels,
            state: if ticket.seen.closed { "closed" } else { "open" },
            direction: incident.direction,
            changes: incident.worst_first().into_iter().map(FiledChange::of).collect(),
        });
    }
    Ok(issues)
}

/// Writes `issues.json` and one Markdown file for each issue, in place of those of an earlier run.
fn write_issues(issues: &[FiledIssue], folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if regex!(r"^issue-[0-9]{4,}\.md$").is_match(&entry.file_name().to_string_lossy()) {
            fs::remove_file(entry.path())?;
        }
    }
    for (index, issue) in issues.iter().enumerate() {
        fs::write(folder.join(format!("issue-{:04}.md", index + 1)), as_markdown(issue))?;
    }
    let mut json = BufWriter::new(fs::File::create(folder.join("issues.json"))?);
    serde_json::to_writer_pretty(&mut json, issues)?;
    writeln!(json)?;
    Ok(json.flush()?)
}

fn as_markdown(issue: &FiledIssue) -> String {
    let FiledIssue { number, state, .. } = issue;
    let (title, body) = (markdown::text(&issue.title), issue.body.trim());
    let labels = issue.labels.iter().map(|name| markdown::code(name)).join(" ");
    let comments =
        issue.comments.iter().map(|text| format!("\n---\n\n*Comment:*\n\n{}\n", text.trim())).join("");
    format!("# {title}\n\nIssue {number}, {state} · {labels}\n\n{body}\n{comments}")
}
