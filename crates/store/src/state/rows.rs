//! Turns values into columns and back, and writes many rows with few statements.

use std::borrow::Cow;

use anyhow::{Context, Result};
use itertools::Itertools;
use perfsheriff_core::model::IssueRef;
use perfsheriff_core::outbox::Thread;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

/// SQLite's time to bind a statement grows with the square of its parameters.
const ROWS_PER_STATEMENT: usize = 20;
/// PostgreSQL indexes 2,700 bytes at most, and a primary key has up to two such columns.
const MAX_KEY_BYTES: usize = 1000;

/// The value of one column. PostgreSQL wants to know the type even of a NULL.
pub(super) enum Cell {
    Integer(Option<i64>),
    Real(f64),
    Text(Option<String>),
}

pub(super) fn integer(number: impl Into<Option<i64>>) -> Cell {
    Cell::Integer(number.into())
}

pub(super) fn flag(is_set: bool) -> Cell {
    integer(i64::from(is_set))
}

/// A cell for a value that serde writes as a string or as null: a name, a time, or an enum without fields.
pub(super) fn text(value: &impl Serialize) -> Cell {
    Cell::Text(text_of(value))
}

/// What [`text`] stores.
pub(super) fn text_of(value: &impl Serialize) -> Option<String> {
    serde_json::json!(value).as_str().map(|text| escape(text).into_owned())
}

pub(super) fn json(value: &impl Serialize) -> Result<Cell> {
    Ok(Cell::Text(Some(serde_json::to_string(value)?).filter(|json| json != "null")))
}

pub(super) fn issue(issue: Option<&IssueRef>) -> Cell {
    Cell::Text(issue.map(IssueRef::to_string))
}

/// A thread's ticket and its issue, of which one is NULL.
pub(super) fn thread(thread: &Thread) -> (Cell, Cell) {
    match thread {
        Thread::Ticket(id) => (key_of(&id.0).into(), issue(None)),
        Thread::Issue(at) => (Cell::Text(None), issue(Some(at))),
    }
}

/// An id as a key column holds it. The bot makes no id that is too long, but a marker could hold one.
/// Its digest then becomes the id, and both find the same row.
pub(super) fn key_of(id: &str) -> String {
    match escape(id) {
        key if key.len() <= MAX_KEY_BYTES => key.into_owned(),
        _ => hex::encode(Sha256::digest(id)),
    }
}

/// Stores the text unescaped, so it must be JSON or come from [`key_of`].
impl From<String> for Cell {
    fn from(key: String) -> Self {
        Self::Text(Some(key))
    }
}

/// PostgreSQL's text cannot hold NUL. The escape character is U+FDD0, which Unicode keeps for such uses.
fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains('\0') && !text.contains('\u{fdd0}') {
        return text.into();
    }
    text.replace('\u{fdd0}', "\u{fdd0}1").replace('\0', "\u{fdd0}0").into()
}

pub(super) fn unescape(text: String) -> String {
    if !text.contains('\u{fdd0}') {
        return text;
    }
    text.replace("\u{fdd0}0", "\0").replace("\u{fdd0}1", "\u{fdd0}")
}

/// Reads what the functions of the same names wrote.
pub(super) trait ReadColumn {
    fn flag(&self, column: &str) -> Result<bool>;
    fn text<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T>;
    fn issue(&self, column: &str) -> Result<Option<IssueRef>>;
    fn thread(&self, ticket: &str, issue: &str) -> Result<Thread>;
}

impl ReadColumn for AnyRow {
    fn flag(&self, column: &str) -> Result<bool> {
        Ok(self.try_get::<i64, _>(column)? != 0)
    }

    fn text<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        let text: Option<String> = self.try_get(column)?;
        T::deserialize(Value::from(text.map(unescape))).with_context(|| damaged(column))
    }

    fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        let json: Option<&str> = self.try_get(column)?;
        serde_json::from_str(json.unwrap_or("null")).with_context(|| damaged(column))
    }

    fn issue(&self, column: &str) -> Result<Option<IssueRef>> {
        let parse = |text: &str| {
            let (repo, number) = text.split_once('#')?;
            Some(IssueRef { repo: repo.parse().ok()?, number: number.parse().ok()? })
        };
        let text: Option<&str> = self.try_get(column)?;
        text.map(|text| parse(text).with_context(|| damaged(column))).transpose()
    }

    fn thread(&self, ticket: &str, issue: &str) -> Result<Thread> {
        Ok(match self.issue(issue)? {
            Some(issue) => Thread::Issue(issue),
            None => Thread::Ticket(self.text(ticket)?),
        })
    }
}

fn damaged(column: &str) -> String {
    format!("a stored `{column}` is damaged")
}

/// Inserts a row for each item, or updates the row with its key if that differs. The first `key_columns`
/// of a row are the table's primary key, and no two items may have the same.
pub(super) async fn upsert<T, const N: usize>(
    connection: &mut AnyConnection,
    table: &str,
    key_columns: usize,
    items: &[T],
    row_of: impl Fn(&T) -> Result<[(&'static str, Cell); N]>,
) -> Result<()> {
    for items in items.chunks(ROWS_PER_STATEMENT) {
        let rows: Vec<_> = items.iter().map(&row_of).try_collect()?;
        let columns = rows[0].each_ref().map(|(name, _)| *name);
        let (key, others) = columns.split_at(key_columns);
        let values = (0..rows.len()).map(|row| format!("({})", parameters(row * N, N))).join(", ");
        let set = others.iter().map(|name| format!("{name} = excluded.{name}")).join(", ");
        let differs =
            others.iter().map(|name| format!("{table}.{name} IS DISTINCT FROM excluded.{name}")).join(" OR ");
        let action = match others {
            [] => "NOTHING".to_owned(),
            _ => format!("UPDATE SET {set} WHERE {differs}"),
        };
        let (columns, key) = (columns.join(", "), key.join(", "));
        let sql = format!("INSERT INTO {table} ({columns}) VALUES {values} ON CONFLICT ({key}) DO {action}");
        execute(connection, sql, rows).await?;
    }
    Ok(())
}

/// Deletes the rows whose columns have the values that one of the items gives.
pub(super) async fn delete<T, const N: usize>(
    connection: &mut AnyConnection,
    table: &str,
    items: &[T],
    values_of: impl Fn(&T) -> [(&'static str, Cell); N],
) -> Result<()> {
    for items in items.chunks(ROWS_PER_STATEMENT) {
        let rows = items.iter().map(&values_of).collect_vec();
        let columns = rows[0].iter().map(|(name, _)| name).join(", ");
        let any =
            (0..rows.len()).map(|row| format!("({columns}) = ({})", parameters(row * N, N))).join(" OR ");
        execute(connection, format!("DELETE FROM {table} WHERE {any}"), rows).await?;
    }
    Ok(())
}

/// A list of placeholders, such as `$3, $4` for two parameters that follow two others.
pub(super) fn parameters(earlier: usize, count: usize) -> String {
    (earlier + 1..=earlier + count).map(|number| format!("${number}")).join(", ")
}

async fn execute<const N: usize>(
    connection: &mut AnyConnection,
    sql: String,
    rows: Vec<[(&'static str, Cell); N]>,
) -> Result<()> {
    let mut query = sqlx::query(AssertSqlSafe(sql));
    for (_, cell) in rows.into_iter().flatten() {
        query = match cell {
            Cell::Integer(integer) => query.bind(integer),
            Cell::Real(real) => query.bind(real),
            Cell::Text(text) => query.bind(text),
        };
    }
    query.execute(connection).await?;
    Ok(())
}
