//! What a tick works with.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use github::Client;
use jiff::Timestamp;
use perfsheriff_core::model::{Position, Repo};
use store::Store;

use crate::config::Config;
use crate::render::Renderer;

pub struct Bot {
    pub config: Config,
    pub store: Store,
    pub renderer: Renderer,
    /// The client for reading. A dry run may have one too, so write only through [`Bot::writer`].
    pub github: Option<Client>,
    pub mode: Mode,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Live,
    /// Decides all that a live tick would, and keeps it in the store instead of sending it.
    Dry,
}

/// A callback that gets an activity's name, how many of its steps are done, and how many there are.
pub type Progress = Arc<dyn Fn(&'static str, usize, usize) + Send + Sync>;

impl Bot {
    /// A live bot. Fails if a template is broken.
    pub fn live(config: Config, store: Store, github: Client) -> Result<Self> {
        let guard = store.clone();
        let github = github.with_write_guard(Box::new(move || {
            let guard = guard.clone();
            Box::pin(async move { guard.permit_write().await })
        }));
        Ok(Self { mode: Mode::Live, ..Self::dry(config, store, Some(github))? })
    }

    /// A bot that writes to nothing but `store`. Fails if a template is broken.
    pub fn dry(config: Config, store: Store, github: Option<Client>) -> Result<Self> {
        let renderer = Renderer::new(&config.render)?;
        let source_repos = config.sources.iter().filter_map(|source| source.repo.as_ref());
        let github = github.map(|github| github.with_repos(source_repos));
        Ok(Self { config, store, renderer, github, mode: Mode::Dry, progress: Arc::new(|_, _, _| {}) })
    }

    /// The client, unless this is a dry run.
    pub fn writer(&self) -> Option<&Client> {
        self.github.as_ref().filter(|_| self.mode == Mode::Live)
    }

    /// Whether to copy into the journal what GitHub may lose. That helps only with a data branch.
    pub(crate) fn keeps_journal(&self) -> bool {
        self.writer().is_some() && self.config.archive.branch.is_some()
    }

    /// Where issues go.
    pub fn repo(&self) -> Repo {
        self.config.github.repo.clone().unwrap_or_else(Repo::placeholder)
    }
}

/// One reading of the time, for a whole tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    /// The time for mutes, waits, jobs and health.
    pub now: Timestamp,
    /// The time for waiting on GitHub. `--as-of` does not set it.
    pub wall: Timestamp,
    /// Commits after this position are hidden.
    pub horizon: Position,
    pub read_at: Instant,
}

impl Clock {
    pub fn at(now: Timestamp) -> Self {
        Self { now, wall: now, horizon: Position::MAX, read_at: Instant::now() }
    }

    /// `wall`, moved on by the time that the tick has taken so far.
    pub(crate) fn wall_now(&self) -> Timestamp {
        self.wall.checked_add(self.read_at.elapsed()).unwrap_or(self.wall)
    }

    /// Sets the clock to `time` and hides the commits of later seconds.
    pub fn as_of(self, time: Timestamp) -> Self {
        Self { now: time, horizon: time.as_microsecond().div_euclid(1_000_000) * 1_000_000 + 999_999, ..self }
    }
}
