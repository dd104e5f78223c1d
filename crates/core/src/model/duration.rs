//! Lengths of time as people write them.

use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

/// A length of time such as `90s`, `5m`, `12h`, `7d` or `2w`. A day has 24 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Duration(SignedDuration);

impl Duration {
    pub const fn seconds(seconds: i64) -> Self {
        Self(SignedDuration::from_secs(seconds))
    }

    pub const fn days(days: i64) -> Self {
        Self::seconds(days * 86_400)
    }

    pub fn to_std(self) -> std::time::Duration {
        self.0.unsigned_abs()
    }

    pub fn after(self, time: Timestamp) -> Timestamp {
        time.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }

    pub fn before(self, time: Timestamp) -> Timestamp {
        time.checked_sub(self.0).unwrap_or(Timestamp::MIN)
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.trim()
            .to_lowercase()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .ok()
            .filter(|length| !length.is_negative())
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a length of time such as 90s, 5m, 12h, 7d or 2w"))
    }
}

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        for (text, seconds) in
            [("90s", 90), ("5m", 300), ("7d", 604_800), ("7 Days", 604_800), ("2w", 1_209_600)]
        {
            assert_eq!(text.parse(), Ok(Duration::seconds(seconds)), "{text}");
        }
    }

    #[test]
    fn refuses_what_has_no_fixed_length() {
        for text in ["7", "-3d", "1 month", "soon", ""] {
            assert!(text.parse::<Duration>().is_err(), "{text}");
        }
    }
}
