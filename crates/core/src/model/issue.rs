//! Repositories and issues, as values.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// `owner/name`, safe to put in a URL. GitHub ignores letter case, and so does `==`.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repo(String);

impl Repo {
    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// The name in lower case.
    pub fn key(&self) -> String {
        self.0.to_ascii_lowercase()
    }

    pub fn issue(&self, number: u64) -> IssueRef {
        IssueRef { repo: self.clone(), number }
    }

    /// Stands in where a dry run or a replay has no repository.
    pub fn placeholder() -> Self {
        Self("owner/repo".to_owned())
    }
}

impl PartialEq for Repo {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl FromStr for Repo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |part: &str| {
            part.chars().any(|letter| letter != '.')
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        match text.trim().split_once('/') {
            Some((owner, name)) if is_name(owner) && is_name(name) => Ok(Self(text.trim().to_owned())),
            _ => Err("a repository is written `owner/name`".to_owned()),
        }
    }
}

impl TryFrom<String> for Repo {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Repo> for String {
    fn from(repo: Repo) -> Self {
        repo.0
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// An issue or a pull request. It displays as `owner/name#12`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IssueRef {
    pub repo: Repo,
    pub number: u64,
}

impl IssueRef {
    pub fn key(&self) -> String {
        format!("{}#{}", self.repo.key(), self.number)
    }

    /// The shortest reference to this issue from an issue of `repo`.
    pub fn seen_from(&self, repo: &Repo) -> String {
        if self.repo == *repo { format!("#{}", self.number) } else { self.to_string() }
    }
}

impl fmt::Display for IssueRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.repo, self.number)
    }
}

/// An issue as GitHub has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub at: IssueRef,
    pub title: String,
    pub body: String,
    /// `None` for a deleted account.
    pub author: Option<String>,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub open: bool,
    pub locked: bool,
    pub has_milestone: bool,
    pub is_pull_request: bool,
    /// How many comments it has, if GitHub says.
    pub comments: Option<u64>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub id: u64,
    pub issue: IssueRef,
    pub body: String,
    pub author: Option<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    /// Six hex digits.
    pub color: String,
    pub description: String,
}

/// Why an issue is closed, as GitHub shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CloseReason {
    Completed,
    NotPlanned,
    Duplicate,
}

/// What to change in an issue; the rest stays.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct IssueEdit {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// `open` or `closed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_reason: Option<CloseReason>,
}
