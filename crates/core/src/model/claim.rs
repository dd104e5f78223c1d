//! What an issue's marker remembers of its rows.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Change, PlatformId, Range, Series};

const MAX_RANGES: usize = 5;

/// A summary of an issue's rows, of bounded size, by which a rebuilt database recognises them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// In order. Every row's range lies within one of them.
    pub ranges: Vec<Range>,
    pub platforms: NameFilter,
    pub classes: NameFilter,
    pub benchmarks: NameFilter,
    /// Whether the runs behind the rows have been excluded, and no other runs show the change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_retracted: bool,
}

impl Claim {
    pub fn of(changes: &[Change]) -> Self {
        let ranges = changes.iter().map(|change| &change.range).unique();
        let ranges = ranges.sorted_by_key(|range| (&range.baseline, &range.compare)).collect_vec();
        let neighbours = ranges.chunks(ranges.len().div_ceil(MAX_RANGES).max(1));
        let platforms = changes.iter().map(|change| &change.platform).unique().map(|one| one.id().0);
        Self {
            ranges: neighbours
                .map(|some| some.iter().fold(some[0].clone(), |hull, range| hull.hull(range)))
                .collect(),
            platforms: NameFilter::of(platforms, 96),
            classes: NameFilter::of(changes.iter().map(|change| &change.series.class), 384),
            benchmarks: NameFilter::of(changes.iter().map(|change| &change.series.benchmark), 768),
            is_retracted: false,
        }
    }

    /// Whether that benchmark on that platform may be among its rows.
    pub fn names(&self, platform: &PlatformId, series: &Series) -> bool {
        self.platforms.may_hold(&platform.0)
            && self.classes.may_hold(&series.class)
            && self.benchmarks.may_hold(&series.benchmark)
    }
}

/// A Bloom filter of names. Markers on GitHub hold its bits, so its hashing must never change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NameFilter(Vec<u8>);

impl NameFilter {
    pub fn of(names: impl Iterator<Item = impl AsRef<str>>, max_bytes: usize) -> Self {
        let names = names.map(|name| name.as_ref().to_owned()).unique().collect_vec();
        let mut bytes = vec![0; (names.len() * 6).clamp(12, max_bytes)];
        for name in &names {
            for bit in bits_of(name, bytes.len()) {
                bytes[bit / 8] |= 1 << (bit % 8);
            }
        }
        Self(bytes)
    }

    pub fn may_hold(&self, name: &str) -> bool {
        !self.0.is_empty() && bits_of(name, self.0.len()).all(|bit| self.0[bit / 8] >> (bit % 8) & 1 == 1)
    }
}

fn bits_of(name: &str, bytes: usize) -> impl Iterator<Item = usize> + use<> {
    let digest = Sha256::digest(name);
    (0..6).map(move |index| {
        digest[index * 3..][..3].iter().fold(0, |number, &byte| number << 8 | usize::from(byte)) % (bytes * 8)
    })
}

impl TryFrom<String> for NameFilter {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl From<NameFilter> for String {
    fn from(filter: NameFilter) -> Self {
        BASE64_STANDARD.encode(filter.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_knows_its_names_and_few_others() {
        let name = |number: usize| format!("Suite.Case{number}");
        let filter = NameFilter::of((0..100).map(name), 768);
        assert!((0..100).all(|number| filter.may_hold(&name(number))));
        assert!((100..5_000).filter(|&number| filter.may_hold(&name(number))).count() <= 1);
    }

    #[test]
    fn an_overfull_filter_stays_small_and_misses_nothing() {
        let filter = NameFilter::of((0..5_000).map(|number| number.to_string()), 768);
        assert_eq!(filter.0.len(), 768);
        assert!((0..5_000).all(|number| filter.may_hold(&number.to_string())));
    }
}
