//! Everything that the fake remembers.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{ACTIONS_BOT, ACTIONS_TOKEN, BOT, INSTALLATION_ID, MAINTAINER, REPO, TOKEN};

pub struct State {
    pub site: Site,
    pub repos: Vec<Repo>,
    pub tokens: BTreeMap<String, Caller>,
    pub log: Vec<Logged>,
}

/// What all repositories share.
pub struct Site {
    /// The API's base, with its prefix if it has one.
    pub url: String,
    pub now: Timestamp,
    /// Logins in lower case.
    pub users: BTreeSet<String>,
    /// The repository-wide comment list and reactions answer 404.
    pub emulator_gaps: bool,
    /// The App's installations, by the owner whose repositories they reach.
    pub installations: BTreeMap<String, u64>,
    last_id: u64,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub login: String,
    pub kind: Credential,
}

#[derive(Clone, Debug)]
pub enum Credential {
    Anonymous,
    Personal {
        scopes: String,
    },
    Actions {
        repo: String,
    },
    Installation {
        expires: Timestamp,
        owner: String,
    },
    AppJwt,
    /// The test, acting as a person.
    Browser,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Logged {
    pub method: String,
    /// Without the prefix and the query.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// 0 when no reply arrived.
    pub status: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    None,
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
}

#[derive(Default)]
pub struct Repo {
    pub id: u64,
    pub name: String,
    /// What it was called before a rename.
    pub former_name: Option<String>,
    pub private: bool,
    pub issues_disabled: bool,
    /// By login in lower case.
    pub roles: BTreeMap<String, Role>,
    pub labels: Vec<Label>,
    /// Pull requests too.
    pub issues: BTreeMap<u64, Issue>,
    pub gone: BTreeMap<u64, Gone>,
    /// Parents before children.
    pub commits: Vec<Commit>,
    pub branches: BTreeMap<String, String>,
    /// State that a route file keeps to itself, by type: `extras.get_or_insert_default::<Runs>()`.
    pub extras: http::Extensions,
}

pub const DEFAULT_BRANCH: &str = "main";

pub enum Gone {
    Deleted,
    Transferred { repo_id: u64, number: u64 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub id: u64,
    pub name: String,
    pub color: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Issue {
    pub id: u64,
    pub number: u64,
    /// `None` for a deleted account.
    pub user: Option<String>,
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub milestone: Option<u64>,
    pub locked: bool,
    pub state_reason: Option<String>,
    pub closed_by: Option<String>,
    pub closed_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub comments: Vec<Comment>,
    pub events: Vec<Event>,
    /// One entry for each time the bot's text notified a user or team, in lower case and without the `@`.
    pub notified: Vec<String>,
    /// The issues, as `owner/repo#N`, on which the bot's text here left a backlink.
    pub backlinks: BTreeSet<String>,
    pub pull: Option<Pull>,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub id: u64,
    pub user: Option<String>,
    pub body: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub reactions: Vec<Reaction>,
    /// Written by the bot, and not yet read by the test.
    pub unread: bool,
}

#[derive(Clone, Debug)]
pub struct Reaction {
    pub id: u64,
    pub user: String,
    pub content: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub id: u64,
    pub kind: &'static str,
    pub actor: String,
    pub created_at: Timestamp,
    /// The fields that only this kind has, such as `label`.
    pub detail: serde_json::Value,
}

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub head: String,
    pub base: String,
    /// The commit that merged it.
    pub merged_as: Option<String>,
    pub commits: usize,
    /// The repository of its head, if that is a fork.
    pub fork: Option<String>,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub sha: String,
    pub parents: Vec<String>,
    pub message: String,
    /// `None` when the address belongs to no account.
    pub author: Option<String>,
    pub time: Timestamp,
    pub files: Vec<String>,
}

impl State {
    pub fn new(url: String) -> Self {
        let users = [BOT, MAINTAINER].map(String::from).into();
        let site = Site {
            url,
            now: whole_seconds(Timestamp::now()),
            users,
            emulator_gaps: false,
            installations: [("acme".into(), INSTALLATION_ID)].into(),
            last_id: 5000,
        };
        let personal =
            Caller { login: BOT.into(), kind: Credential::Personal { scopes: "repo, read:org".into() } };
        let actions = Caller { login: ACTIONS_BOT.into(), kind: Credential::Actions { repo: REPO.into() } };
        let tokens = [(TOKEN.into(), personal), (ACTIONS_TOKEN.into(), actions)].into();
        Self { site, repos: Vec::new(), tokens, log: Vec::new() }
    }

    /// The repository of that name, created if it is new.
    pub fn repo(&mut self, name: &str) -> &mut Repo {
        let known = self.repos.iter().position(|repo| repo.answers_to(name));
        let index = known.unwrap_or_else(|| {
            let roles = [(BOT.into(), Role::Write), (MAINTAINER.into(), Role::Admin)].into();
            self.repos.push(Repo { id: self.site.next_id(), name: name.into(), roles, ..Repo::default() });
            self.repos.len() - 1
        });
        &mut self.repos[index]
    }
}

impl Site {
    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}

impl Logged {
    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }
}

impl Repo {
    pub fn answers_to(&self, name: &str) -> bool {
        self.former_name.iter().chain([&self.name]).any(|own| same_name(own, name))
    }

    pub fn owner(&self) -> &str {
        self.name.split_once('/').unwrap().0
    }

    pub fn role(&self, login: &str) -> Role {
        let default = match (login.ends_with("[bot]"), self.private) {
            (true, _) => Role::Write,
            (false, true) => Role::None,
            (false, false) => Role::Read,
        };
        self.roles.get(&login.to_lowercase()).copied().unwrap_or(default)
    }

    pub fn next_number(&self) -> u64 {
        self.issues.keys().next_back().max(self.gone.keys().next_back()).map_or(1, |last| last + 1)
    }

    pub fn label(&self, name: &str) -> Option<&Label> {
        self.labels.iter().find(|label| same_name(&label.name, name))
    }

    /// The number of the issue that holds a comment, and the comment's place in it.
    pub fn find_comment(&self, id: u64) -> Option<(u64, usize)> {
        self.issues
            .values()
            .find_map(|issue| Some((issue.number, issue.comments.iter().position(|c| c.id == id)?)))
    }
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    pub fn state(&self) -> &'static str {
        if self.is_open() { "open" } else { "closed" }
    }

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| same_name(label, name))
    }

    /// How often the bot notified `user` or `org/team` here.
    pub fn mentions(&self, name: &str) -> usize {
        self.notified.iter().filter(|notified| same_name(notified, name)).count()
    }

    pub fn record(&mut self, site: &mut Site, actor: &str, kind: &'static str, detail: serde_json::Value) {
        self.events.push(Event {
            id: site.next_id(),
            kind,
            actor: actor.into(),
            created_at: site.now,
            detail,
        });
        self.updated_at = site.now;
    }
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

pub fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap()
}
