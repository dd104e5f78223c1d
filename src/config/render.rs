//! The `[render]` table of the config.

use serde::Deserialize;
use std::path::PathBuf;
use url::Url;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A folder whose `.hbs` files replace the built-in ones of the same path.
    pub templates: Option<PathBuf>,
    /// The project's own guides, such as on benchmarking and profiling, which every issue links to.
    pub docs: Vec<Guide>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guide {
    pub title: String,
    pub url: Url,
}
