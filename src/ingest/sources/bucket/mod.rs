//! The `bucket` source: objects in S3, Azure Blob Storage or Google Cloud Storage.

mod credentials;
mod keys;

use std::collections::HashMap;
use std::fmt::Display;

use anyhow::{Context, Result, anyhow};
use formats::MAX_FILE_BYTES;
use futures_util::TryStreamExt;
use itertools::Itertools;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, RetryConfig};
use percent_encoding::percent_decode_str;
use regex::regex;

use super::files::{Fetched, Files, Listing};
use crate::config::sources::{Settings, without_secrets};

const ANONYMOUS: &str = "with no credential and no `cloud_identity`, the request went unsigned";
const UNREACHABLE_KEY: &str = "its key starts with `/`, or has `.` or `..` for a folder, or holds a control \
     character, so it cannot be asked for: store it under another";

pub(super) struct Bucket {
    store: Box<dyn ObjectStore>,
    is_anonymous: bool,
    url: String,
    prefix: Path,
    /// The key of each listed file, by its path.
    keys: HashMap<String, String>,
}

/// The three builders have the same methods, but no trait for them.
macro_rules! build {
    ($builder:ty, $url:expr, $options:expr) => {{
        let credentials::Options { pairs, is_anonymous } = $options;
        let retry = RetryConfig { max_retries: 2, ..RetryConfig::default() };
        let builder = <$builder>::new().with_url($url.as_str()).with_retry(retry);
        let builder =
            pairs.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value));
        let store = builder.with_http_connector(keys::Connector).build().map_err(explain)?;
        (Box::new(store) as Box<dyn ObjectStore>, is_anonymous)
    }};
}

impl Bucket {
    pub fn open(source: &Settings) -> Result<Self> {
        let url = source.address().context("`url` is no address")?;
        let variables: Vec<(String, String)> = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let (store, is_anonymous) = match url.scheme() {
            "s3" => build!(AmazonS3Builder, url, credentials::S3.options(source, &variables)?),
            "az" => build!(MicrosoftAzureBuilder, url, credentials::AZURE.options(source, &variables)?),
            _ => build!(GoogleCloudStorageBuilder, url, credentials::GOOGLE.options(source, &variables)?),
        };
        let prefix = percent_decode_str(url.path()).decode_utf8_lossy();
        Ok(Self {
            store,
            is_anonymous,
            url: without_secrets(&url).trim_end_matches('/').to_owned(),
            prefix: keys::location_of(prefix.trim_matches('/')).context(UNREACHABLE_KEY)?,
            keys: HashMap::new(),
        })
    }
}

fn explain_listing(error: impl Display, is_anonymous: bool) -> anyhow::Error {
    let error = explain(error);
    let is_refusal = ["401", "403"].iter().any(|code| error.to_string().contains(&format!(": {code} ")));
    if is_anonymous && is_refusal { error.context(ANONYMOUS) } else { error }
}

/// The error on one line, without the query of any address in it, which may hold a signature.
fn explain(error: impl Display) -> anyhow::Error {
    let line = error.to_string().replace(['\r', '\n'], " ");
    anyhow!("{}", regex!(r"(://[^\s?]*)\?[^\s)]*").replace_all(&line, "$1"))
}

impl Files for Bucket {
    async fn list(&mut self) -> Result<Listing> {
        let (mut objects, mut versions) = (self.store.list(Some(&self.prefix)), Vec::new());
        while let Some(object) =
            objects.try_next().await.map_err(|error| explain_listing(error, self.is_anonymous))?
        {
            let version = object.e_tag.unwrap_or_else(|| format!("{} {}", object.size, object.last_modified));
            versions.push((keys::listed(&object.location), version));
        }
        // Such keys stand for folders.
        versions.retain(|(key, _)| !key.ends_with('/'));
        versions.sort_by_key(|(key, _)| key.starts_with('/') || key.contains("//"));
        let mut listing = Listing::new();
        for (key, version) in versions {
            let below = key.strip_prefix(&format!("{}/", self.prefix)).unwrap_or(&key);
            let below = below.replace(|letter: char| letter.is_ascii_control(), "?");
            // `a//b` is read as `a/b`, so that patterns match it, unless the bucket has both.
            let plain = below.split('/').filter(|part| !part.is_empty()).join("/");
            let path = if listing.contains_key(&plain) { below } else { plain };
            listing.insert(path.clone(), Some(version));
            self.keys.insert(path, key);
        }
        Ok(listing)
    }

    async fn fetch(&mut self, path: &str, _known: Option<&str>) -> Result<Fetched> {
        let Some(location) = keys::location_of(&self.keys[path]) else {
            return Ok(Fetched::Refused(UNREACHABLE_KEY.to_owned()));
        };
        let object = match self.store.get_opts(&location, GetOptions::default()).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(Fetched::Unchanged),
            other => other.map_err(explain)?,
        };
        if object.meta.size > MAX_FILE_BYTES {
            return Ok(Fetched::too_large());
        }
        Ok(Fetched::Content { bytes: object.bytes().await.map_err(explain)?.into(), version: None })
    }

    fn name(&self, path: &str) -> String {
        format!("{}/{path}", self.url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_says_when_the_request_went_unsigned() {
        let refusal = "Server returned non-2xx status code: 403 Forbidden: ";
        assert_eq!(explain_listing(refusal, true).to_string(), ANONYMOUS);
        assert_eq!(explain_listing(refusal, false).to_string(), refusal);
    }

    #[test]
    fn a_signature_stays_out_of_messages() {
        let error = explain("Error performing GET https://a.example/c?sv=1&sig=secret in 2s");
        assert_eq!(error.to_string(), "Error performing GET https://a.example/c in 2s");
    }
}
