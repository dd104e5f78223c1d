//! What a user or a source says about results.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::parse_time;

/// Facts of a run that a file may leave out. A fact fills a gap and never overrides the file, but
/// `machine` does beat a mere host name or folder name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub commit: Option<String>,
    pub time: Option<Timestamp>,
    pub branch: Option<String>,
    pub machine: Option<String>,
    pub os: Option<String>,
    pub arch: Option<String>,
    pub config: BTreeMap<String, String>,
}

impl Facts {
    /// Sets the field of that name. Any other name, with or without `config.` before it, is a config key.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let text = value.to_owned();
        match name {
            "commit" => self.commit = Some(text),
            "time" => self.time = Some(parse_time(value)?),
            "branch" => self.branch = Some(text),
            "machine" => self.machine = Some(text),
            "os" => self.os = Some(text),
            "arch" => self.arch = Some(text),
            key => {
                self.config.insert(key.strip_prefix("config.").unwrap_or(key).to_owned(), text);
            }
        }
        Ok(())
    }

    /// Takes from `other` whatever is missing here.
    pub fn fill_from(&mut self, other: &Self) {
        for (own, given) in [
            (&mut self.commit, &other.commit),
            (&mut self.branch, &other.branch),
            (&mut self.machine, &other.machine),
            (&mut self.os, &other.os),
            (&mut self.arch, &other.arch),
        ] {
            if own.as_deref().is_none_or(|text| text.trim().is_empty()) {
                *own = given.clone().filter(|text| !text.trim().is_empty());
            }
        }
        self.time = self.time.or(other.time);
        for (key, value) in &other.config {
            self.config.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
}
