//! Reads a Markdown file with tables of the form `| Area | Lead | Owners … |`.

use perfsheriff_core::triage::areas::mention;
use perfsheriff_core::triage::labels::area_label;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub struct Row {
    pub label: String,
    pub owners: Vec<String>,
}

/// Other tables, such as one of operating systems, are passed over.
pub fn rows(markdown: &str) -> Vec<Row> {
    let (mut rows, mut cells) = (Vec::new(), Vec::<String>::new());
    let (mut columns, mut in_cell) = (None, false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match (event, cells.last_mut().filter(|_| in_cell)) {
            (Event::Start(Tag::TableHead | Tag::TableRow), _) => cells.clear(),
            (Event::Start(Tag::TableCell), _) => {
                cells.push(String::new());
                in_cell = true;
            }
            (Event::End(TagEnd::TableCell), _) => in_cell = false,
            (Event::Text(text) | Event::Code(text), Some(cell)) => cell.push_str(&text),
            (Event::InlineHtml(_), Some(cell)) => cell.push(' '),
            (Event::End(TagEnd::TableHead), _) => {
                columns = column(&cells, "area").zip(column(&cells, "owner"))
            }
            (Event::End(TagEnd::TableRow), _) => {
                rows.extend(columns.and_then(|(area, owners)| row(cells.get(area)?, cells.get(owners)?)));
            }
            _ => {}
        }
    }
    rows
}

fn column(heads: &[String], name: &str) -> Option<usize> {
    heads.iter().position(|head| head.trim().to_lowercase().starts_with(name))
}

fn row(area: &str, owners: &str) -> Option<Row> {
    let words = owners.split(|letter: char| letter.is_whitespace() || ",;()".contains(letter));
    let owners =
        words.filter(|word| word.starts_with('@')).filter_map(|word| mention(word.trim_end_matches('.')));
    Some(Row { label: area_label(area)?.name, owners: owners.collect() })
}
