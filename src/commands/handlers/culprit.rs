//! `culprit`.

use github::Origin;
use perfsheriff_core::model::Culprit;
use perfsheriff_core::text::markdown;
use serde_json::json;

use crate::commands::reference::Reference;
use crate::commands::{Context, Effect, Reply};
use crate::issues::culprits::{self, identify_commit, if_found};
use crate::state::{Result, mistake};

pub async fn culprit(context: &mut Context<'_, '_>, references: &[Reference]) -> Result<Reply> {
    let incident = context.incident().await?;
    let (github, settings) = (context.github, &context.tick.bot.config.github);
    let source = settings.source_repo().unwrap_or(&context.call.comment.issue.repo);
    let (mut culprits, mut unknown) = (Vec::new(), Vec::new());
    for reference in references {
        let culprit = match reference {
            Reference::Number(numbered) => {
                let pull = numbered.or_in(source);
                let Some(origin) = if_found(github.origin_of_pull(&pull).await)? else {
                    let pull = markdown::code(&pull.to_string());
                    return mistake(format!("{pull} is no pull request, so nothing was changed."));
                };
                Culprit { pull: Some(pull), commit: origin.commit }
            }
            Reference::Commit(hash) => match if_found(github.origin_of_commit(source, hash).await)? {
                Some(Origin { commit: Some(whole), .. }) => identify_commit(context.tick, &whole).await?,
                // A commit that GitHub does not know may be in a mirror.
                _ => {
                    unknown.push(hash);
                    Culprit { pull: None, commit: Some(hash.clone()) }
                }
            },
        };
        if !culprits.contains(&culprit) {
            culprits.push(culprit);
        }
    }
    let pull = culprits.first().and_then(|culprit| culprit.pull.as_ref());
    let data = json!({
        "culprits": culprits::links(settings, &culprits),
        "single": culprits.len() == 1,
        "told": pull.is_some_and(|pull| settings.repos().contains(&&pull.repo)),
        "unknown": unknown,
    });
    culprits::record(context.tick, &incident.id, culprits.clone()).await?;
    Ok(context.reply("commands/culprit", &data)?.with(Effect::Culprits(culprits)))
}
