//! The list of files that an `http` source's address gives.

use anyhow::{Context, Result};
use regex::regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use store::Record;

use super::records::SourceId;

const LINK_KEYS: [&str; 4] = ["download_url", "url", "path", "name"];
const VERSION_KEYS: [&str; 4] = ["sha256", "sha", "etag", "version"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Link {
    /// An address, which may be relative to the index.
    pub target: String,
    pub version: Option<String>,
}

/// A page of an index as it was last read, so that it can be asked for conditionally.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Page {
    pub source: SourceId,
    /// The digest of its address, which may hold a signature.
    pub address: String,
    pub version: String,
    pub links: Vec<Link>,
}

impl Record for Page {
    const KIND: &'static str = "source-index";

    fn key(&self) -> String {
        format!("{}:{}", self.source, self.address)
    }

    fn rank(&self) -> i64 {
        self.source
    }
}

impl Link {
    /// A signature or a password must stay out of the database.
    pub fn may_hold_secret(&self) -> bool {
        self.target.contains(['?', '@'])
    }
}

/// Reads a JSON array, a web server's page of links, or one address a line.
pub(super) fn links(text: &str) -> Result<Vec<Link>> {
    let href = regex!(r#"(?i)<a\s[^>]*?href\s*=\s*["']([^"'?#][^"']*)["']"#);
    let plain = |target: &str| Link { target: target.to_owned(), version: None };
    match text.trim_start().chars().next() {
        Some('[' | '{') => {
            let index: Value = serde_json::from_str(text).context("the index is not valid JSON")?;
            let entries = index.get("files").unwrap_or(&index).as_array();
            let entries = entries.context("a JSON index is an array, or has one called `files`")?;
            let link = |(place, entry): (usize, &Value)| {
                json_link(entry).with_context(|| format!("entry {} of the index names no file", place + 1))
            };
            entries.iter().enumerate().map(link).collect()
        }
        Some('<') => Ok(href.captures_iter(text).map(|link| plain(&link[1].replace("&amp;", "&"))).collect()),
        _ => {
            let lines = text.lines().map(str::trim);
            Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(plain).collect())
        }
    }
}

fn json_link(entry: &Value) -> Option<Link> {
    let first = |keys: [&str; 4]| keys.iter().map(|key| &entry[*key]).find(|value| !value.is_null());
    let target = entry.as_str().or_else(|| first(LINK_KEYS)?.as_str())?;
    let slash = if entry["type"] == "directory" { "/" } else { "" };
    Some(Link { target: format!("{target}{slash}"), version: first(VERSION_KEYS).map(Value::to_string) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_index_gives_the_same_links() {
        for index in [
            "# nightly\r\na.json\r\n\r\nlab/\r\n",
            r#"["a.json", {"url": "lab/"}]"#,
            r#"{"files": [{"name": "a.json", "type": "file"}, {"name": "lab", "type": "directory"}]}"#,
            r#"<html><a href="?C=N">Name</a><A class="x" HREF='a.json'>a</A><a href="lab/">lab</a>"#,
        ] {
            let targets: Vec<String> = links(index).unwrap().into_iter().map(|link| link.target).collect();
            assert_eq!(targets, ["a.json", "lab/"], "{index}");
        }
    }

    #[test]
    fn results_are_not_taken_for_an_index() {
        assert_eq!(
            links(r#"[{"commit": "a"}]"#).unwrap_err().to_string(),
            "entry 1 of the index names no file"
        );
    }
}
