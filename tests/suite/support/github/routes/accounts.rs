//! Tokens, the App, and who may do what.

use jiff::SignedDuration;
use serde_json::json;

use super::Call;
use crate::support::github::json::{merged, user};
use crate::support::github::state::{Caller, Credential, Role, State};
use crate::support::github::wire::{Answer, Reply, Request};
use crate::support::github::{APP_ID, APP_SLUG, FakeGitHub};

/// Anything shaped like a JWT counts as the App's: its signature is not checked.
pub fn authenticate(state: &State, request: &Request) -> Result<Caller, Reply> {
    let Some(header) = request.header("authorization") else {
        return Ok(Caller { login: String::new(), kind: Credential::Anonymous });
    };
    let token = header.split_once(' ').map_or("", |(_scheme, token)| token);
    match state.tokens.get(token) {
        Some(Caller { kind: Credential::Installation { expires, .. }, .. }) if *expires <= state.site.now => {
            Err(bad_credentials())
        }
        Some(caller) => Ok(caller.clone()),
        None if token.starts_with("eyJ") && token.split('.').count() == 3 => {
            Ok(Caller { login: format!("{APP_SLUG}[bot]"), kind: Credential::AppJwt })
        }
        None => Err(bad_credentials()),
    }
}

fn bad_credentials() -> Reply {
    Reply::error(401, "Bad credentials")
}

fn not_for_integrations() -> Reply {
    Reply::error(403, "Resource not accessible by integration")
}

/// Whether the token is an installation's, and the repository not one of its own.
fn is_foreign(call: &Call) -> bool {
    match &call.caller.kind {
        Credential::Actions { repo } => !call.repo.answers_to(repo),
        Credential::Installation { owner, .. } => owner != call.repo.owner(),
        _ => false,
    }
}

/// Refuses a credential that may not make this call to this repository.
pub fn admit(call: &Call, path: &[&str]) -> Result<(), Reply> {
    let writes = call.request.is_write();
    let foreign = is_foreign(call);
    match call.caller.kind {
        Credential::Anonymous if writes => Err(Reply::error(401, "Requires authentication")),
        _ if matches!(call.caller.kind, Credential::AppJwt) != (path == ["installation"]) => {
            Err(bad_credentials())
        }
        _ if call.role() == Role::None || (foreign && call.repo.private) => Err(Reply::not_found()),
        _ if foreign && writes => Err(not_for_integrations()),
        _ => Ok(()),
    }
}

pub fn outside_repos(state: &mut State, caller: &Caller, method: &str, path: &[&str]) -> Answer {
    match (method, path, &caller.kind) {
        ("GET", ["user"], Credential::Personal { scopes }) => {
            Ok(Reply::json(200, user(&caller.login)).with("x-oauth-scopes", scopes))
        }
        ("GET", ["user"], Credential::Actions { .. } | Credential::Installation { .. }) => {
            Err(not_for_integrations())
        }
        ("GET", ["app"], Credential::AppJwt) => {
            let page = format!("https://github.com/apps/{APP_SLUG}");
            let app = json!({
                "id": APP_ID, "node_id": "A_1", "slug": APP_SLUG, "name": APP_SLUG, "owner": user("acme"),
                "external_url": page, "html_url": page, "permissions": { "issues": "write" }, "events": [],
            });
            Ok(Reply::json(200, app))
        }
        ("POST", ["app", "installations", id, "access_tokens"], Credential::AppJwt) => {
            let found = state.site.installations.iter().find(|(_, known)| known.to_string() == *id);
            let owner = found.ok_or_else(Reply::not_found)?.0.clone();
            let token = format!("ghs_fakeInstallation{}", state.site.next_id());
            let expires = state.site.now + SignedDuration::from_hours(1);
            let installation =
                Caller { login: caller.login.clone(), kind: Credential::Installation { expires, owner } };
            state.tokens.insert(token.clone(), installation);
            Ok(Reply::json(
                201,
                json!({ "token": token, "expires_at": expires, "permissions": { "issues": "write" } }),
            ))
        }
        (_, ["user"] | ["app", ..], _) => Err(bad_credentials()),
        _ => Err(Reply::not_found()),
    }
}

pub fn route(call: &mut Call, method: &str, path: &[&str]) -> Option<Answer> {
    Some(match (method, path) {
        ("GET", []) => {
            Ok(Reply::json(200, merged(call.repo_json(), json!({ "permissions": permissions(call.role()) }))))
        }
        ("GET", ["installation"]) => {
            let Some(id) = call.site.installations.get(call.repo.owner()) else {
                return Some(Err(Reply::not_found()));
            };
            let installation = json!({
                "id": id, "app_id": APP_ID, "app_slug": APP_SLUG, "events": [],
                "account": call.repo_json()["owner"], "permissions": { "issues": "write" },
            });
            Ok(Reply::json(200, installation))
        }
        ("GET", ["collaborators", login, "permission"]) => permission(call, login),
        _ => return None,
    })
}

fn permissions(role: Role) -> serde_json::Value {
    json!({
        "admin": role >= Role::Admin, "maintain": role >= Role::Maintain, "push": role >= Role::Write,
        "triage": role >= Role::Triage, "pull": role >= Role::Read,
    })
}

fn permission(call: &Call, login: &str) -> Answer {
    if is_foreign(call) {
        return Err(not_for_integrations());
    }
    if call.role() < Role::Write {
        return Err(Reply::error(403, "Must have push access to view collaborator permission."));
    }
    if !call.site.users.contains(&login.to_lowercase()) {
        return Err(Reply::error(404, &format!("{login} is not a user")));
    }
    let role = call.repo.role(login);
    let (permission, role_name) = match role {
        Role::None => ("none", ""),
        Role::Read => ("read", "read"),
        Role::Triage => ("read", "triage"),
        Role::Write => ("write", "write"),
        Role::Maintain => ("write", "maintain"),
        Role::Admin => ("admin", "admin"),
    };
    let user = merged(user(login), json!({ "permissions": permissions(role) }));
    Ok(Reply::json(200, json!({ "permission": permission, "role_name": role_name, "user": user })))
}

impl FakeGitHub {
    /// Installs the App for this repository's owner.
    pub fn install_app(&self) {
        let owner = self.with_repo(|repo| repo.owner().to_owned());
        let site = &mut self.shared.state().site;
        let id = site.next_id();
        site.installations.insert(owner, id);
    }

    /// The old name then redirects, except in a search. This handle goes on working.
    pub fn rename(&self, name: &str) {
        self.with_repo(|repo| repo.former_name = Some(std::mem::replace(&mut repo.name, name.into())));
    }
}
