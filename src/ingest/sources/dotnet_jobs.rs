//! Joins the two names of one BenchmarkDotNet job.
//!
//! Some versions name a job after its runtime, where others generate an id. The job then reads
//! `.NET 9.0, Toolchain=net9.0` instead of `Runtime=.NET 9.0, Toolchain=net9.0`.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;
use store::Store;

use crate::config::aliases::Alias;

/// An alias for each job that has come under both names, and then the config's, which have the last word.
pub(super) async fn with_aliases(store: &Store, configured: &[Alias]) -> Result<Vec<Alias>> {
    let platforms = store.all_platforms().await?;
    let jobs: BTreeSet<&String> =
        platforms.iter().filter_map(|platform| platform.config.get("job")).collect();
    let mut aliases = Vec::new();
    for job in &jobs {
        if let Some(named) = named_after_runtime(job).filter(|named| jobs.contains(named)) {
            aliases.push(serde_json::from_value(json!({ "from": { "job": named }, "to": { "job": job } }))?);
        }
    }
    aliases.extend_from_slice(configured);
    Ok(aliases)
}

fn named_after_runtime(job: &str) -> Option<String> {
    let runtime = job.split(", ").find_map(|setting| setting.strip_prefix("Runtime="))?;
    let others = job.split(", ").filter(|setting| !setting.starts_with("Runtime="));
    Some([runtime].into_iter().chain(others).join(", "))
}
