//! Sends requests through octocrab, which is built without its `retry` and `follow-redirect` features.
//!
//! The first repeats a POST after an unclear failure, which can file an issue twice. The second turns a
//! redirected POST into a GET. Here only reads are repeated, and redirects are followed by hand.

mod installations;

use std::time::{Duration, SystemTime};

use anyhow::Context;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, Method, StatusCode, header};
use http_body_util::BodyExt;
use octocrab::Octocrab;
use parking_lot::Mutex;
use perfsheriff_core::model::{Repo, Secret};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use self::installations::Installations;
use crate::error::message_of;
use crate::throttle::WriteThrottle;
use crate::{Error, Identity, Result, Settings};

const MAX_ATTEMPTS: u32 = 3;

/// How the bot signs in.
#[derive(Clone)]
pub enum Credential {
    Token(Secret),
    App { id: u64, private_key: Secret },
}

impl Credential {
    /// The App of the config if it names one, or else `GITHUB_TOKEN` if that is set.
    pub fn from_environment(settings: &Settings) -> anyhow::Result<Option<Self>> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let Some(id) = settings.app_id else {
            return Ok(variable("GITHUB_TOKEN").map(|token| Self::Token(token.into())));
        };
        let private_key = match &settings.app_key_file {
            Some(path) => std::fs::read_to_string(path).with_context(|| path.display().to_string())?,
            None => variable("GITHUB_APP_KEY")
                .context("`github.app_id` needs `github.app_key_file` or the variable GITHUB_APP_KEY")?,
        };
        Ok(Some(Self::App { id, private_key: private_key.into() }))
    }
}

/// A reply whose status is a success, or a redirect away from the API.
pub(super) struct Reply {
    request: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body: &[u8] = if self.body.is_empty() { b"null" } else { &self.body };
        serde_json::from_slice(body).map_err(|error| Error::Unclear {
            request: self.request.clone(),
            cause: format!("the reply ({}) is not what GitHub sends: {error}", self.status),
        })
    }

    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// One page of a list.
pub struct Page<T> {
    pub items: T,
    /// The address of the next page.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub(super) fn map<U>(self, convert: impl FnOnce(T) -> U) -> Page<U> {
        Page { items: convert(self.items), next: self.next }
    }
}

/// A check that runs right before each write. If it fails, the write is not sent.
type WriteGuard = Box<dyn Fn() -> BoxFuture<'static, anyhow::Result<()>> + Send + Sync>;

pub struct Client {
    pub(super) settings: Settings,
    /// Signed in with the token, or as the App itself.
    pub(super) signed_in: Octocrab,
    /// `None` unless the bot signs in as an App.
    pub(super) installations: Option<Installations>,
    pub(super) identity: OnceCell<Identity>,
    throttle: Mutex<WriteThrottle>,
    write_guard: Option<WriteGuard>,
}

impl Client {
    /// Makes no request yet.
    pub fn new(settings: &Settings, credential: &Credential) -> anyhow::Result<Self> {
        let mut http = reqwest::Client::builder();
        if settings.api_url.scheme() == "http" {
            // Loading the system's certificates takes longer than a tick with nothing to do.
            http = http.tls_certs_only([]);
        }
        let http = http
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .timeout(settings.timeout.to_std())
            .build()?;
        let builder = Octocrab::builder().base_uri(settings.api_url.as_str())?;
        let builder = match credential {
            Credential::Token(token) => {
                let token = token.reveal();
                anyhow::ensure!(token.chars().all(|c| c.is_ascii_graphic()), "GITHUB_TOKEN is not a token");
                builder.personal_token(token)
            }
            Credential::App { id, private_key } => builder
                .app_from_rsa_pem((*id).into(), private_key.reveal())
                .map_err(|_| anyhow::anyhow!("the App's private key is not an RSA key in PEM form"))?,
        };
        let client = Self {
            settings: settings.clone(),
            signed_in: builder.build_with_reqwest(http)?,
            installations: matches!(credential, Credential::App { .. }).then(Installations::default),
            identity: OnceCell::new(),
            throttle: Mutex::new(WriteThrottle::new(settings.write_interval.to_std())),
            write_guard: None,
        };
        Ok(client.with_repos(settings.repos()))
    }

    /// Lets an App use its installations on these repositories, whoever owns them.
    pub fn with_repos<'a>(mut self, repos: impl IntoIterator<Item = &'a Repo>) -> Self {
        let main = self.settings.repos().first().map(|repo| repo.owner().to_ascii_lowercase());
        if let Some(installations) = &mut self.installations {
            let others = repos.into_iter().filter(|repo| Some(repo.owner().to_ascii_lowercase()) != main);
            others.for_each(|repo| installations.add(repo));
        }
        self
    }

    pub fn with_write_guard(self, guard: WriteGuard) -> Self {
        Self { write_guard: Some(guard), ..self }
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.request(Method::GET, path, None).await?.json()
    }

    /// Reads one page of a list. `path` may be the `next` of the page before.
    pub(super) async fn page<T: DeserializeOwned>(&self, path: &str) -> Result<Page<T>> {
        let reply = self.request(Method::GET, path, None).await?;
        let next = reply.header(header::LINK).and_then(next_link).and_then(|link| self.within_api(link));
        if let Some((installations, next)) = self.installations.as_ref().zip(next.as_ref()) {
            installations.note_link(path, next);
        }
        Ok(Page { items: reply.json()?, next })
    }

    /// The body of each page.
    pub(crate) async fn pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let (mut pages, mut next) = (Vec::new(), Some(path.to_owned()));
        while let Some(path) = next {
            let page = self.page(&path).await?;
            pages.push(page.items);
            next = page.next;
        }
        Ok(pages)
    }

    /// The items of all pages, where each page is a plain list.
    pub(crate) async fn all_pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        Ok(self.pages::<Vec<T>>(path).await?.into_iter().flatten().collect())
    }

    /// A throttled write that is never sent again after an unclear failure.
    pub(super) async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: impl Serialize,
    ) -> Result<T> {
        let body = serde_json::json!(body);
        self.wait_for_throttle().await?;
        self.request(method, path, Some(&body).filter(|body| !body.is_null())).await?.json()
    }

    /// A write whose reply is of no interest.
    pub(super) async fn post(&self, path: &str, body: impl Serialize) -> Result<()> {
        self.write::<IgnoredAny>(Method::POST, path, body).await.map(drop)
    }

    pub(super) async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        self.request_as(self.signed_in_for(path).await?, method, path, body).await
    }

    /// Follows redirects, waits out short rate limits, and repeats a read that failed.
    pub(super) async fn request_as(
        &self,
        octocrab: &Octocrab,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let max_wait = self.settings.max_wait.to_std();
        let mut path = path.to_owned();
        for attempt in 1..MAX_ATTEMPTS {
            let outcome = self.send_if_permitted(octocrab, &method, &path, body).await;
            let wait = match &outcome {
                Ok(reply) => match self.redirect_of(reply) {
                    Some(location) => {
                        path = location;
                        Duration::ZERO
                    }
                    None => return outcome,
                },
                Err(Error::RateLimited { wait }) if *wait <= max_wait => *wait,
                Err(Error::Unclear { .. }) if method == Method::GET => {
                    max_wait.min(attempt * Duration::from_millis(500))
                }
                Err(_) => return outcome,
            };
            tokio::time::sleep(wait).await;
        }
        self.send_if_permitted(octocrab, &method, &path, body).await
    }

    async fn send_if_permitted(
        &self,
        octocrab: &Octocrab,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply> {
        if let Some(guard) = self.write_guard.as_ref().filter(|_| !method.is_safe()) {
            let withheld =
                |error| Error::Withheld { request: format!("{method} {path}"), cause: format!("{error:#}") };
            guard().await.map_err(withheld)?;
        }
        send(octocrab, method, path, body).await
    }

    /// Where to ask again, for a renamed repository or a transferred issue.
    fn redirect_of(&self, reply: &Reply) -> Option<String> {
        let follow =
            [StatusCode::MOVED_PERMANENTLY, StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT]
                .contains(&reply.status);
        self.within_api(reply.header(header::LOCATION).filter(|_| follow)?)
    }

    /// The link as an address, unless it leads to another host, which must never get the token.
    fn within_api(&self, link: &str) -> Option<String> {
        let url: Url = self.settings.api_url.join(link).ok()?;
        (url.origin() == self.settings.api_url.origin()).then(|| url.into())
    }

    /// The times of the writes that still count towards GitHub's limits.
    pub fn recent_writes(&self) -> Vec<SystemTime> {
        self.throttle.lock().writes.clone()
    }

    /// Counts writes that another process made.
    pub fn recall_writes(&self, times: &[SystemTime]) {
        let mut throttle = self.throttle.lock();
        throttle.writes.extend(times);
        throttle.writes.sort_unstable();
        throttle.writes.dedup();
    }

    async fn wait_for_throttle(&self) -> Result<()> {
        let wait = self.throttle.lock().wait(SystemTime::now());
        if wait > self.settings.write_interval.max(self.settings.max_wait).to_std() {
            return Err(Error::RateLimited { wait });
        }
        tokio::time::sleep(wait).await;
        self.throttle.lock().record(SystemTime::now());
        Ok(())
    }
}

async fn send(octocrab: &Octocrab, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
    let request = format!("{method} {}", path.split('?').next().unwrap_or(path));
    let exchange = async {
        let builder = http::Request::builder().method(method).uri(path);
        let builder = builder.header(header::ACCEPT, "application/vnd.github+json, application/json");
        let mut outgoing = octocrab.build_request(builder, body)?;
        // Without a length the body goes out in chunks, which some proxies refuse.
        if let Some(body) = body {
            outgoing.headers_mut().insert(header::CONTENT_LENGTH, body.to_string().len().into());
        }
        let (head, body) = octocrab.execute(outgoing).await?.into_parts();
        Ok((head, body.collect().await?.to_bytes()))
    };
    let (head, body) = exchange.await.map_err(|error| Error::from_octocrab(request.clone(), error))?;
    tracing::debug!("{request}: {}", head.status);
    // GitHub answers so for some parts of a transferred issue.
    let leads_nowhere = head.status == StatusCode::MOVED_PERMANENTLY
        && head.headers.get(header::LOCATION).is_none_or(|location| location.is_empty());
    if head.status.is_client_error() || head.status.is_server_error() || leads_nowhere {
        return Err(Error::from_reply(request, head.status, &head.headers, message_of(&body)));
    }
    Ok(Reply { request, status: head.status, headers: head.headers, body })
}

fn next_link(header: &str) -> Option<&str> {
    let next = header.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(next.split_once('>')?.0)
}

/// Escapes text for use as one part of a path, or as a value in a query.
pub(super) fn escape(text: &str) -> String {
    const UNSAFE: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(text, UNSAFE).to_string()
}
