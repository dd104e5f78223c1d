//! The small records that a tick keeps about incidents and tickets.

use jiff::Timestamp;
use perfsheriff_core::model::{Change, ChangeId, IncidentId, IssueRef, PlatformId, TicketId};
use perfsheriff_core::outbox::Thread;
use perfsheriff_core::triage::phases::Phases;
use serde::{Deserialize, Serialize};
use store::Record;

/// A thread that is to be read whole, for commands and for the bot's earlier replies.
#[derive(Serialize, Deserialize)]
pub struct Unread(pub IssueRef);

impl Record for Unread {
    const KIND: &'static str = "unread";

    fn key(&self) -> String {
        self.0.key()
    }
}

/// An incident that is to be triaged again at a set time.
#[derive(Serialize, Deserialize)]
pub struct Alarm {
    pub incident: IncidentId,
    pub at: Timestamp,
}

impl Record for Alarm {
    const KIND: &'static str = "alarm";

    fn key(&self) -> String {
        format!("{} {}", self.incident.0, self.at)
    }

    fn rank(&self) -> i64 {
        self.at.as_second()
    }
}

/// A ticket that has been told of an issue in the opposite direction.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub from: TicketId,
    pub to: IssueRef,
}

impl Record for Link {
    const KIND: &'static str = "link";

    fn key(&self) -> String {
        format!("{} {}", self.from.0, self.to.key())
    }
}

/// A change of whose verdict, or loss of it, the detector has yet to hear.
#[derive(Serialize, Deserialize)]
pub struct NewVerdict {
    pub platform: PlatformId,
    pub change: Change,
    /// Its phases say from where on the verdict holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incident: Option<IncidentId>,
}

impl NewVerdict {
    pub fn of(change: &Change, incident: &IncidentId) -> Self {
        Self { platform: change.platform.id(), change: change.clone(), incident: Some(incident.clone()) }
    }
}

impl Record for NewVerdict {
    const KIND: &'static str = "new-verdict";

    fn key(&self) -> String {
        self.change.id.0.clone()
    }
}

/// An incident's changes on one platform, for which the detector has yet to go through its phases.
#[derive(Serialize, Deserialize)]
pub struct NewPhases {
    pub incident: IncidentId,
    pub platform: PlatformId,
    pub changes: Vec<ChangeId>,
    /// Makes the record differ from one of earlier phases, which detection may be about to delete.
    pub phases: Phases,
}

impl Record for NewPhases {
    const KIND: &'static str = "new-phases";

    fn key(&self) -> String {
        format!("{} {}", self.incident.0, self.platform.0)
    }
}

/// The logins under which the bot has written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Logins(pub Vec<String>);

impl Logins {
    pub fn include(&self, login: Option<&str>) -> bool {
        login.is_some_and(|login| self.0.iter().any(|own| own.eq_ignore_ascii_case(login)))
    }

    /// Says whether the login was new.
    pub fn add(&mut self, login: &str) -> bool {
        let is_new = !self.include(Some(login));
        if is_new {
            self.0.push(login.to_owned());
        }
        is_new
    }
}

impl Record for Logins {
    const KIND: &'static str = "logins";
}

/// A new regression that the bot is to bisect by itself.
#[derive(Serialize, Deserialize)]
pub struct BisectionWanted {
    pub incident: IncidentId,
    pub filed: Option<i64>,
}

impl Record for BisectionWanted {
    const KIND: &'static str = "bisection-wanted";

    fn key(&self) -> String {
        self.incident.0.clone()
    }

    fn rank(&self) -> i64 {
        self.filed.unwrap_or_default()
    }
}

/// The `Note::effect` of a reply. Its marker is lost if the thread is locked, or if the reply or
/// its issue is deleted.
#[derive(Serialize, Deserialize)]
pub struct JournaledReceipt {
    pub thread: Thread,
    pub receipt: serde_json::Value,
}

impl super::journal::Entry for JournaledReceipt {
    const KIND: &'static str = "receipt";
}
