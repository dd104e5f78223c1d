//! Globs over benchmark names.

use std::fmt;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// `*` stands for any text and `?` for one character. Brackets are literal, as names are full of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Pattern(WildMatch);

impl Pattern {
    pub fn new(glob: &str) -> Self {
        Self(WildMatch::new(glob))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.pattern())
    }
}

impl From<String> for Pattern {
    fn from(glob: String) -> Self {
        Self::new(&glob)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.pattern()
    }
}
