//! The whole database as JSON Lines, which either kind of database can take in again.
//!
//! A heading names the schema's version, each row follows on a line of its own, and an ending counts
//! them. An import builds that version's tables, fills them, and then migrates.

use std::collections::BTreeMap;
use std::io::{BufRead, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use futures_util::TryStreamExt;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx::any::{AnyRow, AnyTypeInfoKind};
use sqlx::{AnyConnection, AssertSqlSafe, Column, Row, ValueRef};

use crate::{Backend, Database, Settings, schema};

/// Neither database holds a value of more than 1 GB.
const MAX_LINE_BYTES: u64 = 3 << 29;
const NOT_AN_EXPORT: &str = "this is not what `perfsheriff export` writes";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    PerfsheriffExport {
        schema: usize,
    },
    /// Columns that are null are left out.
    Row {
        table: String,
        columns: BTreeMap<String, Cell>,
    },
    End {
        rows: u64,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Cell {
    Integer(i64),
    Real(f64),
    Text(String),
    Bytes { base64: String },
}

/// Writes everything as it stood at one moment, and says how many rows that was. It changes nothing,
/// so an older database is written in its own version.
pub async fn export(settings: &Settings, folder: &Path, output: impl Write) -> Result<u64> {
    ensure!(settings.exists(folder), "{}: there is none", Backend::of(settings, folder).cannot_open());
    let database = Database::connect(settings, folder).await?;
    let rows = write_all(&database, output).await;
    database.close().await;
    rows
}

async fn write_all(database: &Database, mut output: impl Write) -> Result<u64> {
    let mut snapshot = database.snapshot().await?;
    let version = schema::version(&mut snapshot).await.with_context(|| database.backend.cannot_open())?;
    ensure!(version > 0, "the database holds nothing of perfsheriff's");
    let mut write = |line: Line| {
        serde_json::to_writer(&mut output, &line).map_err(std::io::Error::from)?;
        output.write_all(b"\n")
    };
    write(Line::PerfsheriffExport { schema: version })?;
    let mut rows = 0;
    for table in schema::tables(version) {
        let mut stream = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *snapshot);
        while let Some(row) = stream.try_next().await? {
            write(Line::Row { table: table.to_owned(), columns: cells_of(&row)? })?;
            rows += 1;
        }
    }
    write(Line::End { rows })?;
    output.flush()?;
    Ok(rows)
}

fn cells_of(row: &AnyRow) -> Result<BTreeMap<String, Cell>> {
    let mut cells = BTreeMap::new();
    for (index, column) in row.columns().iter().enumerate() {
        let value = row.try_get_raw(index)?;
        let cell = match value.type_info().kind() {
            _ if value.is_null() => continue,
            AnyTypeInfoKind::Double => Cell::Real(row.try_get(index)?),
            AnyTypeInfoKind::Text => Cell::Text(row.try_get(index)?),
            AnyTypeInfoKind::Blob => Cell::Bytes { base64: BASE64.encode(row.try_get::<&[u8], _>(index)?) },
            _ => Cell::Integer(row.try_get(index)?),
        };
        cells.insert(column.name().to_owned(), cell);
    }
    Ok(cells)
}

/// Fills an empty database from the export called `name`, wholly or not at all. Says with how many rows.
pub async fn import(settings: &Settings, folder: &Path, name: &str, input: impl BufRead) -> Result<u64> {
    let mut lines = Lines { name, input, number: 0, buffer: Vec::new() };
    let Ok(Some(Line::PerfsheriffExport { schema: version @ 1.. })) = lines.next() else {
        bail!("{name}: {NOT_AN_EXPORT}");
    };
    schema::ensure_known(version).with_context(|| name.to_owned())?;
    let database = Database::connect(settings, folder).await?;
    let rows = read_all(&database, version, &mut lines).await;
    database.close().await;
    rows
}

async fn read_all(database: &Database, version: usize, lines: &mut Lines<'_, impl BufRead>) -> Result<u64> {
    let mut transaction = schema::begin_change(database).await?;
    drop_if_empty(&mut transaction, &database.backend).await?;
    schema::advance_to(version, &mut transaction).await?;
    let (tables, mut count) = (schema::tables(version), 0);
    loop {
        match lines.next()? {
            Some(Line::Row { table, columns }) if tables.contains(&table.as_str()) => {
                insert(&mut transaction, &table, columns).await.with_context(|| lines.place())?;
                count += 1;
            }
            Some(Line::End { rows }) => {
                ensure!(rows == count, "{}: the export had {rows} rows, but {count} are here", lines.place());
                break;
            }
            Some(_) => bail!("{}: {NOT_AN_EXPORT}", lines.place()),
            None => bail!("{}: the export is cut short", lines.name),
        }
    }
    ensure!(lines.next()?.is_none(), "{}: more follows the end of the export", lines.place());
    schema::advance_to(schema::SCHEMA_VERSION, &mut transaction).await?;
    transaction.commit().await?;
    Ok(count)
}

/// Drops the tables, and fails if one has rows. A tick that found nothing leaves empty tables behind, perhaps
/// of another version than the export's.
async fn drop_if_empty(connection: &mut AnyConnection, backend: &Backend) -> Result<()> {
    let version = schema::version(connection).await.with_context(|| backend.cannot_open())?;
    for table in schema::tables(version).into_iter().rev() {
        if *backend == Backend::Postgres {
            sqlx::query(AssertSqlSafe(format!("LOCK TABLE {table}"))).execute(&mut *connection).await?;
        }
        let any = sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1")));
        ensure!(
            any.fetch_optional(&mut *connection).await?.is_none(),
            "the database is not empty, and an import merges nothing: point `store.url` at a new one"
        );
        sqlx::query(AssertSqlSafe(format!("DROP TABLE {table}"))).execute(&mut *connection).await?;
    }
    if version > 0 {
        sqlx::query("DELETE FROM schema_versions").execute(connection).await?;
    }
    Ok(())
}

/// Copies all rows of these tables, which `to` must have.
pub async fn copy_tables(tables: &[&str], from: &mut AnyConnection, to: &mut AnyConnection) -> Result<()> {
    for table in tables {
        let mut rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(&mut *from);
        while let Some(row) = rows.try_next().await? {
            insert(to, table, cells_of(&row)?).await?;
        }
    }
    Ok(())
}

async fn insert(connection: &mut AnyConnection, table: &str, columns: BTreeMap<String, Cell>) -> Result<()> {
    let is_name = |name: &String| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    ensure!(columns.keys().all(is_name), NOT_AN_EXPORT);
    let names = columns.keys().map(|name| format!("\"{name}\"")).join(", ");
    let places = (1..=columns.len()).map(|place| format!("${place}")).join(", ");
    let mut query = sqlx::query(AssertSqlSafe(format!("INSERT INTO {table} ({names}) VALUES ({places})")));
    for cell in columns.into_values() {
        query = match cell {
            Cell::Integer(integer) => query.bind(integer),
            Cell::Real(real) => query.bind(real),
            Cell::Text(text) => query.bind(text),
            Cell::Bytes { base64 } => query.bind(BASE64.decode(base64)?),
        };
    }
    query.execute(connection).await?;
    Ok(())
}

struct Lines<'a, R> {
    name: &'a str,
    input: R,
    number: u64,
    buffer: Vec<u8>,
}

impl<R: BufRead> Lines<'_, R> {
    fn place(&self) -> String {
        format!("{}, line {}", self.name, self.number)
    }

    fn next(&mut self) -> Result<Option<Line>> {
        loop {
            self.buffer.clear();
            self.number += 1;
            let limit = if self.number == 1 { 1024 } else { MAX_LINE_BYTES };
            let read = self.input.by_ref().take(limit).read_until(b'\n', &mut self.buffer);
            if read.with_context(|| self.place())? == 0 {
                return Ok(None);
            }
            let text = self.buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.buffer).trim_ascii();
            match serde_json::from_slice(text) {
                _ if text.is_empty() => {}
                Err(error) if error.is_eof() => bail!("{}: the export is cut short", self.place()),
                line => return line.map(Some).with_context(|| self.place()),
            }
        }
    }
}
