//! The `[github]` table of the config.

use std::path::{Path, PathBuf};

use perfsheriff_core::model::{Duration, Repo};
use serde::Deserialize;
use url::Url;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where issues go.
    pub repo: Option<Repo>,
    /// Where the commits are; `repo` unless set.
    pub source_repo: Option<Repo>,
    pub api_url: Url,
    /// Where links lead; follows from `api_url` unless set.
    pub web_url: Option<Url>,
    /// Other logins under which the bot has written.
    pub logins: Vec<String>,
    /// A local clone of `source_repo`.
    pub clone: Option<PathBuf>,
    /// Signs in as this GitHub App instead of with `GITHUB_TOKEN`.
    pub app_id: Option<u64>,
    /// The App's private key, unless `GITHUB_APP_KEY` holds it.
    pub app_key_file: Option<PathBuf>,
    /// Looked up from `repo` unless set.
    pub installation_id: Option<u64>,
    /// How long one request may take.
    pub timeout: Duration,
    /// The pause between writes once there are many.
    pub write_interval: Duration,
    /// The longest wait within a tick, for a rate limit or before a second try.
    pub max_wait: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            repo: None,
            source_repo: None,
            api_url: Url::parse("https://api.github.com").expect("the URL is valid"),
            web_url: None,
            logins: Vec::new(),
            clone: None,
            app_id: None,
            app_key_file: None,
            installation_id: None,
            timeout: Duration::seconds(30),
            write_interval: Duration::seconds(1),
            max_wait: Duration::seconds(10),
        }
    }
}

impl Settings {
    pub fn source_repo(&self) -> Option<&Repo> {
        self.source_repo.as_ref().or(self.repo.as_ref())
    }

    /// `repo`, then `source_repo` if it is another.
    pub fn repos(&self) -> Vec<&Repo> {
        let mut repos: Vec<&Repo> = self.repo.iter().chain(&self.source_repo).collect();
        repos.dedup();
        repos
    }

    /// The web address of a repository.
    pub fn url_of(&self, repo: &Repo) -> String {
        let site = match &self.web_url {
            Some(url) => url.as_str().trim_end_matches('/').to_owned(),
            None if self.api_url.path() != "/" => self.api_url.origin().ascii_serialization(),
            None => self.api_url.origin().ascii_serialization().replacen("://api.", "://", 1),
        };
        format!("{site}/{repo}")
    }

    pub fn source_url(&self) -> Option<String> {
        self.source_repo().map(|repo| self.url_of(repo))
    }

    pub fn anchor(&mut self, folder: &Path) {
        for path in [&mut self.clone, &mut self.app_key_file].into_iter().flatten() {
            *path = folder.join(&path);
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        if !["http", "https"].contains(&self.api_url.scheme()) || self.api_url.authority().contains('@') {
            return Err("`github.api_url` must be an http or https address without a user or password".into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn web_addresses_follow_from_the_api_address() {
        for (api, web) in [
            ("https://api.github.com", "https://github.com"),
            ("https://api.acme.ghe.com/", "https://acme.ghe.com"),
            ("https://api.acme.example/api/v3", "https://api.acme.example"),
            ("http://127.0.0.1:4000", "http://127.0.0.1:4000"),
        ] {
            let settings = Settings { api_url: api.parse().unwrap(), ..Settings::default() };
            assert_eq!(settings.url_of(&"a/b".parse().unwrap()), format!("{web}/a/b"));
        }
    }
}
