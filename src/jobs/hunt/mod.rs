//! Drives the bisection of an incident with jobs, and keeps its one comment current.

mod marker;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use marker::{is_bisection_ahead, recall_bisection};

use super::flags::quoted;
use super::job::{Job, Origin};
use super::settings::{Settings, Target};
use super::{mistake, pinning, quota, source_repo};
use crate::bench::{Outcome, Request, process};
use crate::bisect::{Bisection, Candidate};
use crate::commands::{self, Context, Effect, Mistake, Receipt, Reply};
use crate::github::{Client, Pinned};
use crate::model::{Change, Direction, Incident, IncidentId, Pattern};
use crate::outbox::{self, Note, Thread, Write};
use crate::render::markdown;
use crate::store::Record;
use crate::tick::Desk;
use marker::Recorded;

/// The most commits of a range that is bisected.
const MOST_COMMITS: usize = 2000;

/// The key of the comment of a bisection that nobody asked for.
const UNASKED: &str = "bisection";

/// A bisection. While it is under way it has one job, for its next step.
#[derive(Clone, Serialize, Deserialize)]
struct Hunt {
    incident: IncidentId,
    origin: Origin,
    /// The words of the command and the receipt of its reply, which is the progress comment.
    command: Option<(String, Receipt)>,
    target: Target,
    bisection: Bisection,
    /// Those of the last step.
    links: Vec<String>,
    log: String,
}

impl Hunt {
    /// The same in every database.
    fn id(&self) -> String {
        self.command.as_ref().map_or_else(|| self.key(), |(_, receipt)| receipt.stamp.key())
    }
}

impl Record for Hunt {
    const KIND: &'static str = "bisection";

    fn key(&self) -> String {
        self.incident.0.clone()
    }
}

/// A new regression that the bot is to bisect by itself.
#[derive(Serialize, Deserialize)]
struct Wanted {
    incident: IncidentId,
    filed: Option<i64>,
}

impl Record for Wanted {
    const KIND: &'static str = "bisection-wanted";

    fn key(&self) -> String {
        self.incident.0.clone()
    }

    fn rank(&self) -> i64 {
        self.filed.unwrap_or_default()
    }
}

/// Hears that an incident gets its issue.
pub fn notice_filed(desk: &mut Desk<'_>, incident: &Incident) -> Result<()> {
    if desk.bot.config.jobs.auto_bisect && is_code_at_fault(incident) {
        desk.batch.put(&Wanted { incident: incident.id.clone(), filed: incident.filed })?;
    }
    Ok(())
}

/// Whether a regression has been filed that is still to be bisected.
pub async fn is_bisection_wanted(desk: &Desk<'_>) -> Result<bool> {
    Ok(!desk.batch.all::<Wanted>().await?.is_empty())
}

fn is_code_at_fault(incident: &Incident) -> bool {
    incident.direction == Direction::Regression && !incident.follows_environment()
}

pub(super) async fn start_wanted(desk: &mut Desk<'_>, github: &Client) -> Result<()> {
    for wanted in desk.batch.all::<Wanted>().await? {
        let is_unexplained = |it: &Incident| {
            it.culprits.is_empty() && it.changes.iter().any(Change::is_open) && is_code_at_fault(it)
        };
        let thread = Thread::Ticket(wanted.key());
        if let Some(incident) = desk.incident(&wanted.incident).await?.filter(is_unexplained)
            && !outbox::has_comment(&desk.batch, &thread, UNASKED).await?
        {
            let origin = Origin::new(None, &thread, desk.clock.now);
            match plan(desk, github, &incident, None, origin).await {
                Ok(hunt) => {
                    go_on(desk, &hunt).await?;
                    report(desk, &hunt, Recorded::under_way(&hunt), false).await?;
                }
                Err(error) if error.is::<Mistake>() => {
                    tracing::info!("a new regression is not bisected: {error}")
                }
                Err(error) => {
                    super::pass_on_or_warn(error.downcast()?)?;
                    continue;
                }
            }
        }
        desk.batch.delete::<Wanted>(&wanted.key());
        desk.batch.commit().await?;
    }
    Ok(())
}

pub(super) async fn bisect(context: &mut Context<'_, '_>, pattern: Option<&Pattern>) -> Result<Reply> {
    let incident = &context.incident().await?;
    let origin = Origin::new(Some(&context.call.author), &context.thread, context.given_at());
    let command = Some((markdown::shorten(&context.call.words, 200).into_owned(), context.receipt(None)));
    let hunt = Hunt { command, ..plan(context.desk, context.github, incident, pattern, origin).await? };
    go_on(context.desk, &hunt).await?;
    report(context.desk, &hunt, Recorded::under_way(&hunt), false).await?;
    Ok(Reply::later())
}

async fn plan(
    desk: &mut Desk<'_>,
    github: &Client,
    incident: &Incident,
    pattern: Option<&Pattern>,
    origin: Origin,
) -> Result<Hunt> {
    if desk.batch.get::<Hunt>(&incident.id.0).await?.is_some() {
        return mistake("A bisection is under way here. `/perf cancel` stops it.");
    }
    let (change, target) = clearest(&desk.bot.config.jobs, incident, pattern)?;
    let range = incident.range().and_then(|range| range.intersection(&change.range));
    let range = range.as_ref().unwrap_or(&change.range);
    let commits = candidates(desk, github, &range.baseline.hash, &range.compare.hash).await?;
    quota::check(desk, origin.user.as_deref(), 1).await?;
    quota::count(desk, origin.user.as_deref(), desk.clock.now).await?;
    let request = Request {
        filters: vec![Pattern::new(&change.series.benchmark)],
        metric: Some(change.series.metric.clone()),
        ..Request::new("", "", &desk.bot.config)
    };
    Ok(Hunt {
        incident: incident.id.clone(),
        origin: Origin { bisection: Some(incident.id.0.clone()), ..origin },
        command: None,
        target,
        bisection: Bisection::new(commits, request, Some(change.ratio().unwrap_or(f64::INFINITY))),
        links: Vec::new(),
        log: String::new(),
    })
}

/// Of the rows that a target can measure, the open one that stands furthest out of its noise.
fn clearest<'a>(
    settings: &Settings,
    incident: &'a Incident,
    pattern: Option<&Pattern>,
) -> Result<(&'a Change, Target)> {
    let mut changes = incident.worst_first();
    if let Some(pattern) = pattern {
        changes.retain(|change| pattern.matches(&change.series.benchmark));
        if changes.is_empty() {
            return mistake(format!("{} matches no benchmark of this issue.", quoted(&pattern.to_string())));
        }
    }
    let clarity = |change: &Change| change.factor().ln() / change.noise.relative.max(0.001);
    changes.sort_by(|a, b| b.is_open().cmp(&a.is_open()).then(clarity(b).total_cmp(&clarity(a))));
    match changes.into_iter().find_map(|change| Some((change, settings.target_for(&change.platform)?))) {
        Some(chosen) => Ok(chosen),
        None => mistake("None of the config's `[[jobs.targets]]` stands for this issue's platforms."),
    }
}

/// The range's baseline, then its commits.
async fn candidates(
    desk: &Desk<'_>,
    github: &Client,
    baseline: &str,
    compare: &str,
) -> Result<Vec<Candidate>> {
    let repo = source_repo(&desk.bot.config)?;
    let baseline = pinning::commit(github, repo, baseline).await?;
    let compare = pinning::commit(github, repo, compare).await?;
    let line = match github.first_parent_line(repo, &baseline.hash, &compare.hash, MOST_COMMITS).await {
        Ok(None) => return mistake(format!("A bisection takes a range of {MOST_COMMITS} commits at most.")),
        Ok(Some(line)) if !line.is_empty() => line,
        Err(error) if !pinning::names_nothing(&error) => return Err(error.into()),
        _ => {
            return mistake(
                "The compare commit does not come after the baseline, so there is nothing to bisect.",
            );
        }
    };
    let candidate = |commit: Pinned| Candidate { hash: commit.hash, subject: commit.subject };
    Ok([baseline].into_iter().chain(line).map(candidate).collect())
}

/// Takes in the outcome of a step.
pub(super) async fn record(
    desk: &mut Desk<'_>,
    key: &str,
    outcome: &Outcome,
    links: Vec<String>,
) -> Result<()> {
    let Some(mut hunt) = desk.batch.get::<Hunt>(key).await? else { return Ok(()) };
    // Every step's cause goes into the marker.
    let mut outcome = outcome.clone();
    if let Some(failure) = &mut outcome.failure {
        failure.cause = markdown::shorten(&failure.cause, 200).into_owned();
    }
    hunt.bisection.record(&outcome);
    hunt.links = links;
    hunt.log = outcome.failure.as_ref().map(|failure| process::last_lines(&failure.log)).unwrap_or_default();
    go_on(desk, &hunt).await?;
    report(desk, &hunt, Recorded::under_way(&hunt), false).await
}

async fn go_on(desk: &mut Desk<'_>, hunt: &Hunt) -> Result<()> {
    if let Some(request) = hunt.bisection.next_request() {
        let id = Job::id_of(&format!("{} {}", hunt.id(), hunt.bisection.steps.len()), &request);
        Job::new(id, desk.clock.now, hunt.origin.clone(), hunt.target.clone(), request).enqueue(desk).await?;
    }
    desk.batch.put(hunt)
}

/// Records the culprits of the bisections that are over, and forgets those.
pub(super) async fn conclude(desk: &mut Desk<'_>) -> Result<()> {
    let hunts: Vec<Hunt> = desk.batch.all().await?;
    for hunt in hunts.into_iter().filter(|hunt| hunt.bisection.conclusion.is_some()) {
        desk.batch.delete::<Hunt>(&hunt.key());
        if let Err(error) = record_culprit(desk, hunt).await {
            desk.batch.discard();
            super::pass_on_or_warn(error.downcast()?)?;
        }
        desk.batch.commit().await?;
    }
    Ok(())
}

async fn record_culprit(desk: &mut Desk<'_>, mut hunt: Hunt) -> Result<()> {
    // A culprit that a person has named stands, unless a person asked for this.
    let is_unexplained = desk.survivor_of(&hunt.incident).await?.is_some_and(|it| it.culprits.is_empty());
    let Some(found) = hunt.bisection.culprit().filter(|_| is_unexplained || hunt.command.is_some()) else {
        return report(desk, &hunt, Recorded::over(&hunt, Vec::new()), false).await;
    };
    let culprits = vec![commands::identify_commit(desk, &found.hash).await?];
    commands::record_culprits(desk, &hunt.incident, culprits.clone()).await?;
    if let Some((_, receipt)) = &mut hunt.command {
        (receipt.at, receipt.effect) = (desk.clock.wall, json!(Effect::Culprits(culprits.clone())));
    }
    report(desk, &hunt, Recorded::over(&hunt, culprits), false).await
}

pub(super) async fn cancel(desk: &mut Desk<'_>, key: &str) -> Result<()> {
    let Some(hunt) = desk.batch.get::<Hunt>(key).await? else { return Ok(()) };
    desk.batch.delete::<Hunt>(key);
    report(desk, &hunt, Recorded::over(&hunt, Vec::new()), true).await
}

async fn report(desk: &mut Desk<'_>, hunt: &Hunt, recorded: Recorded, cancelled: bool) -> Result<()> {
    let text = progress(desk, hunt, cancelled)?;
    let mut note = match &hunt.command {
        Some((words, receipt)) => receipt.note(commands::framed(desk.bot, words, &text)?),
        None => Note::kept_current(UNASKED, text),
    };
    note.effect.get_or_insert_default()[marker::FIELD] = json!(recorded);
    desk.send(hunt.origin.answer_on.clone(), Write::Comment(note)).await
}

fn progress(desk: &Desk<'_>, hunt: &Hunt, cancelled: bool) -> Result<String> {
    let source_url = desk.bot.config.github.source_url();
    let data = json!({
        "progress": hunt.bisection.progress(|hash| markdown::commit(hash, source_url.as_deref())),
        "target": hunt.target.name,
        "cancelled": cancelled,
        "log": hunt.log,
        "links": hunt.links,
        // An edit notifies only those whom it newly mentions, so the mention waits for the end.
        "cc": hunt.origin.user.as_ref().filter(|_| hunt.bisection.conclusion.is_some()),
    });
    Ok(desk.bot.renderer.template("comments/bisection", &data)?)
}
