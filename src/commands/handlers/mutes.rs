//! `mute` and `unmute`.

use std::collections::BTreeSet;

use perfsheriff_core::model::{Duration, Pattern};
use perfsheriff_core::text::{markdown, units};
use perfsheriff_core::triage::mutes::{CommandOrder, Mute, MuteChange};
use serde_json::{Value, json};

use super::rows;
use crate::commands::{Context, Effect, Reply};
use crate::state::{Result, TickContext, decisions, mistake};

const MAX_SHOWN: usize = 40;

pub async fn mute(
    context: &mut Context<'_, '_>,
    pattern: Pattern,
    length: Option<Duration>,
) -> Result<Reply> {
    let (store, mut names) = (&context.tick.bot.store, BTreeSet::<String>::new());
    for platform in store.platforms().await? {
        names.extend(store.series(&platform.id).await?.into_iter().map(|series| series.benchmark));
    }
    let count = names.iter().filter(|name| pattern.matches(name)).count();
    if count == 0 {
        return Err(rows::no_match(&pattern, "no benchmark", names.iter().map(String::as_str)).into());
    }
    let until = length.map(|length| length.after(context.tick.clock.now));
    let data = json!({ "pattern": pattern, "count": count, "until": until.map(units::minute) });
    let mute = Mute { pattern, until, by: context.call.author.clone() };
    Ok(context.reply("commands/mute", &data)?.with(Effect::Mute(MuteChange::Set(mute))))
}

pub async fn unmute(context: &mut Context<'_, '_>, pattern: Pattern) -> Result<Reply> {
    let mutes = decisions::mutes(context.tick).await?.0;
    let (lifted, kept): (Vec<Mute>, _) = mutes.into_iter().partition(|mute| mute.is_lifted_by(&pattern));
    let wider = kept.iter().find(|mute| mute.pattern.matches(&pattern.to_string())).map(|mute| &mute.pattern);
    if lifted.is_empty() {
        let code = |pattern: &Pattern| markdown::code(&pattern.to_string());
        let hint = match wider {
            Some(wider) => format!("It falls under {}, which can only be ended as a whole.", code(wider)),
            None => "`/perf status` lists them.".to_owned(),
        };
        return mistake(format!("{} matches no mute, so nothing was changed. {hint}", code(&pattern)));
    }
    let data = json!({ "mutes": shown(&lifted), "wider": wider });
    Ok(context.reply("commands/unmute", &data)?.with(Effect::Mute(MuteChange::Lift(pattern))))
}

/// The mutes as a reply lists them.
pub fn shown(mutes: &[Mute]) -> Value {
    let show = |mute: &Mute| {
        let pattern = markdown::shorten(&mute.pattern.to_string(), 100).into_owned();
        json!({ "pattern": pattern, "until": mute.until.map(units::minute), "by": mute.by })
    };
    let listed: Vec<Value> = mutes.iter().take(MAX_SHOWN).map(show).collect();
    json!({ "listed": listed, "more": mutes.len().saturating_sub(MAX_SHOWN) })
}

/// Logs a mute or its end, and has the incidents that it affects triaged again.
pub async fn log(tick: &mut TickContext<'_>, order: CommandOrder, change: MuteChange) -> Result<()> {
    let before = decisions::mutes(tick).await?.0;
    tick.batch.log_mute(order, change);
    let after = decisions::mutes(tick).await?.0;
    let changed = before.iter().chain(&after).filter(|mute| before.contains(mute) != after.contains(mute));
    let patterns: Vec<&Pattern> = changed.map(|mute| &mute.pattern).collect();
    for incident in tick.batch.incidents().await? {
        let mut open = incident.changes.iter().filter(|change| change.is_open());
        if open.any(|change| patterns.iter().any(|pattern| pattern.matches(&change.series.benchmark))) {
            tick.batch.queue_triage(&incident.id).await?;
        }
    }
    Ok(())
}
