//! The names that a row had before an alias or a pool of hosts gave it another.
//!
//! Markers, mutes and verdicts on GitHub hold the names of their day, so a row answers to all of them.

use std::collections::BTreeSet;
use std::iter::once;

use serde::{Deserialize, Serialize};

use super::{Change, Platform, PlatformId, Series};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FormerNames {
    platforms: BTreeSet<PlatformId>,
    series: BTreeSet<SeriesName>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct SeriesName {
    benchmark: String,
    metric: String,
    unit: String,
    class: String,
}

impl FormerNames {
    pub fn is_empty(&self) -> bool {
        self.platforms.is_empty() && self.series.is_empty()
    }

    pub fn add(&mut self, platform: &Platform, series: &Series) {
        let Series { benchmark, metric, unit, class, .. } = series.clone();
        self.platforms.insert(platform.id());
        self.series.insert(SeriesName { benchmark, metric, unit, class });
    }

    /// Every pair of a platform and a benchmark name, former or present.
    pub fn pairs<'a>(
        &'a self,
        platform: &'a PlatformId,
        benchmark: &'a str,
    ) -> Vec<(&'a PlatformId, &'a str)> {
        let benchmarks = || once(benchmark).chain(self.series.iter().map(|one| &*one.benchmark));
        once(platform)
            .chain(&self.platforms)
            .flat_map(|id| benchmarks().map(move |name| (id, name)))
            .collect()
    }

    pub fn join(mut self, other: Self) -> Self {
        self.platforms.extend(other.platforms);
        self.series.extend(other.series);
        self
    }
}

impl Change {
    /// The row's present platform, its former ones, and the pool that its host may have been in.
    pub fn platform_ids(&self) -> impl Iterator<Item = PlatformId> + '_ {
        let pool = std::iter::once_with(|| self.platform.without_machine().id());
        once(self.platform.id()).chain(self.former.platforms.iter().cloned()).chain(pool)
    }

    /// The row's present [`Series::identity`] and its former ones.
    pub(crate) fn identities(&self) -> impl Iterator<Item = (&str, &str, &str, Option<&str>)> {
        let version = self.series.version.as_deref();
        let former =
            self.former.series.iter().map(move |one| (&*one.benchmark, &*one.metric, &*one.unit, version));
        once(self.series.identity()).chain(former)
    }

    pub(crate) fn benchmark_names(&self) -> impl Iterator<Item = &str> {
        self.identities().map(|(benchmark, ..)| benchmark)
    }

    pub(crate) fn class_names(&self) -> impl Iterator<Item = &str> {
        once(&*self.series.class).chain(self.former.series.iter().map(|one| &*one.class))
    }
}
