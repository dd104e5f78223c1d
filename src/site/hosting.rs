//! GitHub Pages: whether the report may be pushed to where it would be served, and having it built.

use anyhow::{Context, Result};
use github::Client;
use perfsheriff_core::model::Repo;

use crate::config::Config;

/// The report of a private repository could be seen by anyone.
#[derive(Debug, thiserror::Error)]
#[error("the repository is private, but {0}; set `report.allow_public = true` to publish all the same")]
pub(super) struct WouldBePublic(String);

/// Fails unless the report is public knowledge anyway, or sure to stay private.
pub(super) async fn ensure_no_leak(config: &Config, github: &Client) -> Result<()> {
    if config.report.allow_public || !has_private_repo(config, github).await? {
        return Ok(());
    }
    let doubt = match destination(config) {
        None => "nothing is known of who can read `report.remote`".to_owned(),
        Some(repo) if !github.is_private(&repo).await? => format!("{repo} is public"),
        Some(repo) => match github.pages_site(&repo).await.context("the token needs `pages: read`")? {
            Some(site) if !site.public => return Ok(()),
            Some(_) => format!("the Pages site of {repo} is public"),
            // A site is public from the moment that it is turned on, which a push to `gh-pages` does.
            None => format!("{repo} is not known to have a private Pages site"),
        },
    };
    Err(WouldBePublic(doubt).into())
}

async fn has_private_repo(config: &Config, github: &Client) -> github::Result<bool> {
    for repo in config.github.repos() {
        if github.is_private(repo).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Asks GitHub Pages to build the site, since a push with a workflow's token starts no build.
pub(super) async fn request_build(config: &Config, github: &Client) -> github::Result<()> {
    let (Some(repo), Some(branch)) = (destination(config), &config.report.branch) else { return Ok(()) };
    if github.pages_site(&repo).await?.is_some_and(|site| site.is_built_from(branch)) {
        github.build_pages(&repo).await?;
    }
    Ok(())
}

/// The repository that is pushed to, if it is on the bot's GitHub.
fn destination(config: &Config) -> Option<Repo> {
    let Some(remote) = &config.report.remote else { return config.github.repo.clone() };
    let (host, repo) = github::parse_remote(remote)?;
    let own = url::Url::parse(&config.github.url_of(&repo)).ok()?;
    host.eq_ignore_ascii_case(own.host_str()?).then_some(repo)
}
