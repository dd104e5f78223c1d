//! The `http` source: one file, or an index of files.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use formats::MAX_FILE_BYTES;
use github::download;
use http::{HeaderMap, StatusCode, header};
use percent_encoding::percent_decode_str;
use perfsheriff_core::model::digest;
use perfsheriff_core::text;
use reqwest::Response;
use store::Record;
use url::Url;

use super::files::{self, Fetched, Files, Listing};
use super::index::{self, Page};
use super::poll::{Poll, PollError};
use super::records::SourceId;
use crate::config::sources::{Settings, is_web, without_secrets};

const MAX_REDIRECTS: usize = 10;
const MAX_INDEX_BYTES: u64 = 64 << 20;
const MAX_INDEX_PAGES: usize = 10_000;
const MAX_INDEX_DEPTH: usize = 10;
const ETAG: &str = "etag ";
const MODIFIED: &str = "modified ";

pub(super) struct Http {
    client: reqwest::Client,
    url: Url,
    token: Option<String>,
    is_index: bool,
    immutable: bool,
    /// The address of each listed file, by its path.
    addresses: HashMap<String, Url>,
    id: SourceId,
    /// The pages of the index that earlier polls kept, by `address`, and those that this one keeps.
    old_pages: HashMap<String, Page>,
    pages: Vec<Page>,
}

impl Http {
    pub fn open(source: &Settings) -> Result<Self> {
        let url = source.address().context("`url` is no address")?;
        Ok(Self {
            client: download::client(source.timeout.to_std())
                .redirect(reqwest::redirect::Policy::none())
                .build()?,
            token: source.token()?,
            is_index: source.index.unwrap_or_else(|| url.path().ends_with('/')),
            immutable: source.immutable.unwrap_or(false),
            url,
            addresses: HashMap::new(),
            id: SourceId::default(),
            old_pages: HashMap::new(),
            pages: Vec::new(),
        })
    }

    pub async fn poll(mut self, poll: &mut Poll<'_>) -> Result<(), PollError> {
        self.id = poll.status.id;
        let kept: Vec<Page> = poll.batch.ranked(self.id..=self.id).await.map_err(PollError::Store)?;
        self.old_pages = kept.into_iter().map(|page| (page.address.clone(), page)).collect();
        files::poll(poll, &mut self).await?;
        for page in &self.pages {
            if self.old_pages.remove(&page.address).as_ref() != Some(page) {
                poll.batch.put(page).map_err(PollError::Store)?;
            }
        }
        self.old_pages.values().for_each(|gone| poll.batch.delete::<Page>(&gone.key()));
        Ok(())
    }

    /// Follows redirects by hand, as the token must go to no other origin.
    async fn get(&self, url: &Url, known: Option<&str>) -> Result<Response> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.client.get(url.clone());
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.url.origin()) {
                request = request.bearer_auth(token);
            }
            for (prefix, name) in [(ETAG, header::IF_NONE_MATCH), (MODIFIED, header::IF_MODIFIED_SINCE)] {
                if let Some(value) = known.and_then(|known| known.strip_prefix(prefix)) {
                    request = request.header(name, value);
                }
            }
            let response = request.send().await.map_err(download::explain)?;
            let location = text_of(response.headers(), header::LOCATION);
            match location.filter(|_| response.status().is_redirection()) {
                Some(location) => url = url.join(location).context("it redirects to no address")?,
                None => return Ok(response),
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    /// The index's own address after redirects, and its links.
    async fn links(&mut self, url: &Url) -> Result<(Url, Vec<index::Link>)> {
        let address = digest(url.as_str().as_bytes());
        let old = self.old_pages.get(&address);
        let response = self.get(url, old.map(|page| page.version.as_str())).await?;
        let url = response.url().clone();
        if let Some(page) = old.filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            self.pages.push(page.clone());
            return Ok((url, page.links.clone()));
        }
        ensure!(response.status().is_success(), "the server answered {}", response.status());
        let version = validator(response.headers());
        let bytes = download::body(response, MAX_INDEX_BYTES).await?;
        let bytes = bytes.with_context(|| format!("an index holds at most {} MiB", MAX_INDEX_BYTES >> 20))?;
        let links = index::links(&text::decode(&bytes))?;
        if let Some(version) = version.filter(|_| !links.iter().any(index::Link::may_hold_secret)) {
            self.pages.push(Page { source: self.id, address, version, links: links.clone() });
        }
        Ok((url, links))
    }

    /// Follows the links that end in `/` and lead further down.
    async fn list_index(&mut self) -> Result<Listing> {
        let (mut listing, mut root) = (Listing::new(), None);
        let (mut pages, mut visited) = (vec![(self.url.clone(), 0)], HashSet::new());
        while let Some((page, depth)) = pages.pop() {
            let (page, links) = self.links(&page).await.with_context(|| without_secrets(&page))?;
            let folder = page.join(".")?;
            let root = &*root.get_or_insert_with(|| folder.clone());
            for link in links {
                let Some(url) = page.join(&link.target).ok().filter(is_web) else { continue };
                if !url.path().ends_with('/') {
                    let version = link.version.or_else(|| self.immutable.then(String::new));
                    listing.insert(self.remember(root, url), version);
                } else if depth < MAX_INDEX_DEPTH
                    && below(&folder, &url).is_some_and(|rest| !rest.is_empty())
                    && visited.insert(url.clone())
                {
                    ensure!(visited.len() <= MAX_INDEX_PAGES, "it has over {MAX_INDEX_PAGES} folders");
                    pages.push((url, depth + 1));
                }
            }
        }
        Ok(listing)
    }

    /// Notes the address of a file, and returns the path that the file goes by.
    fn remember(&mut self, root: &Url, url: Url) -> String {
        let path = below(root, &url).unwrap_or_else(|| url.path().trim_start_matches('/').to_owned());
        let mut path = percent_decode_str(&path).decode_utf8_lossy().into_owned();
        // Addresses such as `download?id=1` differ only in what a path leaves out.
        if self.addresses.get(&path).is_some_and(|other| *other != url) {
            path = format!("{path}-{}", digest(url.as_str().as_bytes()));
        }
        self.addresses.insert(path.clone(), url);
        path
    }
}

impl Files for Http {
    async fn list(&mut self) -> Result<Listing> {
        if self.is_index {
            return self.list_index().await;
        }
        Ok([(self.remember(&self.url.join(".")?, self.url.clone()), None)].into())
    }

    async fn fetch(&mut self, path: &str, known: Option<&str>) -> Result<Fetched> {
        let response = self.get(&self.addresses[path], known).await?;
        let status = response.status();
        if status == StatusCode::NOT_MODIFIED {
            return Ok(Fetched::Unchanged);
        }
        if self.is_index && [StatusCode::NOT_FOUND, StatusCode::GONE].contains(&status) {
            return Ok(Fetched::Refused(format!("the server answered {status}")));
        }
        ensure!(status.is_success(), "the server answered {status}");
        let version = validator(response.headers());
        let bytes = download::body(response, MAX_FILE_BYTES).await?;
        Ok(bytes.map_or_else(Fetched::too_large, |bytes| Fetched::Content { bytes, version }))
    }

    fn name(&self, path: &str) -> String {
        percent_decode_str(&without_secrets(&self.addresses[path])).decode_utf8_lossy().into_owned()
    }
}

fn below(folder: &Url, url: &Url) -> Option<String> {
    url.path().strip_prefix(folder.path()).filter(|_| url.origin() == folder.origin()).map(str::to_owned)
}

fn text_of(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The ETag or time that the next request can be conditional on. Servers make both from a time in whole
/// seconds, so a file that has only just changed has neither.
fn validator(headers: &HeaderMap) -> Option<String> {
    let second =
        |name| Some(jiff::fmt::rfc2822::parse(text_of(headers, name)?).ok()?.timestamp().as_second());
    if second(header::DATE).zip(second(header::LAST_MODIFIED)).is_some_and(|(now, then)| now - then < 2) {
        return None;
    }
    let etag = text_of(headers, header::ETAG).map(|etag| format!("{ETAG}{etag}"));
    etag.or_else(|| text_of(headers, header::LAST_MODIFIED).map(|time| format!("{MODIFIED}{time}")))
}
