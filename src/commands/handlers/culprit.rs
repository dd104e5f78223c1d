//! `culprit`.

use anyhow::Result;
use serde_json::json;

use crate::commands::inbox::unless_missing;
use crate::commands::{Context, Effect, Mistake, Reference, Reply};
use crate::github::{self, Origin};
use crate::model::{Culprit, IncidentId};
use crate::outbox::{Thread, Write};
use crate::render::markdown;
use crate::tick::{TickContext, standing};

pub async fn culprit(context: &mut Context<'_, '_>, references: &[Reference]) -> Result<Reply> {
    let incident = context.incident().await?;
    let (mut culprits, mut unknown) = (Vec::new(), Vec::new());
    for reference in references {
        let culprit = identify(context, reference, &mut unknown).await?;
        if !culprits.contains(&culprit) {
            culprits.push(culprit);
        }
    }
    let settings = &context.tick.bot.config.github;
    let pull = culprits.first().and_then(|culprit| culprit.pull.as_ref());
    let data = json!({
        "culprits": standing::culprit_links(settings, &culprits),
        "single": culprits.len() == 1,
        "told": pull.is_some_and(|pull| settings.repos().contains(&&pull.repo)),
        "unknown": unknown,
    });
    record_culprits(context.tick, &incident.id, culprits.clone()).await?;
    Ok(context.reply("commands/culprit", &data)?.with(Effect::Culprits(culprits)))
}

/// A commit that GitHub does not know may be in a mirror, so it is only noted in `unknown`.
async fn identify(
    context: &Context<'_, '_>,
    reference: &Reference,
    unknown: &mut Vec<String>,
) -> Result<Culprit> {
    let source = context.tick.bot.config.github.source_repo().unwrap_or(&context.call.comment.issue.repo);
    match reference {
        Reference::Number(numbered) => {
            let pull = numbered.or_in(source);
            let Some(origin) = found(context.github.origin_of_pull(&pull).await)? else {
                let pull = markdown::code(&pull.to_string());
                return Err(Mistake(format!("{pull} is no pull request, so nothing was changed.")).into());
            };
            Ok(Culprit { pull: Some(pull), commit: origin.commit })
        }
        Reference::Commit(hash) => match found(context.github.origin_of_commit(source, hash).await)? {
            Some(Origin { commit: Some(whole), .. }) => identify_commit(context.tick, &whole).await,
            _ => {
                unknown.push(hash.clone());
                Ok(Culprit { pull: None, commit: Some(hash.clone()) })
            }
        },
    }
}

/// For an unknown hash GitHub answers 422.
fn found<T>(outcome: github::Result<T>) -> github::Result<Option<T>> {
    match outcome {
        Err(error) if error.status() == Some(http::StatusCode::UNPROCESSABLE_ENTITY) => Ok(None),
        outcome => unless_missing(outcome.map(Some)),
    }
}

/// A commit of the source repository, with the pull request that brought it if GitHub knows one.
pub async fn identify_commit(tick: &TickContext<'_>, hash: &str) -> Result<Culprit> {
    let mut culprit = Culprit { pull: None, commit: Some(hash.to_owned()) };
    if let (Some(github), Some(repo)) = (&tick.bot.github, tick.bot.config.github.source_repo()) {
        culprit.pull =
            found(github.pull_of_commit(repo, hash).await)?.flatten().map(|number| repo.issue(number));
    }
    Ok(culprit)
}

/// Replaces the incident's culprits. Its issue then names them, and a sole one's pull request is told.
pub async fn record_culprits(
    tick: &mut TickContext<'_>,
    id: &IncidentId,
    culprits: Vec<Culprit>,
) -> Result<()> {
    let Some(mut incident) = tick.survivor_of(id).await? else { return Ok(()) };
    incident.culprits = culprits;
    tick.save_incident(&incident).await?;
    tick.refresh(&incident.id)?;
    let Some(culprit) = incident.culprit().filter(|_| tick.bot.config.commands.assign_culprit) else {
        return Ok(());
    };
    let origin = match (tick.bot.writer(), culprit, tick.bot.config.github.source_repo()) {
        (Some(github), Culprit { pull: Some(pull), .. }, _) => found(github.origin_of_pull(pull).await)?,
        (Some(github), Culprit { commit: Some(hash), .. }, Some(repo)) => {
            found(github.origin_of_commit(repo, hash).await)?
        }
        _ => None,
    };
    let Some(author) = origin.and_then(|origin| origin.author) else { return Ok(()) };
    tick.send(Thread::Ticket(incident.id.0), Write::Assign(author)).await
}
