//! Tables without empty columns.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub struct Table {
    rows: Vec<Value>,
    /// For each field of a row, whether any row has a value for it.
    has: BTreeMap<String, bool>,
}

impl Table {
    pub fn new(rows: impl IntoIterator<Item = impl Serialize>) -> Self {
        let rows: Vec<Value> = rows.into_iter().filter_map(|row| serde_json::to_value(row).ok()).collect();
        let fields = rows.first().and_then(Value::as_object).into_iter().flat_map(|row| row.keys());
        let has = fields.map(|field| (field.clone(), rows.iter().any(|row| !row[field].is_null()))).collect();
        Self { rows, has }
    }
}

/// Renders as many of `count` rows as fit in `limit` bytes, at least one, and returns their number and the
/// text. Rows are of similar size, so scaling the number by the excess needs few tries.
pub fn fill<E>(
    count: usize,
    limit: usize,
    mut page: impl FnMut(usize) -> Result<String, E>,
) -> Result<(usize, String), E> {
    const MIN_ROW_BYTES: usize = 50;
    let mut rows = count.min(limit / MIN_ROW_BYTES);
    loop {
        let text = page(rows)?;
        if text.len() <= limit || rows <= 1 {
            return Ok((rows, cut(text, limit)));
        }
        rows = (rows * (limit - limit / 50) / text.len()).max(1);
    }
}

/// The whole lines that fit in `limit` bytes: the last resort against a user's long template.
pub fn cut(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        let end = text.floor_char_boundary(limit);
        text.truncate(text[..end].rfind('\n').unwrap_or(end));
    }
    text
}
