//! Numbers and dates in a table, whose spelling is settled once for the whole file.

use anyhow::{Result, bail};

use super::columns::DecimalMark;
use crate::time::parse_time_in;
use crate::{DateOrder, number};

/// A cell's figure and its unit, which may be empty. `None` where the cell stands for no value.
pub fn figure_and_unit(cell: &str) -> Option<(&str, &str)> {
    let nothing = ["", "-", "–", "?", "na", "n/a", "#n/a", "null", "none"];
    if nothing.iter().any(|word| cell.eq_ignore_ascii_case(word)) {
        return None;
    }
    let end = cell.rfind(|letter: char| letter.is_ascii_digit()).map_or(cell.len(), |last| last + 1);
    Some((&cell[..end], cell[end..].trim_start_matches('.').trim()))
}

/// pandas writes `10` as `10.0` once its column has a gap, which must not rename the benchmark.
pub fn parameter(cell: &str) -> &str {
    cell.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(cell)
}

/// The mark with which all figures can be read. Each figure comes with its line.
/// One that is no number with either mark has no say.
pub fn decimal_mark<'a>(
    figures: impl Iterator<Item = (&'a str, usize)>,
    delimiter: u8,
    told: Option<DecimalMark>,
) -> Result<char> {
    match told {
        Some(DecimalMark::Point) => return Ok('.'),
        Some(DecimalMark::Comma) => return Ok(','),
        None => {}
    }
    // `1.234` is in doubt only among semicolons, the sign of a decimal comma.
    let in_doubt = |figure: &str| figure.contains(',') || delimiter == b';' && figure.contains('.');
    let (mut point, mut comma, mut doubtful) = (0, 0, None);
    for (figure, line) in figures.filter(|(figure, _)| figure.contains(['.', ','])) {
        match ['.', ','].map(|mark| number::grouped(figure, mark).is_ok()) {
            [true, false] => point += 1,
            [false, true] => comma += 1,
            [true, true] if in_doubt(figure) => doubtful = doubtful.or(Some((figure, line))),
            _ => {}
        }
    }
    if let Some((figure, line)) = doubtful.filter(|_| point == comma) {
        bail!(
            "line {line}: the decimal mark in {figure:?} is ambiguous; set formats.csv.decimal_mark to \".\" or \",\""
        );
    }
    Ok(if comma > point { ',' } else { '.' })
}

/// The order with which all dates can be read, if only one will do. One that is no date has no say.
pub fn date_order<'a>(dates: impl Iterator<Item = &'a str> + Clone) -> Option<DateOrder> {
    let reads = |date: &str, order: DateOrder| parse_time_in(date, Some(order)).is_ok();
    let dates = dates.filter(|date| reads(date, DateOrder::DayFirst) || reads(date, DateOrder::MonthFirst));
    let fits = |order| dates.clone().all(|date| reads(date, order));
    match (fits(DateOrder::DayFirst), fits(DateOrder::MonthFirst)) {
        (true, false) => Some(DateOrder::DayFirst),
        (false, true) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}
