//! Keeps the platforms' first imports where a new database finds them: in markers and the journal.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Desk;
use super::lane::Cursor;
use crate::journal;
use crate::model::{Incident, Position};
use crate::store::{Batch, Record, Store};
use crate::triage::imports::{FirstImport, Imports};

impl journal::Entry for Imports {
    const KIND: &'static str = "first-import";
}

/// What markers have told.
#[derive(Default, Serialize, Deserialize)]
struct Marked(Imports);

impl Record for Marked {
    const KIND: &'static str = "first-imports";
}

pub async fn known(batch: &Batch) -> Result<Imports> {
    let Marked(mut imports) = batch.single().await?;
    journal::entries::<Imports>(batch).await?.iter().for_each(|entry| imports.merge(entry));
    Ok(imports)
}

/// Takes in what a marker holds.
pub async fn learn(batch: &mut Batch, marked: &Imports) -> Result<()> {
    if marked.is_empty() {
        return Ok(());
    }
    let Marked(mut imports) = batch.single().await?;
    imports.merge(marked);
    batch.put(&Marked(imports))
}

pub async fn for_marker(desk: &mut Desk<'_>) -> Result<Imports> {
    derive_unrecorded(desk).await?;
    Ok(known(&desk.batch).await?.for_marker())
}

/// The first release did not record its imports, but the changes that they left out show where they were.
pub(super) async fn derive_unrecorded(desk: &mut Desk<'_>) -> Result<()> {
    let (mut cursors, known) = (desk.batch.all::<Cursor>().await?, known(&desk.batch).await?);
    cursors.retain(|one| one.imported && one.judged.is_none() && known.of(&one.platform).is_none());
    if cursors.is_empty() {
        return Ok(());
    }
    let incidents = desk.batch.all::<Incident>().await?;
    let (until, mut imports) =
        (newest_position(&desk.bot.store, desk.clock.horizon).await?, Imports::default());
    for Cursor { platform, .. } in cursors {
        let changes = incidents.iter().flat_map(|incident| &incident.changes);
        let left_out = changes.filter(|change| change.historic && change.platform.id() == platform);
        let recent_from = left_out.map(|change| change.range.compare.position + 1).max();
        imports.add(platform, FirstImport { until, recent_from });
    }
    journal::record(&mut desk.batch, &imports)
}

/// Of the newest visible commit that any platform has measured.
pub(super) async fn newest_position(store: &Store, horizon: Position) -> Result<Position> {
    let mut newest = Position::MIN;
    for platform in store.platforms().await? {
        let last = store.commits_until(&platform.id, horizon, 1).await?.pop();
        newest = last.map_or(newest, |commit| commit.position.max(newest));
    }
    Ok(newest)
}
