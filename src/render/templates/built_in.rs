//! The templates that ship in the binary.

macro_rules! templates {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../../templates/", $name, ".hbs"))),)*]
    };
}

/// Each name is a file's path under `templates/`, without `.hbs`.
pub const BUILT_IN: &[(&str, &str)] = templates![
    // Issues.
    "issue/benchmark",
    "issue/body",
    "issue/classes",
    "issue/disassembly",
    "issue/docs",
    "issue/evidence",
    "issue/graph",
    "issue/logic",
    "issue/matrix",
    "issue/overflow",
    "issue/repro",
    "issue/runs",
    "issue/summary",
    "issue/suspect",
    "issue/suspects",
    "issue/title",
    // What `drift` prints.
    "drift",
    // Balance sheets.
    "balance/sheet",
    "balance/table",
    "health/failing",
    "health/silent",
    // Replies to commands.
    "comments/commands/accept",
    "comments/commands/area",
    "comments/commands/culprit",
    "comments/commands/discard",
    "comments/commands/duplicate",
    "comments/commands/footer",
    "comments/commands/help",
    "comments/commands/mute",
    "comments/commands/mutes",
    "comments/commands/noise",
    "comments/commands/outlook",
    "comments/commands/recheck",
    "comments/commands/reply",
    "comments/commands/rows",
    "comments/commands/split",
    "comments/commands/status",
    "comments/commands/subscribe",
    "comments/commands/unmute",
    "comments/commands/wait",
    // Comments.
    "comments/news",
    "comments/tag",
    "comments/benchmarks-back",
    "comments/platform-back",
    "comments/platform-joined",
    "comments/bisection",
    "comments/comparison",
    "comments/job_accepted",
    "comments/job_cancelled",
    "comments/job_result",
    "comments/job_tracking",
    "comments/pull_verdict",
    "comments/verdict_table",
    "comments/merged",
    "comments/overflow-emptied",
    "comments/recovered",
    "comments/departed",
    "comments/retracted",
    // Report pages. Under `report/`, `{{…}}` escapes HTML.
    "report/benchmarks",
    "report/bottom",
    "report/chart",
    "report/commit",
    "report/drift",
    "report/history",
    "report/incident",
    "report/list-end",
    "report/overview",
    "report/series",
    "report/sketch",
    "report/top",
];
