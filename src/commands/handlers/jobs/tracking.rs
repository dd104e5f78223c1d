//! The issue that gathers one user's benchmarks of one pull request or issue.

use perfsheriff_core::model::TicketId;
use perfsheriff_core::text::markdown::shorten;
use perfsheriff_core::ticket::{Draft, JobSubject, Subject};
use serde_json::json;

use crate::commands::Call;
use crate::state::{Result, TickContext};

/// The id of the user's tracking issue. One is opened if there is none, or it is closed, locked or deleted.
pub async fn ticket_for(tick: &mut TickContext<'_>, call: &Call, tracked: JobSubject) -> Result<TicketId> {
    let mut id = TicketId(format!("benchmarks {} {}", tracked.about.key(), call.author.to_lowercase()));
    loop {
        let ticket = tick.batch.ticket(&id).await?;
        if ticket.subject().is_none() {
            break;
        }
        if !ticket.is_read_only() && !ticket.seen.closed {
            return Ok(id);
        }
        id.0.push('+');
    }
    let (here, asked_in) = (tick.bot.repo(), &call.comment.issue);
    let data = json!({
        "about": tracked.about.seen_from(&here),
        "user": call.author,
        "command": shorten(&call.comment.body, 10_000),
        "comment_url": format!(
            "{}/issues/{}#issuecomment-{}",
            tick.bot.config.github.url_of(&asked_in.repo), asked_in.number, call.comment.id
        ),
    });
    let draft = Draft {
        title: format!("Benchmarks for {} ({})", tracked.about.seen_from(&here), call.author),
        body: tick.bot.renderer.template("comments/job_tracking", &data)?,
        labels: Vec::new(),
        closed: None,
        facts: String::new(),
        subject: Subject::Benchmarks(tracked),
    };
    tick.publish(&id, draft).await?;
    Ok(id)
}
