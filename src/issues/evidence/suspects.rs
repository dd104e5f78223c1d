//! Lists each incident's range once. A range that cannot be listed in full is tried again later, and
//! its issue goes ahead with what there is.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use perfsheriff_core::evidence::Evidence;
use perfsheriff_core::evidence::listing::{ListedCommit, Listing};
use perfsheriff_core::evidence::suspects::Subject;
use perfsheriff_core::model::{Incident, IncidentId, Range};
use perfsheriff_core::triage::areas::areas_of;
use serde::{Deserialize, Serialize};
use store::Record;

use super::clone;
use super::remote::Remote;
use crate::state::{Result, TickContext};

/// Leaves most of the 1,000 requests an hour of a workflow's token for filing.
const MAX_REQUESTS_PER_HOUR: usize = 300;
const MAX_TRIES: u32 = 5;
const FIRST_WAIT: SignedDuration = SignedDuration::from_mins(15);

#[derive(Default, Serialize, Deserialize)]
struct ListedRange {
    incident: IncidentId,
    /// The baseline and compare commits.
    ends: [String; 2],
    listing: Option<Listing>,
    /// Some of the listing's paths or pull requests could not be looked up.
    #[serde(default)]
    is_partial: bool,
    /// The last attempt failed, in whole or in part, for a temporary reason.
    #[serde(default)]
    was_hindered: bool,
    failures: u32,
    retry_at: Option<Timestamp>,
}

impl Record for ListedRange {
    const KIND: &'static str = "listed-range";

    fn key(&self) -> String {
        self.incident.0.clone()
    }

    fn rank(&self) -> i64 {
        self.retry_at.map_or(i64::MAX, Timestamp::as_second)
    }
}

/// The requests that listing has made in this hour.
#[derive(Default, Serialize, Deserialize)]
struct RequestCount {
    requests: usize,
    renews_at: Timestamp,
}

impl Record for RequestCount {
    const KIND: &'static str = "listing-requests";
}

enum Attempt {
    Listed(Listing),
    Partial(Listing),
    Failed { is_temporary: bool },
    Postponed(Timestamp),
}

impl ListedRange {
    fn is_due(&self) -> bool {
        (self.listing.is_none() || self.is_partial) && self.retry_at.is_none() && self.failures < MAX_TRIES
    }

    fn note(&mut self, attempt: Attempt, now: Timestamp) -> Result<()> {
        self.was_hindered = !matches!(attempt, Attempt::Listed(_) | Attempt::Failed { is_temporary: false });
        match attempt {
            Attempt::Listed(listing) => (self.listing, self.is_partial) = (Some(listing), false),
            Attempt::Partial(listing) => {
                (self.listing, self.is_partial) = (Some(listing), true);
                self.note(Attempt::Failed { is_temporary: true }, now)?;
            }
            Attempt::Postponed(until) => self.retry_at = Some(until),
            Attempt::Failed { .. } => {
                self.retry_at = Some(now.checked_add(FIRST_WAIT * 4_i32.pow(self.failures))?);
                self.failures += 1;
            }
        }
        Ok(())
    }
}

pub async fn queue_due_retries(tick: &mut TickContext<'_>) -> Result<()> {
    for listed in tick.batch.ranked::<ListedRange>(i64::MIN..=tick.clock.wall.as_second()).await? {
        tick.batch.queue_triage(&listed.incident).await?;
        tick.batch.put(&ListedRange { retry_at: None, ..listed })?;
    }
    Ok(())
}

/// Whether a later try may find more of the incident's suspects than the last one did.
pub async fn are_suspects_pending(tick: &TickContext<'_>, incident: &Incident) -> Result<bool> {
    Ok(tick.batch.get::<ListedRange>(&incident.id.0).await?.is_some_and(|listed| listed.was_hindered))
}

pub async fn add_suspects(tick: &mut TickContext<'_>, incident: &Incident, to: &mut Evidence) -> Result<()> {
    let bot = tick.bot;
    let can_list = bot.github.is_some() || bot.config.github.clone.is_some();
    let Some(range) = incident.range().filter(|_| can_list) else { return Ok(()) };
    let area_paths =
        areas_of(incident, &bot.config.areas).into_iter().flat_map(|area| area.paths.clone()).collect_vec();
    let subject = Subject::new(incident.worst_first().into_iter().map(|change| &change.series), &area_paths);

    let ends = [range.baseline.hash.clone(), range.compare.hash.clone()];
    let mut listed: ListedRange = tick.batch.get(&incident.id.0).await?.unwrap_or_default();
    let earlier = listed.listing.clone().map(|listing| listing.commits).unwrap_or_default();
    if listed.ends != ends {
        listed = ListedRange { incident: incident.id.clone(), ends, ..ListedRange::default() };
    }
    if listed.is_due() {
        let attempt = list(tick, &range, &subject, &earlier).await?;
        listed.note(attempt, tick.clock.wall)?;
        tick.batch.put(&listed)?;
    }
    let listing = listed.listing.filter(|listing| !listing.commits.is_empty());
    to.suspects = listing.map(|listing| subject.rank(&listing));
    to.suspects_are_partial = listed.is_partial;
    Ok(())
}

async fn list(
    tick: &mut TickContext<'_>,
    range: &Range,
    subject: &Subject<'_>,
    earlier: &[ListedCommit],
) -> Result<Attempt> {
    let (bot, now) = (tick.bot, tick.clock.wall);
    if let Some(folder) = &bot.config.github.clone {
        match clone::list(folder, range).await {
            Ok(listing) => return Ok(Attempt::Listed(listing)),
            Err(error) => tracing::warn!("cannot list suspects from {}: {error:#}", folder.display()),
        }
    }
    let Some((github, repo)) = bot.github.as_ref().zip(bot.config.github.source_repo()) else {
        return Ok(Attempt::Failed { is_temporary: false });
    };
    let mut count: RequestCount = tick.batch.single().await?;
    if now >= count.renews_at {
        count = RequestCount { requests: 0, renews_at: now.checked_add(SignedDuration::from_hours(1))? };
    }
    if count.requests >= MAX_REQUESTS_PER_HOUR {
        return Ok(Attempt::Postponed(count.renews_at));
    }
    let mut remote = Remote { github, repo, subject, requests: 0 };
    let attempt = match remote.list(range, earlier).await {
        Ok(mut listing) => match remote.add_details(&mut listing, range).await {
            Err(error) if error.status().is_none() => Attempt::Partial(listing),
            _ => Attempt::Listed(listing),
        },
        Err(error) => {
            tracing::info!("an issue goes without suspects for now: {error}");
            Attempt::Failed { is_temporary: error.status().is_none() }
        }
    };
    count.requests += remote.requests;
    // While GitHub is slow or limiting, the next issue must not wait for the same answer.
    if matches!(attempt, Attempt::Partial(_) | Attempt::Failed { is_temporary: true }) {
        count = RequestCount { requests: MAX_REQUESTS_PER_HOUR, renews_at: now.checked_add(FIRST_WAIT)? };
    }
    tick.batch.put(&count)?;
    Ok(attempt)
}
