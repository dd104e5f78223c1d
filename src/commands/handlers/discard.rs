//! `discard` and `restore`.

use perfsheriff_core::text::markdown;
use serde_json::json;

use crate::commands::{Context, Effect, Reply};
use crate::ingest::discard::{self, BadRequest, Request};
use crate::state::{Mistake, Result, exclusions, mistake};

/// The reply's marker names each run, and must stay small.
const MAX_RUNS: usize = 200;

pub async fn discard(context: &mut Context<'_, '_>, request: &Request) -> Result<Reply> {
    let tick = &*context.tick;
    let refuse = |BadRequest(why)| Mistake(format!("Nothing was changed: {}.", markdown::text(&why)));
    let runs = discard::select(&tick.bot.store, &tick.batch, request).await?.map_err(refuse)?;
    let count = runs.len();
    if count > MAX_RUNS {
        return mistake(format!(
            "That names {count} runs, and one command takes at most {MAX_RUNS}. Nothing was changed."
        ));
    }
    let digests = runs.iter().map(|run| run.digest.clone()).collect();
    let entry = exclusions::discard(&tick.batch, digests, request.is_undo, context.given_at()).await?;
    let data = json!({ "restored": request.is_undo, "count": count, "single": count == 1, "runs": runs });
    Ok(context.reply("commands/discard", &data)?.with(Effect::Discard(entry)))
}
