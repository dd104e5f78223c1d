//! The `[serve]` table of the config.

use formats::MAX_FILE_BYTES;
use perfsheriff_core::model::{Duration, Secret};
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The address and port to listen on.
    pub listen: String,
    /// What GitHub signs webhooks with. Without it, `/webhook` is closed.
    pub webhook_secret: Secret,
    /// The bearer token for uploads. Without it, `/runs` is closed.
    pub upload_token: Secret,
    /// The token for the report pages. Without it they are closed, unless public.
    pub report_token: Secret,
    /// Shows the report pages to anyone.
    pub public_report: bool,
    /// The most mebibytes that one upload may have, as it is sent.
    pub max_upload_mib: u64,
    /// How long a request's body may take to arrive.
    pub timeout: Duration,
    /// The least time from one tick's start to the next one's, however many webhooks come.
    pub min_interval: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8080".to_owned(),
            webhook_secret: Secret::default(),
            upload_token: Secret::default(),
            report_token: Secret::default(),
            public_report: false,
            max_upload_mib: 64,
            timeout: Duration::seconds(60),
            min_interval: Duration::seconds(5),
        }
    }
}

impl Settings {
    pub(super) fn validate(&self) -> Result<(), String> {
        let most = MAX_FILE_BYTES >> 20;
        if !(1..=most).contains(&self.max_upload_mib) {
            return Err(format!("`serve.max_upload_mib` must be from 1 to {most}"));
        }
        if self.timeout < Duration::seconds(1) {
            return Err("`serve.timeout` must be at least 1s".to_owned());
        }
        Ok(())
    }

    /// Each route that is closed, with the key that would open it.
    pub(crate) fn closed_routes(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let routes = [
            ("Webhooks", "webhook_secret", &self.webhook_secret, false),
            ("Uploads", "upload_token", &self.upload_token, false),
            ("Report pages", "report_token", &self.report_token, self.public_report),
        ];
        let closed =
            routes.into_iter().filter(|(_, _, secret, public)| secret.reveal().is_empty() && !public);
        closed.map(|(route, key, ..)| (route, key))
    }
}
