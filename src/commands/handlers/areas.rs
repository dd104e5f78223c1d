//! `area`, `subscribe` and `unsubscribe`.

use itertools::Itertools;
use perfsheriff_core::model::Label;
use perfsheriff_core::outbox::Write;
use perfsheriff_core::text::markdown;
use perfsheriff_core::triage::labels::area_label;
use serde_json::json;

use crate::commands::{Context, Effect, Reply};
use crate::issues::owners::{self, Owners, Subscription, Subscriptions, is_same};
use crate::state::{Mistake, Result, mistake};

/// Anyone may subscribe, so each person's subscriptions need a limit.
const MAX_SUBSCRIPTIONS: usize = 200;

pub async fn area(context: &mut Context<'_, '_>, name: &str) -> Result<Reply> {
    let incident = context.incident().await?;
    // Its label may still wait in the outbox.
    let chosen_before = context.tick.batch.decisions(&incident.id).await?.area;
    let owners = owners::load(context.tick).await?;
    let add = resolve(&owners, name)?;
    let labels = context.ticket.iter().flat_map(|ticket| &ticket.seen.labels);
    let areas = labels.filter(|label| owners.is_area(label)).chain(&chosen_before);
    let remove: Vec<String> = areas.filter(|label| !is_same(label, &add.name)).unique().cloned().collect();
    let reply = context.reply("commands/area", &json!({ "area": add.name, "replaced": remove }))?;
    let effect = Effect::Area(add.name.clone());
    context.tick.batch.queue_write(context.thread.clone(), Write::Relabel { add, remove }).await?;
    Ok(reply.with(effect))
}

pub async fn subscribe(context: &mut Context<'_, '_>, name: &str) -> Result<Reply> {
    let subscriptions: Subscriptions = context.tick.batch.single().await?;
    if subscriptions.areas_of(&context.call.author).len() >= MAX_SUBSCRIPTIONS {
        return mistake(format!("You can subscribe to at most {MAX_SUBSCRIPTIONS} areas."));
    }
    let area = resolve(&owners::load(context.tick).await?, name)?.name;
    change_subscription(context, area, true)
}

pub async fn unsubscribe(context: &mut Context<'_, '_>, name: &str) -> Result<Reply> {
    let subscriptions: Subscriptions = context.tick.batch.single().await?;
    let with_prefix = format!("{}{name}", context.tick.bot.config.owners.prefix);
    let areas = subscriptions.areas_of(&context.call.author);
    let Some(area) = areas.into_iter().find(|area| is_same(area, name) || is_same(area, &with_prefix)) else {
        let name = markdown::code(name);
        return mistake(format!("You have no subscription to {name}. Owners are tagged without one."));
    };
    change_subscription(context, area.to_owned(), false)
}

fn change_subscription(context: &Context<'_, '_>, area: String, active: bool) -> Result<Reply> {
    let data = json!({ "area": area, "active": active, "tagging": context.tick.bot.config.owners.tag });
    let subscription = Subscription { area, login: context.call.author.clone(), active };
    Ok(context.reply("commands/subscribe", &data)?.with(Effect::Subscription(subscription)))
}

fn resolve(owners: &Owners, name: &str) -> Result<Label, Mistake> {
    let unknown = format!("There is no area {}.", markdown::code(name));
    match owners.resolve(name) {
        Ok(label) => area_label(&label).ok_or(Mistake(unknown)),
        Err(None) => Err(Mistake(format!("{unknown} A new one must be written with its prefix."))),
        Err(Some(nearest)) => Err(Mistake(format!("{unknown} Did you mean {}?", markdown::code(nearest)))),
    }
}
