//! Puts each stored run where the aliases and its host's name say that it belongs.
//!
//! Runs are stored as they come and moved afterwards, so an early alias, a late one and one that was
//! removed all take the same path. The outcome depends on the runs and the config, not on their timing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use perfsheriff_core::model::{Platform, PlatformId, Run, SELF_HOSTED, SourceFile};
use store::{Move, RunPlace, Store, StoredPlatform};

use super::{dotnet_jobs, hosts};
use crate::config::aliases::{self, Alias, Renames};

/// A moved run is looked at again in its new place. What is left after so many rounds waits for the
/// next tick, so that uploads cannot keep this going.
const MAX_ROUNDS: usize = 6;
const RUNS_PER_CHUNK: usize = 16;

/// Moves the runs that are not where they belong. Only the writer may call this. `judged` gives the last run
/// that detection has seen on each platform, and is awaited just before the first move.
pub async fn place_runs<F>(store: &Store, aliases: &[Alias], judged: F) -> Result<()>
where
    F: Future<Output = Result<Vec<(PlatformId, i64)>>>,
{
    let aliases = &dotnet_jobs::with_aliases(store, aliases).await?;
    let digest = aliases::digest(aliases);
    let mut placer =
        Placer { store, aliases, digest, platforms: Vec::new(), ask: Some(judged), judged: BTreeMap::new() };
    for round in 0..MAX_ROUNDS {
        let unplaced = store.unplaced(&placer.digest).await?;
        if unplaced.is_empty() {
            break;
        }
        if round == 0 {
            store.restore_duplicates(&placer.digest).await?;
        }
        placer.platforms = store.platforms().await?;
        for (platform, placed) in &unplaced {
            placer.apply_aliases(platform, *placed).await?;
        }
        placer.platforms = store.platforms().await?;
        let pools: BTreeSet<Platform> =
            unplaced.iter().map(|(one, _)| one.platform.without_machine()).collect();
        for pool in &pools {
            placer.pool_hosts(pool).await?;
        }
        placer.platforms = store.platforms().await?;
        for (platform, placed) in &unplaced {
            placer.put_duplicates_aside(platform, *placed).await?;
        }
        store.note_placed(&unplaced).await?;
    }
    Ok(())
}

pub async fn renames(store: &Store, aliases: &[Alias]) -> Result<Renames> {
    let aliases = &dotnet_jobs::with_aliases(store, aliases).await?;
    if aliases.is_empty() {
        return Ok(Renames::default());
    }
    Ok(Renames::new(aliases, &store.all_series().await?))
}

struct Placer<'a, F> {
    store: &'a Store,
    aliases: &'a [Alias],
    digest: String,
    platforms: Vec<StoredPlatform>,
    /// Gives `judged`, and is awaited before the first move.
    ask: Option<F>,
    judged: BTreeMap<PlatformId, i64>,
}

/// What is to become of a run besides its aliases.
enum Goal {
    Own,
    Pooled,
    /// It stays in its pool, if the aliases still lead there.
    AsBefore(Option<(PlatformId, String)>),
    DuplicateOn(Platform),
}

impl<F: Future<Output = Result<Vec<(PlatformId, i64)>>>> Placer<'_, F> {
    async fn apply_aliases(&mut self, stored: &StoredPlatform, placed: i64) -> Result<()> {
        let places = self.store.places_after(&stored.id, placed).await?;
        let may_move = aliases::may_rename(self.aliases, &stored.platform);
        let is_due =
            |place: &RunPlace| place.moved_under.as_ref().map_or(may_move, |under| *under != self.digest);
        let due = places.into_iter().filter(is_due);
        let goals = due.map(|place| (place.number, Goal::AsBefore(place.pool))).collect();
        self.move_runs(&stored.platform, goals).await
    }

    /// Moves runs into and out of `pool`, a platform without a machine, as their hosts' names turn out to
    /// recur.
    async fn pool_hosts(&mut self, pool: &Platform) -> Result<()> {
        let members = self.members_of(pool).cloned().collect_vec();
        let pooled = self.store.places_in_pool(&pool.id()).await?;
        if pooled.is_empty() && members.len() < hosts::MIN_POOL_NAMES {
            return Ok(());
        }
        let mut runs =
            pooled.into_iter().map(|place| (place.pool.clone().map(|(_, host)| host), place)).collect_vec();
        for member in members {
            let name = member.platform.machine.filter(|name| name != SELF_HOSTED);
            let places = self.store.places_after(&member.id, 0).await?;
            let unpooled = places.into_iter().filter(|place| place.pool.is_none());
            runs.extend(unpooled.map(|place| (name.clone(), place)));
        }
        let host_runs = runs.iter().map(|(name, place)| (name.as_deref(), &place.commit)).collect_vec();
        let throw_away = hosts::throw_away(&host_runs);
        let mut goals: BTreeMap<&PlatformId, Vec<(i64, Goal)>> = BTreeMap::new();
        for (name, place) in &runs {
            let belongs = name.as_deref().is_some_and(|name| throw_away.contains(name));
            if belongs != place.pool.is_some() {
                let goal = if belongs { Goal::Pooled } else { Goal::Own };
                goals.entry(&place.platform).or_default().push((place.number, goal));
            }
        }
        for stored in self.platforms.clone() {
            self.move_runs(&stored.platform, goals.remove(&stored.id).unwrap_or_default()).await?;
        }
        Ok(())
    }

    fn members_of<'b>(&'b self, pool: &'b Platform) -> impl Iterator<Item = &'b StoredPlatform> {
        self.platforms.iter().filter(|one| one.platform.without_machine() == *pool)
    }

    /// One measurement can come twice: from its file, and as a summary that was saved with an alias
    /// applied or without its host's name. Counted twice, it would make a series look quieter than it is.
    async fn put_duplicates_aside(&mut self, stored: &StoredPlatform, placed: i64) -> Result<()> {
        let pool = stored.platform.without_machine();
        let is_unnamed = |one: &StoredPlatform| one.platform.machine.is_none();
        let partners =
            self.members_of(&pool).filter(|one| one.id == stored.id || is_unnamed(one) || is_unnamed(stored));
        let mut places = Vec::new();
        for partner in partners.cloned().collect_vec() {
            let beside = self.store.places_beside(&partner.id, &stored.id, placed).await?;
            for place in beside {
                places.push((place.commit.clone(), (partner.platform.clone(), place)));
            }
        }
        let mut duplicates: BTreeMap<Platform, Vec<(i64, Goal)>> = BTreeMap::new();
        for (_, mut runs) in places.into_iter().into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            // The run that says most of where it came from is kept.
            runs.sort_by_key(|(on, place)| {
                let is_unpooled = place.pool.is_none();
                (on.machine.is_none() && is_unpooled, is_unpooled, place.moved_under.is_none())
            });
            if !runs.iter().array_combinations().any(|[kept, other]| may_repeat(kept, other)) {
                continue;
            }
            let mut kept: Vec<(&(Platform, RunPlace), Values, Option<SourceFile>)> = Vec::new();
            for run in &runs {
                let Some(whole) = self.store.runs(&run.0, &[run.1.number]).await?.pop() else { continue };
                let (values, file) = (values_of(&whole.run), whole.run.source_file);
                match kept.iter().find(|(earlier, known, its_file)| {
                    may_repeat(earlier, run)
                        && *known == values
                        && !is_correction(its_file.as_ref(), file.as_ref())
                }) {
                    Some(((on, _), ..)) => duplicates
                        .entry(run.0.clone())
                        .or_default()
                        .push((run.1.number, Goal::DuplicateOn(Platform::clone(on)))),
                    None => kept.push((run, values, file)),
                }
            }
        }
        for (platform, goals) in duplicates {
            self.move_runs(&platform, goals).await?;
        }
        Ok(())
    }

    async fn move_runs(&mut self, from: &Platform, goals: Vec<(i64, Goal)>) -> Result<()> {
        for chunk in goals.chunks(RUNS_PER_CHUNK) {
            let numbers = chunk.iter().map(|(number, _)| *number).collect_vec();
            let mut moves = Vec::new();
            for (stored, (_, goal)) in self.store.runs(from, &numbers).await?.into_iter().zip(chunk) {
                let original = self.store.original_of(&stored).await?;
                let (wanted, pool) = self.wanted(&original, goal);
                let is_duplicate = matches!(goal, Goal::DuplicateOn(_));
                let stays = matches!(goal, Goal::AsBefore(before) if *before == pool)
                    && names_of(&wanted) == names_of(&stored.run);
                if !stays {
                    moves.push(Move { stored, original, wanted, pool, is_duplicate });
                }
            }
            if moves.is_empty() {
                continue;
            }
            if let Some(ask) = self.ask.take() {
                self.judged = ask.await?.into_iter().collect();
            }
            let id = from.id();
            let judged = self.judged.get(&id).copied().unwrap_or(0);
            self.store.move_runs(from, &moves, &self.digest, judged).await?;
            // What detection knows of these runs follows them, and must follow a second move too.
            for one in moves.iter().filter(|one| one.stored.number <= judged) {
                self.judged.insert(Platform::of(&one.wanted).id(), i64::MAX);
            }
        }
        Ok(())
    }

    /// The run as it should be stored, and its pool.
    fn wanted(&self, original: &Run, goal: &Goal) -> (Run, Option<(PlatformId, String)>) {
        let mut run = original.clone();
        aliases::apply(self.aliases, &mut run);
        let unnamed = Platform::of(&run).without_machine();
        let pool = run.machine.name.clone().map(|host| (unnamed.id(), host)).filter(|pool| match goal {
            Goal::Pooled => true,
            Goal::AsBefore(before) => before.as_ref() == Some(pool),
            Goal::Own | Goal::DuplicateOn(_) => false,
        });
        if pool.is_some() {
            // If runners without a name of their own have a platform already, the pool joins it.
            let mut names = self.members_of(&unnamed).filter_map(|one| one.platform.machine.as_ref());
            run.machine.name = names.find(|name| *name == SELF_HOSTED).cloned();
            aliases::apply(self.aliases, &mut run);
        }
        if let Goal::DuplicateOn(platform) = goal {
            platform.clone().assign_to(&mut run);
        }
        (run, pool)
    }
}

/// Whether `other` may be a copy of `kept`. Runs that came under one name are reruns whatever their values,
/// unless they ran at the same time. The runs of two hosts are never copies.
fn may_repeat((kept_on, kept): &(Platform, RunPlace), (on, other): &(Platform, RunPlace)) -> bool {
    let is_one_execution = kept.measured_at.is_some() && kept.measured_at == other.measured_at;
    other.pool.is_none()
        && if kept_on == on { kept.moved_under.is_some() || is_one_execution } else { on.machine.is_none() }
}

/// Of the runs that one file gave at two times, the earlier is replaced, so the later must stay.
fn is_correction(one: Option<&SourceFile>, other: Option<&SourceFile>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.id == other.id && one.read_at != other.read_at)
}

fn names_of(run: &Run) -> (Platform, Vec<[&String; 3]>, &[String]) {
    let metrics = run
        .benchmarks
        .iter()
        .flat_map(|one| one.metrics.iter().map(move |metric| [&one.name, &metric.name, &metric.unit]));
    (Platform::of(run), metrics.collect(), &run.failed)
}

/// Each value's bits and whether it lacks samples, by benchmark, metric and unit; then the failures.
type Values = (BTreeMap<[String; 3], (u64, bool)>, BTreeSet<String>);

fn values_of(run: &Run) -> Values {
    let (_, names, failed) = names_of(run);
    let metrics = run.benchmarks.iter().flat_map(|one| &one.metrics);
    let values = metrics.map(|metric| (metric.value.to_bits(), metric.samples.is_empty()));
    let names = names.into_iter().map(|name| name.map(String::clone));
    (names.zip(values).collect(), failed.iter().cloned().collect())
}
