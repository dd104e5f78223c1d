//! Reads branches from GitHub, from the tip down and no further than is needed.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use github::{Client, Page};
use perfsheriff_core::model::{DEFAULT_BRANCH, Position, Repo};
use perfsheriff_core::order::graph::{Graph, Node};
use tokio::time::{Instant, timeout_at};

use crate::state::exclusions::Tip;

/// With 100 commits a page, this is how far below a branch's tip GitHub is asked.
const MAX_PAGES: usize = 50;
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How far before a commit's time a walk must reach to be sure that the branch lacks the commit.
const SLACK_MICROSECONDS: i64 = 7 * 86_400_000_000;

/// The newest part of a branch.
pub(super) struct Walk {
    pub graph: Graph,
    pub tip: Tip,
    pub is_out_of_time: bool,
    /// The committer's time of the last commit read.
    reached: Position,
    next: Option<String>,
    pages: usize,
}

impl Walk {
    /// `None` for a branch without commits.
    pub fn begin(page: Page<Vec<Node>>) -> Option<Self> {
        let tip =
            page.items.first().map(|node| Tip { hash: node.hash.clone(), committed: node.committed })?;
        let graph = Graph::default();
        let mut walk =
            Self { graph, tip, is_out_of_time: false, reached: Position::MAX, next: None, pages: 0 };
        walk.add(page);
        Some(walk)
    }

    fn add(&mut self, page: Page<Vec<Node>>) {
        self.reached = page.items.last().map_or(Position::MIN, |node| node.committed);
        self.graph.extend(page.items);
        (self.next, self.pages) = (page.next, self.pages + 1);
    }

    /// Whether a commit at `position` would have been read by now, if the branch had it.
    pub fn has_passed(&self, position: Position) -> bool {
        self.next.is_none() || position.saturating_sub(SLACK_MICROSECONDS) > self.reached
    }
}

/// One tick's walks, so that no page is asked for twice.
pub(super) struct Walks<'a> {
    pub github: &'a Client,
    pub repo: &'a Repo,
    deadline: Instant,
    walks: HashMap<String, Option<Walk>>,
}

impl<'a> Walks<'a> {
    pub fn new(github: &'a Client, repo: &'a Repo) -> Self {
        Self { github, repo, deadline: Instant::now() + TIME_LIMIT, walks: HashMap::new() }
    }

    /// Starts the time limit afresh, so that other work of the tick does not count against GitHub.
    pub fn renew_deadline(&mut self) {
        self.deadline = Instant::now() + TIME_LIMIT;
    }

    /// The walk of a branch, read further while `is_lacking` holds. `None` if GitHub shows no such branch.
    pub async fn of(&mut self, branch: &str, is_lacking: impl Fn(&Walk) -> bool) -> Result<Option<&Walk>> {
        if !self.walks.contains_key(branch) {
            let first = timeout_at(self.deadline, self.first_page(branch)).await;
            let first = first.ok().context("GitHub did not answer in time")??;
            self.walks.insert(branch.to_owned(), first.and_then(Walk::begin));
        }
        let Some(Some(walk)) = self.walks.get_mut(branch) else { return Ok(None) };
        while !walk.is_out_of_time
            && let Some(next) = walk.next.clone().filter(|_| walk.pages < MAX_PAGES && is_lacking(walk))
        {
            match timeout_at(self.deadline, self.github.more_history(&next)).await {
                Ok(page) => walk.add(page?),
                Err(_) => walk.is_out_of_time = true,
            }
        }
        Ok(Some(walk))
    }

    async fn first_page(&self, branch: &str) -> github::Result<Option<Page<Vec<Node>>>> {
        match self.github.history(self.repo, Some(branch)).await? {
            // Runs that name no branch are taken to be on `main`, whatever the repository calls it.
            None if branch == DEFAULT_BRANCH => self.github.history(self.repo, None).await,
            first => Ok(first),
        }
    }
}
