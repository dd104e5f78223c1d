//! Looks up the commits that a job is to measure.

use github::{Client, Pinned};
use perfsheriff_core::model::Repo;

use crate::issues::replies::quoted;
use crate::state::{Result, mistake};

pub async fn commit(github: &Client, repo: &Repo, name: &str) -> Result<Pinned> {
    match github.pin(repo, name).await {
        Err(error) if names_nothing(&error) => mistake(format!("{} is no commit of `{repo}`.", quoted(name))),
        pinned => Ok(pinned?),
    }
}

pub fn names_nothing(error: &github::Error) -> bool {
    error.status().is_some_and(|status| matches!(status.as_u16(), 404 | 422))
}
