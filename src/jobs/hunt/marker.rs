//! A bisection as the marker of its comment holds it, so that any database can go on with it.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Hunt, candidates, go_on};
use crate::bisect::Conclusion;
use crate::commands::Mistake;
use crate::github::Client;
use crate::jobs::job::Job;
use crate::jobs::{quota, source_repo};
use crate::model::{Culprit, Incident, IncidentId};
use crate::outbox::{self, Entry, Thread, Write};
use crate::store::Record;
use crate::tick::Desk;
use crate::ticket::marker::CommentMarker;

/// The field of a marker's effect that holds a [`Recorded`].
pub(super) const FIELD: &str = "bisection";

/// Markers hold this, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    id: String,
    user: Option<String>,
    asked_at: Option<Timestamp>,
    /// With only the two ends of its commits; `None` once it is over.
    hunt: Option<Hunt>,
    culprits: Vec<Culprit>,
}

impl Recorded {
    pub fn under_way(hunt: &Hunt) -> Self {
        let mut brief = hunt.clone();
        let commits = &mut brief.bisection.commits;
        commits.drain(1..commits.len() - 1);
        Self { hunt: Some(brief), ..Self::over(hunt, Vec::new()) }
    }

    pub fn over(hunt: &Hunt, culprits: Vec<Culprit>) -> Self {
        let (user, asked_at) = (hunt.origin.user.clone(), hunt.origin.asked_at);
        Self { id: hunt.id(), user, asked_at, hunt: None, culprits }
    }
}

/// What the marker records, if the database has yet to learn it, and whether all of it is new.
async fn news(desk: &Desk<'_>, thread: &Thread, marker: &CommentMarker) -> Result<Option<(Recorded, bool)>> {
    let recorded = marker.effect.as_ref().and_then(|effect| Recorded::deserialize(effect.get(FIELD)?).ok());
    let has_two_ends = |it: &Recorded| it.hunt.iter().all(|hunt| hunt.bisection.commits.len() == 2);
    let Some(recorded) = recorded.filter(has_two_ends) else { return Ok(None) };
    let stored = desk.batch.get::<Hunt>(&thread.key()).await?.filter(|hunt| hunt.id() == recorded.id);
    let steps = |hunt: &Hunt| hunt.bisection.steps.len();
    let is_news = match &stored {
        Some(stored) => recorded.hunt.as_ref().is_none_or(|hunt| steps(hunt) > steps(stored)),
        None => !outbox::has_comment(&desk.batch, thread, &marker.key).await?,
    };
    Ok(is_news.then_some((recorded, stored.is_none())))
}

/// Whether one of the bot's comments shows a bisection further on than the database has it.
pub async fn is_bisection_ahead(desk: &Desk<'_>, thread: &Thread, marker: &CommentMarker) -> Result<bool> {
    Ok(news(desk, thread, marker).await?.is_some())
}

/// Brings the database up to the bisection in one of the bot's comments, before it knows the comment.
pub async fn recall_bisection(desk: &mut Desk<'_>, thread: &Thread, marker: &CommentMarker) -> Result<()> {
    let (Some((recorded, is_new)), Some(github)) = (news(desk, thread, marker).await?, desk.bot.writer())
    else {
        return Ok(());
    };
    if let Some(asked_at) = recorded.asked_at.filter(|_| is_new) {
        quota::count(desk, recorded.user.as_deref(), asked_at).await?;
    }
    if !is_new || recorded.hunt.is_some() {
        forget(desk, thread, &marker.key).await?;
    }
    if let Some(mut hunt) = recorded.hunt {
        if let Some(why) = complete(desk, github, &mut hunt).await? {
            let bad = hunt.bisection.commits.len() - 1;
            hunt.bisection.steps.clear();
            hunt.bisection.conclusion = Some(Conclusion::Range { good: 0, bad, why: why.to_owned() });
        }
        return go_on(desk, &hunt).await;
    }
    match desk.survivor_of(&IncidentId(thread.key())).await?.filter(|it| it.culprits.is_empty()) {
        Some(incident) => desk.save_incident(&Incident { culprits: recorded.culprits, ..incident }).await,
        None => Ok(()),
    }
}

/// Drops the thread's outdated bisection, its job, and its text that waits to be sent.
async fn forget(desk: &mut Desk<'_>, thread: &Thread, comment: &str) -> Result<()> {
    desk.batch.delete::<Hunt>(&thread.key());
    for job in desk.batch.all::<Job>().await? {
        if job.origin.bisection == Some(thread.key()) {
            desk.batch.put(&Job { abandoned: true, ..job })?;
        }
    }
    for entry in desk.batch.all::<Entry>().await? {
        if entry.thread == *thread && matches!(&entry.write, Write::Comment(note) if note.key == comment) {
            desk.batch.delete::<Entry>(&entry.key());
        }
    }
    Ok(())
}

/// Puts back the commits and the config's target, or says why the bisection cannot go on.
async fn complete(desk: &Desk<'_>, github: &Client, hunt: &mut Hunt) -> Result<Option<&'static str>> {
    let ends = &hunt.bisection.commits;
    let commits = match candidates(desk, github, &ends[0].hash, &ends[1].hash).await {
        Err(error) if error.is::<Mistake>() => return Ok(Some("GitHub no longer has its commits")),
        commits => commits?,
    };
    // Any workflow can comment under the login of Actions, so a marker brings no code of its own.
    for end in [&commits[0], &commits[commits.len() - 1]] {
        if !is_measured_or_merged(desk, github, &end.hash).await? {
            return Ok(Some("its commits are neither measured nor on the default branch"));
        }
    }
    hunt.bisection.request.code = None;
    hunt.bisection.commits = commits;
    let (good, bad) = hunt.bisection.range();
    let places = hunt.bisection.steps.iter().flat_map(|step| [step.base, step.head]);
    if good >= bad || places.chain([bad]).any(|place| place >= hunt.bisection.commits.len()) {
        return Ok(Some("its record does not fit its commits"));
    }
    let Some(target) = desk.bot.config.jobs.target_named(&hunt.target.name) else {
        return Ok(Some("the config no longer has its target"));
    };
    hunt.target = target;
    Ok(None)
}

async fn is_measured_or_merged(desk: &Desk<'_>, github: &Client, hash: &str) -> Result<bool> {
    let repo = source_repo(&desk.bot.config)?;
    Ok(desk.bot.store.commit(hash).await?.is_some()
        || github.is_on_branch(repo, &github.default_branch(repo).await?, hash).await?)
}
