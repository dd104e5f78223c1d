//! Files in which a harness repeats the results of a fuller one beside them.

use crate::source::Source;

/// How BenchmarkDotNet's JSON reports end, the fullest first.
const REPORTS: [&str; 6] = [
    "-report-full.json",
    "-report-full-compressed.json",
    "-report.json",
    "-report-compressed.json",
    "-report-brief.json",
    "-report-brief-compressed.json",
];
/// The headings of the CSV that hyperfine, JMH and Google Benchmark write.
const HEADINGS: [&str; 3] = ["command,mean,", "\"Benchmark\",\"Mode\",", "name,iterations,real_time,"];

/// Whether the file only repeats one beside it.
pub fn is_repeat(source: &Source<'_>) -> bool {
    let (_, name) = source.folder_and_name();
    let is_export =
        || source.text.lines().take(30).any(|line| HEADINGS.iter().any(|start| line.starts_with(start)));
    let is_packed = source.input.name.ends_with(".gz");
    let beside = |name: &str| source.companion(&format!("{name}{}", if is_packed { ".gz" } else { "" }));
    match name.strip_suffix(".csv").filter(|_| is_export()) {
        Some(stem) => beside(&format!("{stem}.json")).is_some(),
        // Other tools call their files reports too.
        None => fuller_reports(name)
            .iter()
            .filter_map(|name| beside(name))
            .any(|report| is_packed || report.contains("\"HostEnvironmentInfo\"")),
    }
}

/// The names of BenchmarkDotNet's reports that hold all that a file of this name does.
pub fn fuller_reports(name: &str) -> Vec<String> {
    let report = REPORTS.iter().zip(0..).find_map(|(end, rank)| Some((name.strip_suffix(end)?, rank)));
    let other = || {
        let stem = ["-measurements.csv", "-asm.md"].iter().find_map(|end| name.strip_suffix(end));
        let exported = name
            .rsplit_once("-report")
            .filter(|(_, end)| end.starts_with(['.', '-']) && !end.ends_with(".json"));
        Some((stem.or(exported.map(|(stem, _)| stem))?, REPORTS.len()))
    };
    let Some((stem, rank)) = report.or_else(other) else { return Vec::new() };
    REPORTS[..rank].iter().map(|end| format!("{stem}{end}")).collect()
}
