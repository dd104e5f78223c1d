//! The `[report]` table of the config, and the addresses that follow from it.

use itertools::Itertools;
use perfsheriff_core::model::{Duration, is_branch_name};
use perfsheriff_core::text::markdown::path_segment;
use serde::Deserialize;
use url::Url;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The branch that the bot publishes the site to. Unset: it publishes nothing.
    pub branch: Option<String>,
    /// The site's folder on that branch.
    pub folder: String,
    /// The git address to push to; that of `github.repo` unless set.
    pub remote: Option<String>,
    /// Where the site is served, for issues to link to; its GitHub Pages address unless set.
    pub url: Option<Url>,
    /// Publishes the report of a private repository even where anyone may see it.
    pub allow_public: bool,
    /// The shortest time between two pushes, unless there is a new issue or chart.
    pub interval: Duration,
    /// The most commits of a platform that the site charts: the newest.
    pub max_points: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            branch: None,
            folder: "perfsheriff".to_owned(),
            remote: None,
            url: None,
            allow_public: false,
            interval: Duration::seconds(3600),
            max_points: 2000,
        }
    }
}

impl Settings {
    pub(super) fn validate(&self) -> Result<(), String> {
        let is_name = |part: &str| {
            !part.is_empty()
                && !part.starts_with(['.', '-'])
                && part.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
        };
        let faults = [
            (
                !self.branch.as_deref().is_none_or(is_branch_name),
                "`report.branch` must be a name such as `gh-pages`",
            ),
            (
                !self.folder.split('/').all(is_name),
                "`report.folder` must be a relative path such as `dev/perf`",
            ),
            (
                self.url.as_ref().is_some_and(|url| !super::sources::is_web(url)),
                "`report.url` must be an http or https address",
            ),
            (self.remote.is_some() && self.branch.is_none(), "`report.remote` needs `report.branch`"),
            (self.max_points < 2, "`report.max_points` must be at least 2"),
        ];
        faults.into_iter().find(|(is_wrong, _)| *is_wrong).map_or(Ok(()), |(_, fault)| Err(fault.to_owned()))
    }

    /// The address of a file of the site, if the site has one.
    pub(crate) fn page_url(&self, github: &github::Settings, page: &str) -> Option<String> {
        let site = self.url.as_ref().map(Url::to_string).or_else(|| self.on_github_pages(github))?;
        Some(format!("{}/{page}", site.trim_end_matches('/')))
    }

    fn on_github_pages(&self, github: &github::Settings) -> Option<String> {
        let repo = github.repo.as_ref().filter(|_| self.branch.is_some() && self.remote.is_none())?;
        let repo_url = github.url_of(repo);
        let (owner, name) = repo_url.strip_prefix("https://github.com/")?.split_once('/')?;
        let host = format!("{}.github.io", owner.to_lowercase());
        let project = Some(name).filter(|name| !name.eq_ignore_ascii_case(&host));
        Some(format!("https://{host}/{}", project.into_iter().chain([self.folder.as_str()]).join("/")))
    }

    /// The address of a published image. That of the repository is preferred to the site's: it works
    /// as soon as the push is done, and in a private repository too.
    pub(crate) fn image_url(&self, github: &github::Settings, image: &str) -> Option<String> {
        let branch = self.branch.as_ref()?;
        if self.remote.is_some() {
            return self.page_url(github, image);
        }
        let path =
            [branch, &self.folder].into_iter().flat_map(|path| path.split('/')).map(path_segment).join("/");
        Some(format!("{}/blob/{path}/{image}?raw=true", github.url_of(github.repo.as_ref()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_branch() -> Settings {
        Settings { branch: Some("gh-pages".into()), ..Settings::default() }
    }

    fn github(repo: &str) -> github::Settings {
        github::Settings { repo: repo.parse().ok(), ..github::Settings::default() }
    }

    #[test]
    fn addresses_follow_from_the_repository() {
        let page = |repo| on_branch().page_url(&github(repo), "a.html").unwrap();
        assert_eq!(page("Acme/Widgets"), "https://acme.github.io/Widgets/perfsheriff/a.html");
        assert_eq!(page("acme/acme.github.io"), "https://acme.github.io/perfsheriff/a.html");
        assert_eq!(
            on_branch().image_url(&github("acme/widgets"), "charts/1.svg").unwrap(),
            "https://github.com/acme/widgets/blob/gh-pages/perfsheriff/charts/1.svg?raw=true"
        );
        assert_eq!(Settings::default().page_url(&github("acme/widgets"), "a.html"), None);
    }

    #[test]
    fn a_folder_stays_inside_the_branch() {
        for folder in ["", "/", "..", "a/../b", ".git", "a\\b", "/a"] {
            assert!(Settings { folder: folder.into(), ..on_branch() }.validate().is_err(), "{folder}");
        }
        assert_eq!(Settings { folder: "dev/perf".into(), ..on_branch() }.validate(), Ok(()));
    }
}
