//! The `[owners]` table of the config. A file is looked for beside the config, then in `source_repo`.

use perfsheriff_core::triage::areas::{Area, mention};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A Markdown file with an `| Area | … | Owners |` table.
    pub table: Option<String>,
    /// A CODEOWNERS file, for benchmarks that have a source path.
    pub codeowners: Option<String>,
    /// What area labels start with.
    pub prefix: String,
    /// Whether owners and subscribers are tagged on regressions.
    pub tag: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { table: None, codeowners: None, prefix: "area-".to_owned(), tag: true }
    }
}

/// Refuses an owner who could not be tagged.
pub(crate) fn validate(areas: &[Area]) -> Result<(), String> {
    let mut owners = areas.iter().flat_map(|area| area.owners.iter().map(move |owner| (area, owner)));
    match owners.find(|(_, owner)| mention(owner).is_none()) {
        Some((area, owner)) => {
            Err(format!("the owner `{owner}` of `{}` is not written `@login` or `@org/team`", area.label))
        }
        None => Ok(()),
    }
}
