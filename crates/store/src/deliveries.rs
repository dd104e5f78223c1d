//! The webhook deliveries of the last few days, kept to recognise a repeated one.

use anyhow::Result;
use jiff::Timestamp;
use perfsheriff_core::model::Duration;

use crate::Store;

/// GitHub can deliver a webhook again for three days.
const RETENTION: Duration = Duration::days(7);

impl Store {
    /// Stores a delivery, and says whether it is new.
    pub async fn add_delivery(&self, id: &str, event: &str, now: Timestamp) -> Result<bool> {
        let mut transaction = self.history.begin().await?;
        let insert = sqlx::query(
            "INSERT INTO deliveries (id, event, received) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        let added = insert.bind(id).bind(event).bind(now.as_second()).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(added.rows_affected() > 0)
    }

    pub(super) async fn forget_deliveries(&self, now: Timestamp) -> Result<()> {
        let delete = sqlx::query("DELETE FROM deliveries WHERE received < $1");
        delete.bind(RETENTION.before(now).as_second()).execute(&self.history.pool).await?;
        Ok(())
    }
}
