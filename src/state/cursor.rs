//! How far detection has got.

use anyhow::Result;
use perfsheriff_core::model::{PlatformId, Position};
use serde::{Deserialize, Serialize};
use store::{Batch, Record, Store, StoredPlatform};

/// How far detection has got on one platform.
#[derive(Serialize, Deserialize)]
pub struct Cursor {
    pub platform: PlatformId,
    /// The number of the last run that `next` takes into account.
    pub runs_seen: i64,
    /// The position of the first point that is yet to be judged.
    pub next: Option<Position>,
    /// Whether the platform's first import is over.
    pub imported: bool,
    /// The position of the newest point that has been judged. The first release did not store it.
    #[serde(default)]
    pub judged: Option<Position>,
}

impl Cursor {
    pub fn new(platform: PlatformId) -> Self {
        Self { platform, runs_seen: 0, next: None, imported: false, judged: None }
    }

    /// Rewinds to the earliest run that the cursor has not seen, and says whether there was one.
    pub async fn catch_up(&mut self, store: &Store, platform: &StoredPlatform) -> Result<bool> {
        let has_news = self.runs_seen < platform.runs;
        if has_news {
            self.rewind_to(store.earliest_run_after(&platform.id, self.runs_seen).await?);
            self.runs_seen = platform.runs;
        }
        Ok(has_news)
    }

    pub fn rewind_to(&mut self, position: Option<Position>) {
        self.next = self.next.into_iter().chain(position).min();
    }
}

impl Record for Cursor {
    const KIND: &'static str = "cursor";

    fn key(&self) -> String {
        self.platform.0.clone()
    }
}

/// For each platform, the number of the last run that detection has taken into account.
pub async fn runs_judged(batch: &Batch) -> Result<Vec<(PlatformId, i64)>> {
    Ok(batch.all::<Cursor>().await?.into_iter().map(|cursor| (cursor.platform, cursor.runs_seen)).collect())
}
