//! A bucket's options, and whether they hold anything to sign requests with.

use std::str::FromStr;

use anyhow::{Result, bail};

use crate::config::sources::Settings;

/// Options by their names in `object_store`. Each inner list is one whole credential.
pub(super) struct Cloud {
    prefix: &'static str,
    /// The credentials that only a user sets.
    keys: &'static [&'static [&'static str]],
    /// The credentials that a cluster may put in any pod's environment. They count only in the config's
    /// `options`.
    identities: &'static [&'static [&'static str]],
}

pub(super) const S3: Cloud = Cloud {
    prefix: "AWS_",
    // Either half, so that a missing one is reported.
    keys: &[&["access_key_id"], &["secret_access_key"]],
    identities: &[
        &["aws_web_identity_token_file", "aws_role_arn"],
        &["aws_container_credentials_relative_uri"],
        &["aws_container_credentials_full_uri", "aws_container_authorization_token_file"],
    ],
};

pub(super) const AZURE: Cloud = Cloud {
    prefix: "AZURE_",
    keys: &[
        &["access_key"],
        &["sas_key"],
        &["token"],
        &["client_id", "client_secret", "tenant_id"],
        &["use_azure_cli"],
        &["use_emulator"],
        &["credential_type"],
    ],
    identities: &[
        &["client_id", "federated_token_file", "tenant_id"],
        &[
            "fabric_token_service_url",
            "fabric_workload_host",
            "fabric_session_token",
            "fabric_cluster_identifier",
        ],
    ],
};

pub(super) const GOOGLE: Cloud = Cloud {
    prefix: "GOOGLE_",
    keys: &[&["service_account"], &["service_account_key"], &["application_credentials"], &["bearer_token"]],
    identities: &[],
};

/// Values with which a switch or `credential_type` leaves signing to the metadata service.
const NO_CREDENTIAL: [&str; 7] = ["false", "0", "off", "no", "n", "auto", "managed_identity"];

pub(super) struct Options<Key> {
    pub pairs: Vec<(Key, String)>,
    /// Whether requests go unsigned for want of a credential.
    pub is_anonymous: bool,
}

impl Cloud {
    /// The cloud's variables, then the config's options. Without a credential, requests go unsigned:
    /// left alone, `object_store` would ask the cloud's metadata service for an identity.
    pub fn options<Key: FromStr + PartialEq>(
        &self,
        source: &Settings,
        variables: &[(String, String)],
    ) -> Result<Options<Key>> {
        let known = |name: &str, value: &str| Some((key(name)?, value.trim().to_owned()));
        let timeout = format!("{}ms", source.timeout.to_std().as_millis());
        let mut pairs: Vec<(Key, String)> = Vec::from_iter(known("timeout", &timeout));
        let is_set = |(name, value): &&(String, String)| name.starts_with(self.prefix) && !value.is_empty();
        pairs.extend(variables.iter().filter(is_set).filter_map(|(name, value)| known(name, value)));
        let first_of_config = pairs.len();
        for (name, value) in source.options.iter().flatten() {
            let Some(pair) = known(name, value) else { bail!("this kind of bucket has no option `{name}`") };
            pairs.push(pair);
        }
        let is_anonymous = source.cloud_identity != Some(true)
            && !holds_any(&pairs, self.keys)
            && !holds_any(&pairs[first_of_config..], self.identities);
        pairs.extend(known("skip_signature", "true").filter(|_| is_anonymous));
        Ok(Options { pairs, is_anonymous })
    }
}

/// Parses an option's name. It also takes the names that Azure's own command line reads.
fn key<Key: FromStr>(name: &str) -> Option<Key> {
    match name.to_lowercase().as_str() {
        "azure_storage_key" => "access_key",
        "azure_storage_account" => "account_name",
        other => other,
    }
    .parse()
    .ok()
}

fn holds_any<Key: FromStr + PartialEq>(pairs: &[(Key, String)], credentials: &[&[&str]]) -> bool {
    let holds = |name: &&str| {
        let last = pairs.iter().rfind(|(given, _)| key::<Key>(name).as_ref() == Some(given));
        last.is_some_and(|(_, value)| !NO_CREDENTIAL.contains(&value.to_lowercase().as_str()))
    };
    credentials.iter().any(|names| names.iter().all(holds))
}

#[cfg(test)]
mod tests {
    use object_store::aws::AmazonS3ConfigKey;
    use object_store::azure::AzureConfigKey;
    use object_store::gcp::GoogleConfigKey;

    use super::*;
    use crate::config::sources::Kind;

    fn every_credential_signs<Key: FromStr + PartialEq>(cloud: &Cloud) {
        let is_anonymous = |source: &Settings| cloud.options::<Key>(source, &[]).unwrap().is_anonymous;
        let bare = Settings::of(Kind::Bucket);
        for names in cloud.keys.iter().chain(cloud.identities) {
            let given = |names: &[&str]| {
                let options = names.iter().map(|name| ((*name).to_owned(), "true".to_owned())).collect();
                Settings { options: Some(options), ..bare.clone() }
            };
            assert!(!is_anonymous(&given(names)) && is_anonymous(&given(&names[1..])), "{names:?}");
        }
        assert!(!is_anonymous(&Settings { cloud_identity: Some(true), ..bare }));
    }

    #[test]
    fn a_whole_credential_signs_and_a_part_of_one_does_not() {
        every_credential_signs::<AmazonS3ConfigKey>(&S3);
        every_credential_signs::<AzureConfigKey>(&AZURE);
        every_credential_signs::<GoogleConfigKey>(&GOOGLE);
    }

    #[test]
    fn the_clouds_identity_is_not_asked_for_by_the_environment_alone() {
        let (source, set) =
            (Settings::of(Kind::Bucket), |name: &str, value: &str| [(name.into(), value.into())]);
        let task = set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/task");
        assert!(S3.options::<AmazonS3ConfigKey>(&source, &task).unwrap().is_anonymous);
        for variable in [set("AZURE_USE_AZURE_CLI", "False"), set("AZURE_CREDENTIAL_TYPE", "auto")] {
            assert!(AZURE.options::<AzureConfigKey>(&source, &variable).unwrap().is_anonymous);
        }
    }
}
