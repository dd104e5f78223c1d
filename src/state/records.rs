//! How incidents and tickets are stored, and the small records that a tick keeps about them.

use jiff::Timestamp;
use perfsheriff_core::model::{Change, ChangeId, Incident, IncidentId, IssueRef, PlatformId};
use serde::{Deserialize, Serialize};
use store::Record;

/// Which incident a change is in.
#[derive(Serialize, Deserialize)]
pub struct Membership {
    pub change: ChangeId,
    pub incident: IncidentId,
}

impl Record for Membership {
    const KIND: &'static str = "membership";

    fn key(&self) -> String {
        self.change.0.clone()
    }
}

/// Which ticket an issue is, or was before a transfer.
#[derive(Serialize, Deserialize)]
pub struct IssueOwner {
    pub issue: IssueRef,
    pub ticket: String,
}

impl Record for IssueOwner {
    const KIND: &'static str = "issue-owner";

    fn key(&self) -> String {
        self.issue.key()
    }
}

/// A thread that is to be read whole, for commands and for the bot's earlier replies.
#[derive(Serialize, Deserialize)]
pub struct Unread(pub IssueRef);

impl Record for Unread {
    const KIND: &'static str = "unread";

    fn key(&self) -> String {
        self.0.key()
    }
}

/// An incident that is to be triaged again. One that waits for an issue keeps this until it has one.
#[derive(Serialize, Deserialize)]
pub struct NeedsTriage {
    pub incident: IncidentId,
    /// Render its issue again even if it reports the same facts.
    pub refresh: bool,
}

impl Record for NeedsTriage {
    const KIND: &'static str = "attention";

    fn key(&self) -> String {
        self.incident.0.clone()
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
    pub from: String,
    pub to: IssueRef,
}

impl Record for Link {
    const KIND: &'static str = "link";

    fn key(&self) -> String {
        format!("{} {}", self.from, self.to.key())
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

/// The last `sequence` and `filed` that an incident got.
#[derive(Default, Serialize, Deserialize)]
pub struct Counters {
    pub incidents: i64,
    pub filed: i64,
}

impl Counters {
    /// The id is random, so that it means the same in every database that meets it in a marker.
    pub fn new_incident(&mut self) -> Incident {
        self.incidents += 1;
        let id = IncidentId(uuid::Uuid::new_v4().simple().to_string());
        Incident { id, sequence: self.incidents, ..Incident::default() }
    }

    pub fn next_filed(&mut self) -> i64 {
        self.filed += 1;
        self.filed
    }
}

impl Record for Counters {
    const KIND: &'static str = "counters";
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
