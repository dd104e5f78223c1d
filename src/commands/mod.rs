//! Commands in comments: finding them, carrying them out, and answering each exactly once.
//!
//! A command is resolved to an [`Effect`], which is applied and also written into the marker of the
//! reply. A new database reads those markers and applies the same effects; it runs no command again.

mod answer;
mod effect;
mod handlers;
mod inbox;
mod reading;
mod receipt;
mod reference;
mod scan;
mod syntax;
mod threads;

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;
use url::Url;

pub use answer::{Context, Reply, framed};
pub use effect::Effect;
pub use handlers::culprit::{identify_commit, record_culprits};
pub use handlers::moves::answer_splits;
pub use reading::Call;
pub use receipt::{Receipt, Stamp};
pub use reference::Reference;
pub use scan::CodeBlock;
pub use syntax::{JobCommand, Mistake};

use crate::github::{self, Client};
use crate::model::IncidentId;
use crate::sources;
use crate::store::Record;
use crate::tick::records::Unread;
use crate::tick::{self, Desk};

/// The `[commands]` table of the config.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The page for maintainers that replies link to.
    pub manual_url: Option<Url>,
    /// Whether the author of a culprit is assigned to the issue.
    pub assign_culprit: bool,
}

impl Default for Settings {
    fn default() -> Self {
        // Without a `repository` in Cargo.toml this is no URL, and replies have no link.
        let manual_url = concat!(env!("CARGO_PKG_REPOSITORY"), "/blob/HEAD/docs/maintainers.md").parse().ok();
        Self { manual_url, assign_culprit: false }
    }
}

/// Reads new comments and carries out their commands. The tick must have seen GitHub's issues first,
/// and may file only after this has succeeded: until then a verdict or a mute may be unknown.
pub async fn attend(desk: &mut Desk<'_>, github: &Client) -> Result<()> {
    let waiting = read_threads(desk, github).await?;
    // After a rebuild, a command must find its issue's rows.
    tick::hand_back_claimed(desk).await?;
    handlers::moves::finish_merges(desk).await?;
    desk.batch.commit().await?;
    let mut calls: Vec<(&Unread, &Call)> =
        waiting.iter().flat_map(|(unread, calls)| calls.iter().map(move |call| (unread, call))).collect();
    calls.sort_by_key(|(_, call)| (call.comment.updated_at, call.comment.id));

    let mut held = HashSet::new();
    for (unread, call) in calls {
        let ticket = desk.ticket_at(&unread.0).await?.unwrap_or_default();
        if held.contains(&unread.key()) || awaits_results(desk, &IncidentId(ticket.id)).await? {
            held.insert(unread.key());
            continue;
        }
        match answer::answer(desk, github, call).await {
            Ok(()) => desk.batch.commit().await?,
            Err(error) if error.downcast_ref().is_some_and(is_passing) => {
                tracing::warn!("{error}; a later tick will answer on {}", call.comment.issue);
                desk.batch.discard();
                held.insert(unread.key());
            }
            Err(error) => return Err(error),
        }
    }
    for (unread, _) in waiting.iter().filter(|(unread, _)| !held.contains(&unread.key())) {
        desk.batch.delete::<Unread>(&unread.key());
    }
    handlers::recheck::end_waits(desk).await?;
    desk.batch.commit().await
}

/// Takes in the effects of replies that this database did not write. Commands wait for [`attend`].
pub async fn recall_replies(desk: &mut Desk<'_>, github: &Client) -> Result<()> {
    read_threads(desk, github).await.map(drop)
}

/// Each thread is committed as it is read, so a rebuild that meets the rate limit goes on from there.
async fn read_threads(desk: &mut Desk<'_>, github: &Client) -> Result<Vec<(Unread, Vec<Call>)>> {
    let mut whole = inbox::WholeThreads::new();
    for repo in desk.bot.config.github.repos() {
        whole.extend(inbox::poll(desk, github, repo).await?);
    }
    let mut waiting = Vec::new();
    for unread in desk.batch.all::<Unread>().await? {
        let comments = match whole.remove(&unread.key()) {
            Some(comments) => comments,
            None => inbox::unless_missing(github.thread(&unread.0).await)?,
        };
        match threads::read(desk, &comments).await? {
            calls if calls.is_empty() => desk.batch.delete::<Unread>(&unread.key()),
            calls => waiting.push((unread, calls)),
        }
        desk.batch.commit().await?;
    }
    threads::recall_lost_replies(desk, &mut waiting).await?;
    Ok(waiting)
}

/// Whether a new database has yet to find an incident's rows, as a source has not been read.
async fn awaits_results(desk: &Desk<'_>, id: &IncidentId) -> Result<bool> {
    let incident = desk.incident(id).await?;
    let has_no_rows = incident.is_some_and(|one| one.changes.is_empty() && one.merged_into.is_none());
    Ok(has_no_rows && sources::any_unread(&desk.batch).await?)
}

/// Whether a failure says nothing of other requests, so that it need hold up only its own thread.
fn is_passing(error: &github::Error) -> bool {
    matches!(error, github::Error::Unclear { .. } | github::Error::TimedOut { .. })
}
