//! Where each platform's first import ended, so that a new database leaves out the same old changes.

use serde::{Deserialize, Serialize};

use crate::model::{Change, PlatformId, Position};

/// The room for imports in a marker: enough for about 90 platforms that were imported together.
const MAX_MARKER_BYTES: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FirstImport {
    /// The newest commit that any platform had measured.
    pub until: Position,
    /// Changes before this were too old to file. `None` if the history was shorter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recent_from: Option<Position>,
    /// A digest of the release and its detection settings. New rules would find old changes that the bot
    /// never saw, so each change of the rules counts as a first import.
    #[serde(default)]
    pub rules: u16,
}

impl FirstImport {
    /// Whether a change that was raised at that position is too old to file.
    pub fn leaves_out(&self, change: &Change, raised_at: Position) -> bool {
        raised_at <= self.until && Some(change.range.compare.position) < self.recent_from
    }
}

/// Oldest first, each with its platforms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Imports(Vec<(FirstImport, Vec<PlatformId>)>);

impl Imports {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, platform: &PlatformId) -> Option<FirstImport> {
        self.0.iter().find(|(_, platforms)| platforms.contains(platform)).map(|(import, _)| *import)
    }

    /// Adds an import, unless the platform has a later one.
    pub fn add(&mut self, platform: PlatformId, import: FirstImport) {
        if self.of(&platform).is_some_and(|known| known >= import) {
            return;
        }
        self.0.retain_mut(|(_, platforms)| {
            platforms.retain(|other| *other != platform);
            !platforms.is_empty()
        });
        match self.0.binary_search_by_key(&import, |(known, _)| *known) {
            Ok(place) => self.0[place].1.push(platform),
            Err(place) => self.0.insert(place, (import, vec![platform])),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (import, platforms) in &other.0 {
            platforms.iter().for_each(|platform| self.add(platform.clone(), *import));
        }
    }

    /// The newest imports that fit in a marker. Earlier markers hold the older ones.
    pub fn for_marker(mut self) -> Self {
        while serde_json::json!(self).to_string().len() > MAX_MARKER_BYTES {
            self.0[0].1.pop();
            self.0.retain(|(_, platforms)| !platforms.is_empty());
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_import_counts_and_a_marker_holds_the_newest() {
        let platform = |number: i64| PlatformId(format!("{number:012}"));
        let import = |until| FirstImport { until, recent_from: None, rules: 0 };
        let mut imports = Imports::default();
        (0..500).for_each(|number| imports.add(platform(number), import(number / 10)));
        imports.add(platform(25), import(9));
        imports.add(platform(35), import(1));
        assert_eq!([25, 35].map(|number| imports.of(&platform(number))), [Some(import(9)), Some(import(3))]);

        let marked = imports.for_marker();
        assert_eq!([0, 499].map(|number| marked.of(&platform(number))), [None, Some(import(49))]);
    }
}
