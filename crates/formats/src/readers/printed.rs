//! JSON reports on standard output, among lines that the program printed itself.

use std::borrow::Cow;

use anyhow::Context;

use super::Format;
use crate::draft::Drafts;
use crate::json::{self, Outline};
use crate::source::Source;

/// The runs of every report in the text that is in one of these formats.
pub fn read(source: &Source<'_>, formats: &[&Format]) -> Drafts {
    let mut drafts = Vec::new();
    for (text, line) in values(source.text) {
        let text = json::without_bare_words(Cow::Borrowed(text));
        let report = Source { text: &text, outline: Outline::of(&text), ..*source };
        if let Some(format) = formats.iter().find(|format| (format.recognise)(&report)) {
            let read =
                (format.read)(&report).with_context(|| format!("in the JSON that starts on line {line}"));
            drafts.extend(read.unwrap_or_else(|error| vec![Err(error)]));
        }
    }
    drafts
}

/// What may be JSON, with the number of its first line: one line, or an indented block in brackets.
fn values(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut lines = text.split_inclusive('\n').zip(1..).peekable();
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let (line, number) = lines.next()?;
            let start = end;
            end += line.len();
            let line = line.trim_end();
            if line.ends_with(['{', '['])
                && lines.peek().is_some_and(|(next, _)| next.starts_with(char::is_whitespace))
            {
                let start = start + line.len() - 1;
                // What the program prints meanwhile is not indented either, so only a bracket ends the block.
                while let Some((inner, _)) = lines.next_if(|(inner, _)| inner.trim_end() != "{") {
                    end += inner.len();
                    if inner.starts_with(['}', ']']) {
                        return Some((&text[start..=end - inner.len()], number));
                    }
                }
                return Some((&text[start..end], number));
            } else if line.starts_with(['{', '[']) {
                return Some((line, number));
            }
        }
    })
}
