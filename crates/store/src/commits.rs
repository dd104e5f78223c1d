//! The commit table, which alone says in which order commits stand.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::{Commit, PlatformId, Position, Run};
use perfsheriff_core::order::{PlacedBy, Placement};
use sqlx::AnyConnection;

use crate::Store;

const LAST_MOVE: &str = "SELECT COALESCE(MAX(number), 0) FROM commit_moves";

pub(super) fn commit_of((hash, time, position): (String, i64, Position)) -> Result<Commit> {
    Ok(Commit { position, hash, time: Timestamp::from_microsecond(time)? })
}

/// When an asv run was measured. asv gives the author's time of a commit, and others the committer's.
fn measured_after_authoring(run: &Run) -> Option<Position> {
    run.measured_at.filter(|_| run.harness.as_deref() == Some("asv")).map(Timestamp::as_microsecond)
}

/// Adds the runs' commits, with their times as positions. It goes by hash, so two callers cannot deadlock.
pub(super) async fn add(connection: &mut AnyConnection, runs: &[Run]) -> Result<()> {
    let mut commits: BTreeMap<&str, (&Run, Option<Position>)> = BTreeMap::new();
    for run in runs {
        let (_, first) = commits.entry(&run.commit).or_insert((run, None));
        *first = first.iter().copied().chain(measured_after_authoring(run)).min();
    }
    for (hash, (run, measured)) in commits {
        let insert = sqlx::query(
            "INSERT INTO commits (hash, time, position, branch) VALUES ($1, $2, $2, $3) ON CONFLICT DO NOTHING",
        );
        insert.bind(hash).bind(run.time.as_microsecond()).bind(&run.branch).execute(&mut *connection).await?;
        if let Some(measured) = measured {
            let update = sqlx::query(
                "UPDATE commits SET measured = $2, stage = 0 WHERE hash = $1 AND (measured IS NULL OR measured > $2)",
            );
            update.bind(hash).bind(measured).execute(&mut *connection).await?;
        }
    }
    Ok(())
}

impl Store {
    pub async fn commit(&self, hash: &str) -> Result<Option<Commit>> {
        let query = sqlx::query_as("SELECT hash, time, position FROM commits WHERE hash = $1").bind(hash);
        query.fetch_optional(&self.history.pool).await?.map(commit_of).transpose()
    }

    /// The measured commits within `positions`, in order.
    pub async fn commits(&self, positions: RangeInclusive<Position>) -> Result<Vec<Commit>> {
        let query = sqlx::query_as(
            "SELECT hash, time, position FROM commits WHERE position BETWEEN $1 AND $2 ORDER BY position, hash",
        );
        let rows = query.bind(positions.start()).bind(positions.end()).fetch_all(&self.history.pool).await?;
        rows.into_iter().map(commit_of).collect()
    }

    pub async fn has_commits_before(&self, stage: PlacedBy) -> Result<bool> {
        let query = sqlx::query("SELECT hash FROM commits WHERE stage < $1 LIMIT 1").bind(stage as i64);
        Ok(query.fetch_optional(&self.history.pool).await?.is_some())
    }

    /// All commits, by hash.
    pub async fn placements(&self) -> Result<Vec<Placement>> {
        let sql = "SELECT hash, branch, time, measured, landed, position, stage FROM commits ORDER BY hash";
        let rows = sqlx::query_as(sql).fetch_all(&self.history.pool).await?;
        let placement = |(hash, branch, time, measured, landed, position, stage): (_, _, _, _, _, _, i64)| {
            let known = [PlacedBy::Time, PlacedBy::Ancestry].into_iter().find(|known| *known as i64 == stage);
            Placement { hash, branch, time, measured, landed, position, stage: known.unwrap_or_default() }
        };
        Ok(rows.into_iter().map(placement).collect())
    }

    /// Stores each commit's new placement, given `(old, new)`. Changed positions are logged as one move.
    pub async fn rearrange(&self, changes: &[(&Placement, &Placement)]) -> Result<()> {
        let mut transaction = self.history.begin().await?;
        let number = sqlx::query_scalar::<_, i64>(LAST_MOVE).fetch_one(&mut *transaction).await? + 1;
        for (before, after) in changes {
            let update = sqlx::query("UPDATE commits SET position = $2, stage = $3 WHERE hash = $1");
            let update = update.bind(&after.hash).bind(after.position).bind(after.stage as i64);
            update.execute(&mut *transaction).await?;
            if let Some(landed) = after.landed {
                let update = sqlx::query("UPDATE commits SET landed = $2 WHERE hash = $1");
                update.bind(&after.hash).bind(landed).execute(&mut *transaction).await?;
            }
            if before.position != after.position {
                let log = sqlx::query("INSERT INTO commit_moves (number, hash, was) VALUES ($1, $2, $3)");
                log.bind(number).bind(&after.hash).bind(before.position).execute(&mut *transaction).await?;
            }
        }
        Ok(transaction.commit().await?)
    }

    pub async fn last_move(&self) -> Result<i64> {
        Ok(sqlx::query_scalar(LAST_MOVE).fetch_one(&self.history.pool).await?)
    }

    /// The hash, an old position and the present position of each commit that moved after move `number`.
    /// Only the commits of the platform's first `runs` runs count.
    pub async fn moves_after(
        &self,
        number: i64,
        platform: &PlatformId,
        runs: i64,
    ) -> Result<Vec<(String, Position, Position)>> {
        let query = sqlx::query_as(
            "SELECT moves.hash, was, position FROM commit_moves AS moves JOIN commits ON commits.hash = moves.hash
             WHERE moves.number > $1 AND EXISTS (
               SELECT 1 FROM runs WHERE platform = $2 AND commit_hash = moves.hash AND runs.number <= $3)",
        );
        Ok(query.bind(number).bind(&platform.0).bind(runs).fetch_all(&self.history.pool).await?)
    }
}
