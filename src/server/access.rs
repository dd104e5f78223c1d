//! Who may use a route.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::{HeaderMap, StatusCode, header};
use perfsheriff_core::model::Secret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Refusal;

/// The secret of `serve.KEY`. Without one, its route is closed.
pub(super) fn configured<'a>(secret: &'a Secret, key: &str) -> Result<&'a str, Refusal> {
    let closed =
        || Refusal::new(StatusCode::FORBIDDEN, format!("this route is closed: `serve.{key}` is not set"));
    Some(secret.reveal()).filter(|secret| !secret.is_empty()).ok_or_else(closed)
}

pub(super) fn bearer_token(headers: &HeaderMap) -> Option<Vec<u8>> {
    credential(headers, "bearer").map(Vec::from)
}

/// The password that a browser asked for. Only routes that read may accept it, since a browser sends it along
/// with any site's requests.
pub(super) fn password(headers: &HeaderMap) -> Option<Vec<u8>> {
    let pair = BASE64.decode(credential(headers, "basic")?).ok()?;
    pair.splitn(2, |byte| *byte == b':').nth(1).map(Vec::from)
}

fn credential<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credential) =
        std::str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credential.trim())
}

/// Refuses the request unless the client has given `token`, which is the config's `serve.KEY`.
pub(super) fn require(given: Option<Vec<u8>>, token: &Secret, key: &str) -> Result<(), Refusal> {
    // Digests have one length, so not even the token's length shows in the time taken.
    let wanted = Sha256::digest(configured(token, key)?);
    if given.is_some_and(|given| Sha256::digest(given)[..].ct_eq(&wanted[..]).into()) {
        return Ok(());
    }
    let advice = format!("send `Authorization: Bearer` with the `serve.{key}`");
    Err(Refusal::new(StatusCode::UNAUTHORIZED, advice))
}
