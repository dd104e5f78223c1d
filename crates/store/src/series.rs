//! A platform's series. Many steps of a tick ask for them, and decoding costs far more than reading.

use std::sync::Arc;

use anyhow::Result;
use perfsheriff_core::model::{PlatformId, Series};

use crate::cache::Cache;
use crate::{Store, packing};

/// With its names, roughly.
const BYTES_A_SERIES: usize = 400;

/// What each stored column decodes to. It is found by its bytes, so it is never out of date.
pub(super) type SeriesCache = Cache<Vec<u8>, Vec<Series>, 96>;

impl SeriesCache {
    pub fn decode(&self, packed: Vec<u8>) -> Result<Arc<Vec<Series>>> {
        if let Some(series) = self.get(&packed) {
            return Ok(series);
        }
        let series: Vec<Series> = packing::decompress(&packed)?;
        let bytes = series.len() * BYTES_A_SERIES;
        Ok(self.keep(packed, series, bytes))
    }
}

impl Store {
    /// A platform's series by [`SeriesIndex`](perfsheriff_core::model::SeriesIndex). Read it after the points
    /// that it is to explain: it only grows.
    pub async fn series(&self, platform: &PlatformId) -> Result<Vec<Series>> {
        Ok(Arc::unwrap_or_clone(self.shared_series(platform).await?))
    }

    /// [`Self::series`] without a copy.
    pub async fn shared_series(&self, platform: &PlatformId) -> Result<Arc<Vec<Series>>> {
        let query = sqlx::query_scalar("SELECT series FROM platforms WHERE id = $1").bind(&platform.0);
        let packed: Option<Vec<u8>> = query.fetch_optional(&self.history).await?;
        packed.map_or_else(|| Ok(Arc::default()), |packed| self.series_cache.decode(packed))
    }
}
