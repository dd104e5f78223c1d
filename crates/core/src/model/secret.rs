//! Tokens, keys and passwords, which must not reach a log.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

/// It has neither `Display` nor `Serialize`, and `Debug` hides its text.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Secret(SecretString);

impl Secret {
    pub fn reveal(&self) -> &str {
        self.0.expose_secret()
    }
}

impl<T: AsRef<str>> From<T> for Secret {
    /// Drops the line break that comes along from a file of secrets.
    fn from(text: T) -> Self {
        Self(text.as_ref().trim().into())
    }
}

/// For comparing configs. It does not take constant time, so it must not check what a client sent.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.reveal() == other.reveal()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_trimmed_and_never_printed() {
        let secret: Secret = serde_json::from_str(r#"" horse\n""#).unwrap();
        assert_eq!(secret.reveal(), "horse");
        assert!(!format!("{secret:?} {secret:#?}").contains("horse"));
    }
}
