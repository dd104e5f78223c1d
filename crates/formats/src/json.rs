//! JSON as harnesses write it: bare `NaN`, numbers in strings, files that end too soon.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow};
use regex::{Captures, regex};
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::{budget, limits};

const TRUNCATED: &str = "the file is truncated: its JSON ends too soon";

/// The keys near the top of a text's first JSON value, or of its first element if that is an array.
/// It is enough to tell formats apart, even in a truncated file.
#[derive(Default)]
pub struct Outline<'a> {
    /// The first keys of objects at each depth; arrays do not count as depth.
    keys: [Vec<&'a str>; 3],
    pub is_array: bool,
    pub depth: usize,
    /// The first value. `None` if it never ends, or the text is no JSON.
    pub first: Option<&'a str>,
    pub truncated: bool,
}

impl<'a> Outline<'a> {
    const MAX_KEYS: usize = 256;

    pub fn of(text: &'a str) -> Self {
        let text = text.trim_start();
        let mut outline = Self { is_array: text.starts_with('['), ..Self::default() };
        if !text.starts_with(['{', '[']) {
            return outline;
        }
        let bytes = text.as_bytes();
        let (mut at, mut depth, mut objects, mut string) = (0, 0, 0_usize, "");
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'"' => {
                    let start = at + 1;
                    at = string_end(bytes, start);
                    string = text.get(start..at).unwrap_or_default();
                }
                b':' => outline.note(objects, string),
                b'{' | b'[' => {
                    depth += 1;
                    objects += usize::from(byte == b'{');
                    outline.depth = outline.depth.max(depth);
                }
                b'}' | b']' if depth == 1 => return Self { first: Some(&text[..=at]), ..outline },
                b'}' | b']' => {
                    depth -= 1;
                    objects = objects.saturating_sub(usize::from(byte == b'}'));
                }
                _ => {}
            }
            at += 1;
        }
        Self { truncated: true, ..outline }
    }

    fn note(&mut self, objects: usize, key: &'a str) {
        let keys = self.keys.get_mut(objects.wrapping_sub(1));
        if let Some(keys) = keys.filter(|keys| keys.len() < Self::MAX_KEYS) {
            keys.push(key);
        }
    }

    /// Whether the outermost object has all of these keys.
    pub fn has(&self, keys: &[&str]) -> bool {
        self.has_at(0, keys)
    }

    /// Whether objects that far below it have all of these keys.
    pub fn has_at(&self, level: usize, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.keys[level].contains(key))
    }

    pub fn has_only_at(&self, level: usize, keys: &[&str]) -> bool {
        self.keys[level].iter().all(|key| keys.contains(key))
    }
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'"') {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at
}

/// Each line that starts an object; a brace alone goes on over the indented lines below it.
pub fn objects_among_lines(text: &str) -> Vec<&str> {
    let (mut objects, mut end) = (Vec::new(), 0);
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let start = end;
        end += line.len();
        if line.trim_end() == "{" {
            while let Some(inner) = lines.next_if(|line| line.starts_with(char::is_whitespace)) {
                end += inner.len();
            }
            end += lines.next_if(|line| line.starts_with('}')).map_or(0, str::len);
        }
        if line.trim_start().starts_with('{') {
            objects.push(text[start..end].trim());
        }
    }
    objects
}

/// Replaces bare `NaN` and `Infinity` with an empty string, which [`Number`] reads as NaN. Every
/// other character keeps its place, for messages.
pub fn without_bare_words(text: Cow<'_, str>) -> Cow<'_, str> {
    let suspect = regex!(r"-?(?:NaN|nan|Infinity|inf)(?-u:\b)\s*[,\]}]");
    let token = regex!(r#""(?:[^"\\]|\\.)*"|-?(?:NaN|nan|Infinity|inf)(?-u:\b)"#);
    if !text.trim_start().starts_with(['{', '[']) || !suspect.is_match(&text) {
        return text;
    }
    let blank = |found: &Captures<'_>| match &found[0] {
        string if string.starts_with('"') => string.to_owned(),
        word => format!("{:1$}", "\"\"", word.len()),
    };
    Cow::Owned(token.replace_all(&text, blank).into_owned())
}

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    parse_part(text, text)
}

/// Parses a slice of `whole`. An error gives its line and column in `whole`, and its path.
pub fn parse_part<'a, T: Deserialize<'a>>(whole: &str, part: &'a str) -> Result<T> {
    budget::check_json_value(part)?;
    serde_json::from_str(part).map_err(|error| {
        let before = &whole[..part.as_ptr().addr() - whole.as_ptr().addr()];
        let line = before.matches('\n').count() + error.line();
        let indent = if error.line() > 1 { 0 } else { before.rsplit('\n').next().map_or(0, str::len) };
        let place = format!("line {line}, column {}", indent + error.column());
        // A number that is cut off is called invalid.
        let in_last_number = error.column() >= part.rsplit('\n').next().map_or(0, str::len)
            && error.line() >= part.lines().count();
        if error.is_eof() || in_last_number && Outline::of(part).truncated {
            return anyhow!("{place}: {TRUNCATED}");
        }
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        let cause = &cause[..cause.floor_char_boundary(300)];
        // Tracking the path is slow, so it is done only for a file that has failed.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(part));
        match tracked.err().map(|error| error.path().to_string()).filter(|path| path.len() > 1) {
            Some(path) => anyhow!("{place} ({}): {cause}", limits::excerpt(&path)),
            None => anyhow!("{place}: {cause}"),
        }
    })
}

/// A number, also in a string. Null and `""` are NaN.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub f64);

pub fn numbers(list: Option<Vec<Number>>) -> Vec<f64> {
    list.unwrap_or_default().into_iter().map(|number| number.0).collect()
}

/// For an optional field in which null is NaN, as many JSON writers mean it, and not a missing value.
pub fn null_as_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    Number::deserialize(deserializer).map(|number| Some(number.0))
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NumberVisitor).map(Self)
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = f64;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a number such as 1234.5")
    }

    fn visit_f64<E>(self, number: f64) -> Result<f64, E> {
        Ok(number)
    }

    fn visit_i64<E>(self, number: i64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_u64<E>(self, number: u64) -> Result<f64, E> {
        Ok(number as f64)
    }

    fn visit_unit<E>(self) -> Result<f64, E> {
        Ok(f64::NAN)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<f64, E> {
        match text.trim() {
            "" => Ok(f64::NAN),
            digits => digits.parse().map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }
}

/// Any value as text; `None` for null.
pub fn text_of(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

/// An object whose values are wanted as text, whatever their type. Null stands for nothing.
#[derive(Debug, Default)]
pub struct Texts(pub BTreeMap<String, String>);

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = Option::<BTreeMap<String, Value>>::deserialize(deserializer)?.unwrap_or_default();
        Ok(Self(values.into_iter().filter_map(|(key, value)| Some((key, text_of(value)?))).collect()))
    }
}

/// An object's members in the file's order, repeated keys too.
pub struct Members<T>(pub Vec<(String, T)>);

impl<T> Default for Members<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(member) = object.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
