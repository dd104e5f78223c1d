//! What must be equal for two runs to be comparable.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Run;

/// The machine of self-hosted runners that have no lasting names.
pub const SELF_HOSTED: &str = "self-hosted";

/// A digest of a [`Platform`]: the same in every database, so markers can hold it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PlatformId(pub String);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Platform {
    pub branch: String,
    pub machine: Option<String>,
    pub os: Option<String>,
    pub arch: Option<String>,
    pub config: BTreeMap<String, String>,
}

impl Platform {
    pub fn of(run: &Run) -> Self {
        Self {
            branch: run.branch.clone(),
            machine: run.machine.name.clone(),
            os: run.machine.os.clone(),
            arch: run.machine.arch.clone(),
            config: run.config.clone(),
        }
    }

    pub fn assign_to(self, run: &mut Run) {
        (run.branch, run.config) = (self.branch, self.config);
        (run.machine.name, run.machine.os, run.machine.arch) = (self.machine, self.os, self.arch);
    }

    pub fn without_machine(&self) -> Self {
        Self { machine: None, ..self.clone() }
    }

    pub fn id(&self) -> PlatformId {
        let facts = [&self.machine, &self.os, &self.arch].map(|fact| fact.as_deref().unwrap_or(""));
        let config = self.config.iter().flat_map(|(key, value)| [key.as_str(), value]);
        let mut digest = Sha256::new();
        for part in [self.branch.as_str()].into_iter().chain(facts).chain(config) {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        PlatformId(hex::encode(&digest.finalize()[..6]))
    }
}
