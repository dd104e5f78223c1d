//! Times as tools and people write them. Without a zone, a time is UTC.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use regex::{Captures, regex};
use serde::{Deserialize, Serialize};

use crate::limits::excerpt;

/// Which comes first in a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// Reads RFC 3339, RFC 2822, git's dates, Unix time, and dates in words or figures that have one meaning.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    parse_time_in(text, None)
}

pub(super) fn parse_time_in(text: &str, order: Option<DateOrder>) -> Result<Timestamp, String> {
    let text = text.trim();
    let order = order.or(text.split(' ').next().is_some_and(is_dotted).then_some(DateOrder::DayFirst));
    let read = |order| spelled_out(text, order);
    let time = match (text.parse().ok().or_else(|| unix_time(text)), order) {
        (Some(time), _) => Some(time),
        (None, Some(order)) => read(order),
        (None, None) => match (read(DateOrder::DayFirst), read(DateOrder::MonthFirst)) {
            (Some(one), Some(other)) if one != other => {
                return Err(format!(
                    "the date {text:?} is ambiguous, as either the day or the month may come first; \
                     write it as YYYY-MM-DD or, for a file, set formats.date_order"
                ));
            }
            (one, other) => one.or(other),
        },
    };
    time.ok_or_else(|| format!("{:?} is not a time; write it like 2024-04-11T14:29:36Z", excerpt(text)))
}

/// Where dates are written with dots, the day comes first.
fn is_dotted(date: &str) -> bool {
    date.matches('.').count() == 2
}

/// Unix time in seconds, or in any finer unit down to nanoseconds. The count of digits tells the unit.
fn unix_time(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let count = i128::from(whole.parse::<u64>().ok()?);
    let nanoseconds = match whole.len() {
        9 | 10 => count * 1_000_000_000 + i128::from(fraction_in_nanoseconds(fraction)?),
        12 | 13 => count * 1_000_000,
        16 => count * 1_000,
        19 => count,
        _ => return None,
    };
    Timestamp::from_nanosecond(nanoseconds).ok()
}

fn fraction_in_nanoseconds(digits: &str) -> Option<i32> {
    format!("{digits:0<9.9}").parse().ok()
}

fn spelled_out(text: &str, order: DateOrder) -> Option<Timestamp> {
    let clock = regex!(
        r"(?ix) (?: ^ | [T\s,]+ ) (?<hour>[0-9]{1,2}) : (?<minute>[0-9]{2})
          (?: : (?<second>[0-9]{2}) (?: [.,] (?<fraction>[0-9]{1,9}) )? )? (?: \s* (?<half>[ap]m) )?
          (?<year> \s[0-9]{4} )?
          \s* (?: z | utc | gmt )?
          (?: (?<sign>[+-]) (?<hours>[0-9]{2}) :? (?<minutes>[0-9]{2})? (?: \s utc )? )? $"
    );
    let Some(clock) = clock.captures(text) else {
        return Offset::UTC.to_timestamp(date(text, order)?.at(0, 0, 0, 0)).ok();
    };
    // git puts the year after the time of day.
    let year = clock.name("year").map_or("", |year| year.as_str());
    let date = date(&format!("{}{year}", &text[..clock.get(0)?.start()]), order)?;
    let minutes = i32::from(field(&clock, "hours")) * 60 + i32::from(field(&clock, "minutes"));
    let west = clock.name("sign").is_some_and(|sign| sign.as_str() == "-");
    let offset = Offset::from_seconds(if west { -minutes } else { minutes } * 60).ok()?;
    offset.to_timestamp(date.to_datetime(time_of_day(&clock)?)).ok()
}

fn field(clock: &Captures<'_>, name: &str) -> i8 {
    clock.name(name).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)
}

fn time_of_day(clock: &Captures<'_>) -> Option<Time> {
    let hour = match clock.name("half") {
        Some(half) if half.as_str().eq_ignore_ascii_case("pm") => field(clock, "hour") % 12 + 12,
        Some(_) => field(clock, "hour") % 12,
        None => field(clock, "hour"),
    };
    let fraction = fraction_in_nanoseconds(clock.name("fraction").map_or("0", |digits| digits.as_str()))?;
    Time::new(hour, field(clock, "minute"), field(clock, "second"), fraction).ok()
}

fn date(text: &str, order: DateOrder) -> Option<Date> {
    if let Ok(date) = Date::strptime("%Y%m%d", text)
        && text.len() == 8
    {
        return Some(date);
    }
    let text = text.to_lowercase();
    let parts: Vec<&str> = text
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|part| !part.is_empty() && !WEEKDAYS.iter().any(|day| part.starts_with(day)))
        .collect();
    let named_month =
        |part: &str| MONTHS.iter().zip(1..).find(|(name, _)| part.starts_with(*name)).map(|m| m.1);
    let (year, month, day) = match *parts.as_slice() {
        [year, month, day] if year.len() == 4 && year.parse::<i16>().is_ok() => (year, month, day),
        [month, day, year] if named_month(month).is_some() => (year, month, day),
        [day, month, year] if named_month(month).is_some() || order == DateOrder::DayFirst => {
            (year, month, day)
        }
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    let year = Some(year).filter(|year| year.len() == 4)?.parse().ok()?;
    let day = day.trim_end_matches(char::is_alphabetic).parse().ok()?;
    Date::new(year, named_month(month).or_else(|| month.parse().ok())?, day).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_moment_agree() {
        for text in [
            "2024-04-21T14:29:36Z",
            "2024-04-21 14:29:36",
            "2024-04-21t14:29:36z",
            "2024-04-21 16:29:36 +0200",
            "2024-04-21 14:29:36 UTC",
            "2024-04-21 14:29:36 +0000 UTC",
            "2024/04/21 14:29:36",
            "Sun, 21 Apr 2024 09:29:36 -0500",
            "Sun Apr 21 16:29:36 2024 +0200",
            "April 21st, 2024 2:29:36 PM",
            "4/21/2024 2:29:36 pm",
            "21.04.2024 14:29:36",
            "1713709776",
            " 1713709776000 ",
        ] {
            assert_eq!(parse_time(text).unwrap().to_string(), "2024-04-21T14:29:36Z", "{text}");
        }
    }

    #[test]
    fn a_date_alone_is_its_midnight() {
        for text in ["2024-02-01", "20240201", "1 Feb 2024", "01-Feb-2024", "01.02.2024"] {
            assert_eq!(parse_time(text).unwrap().to_string(), "2024-02-01T00:00:00Z", "{text}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        assert!(parse_time("01/02/2024").unwrap_err().contains("ambiguous"));
        let told = parse_time_in("01/02/2024", Some(DateOrder::MonthFirst)).unwrap();
        assert_eq!(told.to_string(), "2024-01-02T00:00:00Z");
        for text in ["", "yesterday", "45321", "01/02/24", "2024-02-30", "2024-04-21 14:29 CET"] {
            assert!(parse_time(text).unwrap_err().contains("is not a time"), "{text}");
        }
    }
}
