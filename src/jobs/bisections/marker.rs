//! A bisection as the marker of its comment holds it, so that any database can go on with it.

use github::Client;
use jiff::Timestamp;
use perfsheriff_core::job::Job;
use perfsheriff_core::model::{Culprit, Incident};
use perfsheriff_core::outbox::{Thread, Write};
use perfsheriff_core::ticket::marker::CommentMarker;
use serde::{Deserialize, Serialize};

use super::{BisectionJob, candidates, go_on};
use crate::bench::bisect::Conclusion;
use crate::jobs::{quota, source_repo};
use crate::state::{Result, TickContext, TickError};

/// The field of a marker's effect that holds a [`Recorded`].
pub(super) const FIELD: &str = "bisection";

/// Markers hold this, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    id: String,
    user: Option<String>,
    asked_at: Option<Timestamp>,
    /// With only the two ends of its commits; `None` once it is over.
    bisecting: Option<BisectionJob>,
    culprits: Vec<Culprit>,
}

impl Recorded {
    pub fn under_way(bisecting: &BisectionJob) -> Self {
        let mut brief = bisecting.clone();
        let commits = &mut brief.bisection.commits;
        commits.drain(1..commits.len() - 1);
        Self { bisecting: Some(brief), ..Self::over(bisecting, Vec::new()) }
    }

    pub fn over(bisecting: &BisectionJob, culprits: Vec<Culprit>) -> Self {
        let (user, asked_at) = (bisecting.origin.user.clone(), bisecting.origin.asked_at);
        Self { id: bisecting.id(), user, asked_at, bisecting: None, culprits }
    }
}

/// What the marker records, if the database has yet to learn it, and whether all of it is new.
async fn news(
    tick: &TickContext<'_>,
    thread: &Thread,
    marker: &CommentMarker,
) -> Result<Option<(Recorded, bool)>> {
    let recorded = marker.effect.as_ref().and_then(|effect| Recorded::deserialize(effect.get(FIELD)?).ok());
    let has_two_ends =
        |it: &Recorded| it.bisecting.iter().all(|bisecting| bisecting.bisection.commits.len() == 2);
    let Some(recorded) = recorded.filter(has_two_ends) else { return Ok(None) };
    let stored = tick
        .batch
        .get::<BisectionJob>(&thread.key())
        .await?
        .filter(|bisecting| bisecting.id() == recorded.id);
    let steps = |bisecting: &BisectionJob| bisecting.bisection.steps.len();
    let is_news = match &stored {
        Some(stored) => recorded.bisecting.as_ref().is_none_or(|bisecting| steps(bisecting) > steps(stored)),
        None => !tick.batch.has_comment(thread, &marker.key).await?,
    };
    Ok(is_news.then_some((recorded, stored.is_none())))
}

/// Whether one of the bot's comments shows a bisection further on than the database has it.
pub async fn is_bisection_ahead(
    tick: &TickContext<'_>,
    thread: &Thread,
    marker: &CommentMarker,
) -> Result<bool> {
    Ok(news(tick, thread, marker).await?.is_some())
}

/// Brings the database up to the bisection in one of the bot's comments, before it knows the comment.
pub async fn recall_bisection(
    tick: &mut TickContext<'_>,
    thread: &Thread,
    marker: &CommentMarker,
) -> Result<()> {
    let (Some((recorded, is_new)), Some(github)) = (news(tick, thread, marker).await?, tick.bot.writer())
    else {
        return Ok(());
    };
    if let Some(asked_at) = recorded.asked_at.filter(|_| is_new) {
        quota::count(tick, recorded.user.as_deref(), asked_at).await?;
    }
    if !is_new || recorded.bisecting.is_some() {
        forget(tick, thread, &marker.key).await?;
    }
    if let Some(mut bisecting) = recorded.bisecting {
        if let Some(why) = complete(tick, github, &mut bisecting).await? {
            let bad = bisecting.bisection.commits.len() - 1;
            bisecting.bisection.steps.clear();
            bisecting.bisection.conclusion = Some(Conclusion::Range { good: 0, bad, why: why.to_owned() });
        }
        return go_on(tick, &bisecting).await;
    }
    match tick.survivor_of(&thread.ticket().incident()).await?.filter(|it| it.culprits.is_empty()) {
        Some(incident) => {
            Ok(tick.save_incident(&Incident { culprits: recorded.culprits, ..incident }).await?)
        }
        None => Ok(()),
    }
}

/// Drops the thread's outdated bisection, its job, and its text that waits to be sent.
async fn forget(tick: &mut TickContext<'_>, thread: &Thread, comment: &str) -> Result<()> {
    tick.batch.delete::<BisectionJob>(&thread.key());
    for job in tick.batch.jobs().await? {
        if job.origin.bisection == Some(thread.ticket().incident()) {
            tick.batch.save_job(&Job { abandoned: true, ..job });
        }
    }
    for entry in tick.batch.waiting_writes().await? {
        if entry.thread == *thread && matches!(&entry.write, Write::Comment(note) if note.key == comment) {
            tick.batch.remove_write(&entry);
        }
    }
    Ok(())
}

/// Puts back the commits and the config's target, or says why the bisection cannot go on.
async fn complete(
    tick: &TickContext<'_>,
    github: &Client,
    bisecting: &mut BisectionJob,
) -> Result<Option<&'static str>> {
    let ends = &bisecting.bisection.commits;
    let commits = match candidates(tick, github, &ends[0].hash, &ends[1].hash).await {
        Err(TickError::Mistake(_)) => return Ok(Some("GitHub no longer has its commits")),
        commits => commits?,
    };
    // Any workflow can comment under the login of Actions, so a marker brings no code of its own.
    for end in [&commits[0], &commits[commits.len() - 1]] {
        if !is_measured_or_merged(tick, github, &end.hash).await? {
            return Ok(Some("its commits are neither measured nor on the default branch"));
        }
    }
    bisecting.bisection.request.code = None;
    bisecting.bisection.commits = commits;
    let (good, bad) = bisecting.bisection.range();
    let places = bisecting.bisection.steps.iter().flat_map(|step| [step.base, step.head]);
    if good >= bad || places.chain([bad]).any(|place| place >= bisecting.bisection.commits.len()) {
        return Ok(Some("its record does not fit its commits"));
    }
    let Some(target) = tick.bot.config.jobs.target_named(&bisecting.target.name) else {
        return Ok(Some("the config no longer has its target"));
    };
    bisecting.target = target;
    Ok(None)
}

async fn is_measured_or_merged(tick: &TickContext<'_>, github: &Client, hash: &str) -> Result<bool> {
    let repo = source_repo(&tick.bot.config)?;
    Ok(tick.bot.store.commit(hash).await?.is_some()
        || github.is_on_branch(repo, &github.default_branch(repo).await?, hash).await?)
}
