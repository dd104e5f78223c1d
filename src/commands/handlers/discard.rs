//! `discard` and `restore`.

use anyhow::Result;
use perfsheriff_core::text::markdown;
use serde_json::json;

use crate::commands::{Context, Effect, Reply};
use crate::ingest::discard::{self, BadRequest, Request};
use crate::issues::replies::Mistake;
use crate::state::exclusions;

/// The reply's marker names each run, and must stay small.
const MOST_RUNS: usize = 200;

pub async fn discard(context: &mut Context<'_, '_>, request: &Request) -> Result<Reply> {
    let tick = &*context.tick;
    let runs = match discard::select(&tick.bot.store, &tick.batch, request).await {
        Ok(runs) => runs,
        Err(error) => {
            let BadRequest(why) = error.downcast()?;
            return Err(Mistake(format!("Nothing was changed: {}.", markdown::text(&why))).into());
        }
    };
    let count = runs.len();
    if count > MOST_RUNS {
        let why = format!(
            "That names {count} runs, and one command takes at most {MOST_RUNS}. Nothing was changed."
        );
        return Err(Mistake(why).into());
    }
    let digests = runs.iter().map(|run| run.digest.clone()).collect();
    let entry = exclusions::discard(&tick.batch, digests, request.is_undo, context.given_at()).await?;
    let data = json!({ "restored": request.is_undo, "count": count, "single": count == 1, "runs": runs });
    Ok(context.reply("commands/discard", &data)?.with(Effect::Discard(entry)))
}
