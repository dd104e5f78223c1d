//! Walks through one platform's new points, with a bounded number of them in memory.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::detect::{self, WINDOW};
use perfsheriff_core::model::{Commit, Platform, PlatformId, Point, Position, Series};
use perfsheriff_core::triage::imports::FirstImport;
use store::{Store, StoredPlatform};

use super::verdicts::PendingVerdicts;
use crate::state::cursor::Cursor;
use crate::state::{Bot, imports};

/// How many points after a range are read to see whether a platform moved, and how many there must be.
pub const POINTS_AFTER: usize = 5;
pub const MIN_POINTS_AFTER: usize = 3;
/// How many points are read at a time.
const PAGE: usize = 32;

/// The points in memory: those up to the one being judged, then those read ahead.
pub(super) struct Window {
    loaded: Vec<Point>,
    reached: usize,
}

impl Window {
    pub fn into_points(mut self) -> Vec<Point> {
        self.loaded.truncate(self.reached);
        self.loaded.drain(..self.reached.saturating_sub(WINDOW - 1));
        self.loaded
    }

    pub fn points(&self) -> &[Point] {
        &self.loaded[self.reached.saturating_sub(WINDOW)..self.reached]
    }
}

pub(super) struct PlatformScan {
    pub platform: StoredPlatform,
    pub series: Vec<Series>,
    pub state: detect::State,
    /// Where the platform will stand once the scan is through.
    pub cursor: Cursor,
    /// The platform's first import, if this scan makes it.
    pub import: Option<FirstImport>,
    pub verdicts: PendingVerdicts,
    pub window: Window,
    ahead: VecDeque<Commit>,
}

impl PlatformScan {
    /// Starts at the cursor. `judged` holds the points before the cursor, if the caller has them.
    pub async fn open(
        bot: &Bot,
        horizon: Position,
        platform: StoredPlatform,
        mut cursor: Cursor,
        state: detect::State,
        judged: Option<Vec<Point>>,
    ) -> Result<Self> {
        let (store, id) = (&bot.store, &platform.id);
        let start = cursor.next.unwrap_or(Position::MIN);
        let (ahead, hidden) = commits_from(store, id, start, horizon).await?;
        let loaded = match judged {
            Some(points) => points,
            None => store.points_until(id, start.saturating_sub(1), WINDOW - 1).await?,
        };
        let import = if cursor.imported { None } else { imports::first_import(bot, horizon, &ahead).await? };
        cursor.next = hidden;
        cursor.imported |= !ahead.is_empty();
        let series = store.series(id).await?;
        let window = Window { reached: loaded.len(), loaded };
        let verdicts = PendingVerdicts::default();
        Ok(Self { platform, series, state, cursor, import, verdicts, window, ahead: ahead.into() })
    }

    /// How many points are still to be judged.
    pub fn remaining(&self) -> usize {
        self.ahead.len()
    }

    /// The key that orders the scans: points are judged by commit, and then by platform.
    pub fn turn(&self) -> (Option<&Commit>, &Platform) {
        (self.ahead.front(), &self.platform.platform)
    }

    /// The position of the newest point that has been judged.
    pub fn judged(&self) -> Position {
        self.cursor.judged.unwrap_or(Position::MIN)
    }

    /// The position up to which history counts as judged before the next point is.
    pub fn reached(&self) -> Position {
        self.ahead.front().map_or(Position::MIN, |next| next.position.saturating_sub(1)).max(self.judged())
    }

    pub fn window_start(&self) -> Option<Position> {
        let first = self.window.points().first().map(|point| &point.commit);
        first.or(self.ahead.front()).map(|commit| commit.position)
    }

    /// Where a range must end for the points ahead to tell whether this platform moved in it.
    pub fn covered_ends(&self) -> Option<RangeInclusive<Position>> {
        let before = self.window.points().iter().tail(POINTS_AFTER).map(|point| &point.commit);
        let mut positions = before.chain(&self.ahead).map(|commit| commit.position);
        Some(positions.clone().next()?..=positions.nth_back(MIN_POINTS_AFTER - 1)?)
    }

    /// Moves the window on by one point.
    pub async fn step(&mut self, store: &Store) -> Result<()> {
        let window = &mut self.window;
        if window.reached == window.loaded.len() {
            window.loaded.drain(..window.reached.saturating_sub(WINDOW));
            window.reached = window.loaded.len();
            let page: Vec<Commit> = self.ahead.iter().take(PAGE).cloned().collect();
            let points = store.points_of(&self.platform.id, &page).await?;
            // A run that arrived in the meantime waits for the next tick.
            window.loaded.extend(points.into_iter().filter(|point| page.contains(&point.commit)));
        }
        self.cursor.judged = self.cursor.judged.max(self.ahead.pop_front().map(|commit| commit.position));
        window.reached = window.loaded.len().min(window.reached + 1);
        Ok(())
    }
}

/// A platform's commits from `start` to `horizon`, and the position of the first beyond.
async fn commits_from(
    store: &Store,
    platform: &PlatformId,
    start: Position,
    horizon: Position,
) -> Result<(Vec<Commit>, Option<Position>)> {
    let before_start = Commit { position: start, ..Commit::default() };
    let mut commits: Vec<Commit> = Vec::new();
    loop {
        // Pages grow, so that a replay reads little past its horizon and an import takes few queries.
        let count = 2 + commits.len();
        let page = store.commits_after(platform, commits.last().unwrap_or(&before_start), count).await?;
        let hidden = page.iter().map(|commit| commit.position).find(|&position| position > horizon);
        let is_last = hidden.is_some() || page.len() < count;
        commits.extend(page.into_iter().filter(|commit| commit.position <= horizon));
        if is_last {
            return Ok((commits, hidden));
        }
    }
}
