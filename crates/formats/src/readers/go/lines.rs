//! Tells Go's own output from what the benchmarks print, which may stand in the same line.

use regex::regex;

const USUAL_UNITS: [&str; 4] = ["ns/op", "MB/s", "B/op", "allocs/op"];
/// How many tabs a benchmark may print in the line of its figures.
const MAX_TABS: usize = 16;

/// Values, each with its unit.
pub type Figures<'a> = Vec<(&'a str, &'a str)>;

pub fn name_and_rest(line: &str) -> Option<(&str, &str)> {
    if let Some(found) = regex!(r"(Benchmark(?:[^\p{Ll}\s]\S*)?) *\t").captures(line) {
        return Some((found.get(1)?.as_str(), &line[found.get_match().end()..]));
    }
    let line = line.trim_start();
    let is_name = !line.strip_prefix("Benchmark")?.starts_with(char::is_lowercase);
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // A sentence of the program's has one space after its first word.
    let is_sentence = !rest.trim().is_empty() && figures(rest).is_none() && !rest.starts_with(' ');
    (is_name && (!is_sentence || !line.ends_with('\n'))).then_some((name, rest))
}

/// The figures that follow the count of iterations.
pub fn figures(rest: &str) -> Option<Figures<'_>> {
    let (count, pairs_text) = rest.trim_start().split_once(char::is_whitespace)?;
    // A benchmark that skips itself midway has a line with no iterations.
    count.parse::<u64>().ok().filter(|&count| count > 0)?;
    pairs(pairs_text)
}

/// The same, where a benchmark has printed something before the count and no line break.
pub fn figures_after_print(rest: &str) -> Option<Figures<'_>> {
    let gaps = rest.match_indices('\t').take(MAX_TABS).map(|(at, _)| rest.split_at(at));
    let after_count = gaps.filter(|(before, _)| {
        before.ends_with(|letter: char| letter.is_ascii_digit()) && !before.ends_with("       0")
    });
    let is_from_go = |figures: &Figures<'_>| figures.iter().any(|(_, unit)| unit.ends_with("/op"));
    after_count.filter_map(|(_, after)| pairs(after)).find(is_from_go)
}

fn pairs(text: &str) -> Option<Figures<'_>> {
    let mut words = text.split_whitespace();
    let mut pairs = Vec::new();
    while let Some(value) = words.next() {
        // A comma makes a bad number, which is then refused, and not some other line.
        value.replace(',', "").parse::<f64>().ok()?;
        pairs.push((value, words.next().filter(|unit| unit.parse::<f64>().is_err())?));
    }
    Some(pairs).filter(|pairs| !pairs.is_empty())
}

/// Whether no unit is cut short, which tells if a last line without a line break is complete.
pub fn is_whole(figures: &Figures<'_>) -> bool {
    let cut_short = |unit: &str| USUAL_UNITS.iter().any(|usual| usual.starts_with(unit) && *usual != unit);
    figures.iter().all(|(_, unit)| !cut_short(unit))
}

/// The benchmark function of a line in a goroutine's stack.
pub fn function_in_frame(line: &str) -> Option<&str> {
    let frame = regex!(r"^(?:created by )?\S+?\.(Benchmark(?:[^\p{Ll}\W]\w*)?)[.(\s]");
    Some(frame.captures(line)?.get(1)?.as_str())
}

pub fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Whether a wrapper has added the commit, and not a benchmark that happens to print `commit: `.
///
/// What stands between a benchmark's name and the end of its package is the benchmark's.
pub fn names_commits(text: &str) -> bool {
    let (mut named, mut running, mut while_running) = (false, false, false);
    for line in text.split_inclusive('\n') {
        let name = name_and_rest(line);
        let rest = name.map_or(line, |(_, rest)| rest);
        running |= name.is_some();
        if rest.strip_prefix("commit: ").is_some_and(|commit| is_hash(commit.trim())) {
            named = true;
            while_running |= running;
        } else if line.starts_with("goos: ") {
            (running, while_running) = (false, false);
        } else if matches!(line.split_whitespace().next(), Some("PASS" | "FAIL" | "ok")) {
            if while_running {
                return false;
            }
            running = false;
        }
    }
    named
}
