//! Says what a job ran on.

use std::env::consts::{ARCH, OS};

use perfsheriff_core::model::Run;

/// The system, the processor and the runtime: what the harness says, or else what this host does.
pub(super) fn describe(run: &Run) -> Vec<String> {
    let said = |key: &str| run.environment.get(key).cloned();
    let system = run.machine.os_version.clone().or_else(|| field("/etc/os-release", "PRETTY_NAME", '='));
    let cores = std::thread::available_parallelism()
        .map(|cores| perfsheriff_core::text::units::count(cores.get(), "core", "cores"));
    let facts = [
        Some(system.unwrap_or_else(|| OS.to_owned())),
        Some(run.machine.arch.clone().unwrap_or_else(|| ARCH.to_owned())),
        said("cpu").or_else(|| field("/proc/cpuinfo", "model name", ':')),
        cores.ok(),
        said("runtime"),
    ];
    facts.into_iter().flatten().collect()
}

fn field(file: &str, key: &str, separator: char) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, value) =
        text.lines().filter_map(|line| line.split_once(separator)).find(|(name, _)| name.trim() == key)?;
    Some(value.trim().trim_matches('"').to_owned())
}
