//! Which of an App's installations a request is made as. Each reaches one owner's repositories.

use std::collections::HashMap;

use http::Method;
use octocrab::Octocrab;
use parking_lot::Mutex;
use perfsheriff_core::model::Repo;
use regex::regex;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::{Client, Error, Result};

/// The App's installations for the owners that the config names. Strangers may have installed the App too,
/// and a command must not reach their repositories by naming one.
#[derive(Default)]
pub(crate) struct Installations {
    /// The installation for `github.repo`.
    main: OnceCell<Octocrab>,
    /// The installations for other owners, each with the repository to look it up by.
    others: Vec<(Repo, OnceCell<Octocrab>)>,
    /// Indexes into `others`, by [`scope_of`] an address.
    by_scope: Mutex<HashMap<String, usize>>,
}

impl Installations {
    pub fn add(&mut self, repo: &Repo) {
        let index = self.others.len();
        if *self.by_scope.lock().entry(repo.owner().to_ascii_lowercase()).or_insert(index) == index {
            self.others.push((repo.clone(), OnceCell::new()));
        }
    }

    /// Has a list's next page use the same installation. Its link names the repository by number, not by
    /// owner.
    pub fn note_link(&self, path: &str, next: &str) {
        if let Some((index, scope)) = self.index_for(path).zip(scope_of(next)) {
            self.by_scope.lock().insert(scope, index);
        }
    }

    fn index_for(&self, path: &str) -> Option<usize> {
        self.by_scope.lock().get(&scope_of(path)?).copied()
    }
}

/// The owner, or the number, of the repository that an address is about.
fn scope_of(path: &str) -> Option<String> {
    let scope = regex!(r"(?:/repos/|/repositories/|q=repo%3A)([\w.-]+)");
    Some(scope.captures(path)?[1].to_ascii_lowercase())
}

impl Client {
    pub(super) async fn signed_in_for(&self, path: &str) -> Result<&Octocrab> {
        let Some(installations) = &self.installations else { return Ok(&self.signed_in) };
        if let Some(index) = installations.index_for(path) {
            let (repo, installation) = &installations.others[index];
            match installation.get_or_try_init(|| self.sign_in_at(Some(repo), None)).await {
                // Any installation can read a public repository.
                Err(error) if error.is_missing() => {}
                outcome => return outcome,
            }
        }
        let repo = self.settings.repos().first().copied();
        installations.main.get_or_try_init(|| self.sign_in_at(repo, self.settings.installation_id)).await
    }

    async fn sign_in_at(&self, repo: Option<&Repo>, id: Option<u64>) -> Result<Octocrab> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        let id = match id {
            Some(id) => id,
            None => {
                let path = format!("/repos/{}/installation", repo.map(Repo::to_string).unwrap_or_default());
                self.request_as(&self.signed_in, Method::GET, &path, None).await?.json::<Installation>()?.id
            }
        };
        self.signed_in
            .installation(id.into())
            .map_err(|error| Error::from_octocrab("signing in".into(), error))
    }
}
