//! Where results come from.

mod actions;
pub mod archive;
mod branch;
mod bucket;
mod directory;
mod dotnet_jobs;
mod files;
mod hosts;
mod http;
mod index;
mod intake;
mod journal_files;
mod parts;
mod placement;
mod poll;
mod records;

use self::http::Http;
use anyhow::{Result, bail};
use perfsheriff_core::model::Duration;
use store::{Batch, Record};

use crate::config::sources::{Kind, Settings};
use crate::state::{Bot, Clock};
use actions::Actions;
use branch::BranchFiles;
use bucket::Bucket;
use directory::Directory;
use poll::{Poll, Stop};
use records::{Seen, SourceId};

pub use intake::Intake;
pub use placement::{place_runs, renames};
pub use records::{Failure, Status};

/// What one poll of all sources came to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Polled {
    /// The new or changed files that held results.
    pub files: usize,
    pub runs: usize,
    /// The runs that were not stored before.
    pub new_runs: usize,
    pub bad_files: usize,
    pub failed_sources: usize,
}

/// Reads what is new or changed in every source and stores its runs. One source's failure stops no
/// other, but a database that the data branch has yet to fill is not fit to judge by.
pub async fn poll(bot: &Bot, clock: &Clock) -> Result<Polled> {
    let (mut total, sources) = (Polled::default(), bot.config.all_sources());
    let id_of = |source: &Settings| records::id_of(source, &bot.config.formats);
    forget_all_but(bot, &sources.iter().map(id_of).collect::<Vec<_>>()).await?;
    for source in &sources {
        let id = id_of(source);
        let status = bot.store.batch().get(&id.to_string()).await?;
        let status = status.unwrap_or_else(|| Status { id, label: source.label(), ..Status::default() });
        let mut poll = Poll::new(bot, source, status);
        let mut outcome = poll_one(&mut poll).await;
        if outcome.is_ok() {
            poll.status.last_success = Some(clock.wall);
            if source.is_archive && bot.writer().is_some() {
                poll.flush().await?;
                outcome = archive::publish(&mut poll, clock.wall).await;
            }
        }
        poll.status.failing = outcome.is_err();
        match outcome {
            Ok(()) => {}
            Err(Stop::Store(error)) => return Err(error),
            Err(Stop::Source(error)) => {
                tracing::error!("{}: {error:#}", source.label());
                poll.status.last_error = Some(Failure { at: clock.wall, message: format!("{error:#}") });
            }
        }
        if poll.status.last_success.is_none() && poll.intake.runs > 0 {
            poll.status.broke_off.get_or_insert(clock.wall);
        }
        let lacks_history = source.is_archive && poll.status.last_success.is_none();
        poll.finish(&mut total).await?;
        if lacks_history {
            bail!("nothing is judged until the data branch has been read once");
        }
    }
    Ok(total)
}

/// Whether a source has yet to be read to its end once, so that the store may lack results.
pub async fn any_unread(records: &Batch) -> Result<bool> {
    Ok(records.all::<Status>().await?.iter().any(|status| status.last_success.is_none()))
}

/// Whether first imports should wait: the end of half a history would pass for recent. They wait a
/// day at most, so that a source which always breaks off cannot stop the others for good.
pub async fn any_half_read(records: &Batch, clock: &Clock) -> Result<bool> {
    let is_half_read = |status: &Status| {
        status.last_success.is_none()
            && status.broke_off.is_some_and(|time| clock.wall < Duration::days(1).after(time))
    };
    Ok(records.all::<Status>().await?.iter().any(is_half_read))
}

async fn poll_one(poll: &mut Poll<'_>) -> Result<(), Stop> {
    let (bot, source) = (poll.bot, poll.source);
    match source.kind {
        Kind::Directory => files::poll(poll, &mut directory(bot, source).map_err(Stop::Source)?).await,
        Kind::Http => Http::open(source).map_err(Stop::Source)?.poll(poll).await,
        Kind::Git => {
            files::poll(poll, &mut BranchFiles::open(&bot.config, source).map_err(Stop::Source)?).await?;
            if source.is_archive { journal_files::read(poll).await } else { Ok(()) }
        }
        Kind::Bucket => files::poll(poll, &mut Bucket::open(source).map_err(Stop::Source)?).await,
        Kind::Actions => Actions::open(bot, source).map_err(Stop::Source)?.poll(poll).await,
    }
}

/// Says what a source holds, or why it cannot be reached. Stores nothing.
pub async fn check(bot: &Bot, source: &Settings) -> Result<String> {
    let finding = match source.kind {
        Kind::Directory => files::check(source, directory(bot, source)?).await?,
        Kind::Http => files::check(source, Http::open(source)?).await?,
        Kind::Git if source.is_archive && bot.github.is_none() && bot.config.archive.url.is_none() => {
            "not been tested, as GITHUB_TOKEN is not set".to_owned()
        }
        Kind::Git => files::check(source, BranchFiles::open(&bot.config, source)?).await?,
        Kind::Bucket => files::check(source, Bucket::open(source)?).await?,
        Kind::Actions if bot.github.is_none() => "not been tested, as GITHUB_TOKEN is not set".to_owned(),
        Kind::Actions => Actions::open(bot, source)?.check().await?,
    };
    Ok(format!("{} has {finding}", source.label()))
}

fn directory(bot: &Bot, source: &Settings) -> Result<Directory> {
    Directory::open(&bot.config.folder.join(source.path.as_deref().unwrap_or_default()))
}

/// Drops the records of sources that have left the config.
async fn forget_all_but(bot: &Bot, current: &[SourceId]) -> Result<()> {
    let mut batch = bot.store.batch();
    for gone in batch.all::<Status>().await?.iter().filter(|status| !current.contains(&status.id)) {
        for file in batch.ranked::<Seen>(gone.id..=gone.id).await? {
            batch.delete::<Seen>(&file.key());
        }
        for page in batch.ranked::<index::Page>(gone.id..=gone.id).await? {
            batch.delete::<index::Page>(&page.key());
        }
        batch.delete::<Status>(&gone.key());
    }
    batch.commit().await
}
