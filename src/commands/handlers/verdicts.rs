//! `noise` and `accept`.

use itertools::Itertools;
use jiff::Timestamp;
use perfsheriff_core::detect::NOISE_EVIDENCE_FACTOR;
use perfsheriff_core::model::{Incident, NameFilter, Pattern, Verdict};
use perfsheriff_core::triage::decisions::{Outcome, Rows, Ruling};
use serde_json::{Value, json};

use super::rows;
use crate::commands::{Context, Effect, Reply};
use crate::state::{Result, TickContext};

pub async fn give(
    context: &mut Context<'_, '_>,
    verdict: Verdict,
    pattern: Option<Pattern>,
) -> Result<Reply> {
    let incident = context.incident().await?;
    let named = rows::matching(&incident, pattern.as_ref())?;
    // `accept` holds on every platform. `noise` holds only on these, as a further one suggests a real change.
    let platforms = named.iter().map(|change| change.platform.id()).unique().collect();
    let (template, outcome, platforms) = match verdict {
        Verdict::Noise => ("commands/noise", Outcome::Noise, Some(platforms)),
        Verdict::Accepted => ("commands/accept", Outcome::Accepted, None),
    };
    // A pattern such as `*Small` means the classes that are here now, and none that joins later.
    let classes =
        pattern.as_ref().map(|_| NameFilter::of(named.iter().map(|change| &change.series.class), 2000));
    let rulings = vec![Ruling { rows: Rows::Matching { pattern, classes, platforms }, outcome }];
    let data = json!({
        "count": named.len(),
        "single": named.len() == 1,
        "factor": NOISE_EVIDENCE_FACTOR,
        "outlook": preview_outcome(context.tick, &incident, context.given_at(), &rulings).await?,
    });
    Ok(context.reply(template, &data)?.with(Effect::Rulings(rulings)))
}

/// What becomes of the issue once `rulings` are in force.
pub async fn preview_outcome(
    tick: &TickContext<'_>,
    incident: &Incident,
    at: Timestamp,
    rulings: &[Ruling],
) -> Result<Value> {
    let (ticket, mut after) = (tick.batch.ticket(&incident.id.ticket()).await?, incident.clone());
    let mut decisions = tick.batch.decisions(&incident.id).await?;
    rulings.iter().for_each(|ruling| decisions.add(at, ruling.clone()));
    decisions.enforce(&mut after, &ticket);
    let open = after.changes.iter().filter(|change| change.is_open()).count();
    Ok(json!({
        "open": open,
        "closes": open == 0 && !ticket.seen.closed && !rulings.is_empty(),
        "milestone": open > 0 && decisions.held_by_milestone(&after, &ticket),
    }))
}
