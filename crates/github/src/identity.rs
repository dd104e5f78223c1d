//! Who the bot is, and what it and others may do in a repository.

use http::{Method, StatusCode};
use perfsheriff_core::model::Repo;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Client, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// A personal token, with its scopes if it is a classic one.
    User { login: String, scopes: Option<Vec<String>> },
    /// A GitHub App that signs in with its key.
    App { login: String },
    /// The token of an Actions job or another installation, which `GET /user` does not name.
    Unnamed,
}

impl Identity {
    /// The author of what the bot writes; for an unnamed token, the likeliest.
    pub fn login(&self) -> &str {
        match self {
            Self::User { login, .. } | Self::App { login } => login,
            Self::Unnamed => "github-actions[bot]",
        }
    }
}

/// What GitHub says of a repository to this token.
#[derive(Clone, Debug, Deserialize)]
pub struct RepoAccess {
    /// Its name now, which differs from the one asked for after a rename.
    pub full_name: Option<Repo>,
    pub has_issues: Option<bool>,
    pub archived: Option<bool>,
    pub permissions: Option<Permissions>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Permissions {
    #[serde(default)]
    pub push: bool,
}

impl Client {
    /// Asks GitHub once and remembers.
    pub async fn identity(&self) -> Result<&Identity> {
        self.identity.get_or_try_init(|| self.ask_identity()).await
    }

    async fn ask_identity(&self) -> Result<Identity> {
        #[derive(Deserialize)]
        struct Named {
            #[serde(alias = "slug")]
            login: String,
        }
        if self.is_app() {
            let app: Named = self.request_as(&self.signed_in, Method::GET, "/app", None).await?.json()?;
            return Ok(Identity::App { login: format!("{}[bot]", app.login) });
        }
        match self.request(Method::GET, "/user", None).await {
            Ok(reply) => {
                let split = |scopes: &str| scopes.split(',').map(|scope| scope.trim().to_owned()).collect();
                let scopes = reply.header("x-oauth-scopes").map(split);
                Ok(Identity::User { login: reply.json::<Named>()?.login, scopes })
            }
            Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => Ok(Identity::Unnamed),
            Err(error) => Err(error),
        }
    }

    /// The login of an installation's token, which only GraphQL tells.
    pub async fn installation_login(&self) -> Result<Option<String>> {
        // Enterprise Server has GraphQL beside `/api/v3`, where octocrab cannot send a request.
        if self.settings.api_url.path() != "/" {
            return Ok(None);
        }
        match self.request(Method::POST, "/graphql", Some(&json!({ "query": "{ viewer { login } }" }))).await
        {
            Ok(reply) => {
                let reply: Value = reply.json()?;
                let name = reply["data"]["viewer"]["login"].as_str();
                Ok(name.map(|name| format!("{}[bot]", name.trim_end_matches("[bot]"))))
            }
            Err(Error::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn access(&self, repo: &Repo) -> Result<RepoAccess> {
        self.get(&format!("/repos/{repo}")).await
    }

    /// The config's name for a repository that a reply names. After a rename the two differ, and
    /// the bot would take its own repository for another.
    pub(super) async fn configured_name(&self, named: Repo) -> Result<Repo> {
        let configured = self.settings.repos();
        if configured.contains(&&named) {
            return Ok(named);
        }
        for repo in configured {
            match self.access(repo).await {
                Ok(access) if access.full_name.as_ref() == Some(&named) => return Ok(repo.clone()),
                Ok(_) | Err(Error::Refused { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(named)
    }
}
