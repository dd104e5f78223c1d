//! Opens a database without changing it, so that replicas of an earlier release can go on using it.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::schema::{self, SCHEMA_VERSION};
use crate::{Backend, Database, Settings, Store, transfer};

impl Store {
    /// Opens the database to read it. One of an earlier schema is read from a migrated copy.
    pub async fn open_to_read(settings: &Settings, folder: &Path) -> Result<Self> {
        let cannot_open = Backend::of(settings, folder).cannot_open();
        ensure!(settings.exists(folder), "{cannot_open}: there is none");
        let database = Database::connect(settings, folder).await?;
        let copy = copy_if_older(&database).await.context(cannot_open).transpose();
        let Some(copy) = copy else { return Ok(Self::of(database)) };
        database.close().await;
        Ok(Self::of(copy?))
    }

    /// Opens the database for a dry run, which stores the runs that it reads unless that needs a migration.
    pub async fn open_without_migrating(settings: &Settings, folder: &Path) -> Result<Self> {
        if settings.exists(folder) {
            let database = Database::connect(settings, folder).await?;
            let version = stored_version(&database).await.with_context(|| database.backend.cannot_open());
            database.close().await;
            let version = version?;
            if version > 0 && version < SCHEMA_VERSION {
                return Self::open_to_read(settings, folder).await;
            }
        }
        Self::open(settings, folder).await
    }

    /// The schema of a database that exists, or 0 if it has no tables. Fails if they are still to be
    /// made or migrated, and this user may not do that.
    pub async fn stored_schema(settings: &Settings, folder: &Path) -> Result<usize> {
        let database = Database::connect(settings, folder).await?;
        let version = migratable_version(&database).await.with_context(|| database.backend.cannot_open());
        database.close().await;
        version
    }
}

async fn stored_version(database: &Database) -> Result<usize> {
    let mut snapshot = database.snapshot().await?;
    schema::version(&mut snapshot).await
}

async fn migratable_version(database: &Database) -> Result<usize> {
    let version = stored_version(database).await?;
    if version < SCHEMA_VERSION && database.backend == Backend::Postgres {
        let may_create = sqlx::query("SELECT 1 WHERE has_schema_privilege(current_schema(), 'CREATE')");
        let may_create = may_create.fetch_optional(&database.pool).await?.is_some();
        ensure!(may_create, "its user may not create tables: grant it CREATE on the schema");
    }
    Ok(version)
}

async fn copy_if_older(database: &Database) -> Result<Option<Database>> {
    let mut snapshot = database.snapshot().await?;
    let version = schema::version(&mut snapshot).await?;
    if version == SCHEMA_VERSION {
        return Ok(None);
    }
    if version > 0 {
        tracing::info!("The database has schema {version} until the next tick, so a copy of it is read.");
    }
    let copy = Database::temporary().await?;
    let mut filling = copy.begin().await?;
    schema::advance_to(version, &mut filling).await?;
    transfer::copy_tables(&schema::tables(version), &mut snapshot, &mut filling).await?;
    schema::advance_to(SCHEMA_VERSION, &mut filling).await?;
    filling.commit().await?;
    Ok(Some(copy))
}
