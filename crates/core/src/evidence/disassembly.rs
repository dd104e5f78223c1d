//! Compares two disassemblies method by method, ignoring addresses.

use std::collections::HashMap;

use itertools::Itertools;
use regex::regex;
use similar::Algorithm;

use super::{Sides, addresses};

const CONTEXT_LINES: usize = 3;
/// How many lines from a method's first difference on are compared, as the cost grows with the square.
const MAX_LINES: usize = 1500;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub changed: Vec<MethodDiff>,
    /// How many methods are the same.
    pub same: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodDiff {
    pub name: String,
    /// Whether each side has the method at all.
    pub present: Sides<bool>,
    /// The size of its code, where the disassembly gives it.
    pub bytes: Sides<Option<u64>>,
    /// A unified diff: each line starts with `-`, `+`, a space or `@@`.
    pub lines: Vec<String>,
}

#[derive(Default)]
struct Method {
    name: String,
    bytes: Option<u64>,
    instructions: Vec<String>,
}

/// `None` if either side holds no code.
pub fn diff(baseline: &str, compare: &str) -> Option<Diff> {
    let (before, after) = (methods(baseline), methods(compare));
    if before.is_empty() || after.is_empty() {
        return None;
    }
    // A name can recur, as the cases of one method do. Such methods are paired in order.
    let mut unmatched: HashMap<&str, Vec<usize>> =
        before.iter().enumerate().rev().map(|(index, method)| (method.name.as_str(), index)).into_group_map();
    let mut pairs = Vec::new();
    for method in &after {
        let partner = unmatched.get_mut(method.name.as_str()).and_then(Vec::pop);
        pairs.push((partner.map(|index| &before[index]), Some(method)));
    }
    pairs.extend(unmatched.into_values().flatten().sorted().map(|index| (Some(&before[index]), None)));
    let changed = pairs.iter().filter_map(|(before, after)| diff_method(*before, *after)).collect_vec();
    Some(Diff { same: pairs.len() - changed.len(), changed })
}

fn diff_method(before: Option<&Method>, after: Option<&Method>) -> Option<MethodDiff> {
    let absent = Method::default();
    let (old, new) = (before.unwrap_or(&absent), after.unwrap_or(&absent));
    (old.instructions != new.instructions || old.bytes != new.bytes).then(|| MethodDiff {
        name: after.unwrap_or(old).name.clone(),
        present: Sides { baseline: before.is_some(), compare: after.is_some() },
        bytes: Sides { baseline: old.bytes, compare: new.bytes },
        lines: unified(&old.instructions, &new.instructions),
    })
}

fn unified(old: &[String], new: &[String]) -> Vec<String> {
    let skipped =
        old.iter().zip(new).take_while(|(old, new)| old == new).count().saturating_sub(CONTEXT_LINES);
    let is_cut = old.len().max(new.len()) > skipped + MAX_LINES;
    let [old, new] = [old, new].map(|lines| &lines[skipped..lines.len().min(skipped + MAX_LINES)]);
    let edits = similar::capture_diff_slices(Algorithm::Myers, old, new);
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(edits, CONTEXT_LINES) {
        let start = hunk.first().map_or(0, |edit| edit.new_range().start);
        lines.push(format!("@@ line {} @@", skipped + start + 1));
        let changes = hunk.iter().flat_map(|edit| edit.iter_changes(old, new));
        lines.extend(changes.map(|change| format!("{} {}", change.tag(), change.value())));
    }
    lines.extend(is_cut.then(|| "@@ the rest was not compared @@".to_owned()));
    lines
}

/// Reads listings as BenchmarkDotNet and the .NET JIT print them, bare or in Markdown fences: a comment
/// names each method and another gives its size. Text in any other layout counts as one method.
fn methods(listing: &str) -> Vec<Method> {
    let is_fence = |line: &str| line.starts_with("```");
    let has_fences = listing.lines().any(is_fence);
    let mut in_code = !has_fences;
    let mut methods = Vec::new();
    let mut current = Method::default();
    for line in listing.trim_start_matches('\u{feff}').lines().map(str::trim) {
        let comment = line.strip_prefix(';').map(str::trim);
        if is_fence(line) {
            in_code = !in_code;
            methods.push(std::mem::take(&mut current));
        } else if !in_code || line.is_empty() || line.starts_with("## ") {
            continue;
        } else if let Some(size) = comment.and_then(|comment| comment.strip_prefix("Total bytes of code")) {
            current.bytes = size.split([' ', ',']).find_map(|word| word.parse().ok());
            methods.push(std::mem::take(&mut current));
        } else if let Some(comment) = comment {
            if current.name.is_empty() && current.instructions.is_empty() {
                current.name = comment.trim_start_matches("Assembly listing for method ").to_owned();
            }
        } else {
            current.instructions.push(instruction(line));
        }
    }
    methods.push(current);
    methods.retain(|method| !method.instructions.is_empty());
    methods.iter_mut().for_each(|method| addresses::mask(&mut method.instructions));
    methods
}

/// A line without what depends on where its method stands: its own address, and the method's number in labels.
fn instruction(line: &str) -> String {
    let place = regex!(r"^(?:0x)?[0-9A-Fa-f]{8,16}:? |^[0-9a-f]{1,7}: |(?-u:\b)(?:G_)?M[0-9]+_| ?;; .*");
    place.replace_all(&line.split_whitespace().join(" "), "").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed_lines(baseline: &str, compare: &str) -> Vec<String> {
        let lines = diff(baseline, compare).unwrap().changed.into_iter().flat_map(|method| method.lines);
        lines.filter(|line| line.starts_with(['-', '+'])).collect()
    }

    #[test]
    fn addresses_do_not_count() {
        for (baseline, compare) in [
            ("mov r11,7FFA10203040", "mov   r11,7FF911223348"),
            ("mov rdx,1A2B3C4D5E8", "mov rdx,2B3C4D5E6F0"),
            ("mov rax,7F0A1B2C3D4F", "mov rax,7F0A9B8C7D61"),
            ("mov edi,[7FF8AB0129BC]", "mov edi,[7FF8CD0129BC]"),
            ("call qword ptr [7F11AB22CD30]; Parse()", "call qword ptr [7F99AB22CD38]; Parse()"),
            ("call 00007FFA10203040", "call 00007FF911223348"),
            ("  401136: lea rax,[rip+0x2ed3]", "  402a10: lea rax,[rip+0x1fe9]"),
            ("je short M01_L03", "je short M02_L03"),
            (
                "movz x1, #0x5d8\nmovk x1, #0x8a4b, lsl #16\nmovk x1, #0xffff, lsl #32",
                "movz x1, #0x7a0\nmovk x1, #0x6c21 LSL #16\nmovk x1, #0xfffe LSL #32",
            ),
        ] {
            assert_eq!(diff(baseline, compare), Some(Diff { changed: vec![], same: 1 }), "{baseline}");
        }
    }

    #[test]
    fn constants_and_instructions_count() {
        for (baseline, compare) in [
            ("mov ecx,2F1", "mov ecx,2F2"),
            ("cmp esi,1000000", "cmp esi,2000000"),
            ("mov r10,9E3779B97F4A7C15", "mov r10,9E3779B97F4A7C17"),
            ("mov rax,100000001B3", "mov rax,100000001B5"),
            ("mov rax,9184E72A000", "mov rax,5AF3107A4000"),
            ("mov rax,7FFFFFFFFFFF", "mov rax,0FFFFFFFFFFFF"),
            ("mov rax,[rcx+10]", "mov rax,[rcx+18]"),
            ("movz x1, #0x4240\nmovk x1, #0xf, lsl #16", "movz x1, #0x4244\nmovk x1, #0xf, lsl #16"),
            ("call qword ptr [7F11AB22CD30]; Fast()", "call qword ptr [7F11AB22CD30]; Slow()"),
            ("je short M00_L01", "jne short M00_L01"),
        ] {
            assert_eq!(changed_lines(baseline, compare).len(), 2, "{baseline}");
        }
    }

    #[test]
    fn methods_meet_by_name_whatever_their_order_or_wrapping() {
        let method =
            |name: &str, code: &str, size: u32| format!("; {name}\n{code}\n; Total bytes of code {size}\n");
        let baseline = method("A()", "ret", 1) + &method("B()", "nop", 1) + &method("Gone()", "int 3", 1);
        let blocks = [method("B()", "; total++;\nnop", 1), method("A()", "push rbp\nret", 2)];
        let compare = blocks.map(|block| format!("## .NET 9\r\n```assembly\r\n{block}```\r\n")).concat();
        let diff = diff(&baseline, &(compare + "**Method was not JITted yet.**\nC()")).unwrap();
        let changed = diff.changed.iter().map(|it| (it.name.as_str(), it.bytes.baseline, it.bytes.compare));
        assert_eq!(changed.collect_vec(), [("A()", Some(1), Some(2)), ("Gone()", Some(1), None)]);
        assert_eq!(diff.changed[0].lines, ["@@ line 1 @@", "+ push rbp", "  ret"]);
        assert_eq!(diff.same, 1);
    }

    #[test]
    fn a_side_without_code_gives_no_verdict() {
        assert_eq!(diff("; nothing was disassembled", "ret"), None);
    }
}
