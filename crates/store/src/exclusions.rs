//! The runs that are stored but belong to no series, and the files that runs came from.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::{Commit, Exclusion, Platform, PlatformId, Position, Run, SourceFile};
use sqlx::AnyConnection;

use crate::commits::commit_of;
use crate::{Store, catalog};

/// A stored run without its numbers.
#[derive(Clone, Debug)]
pub struct RunEntry {
    pub digest: String,
    pub platform: PlatformId,
    pub number: i64,
    pub commit: Commit,
    /// Whether a clone or GitHub has ever known the commit.
    pub has_landed: bool,
    pub exclusion: Option<Exclusion>,
}

type EntryRow = (String, String, i64, String, i64, Position, Option<i64>, Option<String>);

fn entry_of((digest, platform, number, hash, time, position, landed, reason): EntryRow) -> Result<RunEntry> {
    Ok(RunEntry {
        digest,
        platform: PlatformId(platform),
        number,
        commit: commit_of((hash, time, position))?,
        has_landed: landed.is_some(),
        exclusion: Exclusion::ALL.into_iter().find(|known| Some(known.name()) == reason.as_deref()),
    })
}

/// Records the file that a run came from. Only a first-hand reading replaces an earlier record, because
/// the data branch's copy of a run is older than the file.
pub(super) async fn note_file(
    connection: &mut AnyConnection,
    digest: &str,
    platform: &str,
    run: &Run,
) -> Result<()> {
    let Some(file) = &run.source_file else { return Ok(()) };
    sqlx::query(
        "INSERT INTO run_files (digest, file, platform, commit_hash, read_at, is_first_hand)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (digest) DO UPDATE
         SET file = excluded.file, read_at = excluded.read_at, is_first_hand = 1 WHERE excluded.is_first_hand = 1",
    )
    .bind(digest)
    .bind(&file.id)
    .bind(platform)
    .bind(&run.commit)
    .bind(file.read_at.as_microsecond())
    .bind(i64::from(file.is_first_hand))
    .execute(connection)
    .await?;
    Ok(())
}

impl Store {
    /// Notes the files of runs without storing any.
    pub async fn note_files(&self, runs: &[Run]) -> Result<()> {
        let mut transaction = self.history.begin().await?;
        for run in runs {
            note_file(&mut transaction, &catalog::digest(run), &Platform::of(run).id().0, run).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// All runs, in commit order.
    pub async fn run_entries(&self) -> Result<Vec<RunEntry>> {
        let query = sqlx::query_as(
            "SELECT runs.digest, platform, number, hash, time, position, landed, reason
             FROM runs JOIN commits ON hash = commit_hash
             LEFT JOIN excluded_runs ON excluded_runs.digest = runs.digest
             ORDER BY position, hash, platform, number",
        );
        query.fetch_all(&self.history.pool).await?.into_iter().map(entry_of).collect()
    }

    /// The runs that are in no series, in commit order.
    pub async fn excluded_runs(&self) -> Result<Vec<RunEntry>> {
        let query = sqlx::query_as(
            "SELECT runs.digest, platform, number, hash, time, position, landed, reason
             FROM excluded_runs CROSS JOIN runs CROSS JOIN commits
             WHERE runs.digest = excluded_runs.digest AND hash = commit_hash
             ORDER BY position, hash, platform, number",
        );
        query.fetch_all(&self.history.pool).await?.into_iter().map(entry_of).collect()
    }

    /// Excludes the runs with those digests, and no others.
    pub async fn set_excluded(&self, runs: &BTreeMap<String, Exclusion>) -> Result<()> {
        let mut transaction = self.history.begin().await?;
        sqlx::query("DELETE FROM excluded_runs").execute(&mut *transaction).await?;
        for (digest, reason) in runs {
            let insert = sqlx::query("INSERT INTO excluded_runs (digest, reason) VALUES ($1, $2)");
            insert.bind(digest).bind(reason.name()).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// How many runs have been stored, when a file was last read, and how many runs are excluded.
    pub async fn exclusion_marks(&self) -> Result<(i64, i64, i64)> {
        let query = sqlx::query_as(
            "SELECT (SELECT CAST(COALESCE(SUM(runs), 0) AS BIGINT) FROM platforms),
             (SELECT COALESCE(MAX(read_at), 0) FROM run_files), (SELECT COUNT(*) FROM excluded_runs)",
        );
        Ok(query.fetch_one(&self.history.pool).await?)
    }

    /// The runs whose file was later found to hold other runs for the same commit and platform, each as its
    /// digest and the time of that reading. Platforms that an alias or a pool has joined count as one.
    pub async fn outdated_runs(&self) -> Result<Vec<(String, Timestamp)>> {
        let query = sqlx::query_as(
            "SELECT earlier.digest, MAX(later.read_at) FROM run_files AS earlier JOIN run_files AS later
             ON later.file = earlier.file AND later.commit_hash = earlier.commit_hash
             AND (later.platform = earlier.platform
               OR (SELECT platform FROM runs WHERE digest = later.digest)
                = (SELECT platform FROM runs WHERE digest = earlier.digest))
             WHERE later.is_first_hand = 1 AND later.read_at > earlier.read_at GROUP BY earlier.digest",
        );
        let rows: Vec<(String, i64)> = query.fetch_all(&self.history.pool).await?;
        rows.into_iter().map(|(digest, at)| Ok((digest, Timestamp::from_microsecond(at)?))).collect()
    }

    /// The file in which a run was last found.
    pub async fn file_of(&self, digest: &str) -> Result<Option<SourceFile>> {
        let query = sqlx::query_as("SELECT file, read_at FROM run_files WHERE digest = $1").bind(digest);
        let row: Option<(String, i64)> = query.fetch_optional(&self.history.pool).await?;
        let Some((id, read_at)) = row else { return Ok(None) };
        Ok(Some(SourceFile { id, read_at: Timestamp::from_microsecond(read_at)?, is_first_hand: false }))
    }
}
