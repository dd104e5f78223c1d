//! The bulky parts of runs, which detection never reads, and how long they are kept.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::{PlatformId, SeriesIndex};
use sqlx::AnyConnection;

use crate::{RETRY_LOCK_AFTER, Settings, Store, packing};

const SAMPLES: &str = "samples";
const LINKS: &str = "links";
const DISASSEMBLY: &str = "disassembly";

#[derive(Debug, Default)]
pub(super) struct Details {
    pub samples: BTreeMap<SeriesIndex, Vec<f64>>,
    /// By benchmark name.
    pub links: BTreeMap<String, BTreeMap<String, String>>,
    pub disassembly: BTreeMap<String, String>,
}

impl Details {
    /// Inserts a row for each part that is not empty, so that each part can be pruned by itself.
    pub async fn insert(
        &self,
        connection: &mut AnyConnection,
        (platform, number): (&str, i64),
        commit_time: Timestamp,
    ) -> Result<()> {
        let parts = [
            (!self.samples.is_empty()).then(|| (SAMPLES, packing::compress(&self.samples))),
            (!self.links.is_empty()).then(|| (LINKS, packing::compress(&self.links))),
            (!self.disassembly.is_empty()).then(|| (DISASSEMBLY, packing::compress(&self.disassembly))),
        ];
        for (part, body) in parts.into_iter().flatten() {
            let sql =
                "INSERT INTO run_details (platform, number, part, time, body) VALUES ($1, $2, $3, $4, $5)";
            let insert = sqlx::query(sql).bind(platform).bind(number).bind(part);
            insert.bind(commit_time.as_microsecond()).bind(body?).execute(&mut *connection).await?;
        }
        Ok(())
    }
}

impl Store {
    /// A run's details, with the samples of the wanted series only.
    pub(super) async fn details(
        &self,
        platform: &PlatformId,
        number: i64,
        is_wanted: impl Fn(SeriesIndex) -> bool,
    ) -> Result<Details> {
        let query = sqlx::query_as("SELECT part, body FROM run_details WHERE platform = $1 AND number = $2");
        let rows: Vec<(String, Vec<u8>)> =
            query.bind(&platform.0).bind(number).fetch_all(&self.history.pool).await?;
        let mut details = Details::default();
        for (part, body) in rows {
            match part.as_str() {
                SAMPLES => details.samples = packing::decompress_samples(&body, &is_wanted)?,
                LINKS => details.links = packing::decompress(&body)?,
                _ => details.disassembly = packing::decompress(&body)?,
            }
        }
        Ok(details)
    }

    /// Deletes what has outlived its retention. The values of runs are kept for ever.
    pub async fn prune(&self, settings: &Settings, now: Timestamp) -> Result<()> {
        for (part, kept) in [(SAMPLES, settings.keep_samples), (DISASSEMBLY, settings.keep_disassembly)] {
            let Some(kept) = kept else { continue };
            // A few at a time, so that no upload or webhook waits long for SQLite.
            let sql = "DELETE FROM run_details WHERE (platform, number, part) IN
                (SELECT platform, number, part FROM run_details WHERE part = $1 AND time < $2 LIMIT 50)";
            let delete = || sqlx::query(sql).bind(part).bind(kept.before(now).as_microsecond());
            while delete().execute(&self.history.pool).await?.rows_affected() == 50 {
                tokio::time::sleep(RETRY_LOCK_AFTER).await;
            }
        }
        self.forget_deliveries(now).await
    }
}
