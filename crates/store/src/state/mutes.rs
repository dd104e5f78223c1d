//! The `mutes` table.

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::triage::mutes::{CommandOrder, Mute, MuteChange, MuteLog};
use sqlx::{AnyConnection, Row};

use super::rows::{self, ReadColumn, integer, text};
use super::{Batch, Pending};

impl Batch {
    pub async fn mute_log(&self) -> Result<MuteLog> {
        let mut log = MuteLog::default();
        for row in sqlx::query("SELECT * FROM mutes ORDER BY number").fetch_all(&self.state.pool).await? {
            let pattern = row.text("pattern")?;
            let change = match row.text("set_by")? {
                Some(by) => MuteChange::Set(Mute { pattern, until: row.text("ends_at")?, by }),
                None => MuteChange::Lift(pattern),
            };
            log.add((row.text("given_at")?, row.try_get::<i64, _>("comment_id")?.cast_unsigned()), change);
        }
        for (order, change) in &self.pending.mutes {
            log.add(*order, change.clone());
        }
        Ok(log)
    }

    pub fn log_mute(&mut self, order: CommandOrder, change: MuteChange) {
        self.pending.mutes.push((order, change));
    }
}

pub(super) async fn write(pending: &Pending, connection: &mut AnyConnection) -> Result<()> {
    if pending.mutes.is_empty() {
        return Ok(());
    }
    let query = sqlx::query_scalar("SELECT COALESCE(MAX(number), 0) + 1 FROM mutes");
    let first: i64 = query.fetch_one(&mut *connection).await?;
    let numbered = (first..).zip(&pending.mutes).collect_vec();
    rows::upsert(connection, "mutes", 1, &numbered, |(number, ((given_at, comment), change))| {
        let (action, pattern, set_by, ends_at) = match change {
            MuteChange::Set(Mute { pattern, until, by }) => ("set", pattern, Some(by), *until),
            MuteChange::Lift(pattern) => ("lift", pattern, None, None),
        };
        Ok([
            ("number", integer(*number)),
            ("given_at", text(given_at)),
            ("comment_id", integer(comment.cast_signed())),
            ("action", text(&action)),
            ("pattern", text(pattern)),
            ("set_by", text(&set_by)),
            ("ends_at", text(&ends_at)),
        ])
    })
    .await
}
