//! The one comment that gives a pull request the verdict of its own workflow.

use anyhow::{Result, ensure};
use github::Client;
use perfsheriff_core::model::IssueRef;
use perfsheriff_core::outbox::{Note, Thread, Write};
use perfsheriff_core::text::markdown::short_hash;
use serde_json::json;

use super::actions::Workflow;
use super::{Ending, source_repo};
use crate::issues::sending::OutboxSender;
use crate::state::{TickContext, TickError};

/// Posts or updates the comment on the open pull requests whose head the run measured, and returns those.
///
/// The pull request's own code wrote the artifact, so GitHub alone says where the comment goes.
pub async fn comment_on_pulls(
    tick: &mut TickContext<'_>,
    github: &Client,
    run: u64,
) -> Result<Vec<IssueRef>> {
    let (config, renderer) = (&tick.bot.config, &tick.bot.renderer);
    let repo = source_repo(config)?;
    let run = github.workflow_run(repo, run).await?;
    let Ending { outcome, links } = Workflow::new(github, config)?.read(&run).await?;
    let rows = config.bench_request(&outcome.base, &outcome.head).rows(&outcome.measurements);
    let title = format!("Benchmarks at {}", short_hash(&run.head_sha));
    let data = json!({
        "comparison": outcome.to_markdown(&rows, &title, config.github.source_url().as_deref(), renderer)?,
        "links": links,
    });
    let note = Note::kept_current("comparison", renderer.template("comments/pull_verdict", &data)?);

    tick.logins.add(github.identity().await?.login());
    let pulls = github.open_pulls_at(repo, &run.head_sha).await?;
    for pull in &pulls {
        tick.batch.queue_write(Thread::Issue(pull.clone()), Write::Comment(note.clone())).await?;
    }
    let mut sender = OutboxSender::default();
    sender.deliver(tick).await.map_err(TickError::into_anyhow)?;
    ensure!(sender.delivered.failed == 0, "the comment could not be written");
    Ok(pulls)
}
