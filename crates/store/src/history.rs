//! Reads platforms, series and points.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use perfsheriff_core::model::{Commit, Measurement, Platform, PlatformId, Point, Position, Run};

use crate::cache::Cache;
use crate::catalog::{self, RunFacts};
use crate::commits::{CommitRow, commit_of};
use crate::{Backend, Store, packing};

/// By platform and run number. The issues of one tick read again the points that it has just judged.
pub(super) type RunCache = Cache<(PlatformId, i64), Measurement, 112>;

#[derive(Clone, Debug)]
pub struct StoredPlatform {
    pub id: PlatformId,
    pub platform: Platform,
    /// Runs are numbered from 1 as they are stored, so this is also the last one's number.
    pub runs: i64,
}

/// A run with its samples, links and disassembly.
#[derive(Clone, Debug)]
pub struct StoredRun {
    pub number: i64,
    pub run: Run,
}

/// A commit's hash, time and position, and the number of one of its runs.
type RunRow = (String, i64, Position, i64);

/// Narrows a condition on `runs` to those that are in their series.
macro_rules! not_excluded {
    () => {
        " AND NOT EXISTS (SELECT 1 FROM excluded_runs WHERE excluded_runs.digest = runs.digest)"
    };
}

/// Walks the commit index and keeps the commits that platform `$1` measured.
macro_rules! measured_commits {
    (until) => {
        measured_commits!("position <= $2 ORDER BY position DESC, hash DESC LIMIT $3")
    };
    (after) => {
        measured_commits!("(position, hash) > ($2, $3) ORDER BY position, hash LIMIT $4")
    };
    (between) => {
        measured_commits!("(position, hash) >= ($2, $3) AND (position, hash) <= ($4, $5)")
    };
    ($rest:literal) => {
        concat!(
            "SELECT hash, time, position FROM commits
             WHERE EXISTS (SELECT 1 FROM runs WHERE platform = $1 AND commit_hash = hash",
            not_excluded!(),
            ") AND ",
            $rest
        )
    };
}

/// The runs of those commits, as one JSON array of [`RunRow`]s: to hand rows over one by one costs more
/// than the query. CROSS JOIN keeps SQLite from walking all of the platform's runs.
macro_rules! runs_of {
    ($store:ident, $commits:ident) => {
        sqlx::query_scalar(match $store.history.backend {
            Backend::Postgres => runs_of!("COALESCE(json_agg(json_build_array", ", '[]')::text" @ $commits),
            _ => runs_of!("(json_group_array(json_array", ")" @ $commits),
        })
    };
    ($before:literal, $after:literal @ $commits:ident) => {
        concat!(
            "SELECT ", $before, "(hash, time, position, number))", $after, " FROM (", measured_commits!($commits),
            ") AS measured CROSS JOIN runs WHERE platform = $1 AND commit_hash = hash", not_excluded!()
        )
    };
}

impl Store {
    pub async fn platforms(&self) -> Result<Vec<StoredPlatform>> {
        let query = sqlx::query_as(
            "SELECT id, facts, runs FROM platforms WHERE EXISTS (SELECT 1 FROM runs WHERE platform = id)",
        );
        let rows: Vec<(String, String, i64)> = query.fetch_all(&self.history).await?;
        let mut platforms = Vec::with_capacity(rows.len());
        for (id, facts, runs) in rows {
            platforms.push(StoredPlatform {
                id: PlatformId(id),
                platform: serde_json::from_str(&facts)?,
                runs,
            });
        }
        platforms.sort_by(|a, b| a.platform.cmp(&b.platform));
        Ok(platforms)
    }

    /// How many runs all platforms have together.
    pub async fn run_count(&self) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT CAST(COALESCE(SUM(runs), 0) AS BIGINT) FROM platforms");
        Ok(query.fetch_one(&self.history).await?)
    }

    /// The last `count` commits that a platform measured at or before `position`, in order.
    pub async fn commits_until(
        &self,
        platform: &PlatformId,
        position: Position,
        count: usize,
    ) -> Result<Vec<Commit>> {
        let query =
            sqlx::query_as(measured_commits!(until)).bind(&platform.0).bind(position).bind(limit(count));
        query.fetch_all(&self.history).await?.into_iter().rev().map(commit_of).collect()
    }

    /// The first `count` commits that a platform measured after `commit`, in order.
    pub async fn commits_after(
        &self,
        platform: &PlatformId,
        commit: &Commit,
        count: usize,
    ) -> Result<Vec<Commit>> {
        let query = sqlx::query_as(measured_commits!(after))
            .bind(&platform.0)
            .bind(commit.position)
            .bind(&commit.hash);
        query.bind(limit(count)).fetch_all(&self.history).await?.into_iter().map(commit_of).collect()
    }

    /// The points of [`Self::commits_until`].
    pub async fn points_until(
        &self,
        platform: &PlatformId,
        position: Position,
        count: usize,
    ) -> Result<Vec<Point>> {
        let query = runs_of!(self, until).bind(&platform.0).bind(position).bind(limit(count));
        self.points(platform, query.fetch_one(&self.history).await?).await
    }

    /// The points of [`Self::commits_after`].
    pub async fn points_after(
        &self,
        platform: &PlatformId,
        commit: &Commit,
        count: usize,
    ) -> Result<Vec<Point>> {
        let query = runs_of!(self, after).bind(&platform.0).bind(commit.position).bind(&commit.hash);
        self.points(platform, query.bind(limit(count)).fetch_one(&self.history).await?).await
    }

    /// A platform's points from the first of `commits` to the last.
    pub async fn points_of(&self, platform: &PlatformId, commits: &[Commit]) -> Result<Vec<Point>> {
        let (Some(first), Some(last)) = (commits.first(), commits.last()) else { return Ok(Vec::new()) };
        let query = runs_of!(self, between).bind(&platform.0).bind(first.position).bind(&first.hash);
        let query = query.bind(last.position).bind(&last.hash);
        self.points(platform, query.fetch_one(&self.history).await?).await
    }

    async fn points(&self, platform: &PlatformId, rows: String) -> Result<Vec<Point>> {
        let mut rows: Vec<RunRow> = serde_json::from_str(&rows)?;
        rows.sort_unstable_by(|a, b| (a.2, &a.0, a.3).cmp(&(b.2, &b.0, b.3)));
        let mut points: Vec<Point> = Vec::with_capacity(rows.len());
        let mut measurements = self.measurements(platform, rows.iter().map(|row| row.3).collect()).await?;
        for (hash, time, position, number) in rows {
            let run = measurements.remove(&number).context("a stored run has vanished")?;
            match points.last_mut().filter(|point| point.commit.hash == hash) {
                Some(point) => point.runs.push(run),
                None => points.push(Point { commit: commit_of((hash, time, position))?, runs: vec![run] }),
            }
        }
        Ok(points)
    }

    async fn measurements(
        &self,
        platform: &PlatformId,
        mut numbers: Vec<i64>,
    ) -> Result<HashMap<i64, Arc<Measurement>>> {
        let cached = |number: &i64| Some((*number, self.run_cache.get(&(platform.clone(), *number))?));
        let mut found: HashMap<i64, Arc<Measurement>> = numbers.iter().filter_map(cached).collect();
        numbers.retain(|number| !found.contains_key(number));
        numbers.sort_unstable();
        let stretches: Vec<(i64, i64)> = numbers
            .chunk_by(|a, b| a + 1 == *b)
            .map(|stretch| (stretch[0], stretch[stretch.len() - 1]))
            .collect();
        for (first, last) in stretches {
            let query = sqlx::query_as(
                "SELECT number, facts, packed FROM runs WHERE platform = $1 AND number BETWEEN $2 AND $3",
            );
            let rows: Vec<(i64, String, Vec<u8>)> =
                query.bind(&platform.0).bind(first).bind(last).fetch_all(&self.history).await?;
            for (number, facts, packed) in rows {
                let values = packing::unpack_values(&packed)?;
                // A map takes much room even for a few entries.
                let bytes = 1000 + 2 * facts.len() + values.len() * size_of::<f64>();
                let run = serde_json::from_str::<RunFacts>(&facts)?.into_measurement(values);
                found.insert(number, self.run_cache.keep((platform.clone(), number), run, bytes));
            }
        }
        Ok(found)
    }

    /// The position of the earliest commit among a platform's runs with a number above `number`.
    pub async fn earliest_run_after(&self, platform: &PlatformId, number: i64) -> Result<Option<Position>> {
        let query = sqlx::query_scalar(
            // As a join, PostgreSQL would walk all commits from the first.
            "SELECT MIN((SELECT position FROM commits WHERE hash = commit_hash))
             FROM runs WHERE platform = $1 AND number > $2",
        );
        Ok(query.bind(&platform.0).bind(number).fetch_one(&self.history).await?)
    }

    /// A platform's runs of one commit, with only the benchmarks whose name is wanted.
    pub async fn excerpts_at(
        &self,
        platform: &Platform,
        commit: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<StoredRun>> {
        let query = sqlx::query_scalar(concat!(
            "SELECT number FROM runs WHERE platform = $1 AND commit_hash = $2",
            not_excluded!()
        ));
        let mut numbers: Vec<i64> = query.bind(platform.id().0).bind(commit).fetch_all(&self.history).await?;
        numbers.sort_unstable();
        self.excerpts(platform, &numbers, is_wanted).await
    }

    /// A platform's runs with those numbers, whole.
    pub async fn runs(&self, platform: &Platform, numbers: &[i64]) -> Result<Vec<StoredRun>> {
        self.excerpts(platform, numbers, |_| true).await
    }

    async fn excerpts(
        &self,
        platform: &Platform,
        numbers: &[i64],
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<StoredRun>> {
        let id = platform.id();
        let series = self.shared_series(&id).await?;
        let wanted = series.iter().positions(|series| is_wanted(&series.benchmark)).collect_vec();
        let mut runs = Vec::with_capacity(numbers.len());
        for &number in numbers {
            let (hash, time, position, digest, facts, packed): (
                String,
                i64,
                Position,
                String,
                String,
                Vec<u8>,
            ) = sqlx::query_as(
                "SELECT hash, time, position, digest, facts, packed FROM runs CROSS JOIN commits
                 WHERE platform = $1 AND number = $2 AND hash = commit_hash",
            )
            .bind(&id.0)
            .bind(number)
            .fetch_optional(&self.history)
            .await?
            .with_context(|| format!("platform {} has no run {number}", id.0))?;
            let commit: CommitRow = (hash, time, position);
            let values = packing::unpack_values(&packed)?;
            let measured = wanted.iter().filter_map(|&index| {
                Some((
                    index,
                    series[index].clone(),
                    values.get(index).copied().filter(|value| !value.is_nan())?,
                ))
            });
            let details = self.details(&id, number, |index| wanted.binary_search(&index).is_ok()).await?;
            let facts = serde_json::from_str(&facts)?;
            let run = catalog::put_together(platform, &commit_of(commit)?, facts, measured, details);
            runs.push(StoredRun { number, run: Run { source_file: self.file_of(&digest).await?, ..run } });
        }
        Ok(runs)
    }
}

fn limit(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
