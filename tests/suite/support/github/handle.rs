//! The test's side of the fake: arranging it, and seeing what the bot did.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::oneshot;

use super::server::{self, Shared};
use super::state::{Caller, Comment, Credential, DEFAULT_BRANCH, Issue, Logged, Repo, whole_seconds};
use super::{Commit, MAINTAINER, Person, REPO, Role};

/// A handle on the server and on one of its repositories. The server stops with its last handle.
#[derive(Clone)]
pub struct FakeGitHub {
    pub(super) shared: Arc<Shared>,
    pub(super) repo: String,
    _running: Arc<oneshot::Sender<()>>,
}

/// A place in the request log.
#[derive(Clone, Copy, Default)]
pub struct Mark(usize);

impl FakeGitHub {
    pub fn start() -> Self {
        Self::start_under("")
    }

    /// Serves under `/api/v3` only, as Enterprise Server does.
    pub fn start_enterprise() -> Self {
        Self::start_under("/api/v3")
    }

    fn start_under(prefix: &'static str) -> Self {
        let (shared, stop) = server::start(prefix);
        shared.state().repo(REPO);
        Self { shared, repo: REPO.into(), _running: Arc::new(stop) }
    }

    /// The API's base URL, with no slash at its end.
    pub fn url(&self) -> String {
        self.shared.state().site.url.clone()
    }

    /// A handle on another repository, which is created if it is new.
    pub fn repo(&self, name: &str) -> Self {
        self.shared.state().repo(name);
        Self { repo: name.into(), ..self.clone() }
    }

    /// Reads or changes what no other method reaches. `access` must not use the fake.
    pub fn with_repo<T>(&self, access: impl FnOnce(&mut Repo) -> T) -> T {
        access(self.shared.state().repo(&self.repo))
    }

    /// The clock starts at the real time, and stands still unless the test moves it.
    pub fn now(&self) -> Timestamp {
        self.shared.state().site.now
    }

    pub fn set_time(&self, time: Timestamp) {
        self.shared.state().site.now = whole_seconds(time);
    }

    pub fn advance(&self, by: SignedDuration) {
        self.set_time(self.now() + by);
    }

    /// Leaves the lower ids to issues and comments that the test puts in by itself.
    pub fn skip_ids_below(&self, id: u64) {
        let site = &mut self.shared.state().site;
        while site.next_id() < id {}
    }

    /// Makes the repository-wide comment list and reactions answer 404, as the emulator does.
    pub fn imitate_emulator(&self) {
        self.shared.state().site.emulator_gaps = true;
    }

    pub fn add_personal_token(&self, token: &str, login: &str, scopes: &str) {
        self.person(login);
        let caller = Caller { login: login.into(), kind: Credential::Personal { scopes: scopes.into() } };
        self.shared.state().tokens.insert(token.into(), caller);
    }

    /// Someone with an account, who can only read unless granted a role.
    pub fn person(&self, login: &str) -> Person {
        self.shared.state().site.users.insert(login.to_lowercase());
        Person { github: self.clone(), login: login.into() }
    }

    pub fn maintainer(&self) -> Person {
        self.person(MAINTAINER)
    }

    /// Gives a person, or a bot, a role in this repository.
    pub fn grant(&self, login: &str, role: Role) -> Person {
        self.with_repo(|repo| repo.roles.insert(login.to_lowercase(), role));
        self.person(login)
    }

    /// Adds a commit as it is given, on no branch. Add parents before their children.
    pub fn add_commit(&self, commit: Commit) {
        self.with_repo(|repo| repo.commits.push(commit));
    }

    pub fn set_branch(&self, branch: &str, sha: &str) {
        self.with_repo(|repo| repo.branches.insert(branch.into(), sha.into()));
    }

    /// Adds a commit on top of the default branch.
    pub fn push(&self, mut commit: Commit) {
        let tip = self.with_repo(|repo| repo.branches.insert(DEFAULT_BRANCH.into(), commit.sha.clone()));
        commit.parents.splice(0..0, tip);
        self.add_commit(commit);
    }

    /// Open and closed issues by number, without pull requests.
    pub fn issues(&self) -> Vec<Issue> {
        self.with_repo(|repo| repo.issues.values().filter(|issue| issue.pull.is_none()).cloned().collect())
    }

    /// An issue or a pull request.
    #[track_caller]
    pub fn issue(&self, number: u64) -> Issue {
        self.with_repo(|repo| repo.issues.get(&number).cloned()).expect("the issue exists")
    }

    #[track_caller]
    pub fn comment(&self, id: u64) -> Comment {
        let find =
            |repo: &mut Repo| repo.find_comment(id).map(|(n, index)| repo.issues[&n].comments[index].clone());
        self.with_repo(find).expect("the comment exists")
    }

    /// The reactions to a comment, such as `eyes`.
    pub fn reactions(&self, comment: u64) -> Vec<String> {
        self.comment(comment).reactions.into_iter().map(|reaction| reaction.content).collect()
    }

    /// The oldest of the bot's comments on an issue that the test has not read yet.
    #[track_caller]
    pub fn next_comment(&self, number: u64) -> String {
        let body = self.with_repo(|repo| {
            let comment = repo.issues.get_mut(&number)?.comments.iter_mut().find(|comment| comment.unread)?;
            comment.unread = false;
            Some(comment.body.clone())
        });
        let Some(body) = body else { panic!("the bot left no further comment on {}#{number}", self.repo) };
        body
    }

    /// Fails if the bot wrote a comment, in any repository, that the test has not read.
    #[track_caller]
    pub fn assert_all_read(&self) {
        let mut unread = String::new();
        for repo in &self.shared.state().repos {
            for issue in repo.issues.values() {
                for comment in issue.comments.iter().filter(|comment| comment.unread) {
                    unread += &format!("\n--- {}#{}\n{}", repo.name, issue.number, comment.body);
                }
            }
        }
        assert!(unread.is_empty(), "unread comments:{unread}");
    }

    pub fn mark(&self) -> Mark {
        Mark(self.shared.state().log.len())
    }

    pub fn requests(&self) -> Vec<Logged> {
        self.requests_since(Mark::default())
    }

    pub fn requests_since(&self, mark: Mark) -> Vec<Logged> {
        self.shared.state().log[mark.0..].to_vec()
    }

    /// Attempted writes, as `METHOD /path`.
    pub fn writes_since(&self, mark: Mark) -> Vec<String> {
        let writes = self.requests_since(mark).into_iter().filter(Logged::is_write);
        writes.map(|write| format!("{} {}", write.method, write.path)).collect()
    }
}
