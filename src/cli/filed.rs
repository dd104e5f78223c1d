//! What the bot has filed, or would have, as `--out` writes it.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use perfsheriff_core::model::{Change, Direction, IncidentId, TicketId};
use perfsheriff_core::text::{markdown, platforms};
use serde::Serialize;
use store::Store;

/// One entry of `issues.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FiledIssue {
    #[serde(skip)]
    pub incident: IncidentId,
    /// The number that references in other issues use.
    pub number: u64,
    pub title: String,
    pub body: String,
    pub comments: Vec<String>,
    pub labels: Vec<String>,
    /// `open` or `closed`.
    pub state: &'static str,
    pub direction: Direction,
    pub changes: Vec<FiledChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FiledChange {
    pub benchmark: String,
    pub class: String,
    pub metric: String,
    pub machine: String,
    pub baseline: String,
    pub compare: String,
    pub ratio: Option<f64>,
    pub recovered: bool,
    pub state: &'static str,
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
pub async fn issues(store: &Store) -> Result<Vec<FiledIssue>> {
    let records = store.batch();
    let mut comments: HashMap<TicketId, Vec<String>> = HashMap::new();
    for posted in records.posted_comments().await? {
        comments.entry(posted.thread.ticket()).or_default().push(posted.note.text);
    }
    let mut incidents = records.incidents().await?;
    incidents.retain(|incident| incident.filed.is_some());
    incidents.sort_by_key(|incident| incident.filed);

    let mut issues = Vec::new();
    for incident in incidents {
        let ticket = records.ticket(&incident.id.ticket()).await?;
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
            incident: incident.id,
        });
    }
    Ok(issues)
}

/// Writes `issues.json` and one Markdown file an issue, in place of those of an earlier run.
pub fn write(issues: &[FiledIssue], folder: &Path) -> Result<()> {
    let write_all = || -> Result<()> {
        fs::create_dir_all(folder)?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(is_issue_file) {
                fs::remove_file(entry.path())?;
            }
        }
        for (index, issue) in issues.iter().enumerate() {
            fs::write(folder.join(format!("issue-{:04}.md", index + 1)), as_markdown(issue)?)?;
        }
        let mut json = BufWriter::new(fs::File::create(folder.join("issues.json"))?);
        serde_json::to_writer_pretty(&mut json, issues)?;
        writeln!(json)?;
        Ok(json.flush()?)
    };
    write_all().with_context(|| format!("cannot write to {}", folder.display()))
}

fn is_issue_file(name: &str) -> bool {
    let number = name.strip_prefix("issue-").and_then(|rest| rest.strip_suffix(".md"));
    number.is_some_and(|number| number.len() >= 4 && number.bytes().all(|byte| byte.is_ascii_digit()))
}

fn as_markdown(issue: &FiledIssue) -> Result<String> {
    let labels: Vec<String> = issue.labels.iter().map(|name| markdown::code(name)).collect();
    let mut page = format!("# {}\n\n", markdown::text(&issue.title));
    writeln!(
        page,
        "Issue {}, {} · {}\n\n{}",
        issue.number,
        issue.state,
        labels.join(" "),
        issue.body.trim()
    )?;
    for comment in &issue.comments {
        writeln!(page, "\n---\n\n*Comment:*\n\n{}", comment.trim())?;
    }
    Ok(page)
}
