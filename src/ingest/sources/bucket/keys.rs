//! Keys that a bucket allows and `object_store` does not: with `//`, `.`, `..` or a control character.
//!
//! One such key makes `object_store` fail a whole listing. So it gets each listing with those keys
//! written in hex, and [`listed`] reads them back.

use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::path::{Path, PathPart};
use regex::{Captures, regex};

const IN_HEX: &str = "perfsheriff-key-in-hex/";

/// The key of an object in a listing.
pub(super) fn listed(location: &Path) -> String {
    let bytes = location.as_ref().strip_prefix(IN_HEX).and_then(|digits| hex::decode(digits).ok());
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_else(|| location.to_string())
}

/// The location that asks for exactly that key, if there is one. Unlike parsing, joining keeps a `//`.
pub(super) fn location_of(key: &str) -> Option<Path> {
    let join = |path: Path, part| Some(path.join(PathPart::parse(part).ok()?));
    key.split('/').try_fold(Path::default(), join).filter(|path| path.as_ref() == key)
}

#[derive(Debug)]
pub(super) struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Client(ReqwestConnector::default().connect(options)?)))
    }
}

#[derive(Debug)]
struct Client(HttpClient);

#[async_trait::async_trait]
impl HttpService for Client {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut query = request.uri().query().unwrap_or_default().split('&');
        let is_listing = query.any(|pair| ["list-type=2", "comp=list"].contains(&pair));
        let response = self.0.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let listing = with_odd_keys_in_hex(&String::from_utf8_lossy(&body.bytes().await?));
        Ok(HttpResponse::from_parts(head, listing.into()))
    }
}

/// S3 and Google call a key `Key`, and Azure `Name`.
fn with_odd_keys_in_hex(listing: &str) -> String {
    let rewrite = |found: &Captures<'_>| match quick_xml::escape::unescape(&found[2]) {
        Ok(key) if Path::parse(&key).is_ok_and(|path| path.as_ref() == key) => found[0].to_owned(),
        key => format!("<{}>{IN_HEX}{}", &found[1], hex::encode(key.as_deref().unwrap_or(&found[2]))),
    };
    regex!("<(Key|Name)>([^<]+)").replace_all(listing, rewrite).into_owned()
}
