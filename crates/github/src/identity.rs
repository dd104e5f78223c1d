//! Who the bot is on GitHub.

use http::Method;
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
        if self.installations.is_some() {
            let app: Named = self.request_as(&self.signed_in, Method::GET, "/app", None).await?.json()?;
            return Ok(Identity::App { login: format!("{}[bot]", app.login) });
        }
        match self.request(Method::GET, "/user", None).await {
            Ok(reply) => {
                let split = |scopes: &str| scopes.split(',').map(|scope| scope.trim().to_owned()).collect();
                let scopes = reply.header("x-oauth-scopes").map(split);
                Ok(Identity::User { login: reply.json::<Named>()?.login, scopes })
            }
            Err(error) if error.is_forbidden() => Ok(Identity::Unnamed),
            Err(error) => Err(error),
        }
    }

    /// The login of an installation's token, which only GraphQL tells.
    pub async fn installation_login(&self) -> Result<Option<String>> {
        // Enterprise Server has GraphQL beside `/api/v3`, where octocrab cannot send a request.
        if self.settings.api_url.path() != "/" {
            return Ok(None);
        }
        let query = json!({ "query": "{ viewer { login } }" });
        let reply: Value = match self.request(Method::POST, "/graphql", Some(&query)).await {
            Err(Error::Refused { .. }) => return Ok(None),
            reply => reply?.json()?,
        };
        let name = reply["data"]["viewer"]["login"].as_str();
        Ok(name.map(|name| format!("{}[bot]", name.trim_end_matches("[bot]"))))
    }
}
