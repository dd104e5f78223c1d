//! Carries out one command, and queues its reaction and its reply.

use github::{Access, Client};
use jiff::Timestamp;
use perfsheriff_core::model::Incident;
use perfsheriff_core::outbox::{Thread, Write};
use perfsheriff_core::ticket::Ticket;
use perfsheriff_core::triage::imports::Imports;
use perfsheriff_core::triage::phases::Phases;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::effect::{self, Effect};
use super::reading::Call;
use super::{handlers, threads};
use crate::issues::replies::{Receipt, framed};
use crate::issues::sending::stops_the_tick;
use crate::state::{Mistake, Result, TickContext, TickError, decisions, imports, mistake};

/// What a command's handler works with. Nothing that it changes is kept if it fails.
pub struct Context<'a, 'bot> {
    pub tick: &'a mut TickContext<'bot>,
    pub github: &'a Client,
    pub call: &'a Call,
    pub thread: Thread,
    /// If the command was given on one of the bot's issues.
    pub ticket: Option<Ticket>,
    imports: Imports,
}

impl Context<'_, '_> {
    /// Fails with a [`Mistake`] unless the command's author may triage where it was given. If GitHub
    /// does not tell, `github.repo` counts, where the author could give the same command.
    pub async fn require_triage_permission(&self) -> Result<()> {
        let (here, home) = (&self.call.comment.issue.repo, self.tick.bot.repo());
        let mut access = self.github.access_of(here, &self.call.author).await?;
        let mut why = "That needs triage or write permission in this repository".to_owned();
        if access == Access::Unknown && *here != home {
            access = self.github.access_of(&home, &self.call.author).await?;
            why = format!(
                "The bot cannot see permissions here. That needs triage or write permission in `{home}`"
            );
        }
        if access == Access::Unknown {
            why = "GitHub does not tell the bot's token who has permission".to_owned();
        }
        if access < Access::Triage { mistake(format!("{why}, so nothing was changed.")) } else { Ok(()) }
    }

    /// When the command was given, by GitHub's clock.
    pub fn given_at(&self) -> Timestamp {
        self.call.comment.updated_at
    }

    /// A reply from `templates/comments/TEMPLATE.hbs`.
    pub fn reply(&self, template: &str, data: &impl Serialize) -> Result<Reply> {
        Ok(Reply::new(self.tick.bot.renderer.template(&format!("comments/{template}"), data)?))
    }

    /// A reference to the issue that this one was merged into, if any.
    pub async fn moved_to(&self) -> Result<Option<String>> {
        let id = self.thread.ticket().incident();
        let Some(survivor) = self.tick.survivor_of(&id).await?.filter(|one| one.id != id) else {
            return Ok(None);
        };
        let issue = self.tick.batch.ticket(&survivor.id.ticket()).await?.issue;
        Ok(issue.map(|issue| issue.seen_from(&self.call.comment.issue.repo)))
    }

    /// The incident of this issue, with at least one row. Anywhere else the command is a [`Mistake`].
    pub async fn incident(&mut self) -> Result<Incident> {
        if let Some(issue) = self.moved_to().await? {
            return mistake(format!("This issue's rows are now in {issue}. Say it there."));
        }
        let Some(mut incident) = self.tick.batch.incident(&self.thread.ticket().incident()).await? else {
            return mistake("That works only on an issue that the bot filed about a change.");
        };
        if incident.changes.is_empty() {
            return mistake("The results behind this issue are not in the bot's database.");
        }
        decisions::update(self.tick, &mut incident).await?;
        Ok(incident)
    }

    /// What the marker of the reply holds. Keep it to edit the reply later.
    pub fn receipt(&self, effect: Option<&Effect>) -> Receipt {
        let (stamp, imports) = (self.call.stamp.clone(), self.imports.clone());
        Receipt { stamp, at: self.given_at(), effect: json!(effect), imports, phases: Phases::default() }
    }
}

pub struct Reply {
    /// Markdown.
    text: Option<String>,
    effect: Option<Effect>,
}

impl Reply {
    fn new(text: String) -> Self {
        Self { text: Some(text), effect: None }
    }

    /// The handler has kept the [`Receipt`], and will send the reply itself.
    pub fn later() -> Self {
        Self { text: None, effect: None }
    }

    pub fn with(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }
}

/// Answers one command. The batch must be committed first, because a failure discards it.
pub(super) async fn answer(tick: &mut TickContext<'_>, github: &Client, call: &Call) -> Result<()> {
    let thread = threads::thread_at(tick, &call.comment.issue).await?;
    let ticket = tick.batch.ticket_at(&call.comment.issue).await?;
    let imports = imports::for_marker(tick).await?;
    let mut context = Context { tick, github, call, thread, ticket, imports };
    let (reply, reaction) = match handlers::handle(&mut context).await {
        Ok(reply) => (reply, "+1"),
        Err(error) => {
            context.tick.batch.discard();
            (Reply::new(explain(error)?), "confused")
        }
    };
    let receipt = context.receipt(reply.effect.as_ref());
    let Context { tick, thread, .. } = context;
    // A verdict on an issue that a person closed changes its labels too.
    if matches!(reply.effect, Some(Effect::Rulings(_) | Effect::Duplicate { .. } | Effect::Split { .. })) {
        tick.batch.queue_refresh(&thread.ticket().incident());
    }
    let (repo, comment) = (call.comment.issue.repo.clone(), call.comment.id);
    let reaction = Write::React { repo, comment, content: reaction.to_owned() };
    tick.batch.queue_write(thread.clone(), reaction).await?;
    let text = reply.text.map(|text| framed(tick.bot, &call.words, &text)).transpose()?;
    conclude(tick, thread, receipt, text).await
}

/// Applies a receipt's effect, notes the command as answered, and queues the reply.
pub(super) async fn conclude(
    tick: &mut TickContext<'_>,
    thread: Thread,
    mut receipt: Receipt,
    text: Option<String>,
) -> Result<()> {
    effect::apply(tick, &thread, &receipt).await?;
    threads::note_answer(tick, &thread, receipt.stamp.clone()).await?;
    let Some(text) = text else { return Ok(()) };
    if matches!(Effect::deserialize(&receipt.effect), Ok(Effect::Rulings(_) | Effect::Waited(_)))
        && let Some(mut incident) = tick.batch.incident(&thread.ticket().incident()).await?
    {
        receipt.phases = decisions::update(tick, &mut incident).await?.phases;
    }
    Ok(tick.batch.queue_write(thread, Write::Comment(receipt.note(text))).await?)
}

/// The reply for an error, unless a later try may succeed. GitHub's message goes only to the log.
fn explain(error: TickError) -> Result<String> {
    match error {
        TickError::Mistake(Mistake(text)) => Ok(text),
        TickError::GitHub(error) if error.status().is_some() && !stops_the_tick(&error) => {
            tracing::warn!("{error}");
            Ok("GitHub refused a request that this needs, so nothing was changed.".to_owned())
        }
        error => Err(error),
    }
}
