//! Names the commits and pull requests that caused an incident.

use github::unless_missing;
use perfsheriff_core::model::{Culprit, IncidentId};
use perfsheriff_core::outbox::{Thread, Write};
use perfsheriff_core::text::markdown;

use crate::state::{Result, TickContext};

/// `None` if GitHub does not have the commit or pull request. For an unknown hash it answers 422.
pub fn if_found<T>(outcome: github::Result<T>) -> github::Result<Option<T>> {
    match outcome {
        Err(error) if error.status() == Some(http::StatusCode::UNPROCESSABLE_ENTITY) => Ok(None),
        outcome => unless_missing(outcome.map(Some)),
    }
}

/// A commit of the source repository, with the pull request that brought it if GitHub knows one.
pub async fn identify_commit(tick: &TickContext<'_>, hash: &str) -> Result<Culprit> {
    let mut pull = None;
    if let (Some(github), Some(repo)) = (&tick.bot.github, tick.bot.config.github.source_repo()) {
        pull = if_found(github.pull_of_commit(repo, hash).await)?.flatten().map(|number| repo.issue(number));
    }
    Ok(Culprit { pull, commit: Some(hash.to_owned()) })
}

/// Replaces the incident's culprits. If there is just one, its author may be assigned to the issue.
pub async fn record(tick: &mut TickContext<'_>, id: &IncidentId, culprits: Vec<Culprit>) -> Result<()> {
    let Some(mut incident) = tick.survivor_of(id).await? else { return Ok(()) };
    incident.culprits = culprits;
    tick.save_incident(&incident).await?;
    tick.batch.queue_refresh(&incident.id);
    let Some(culprit) = incident.culprit().filter(|_| tick.bot.config.commands.assign_culprit) else {
        return Ok(());
    };
    let origin = match (tick.bot.writer(), culprit, tick.bot.config.github.source_repo()) {
        (Some(github), Culprit { pull: Some(pull), .. }, _) => if_found(github.origin_of_pull(pull).await)?,
        (Some(github), Culprit { commit: Some(hash), .. }, Some(repo)) => {
            if_found(github.origin_of_commit(repo, hash).await)?
        }
        _ => None,
    };
    let Some(author) = origin.and_then(|origin| origin.author) else { return Ok(()) };
    Ok(tick.batch.queue_write(Thread::Ticket(incident.id.ticket()), Write::Assign(author)).await?)
}

/// Each culprit as a Markdown link. It leaves no backlink, so a mere candidate is not notified.
pub fn links(settings: &github::Settings, culprits: &[Culprit]) -> Vec<String> {
    let link = |culprit: &Culprit| match (&culprit.pull, &culprit.commit) {
        (Some(pull), _) => {
            let name = settings.repo.as_ref().map_or_else(|| pull.to_string(), |repo| pull.seen_from(repo));
            let address = format!("{}/pull/{}", settings.url_of(&pull.repo), pull.number);
            Some(markdown::link(&markdown::code(&name), &address))
        }
        (None, commit) => Some(markdown::commit(commit.as_ref()?, settings.source_url().as_deref())),
    };
    culprits.iter().filter_map(link).collect()
}
