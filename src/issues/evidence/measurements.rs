//! What the store holds on each change: its history, and the runs at the ends of its range.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use perfsheriff_core::evidence::{ChangeEvidence, Evidence, Links, PlatformEvidence, Sides, disassembly};
use perfsheriff_core::model::{Benchmark, Change, Incident, Metric, Platform, Point, Range, Run, median};

use crate::state::{Result, TickContext};

const POINTS_BEFORE: usize = 40;
const POINTS_AFTER: usize = 30;
/// No issue has room for more rows.
const MOST_CHANGES: usize = 3000;
const MOST_DISASSEMBLIES: usize = 40;
/// Whole runs are large, so only those of a platform's worst ranges are read.
const MOST_RANGES: usize = 4;

pub async fn add(tick: &TickContext<'_>, incident: &Incident, evidence: &mut Evidence) -> Result<()> {
    let changes =
        incident.worst_first().into_iter().sorted_by_key(|change| !change.is_open()).take(MOST_CHANGES);
    for (platform, changes) in changes.enumerate().into_group_map_by(|(_, change)| &change.platform) {
        let points = points_around(tick, platform, &changes[0].1.range).await?;
        for (_, change) in &changes {
            let history =
                points.iter().filter_map(|point| Some((point.commit.clone(), change.value_at(point)?)));
            evidence.changes.insert(
                change.id.clone(),
                ChangeEvidence { history: history.collect(), ..Default::default() },
            );
        }
        let ranges = changes.iter().map(|(_, change)| &change.range).unique().take(MOST_RANGES).collect_vec();
        let names = changes.iter().map(|(_, change)| change.series.benchmark.as_str()).collect();
        for range in &ranges {
            let runs = runs_at_ends(tick, platform, range, &names).await?;
            let benchmarks = Sides { baseline: by_name(&runs.baseline), compare: by_name(&runs.compare) };
            for (rank, change) in changes.iter().filter(|(_, change)| change.range == **range) {
                let known = evidence.changes.entry(change.id.clone()).or_default();
                describe(known, change, &benchmarks, *rank < MOST_DISASSEMBLIES);
            }
            // The issue gives the platform's narrowest range, and these are the runs at its ends.
            let known = evidence.platforms.entry(platform.clone()).or_default();
            let is_last_baseline = ranges.iter().all(|other| other.baseline <= range.baseline);
            let is_first_compare = ranges.iter().all(|other| other.compare >= range.compare);
            if let Some(run) = runs.baseline.last().filter(|_| is_last_baseline) {
                known.links.baseline = run.links.clone();
            }
            if let Some(run) = runs.compare.last().filter(|_| is_first_compare) {
                let links =
                    Sides { baseline: std::mem::take(&mut known.links.baseline), compare: run.links.clone() };
                let (os_version, environment) = (run.machine.os_version.clone(), run.environment.clone());
                *known = PlatformEvidence { os_version, environment, links };
            }
        }
    }
    Ok(())
}

async fn points_around(tick: &TickContext<'_>, platform: &Platform, range: &Range) -> Result<Vec<Point>> {
    let (store, id) = (&tick.bot.store, platform.id());
    let mut points = store.points_until(&id, range.baseline.position, POINTS_BEFORE).await?;
    points.retain(|point| point.commit <= range.baseline);
    points.extend(store.points_after(&id, &range.baseline, POINTS_AFTER).await?);
    points.retain(|point| point.commit.position <= tick.clock.horizon);
    Ok(points)
}

async fn runs_at_ends(
    tick: &TickContext<'_>,
    platform: &Platform,
    range: &Range,
    names: &BTreeSet<&str>,
) -> Result<Sides<Vec<Run>>> {
    let store = &tick.bot.store;
    let stored = [
        store.excerpts_at(platform, &range.baseline.hash, |name| names.contains(name)).await?,
        store.excerpts_at(platform, &range.compare.hash, |name| names.contains(name)).await?,
    ];
    let [baseline, compare] = stored.map(|runs| runs.into_iter().map(|stored| stored.run).collect());
    Ok(Sides { baseline, compare })
}

/// Each benchmark, once for each run that has it.
type ByName<'a> = HashMap<&'a str, Vec<&'a Benchmark>>;

fn by_name(runs: &[Run]) -> ByName<'_> {
    runs.iter().flat_map(|run| &run.benchmarks).into_group_map_by(|benchmark| benchmark.name.as_str())
}

fn describe(evidence: &mut ChangeEvidence, change: &Change, benchmarks: &Sides<ByName<'_>>, with_code: bool) {
    let series = &change.series;
    let sides = [&benchmarks.baseline, &benchmarks.compare]
        .map(|side| side.get(series.benchmark.as_str()).map_or(&[][..], Vec::as_slice));
    let metrics = |wanted: &dyn Fn(&Metric) -> bool| {
        sides.map(|runs| {
            runs.iter().filter_map(|run| run.metrics.iter().find(|metric| wanted(metric))).collect_vec()
        })
    };
    let levels = |wanted: &dyn Fn(&Metric) -> bool| {
        let [baseline, compare] =
            metrics(wanted).map(|found| median(&mut found.iter().map(|metric| metric.value).collect_vec()));
        Some(Sides { baseline: baseline?, compare: compare? })
    };
    evidence.instructions = levels(&|metric| metric.name.to_lowercase().starts_with("instruction"));
    evidence.allocated =
        levels(&|metric| metric.unit == "bytes" && metric.name.to_lowercase().contains("alloc"));
    evidence.samples = metrics(&|metric| metric.name == series.metric && metric.unit == series.unit)
        .map(|found| found.iter().flat_map(|metric| metric.samples.iter().copied()).collect_vec())
        .into();
    evidence.links =
        sides.map(|runs| runs.iter().flat_map(|run| run.links.clone()).collect::<Links>()).into();
    let code = sides.map(|runs| runs.iter().rev().find_map(|run| run.disassembly.as_deref()));
    if let ([Some(baseline), Some(compare)], true) = (code, with_code) {
        evidence.disassembly = disassembly::diff(baseline, compare);
    }
}
