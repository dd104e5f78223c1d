//! What runs are known by.

use anyhow::Result;
use perfsheriff_core::model::{PlatformId, Run};

use crate::{Store, catalog};

impl Store {
    /// Equal for the runs that are stored as one.
    pub fn digest_of(run: &Run) -> String {
        catalog::digest(run)
    }

    /// The number and digest of each of a platform's runs, in order.
    pub async fn digests(&self, platform: &PlatformId) -> Result<Vec<(i64, String)>> {
        let query = sqlx::query_as("SELECT number, digest FROM runs WHERE platform = $1 ORDER BY number");
        Ok(query.bind(&platform.0).fetch_all(&self.history.pool).await?)
    }
}
