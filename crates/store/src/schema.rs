//! Creates the tables and brings an older database up to date.

use anyhow::{Result, ensure};
use itertools::Itertools;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Transaction};

use crate::database::is_sqlite;
use crate::{Backend, Database, lock};

/// Written for PostgreSQL. A database at version `n` has had the first `n`.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

/// The version that this release writes.
pub const SCHEMA_VERSION: usize = MIGRATIONS.len();

pub(super) async fn migrate(database: &Database) -> Result<()> {
    if version(&mut *database.pool.acquire().await?).await? == SCHEMA_VERSION {
        return Ok(());
    }
    let mut transaction = begin_change(database).await?;
    advance_to(SCHEMA_VERSION, &mut transaction).await?;
    Ok(transaction.commit().await?)
}

/// Starts a transaction during which no other process changes the schema.
pub(super) async fn begin_change(database: &Database) -> Result<Transaction<'static, Any>> {
    let mut transaction = database.begin().await?;
    if database.backend == Backend::Postgres {
        let lock = sqlx::query("SELECT 1 FROM pg_advisory_xact_lock($1)").bind(lock::key_of("schema"));
        lock.execute(&mut *transaction).await?;
    }
    Ok(transaction)
}

/// Applies the migrations that the database lacks, up to version `wanted`.
pub(super) async fn advance_to(wanted: usize, connection: &mut AnyConnection) -> Result<()> {
    let found = version(connection).await?;
    let create = "CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)";
    sqlx::query(create).execute(&mut *connection).await?;
    for (index, migration) in MIGRATIONS.iter().enumerate().take(wanted).skip(found) {
        let sql = if is_sqlite(connection) { for_sqlite(migration) } else { (*migration).to_owned() };
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut *connection).await?;
        let record = sqlx::query("INSERT INTO schema_versions VALUES ($1)").bind(index as i64 + 1);
        record.execute(&mut *connection).await?;
    }
    if wanted == SCHEMA_VERSION {
        crate::state::schema_1::move_records(connection).await?;
    }
    Ok(())
}

/// How many migrations the database has had. One from a newer release is an error.
pub(super) async fn version(connection: &mut AnyConnection) -> Result<usize> {
    let has_table = if is_sqlite(connection) {
        "SELECT COUNT(*) FROM sqlite_master WHERE name = 'schema_versions'"
    } else {
        // `to_regclass` would answer from a cache, and miss a table that another process has just made.
        "SELECT COUNT(*) FROM pg_class WHERE relname = 'schema_versions'
         AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
    };
    if sqlx::query_scalar::<_, i64>(has_table).fetch_one(&mut *connection).await? == 0 {
        return Ok(0);
    }
    let newest = "SELECT COALESCE(MAX(version), 0) FROM schema_versions";
    ensure_known(usize::try_from(sqlx::query_scalar::<_, i64>(newest).fetch_one(connection).await?)?)
}

pub(super) fn ensure_known(version: usize) -> Result<usize> {
    ensure!(
        version <= SCHEMA_VERSION,
        "a newer perfsheriff wrote it (schema {version}; this release knows {SCHEMA_VERSION}): upgrade perfsheriff"
    );
    Ok(version)
}

/// The tables that hold data at a version. Each comes after those that it refers to.
pub(super) fn tables(version: usize) -> Vec<&'static str> {
    let mut tables = Vec::new();
    for line in MIGRATIONS.iter().take(version).flat_map(|migration| migration.lines()) {
        match line.split([' ', ';']).next_tuple() {
            Some(("CREATE", "TABLE", name)) => tables.push(name),
            Some(("DROP", "TABLE", name)) => tables.retain(|table| *table != name),
            _ => {}
        }
    }
    tables
}

fn for_sqlite(migration: &str) -> String {
    let portable = migration.lines().filter(|line| !line.contains(" SET STORAGE ")).join("\n");
    portable.replace("BYTEA", "BLOB").replace(" COLLATE \"C\"", "")
}
