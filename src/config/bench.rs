//! The `[bench]` table of the config: how to build and launch the benchmarks at a commit.

use std::path::{Component, Path, PathBuf};

use perfsheriff_core::compare::Checkpoints;
use perfsheriff_core::model::Duration;
use serde::{Deserialize, Serialize};

/// The most launches a side that the config or a request may ask for.
pub const MAX_LAUNCHES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Builds one side, once, in its worktree.
    pub build: Option<String>,
    /// Launches the harness once.
    pub run: Option<String>,
    /// The file or folder of the worktree that a launch writes its results to.
    pub results: Option<PathBuf>,
    /// Writes a profile of one side to `$PERFSHERIFF_OUT`.
    pub profile: Option<String>,
    /// How a comment's code block is run; without it, code blocks are refused.
    pub code: Option<Code>,
    /// The program that is handed each command, and its first arguments.
    pub shell: Vec<String>,
    /// Variables that the commands get besides the usual few.
    pub pass_env: Vec<String>,
    /// The launches a side before the results are first checked.
    pub min_launches: usize,
    /// The most launches a side.
    pub max_launches: usize,
    /// The time for all launches; builds do not count.
    pub budget: Duration,
    /// The longest that one command may take.
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Code {
    /// Where in the worktree the code block is written, before the build.
    pub file: PathBuf,
    /// Replaces `bench.build`.
    pub build: Option<String>,
    /// Replaces `bench.run`.
    pub run: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            build: None,
            run: None,
            results: None,
            profile: None,
            code: None,
            shell: ["sh", "-ec"].map(String::from).into(),
            pass_env: Vec::new(),
            min_launches: 6,
            max_launches: 24,
            budget: Duration::seconds(20 * 60),
            timeout: Duration::seconds(30 * 60),
        }
    }
}

impl Settings {
    pub fn checkpoints(&self) -> Checkpoints {
        Checkpoints { first: self.min_launches, last: self.max_launches }
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if !(2..=self.max_launches).contains(&self.min_launches) || self.max_launches > MAX_LAUNCHES {
            return Err(format!(
                "`bench.min_launches` and `bench.max_launches` go from 2 to {MAX_LAUNCHES}, in that order"
            ));
        }
        if self.shell.is_empty() {
            return Err("`bench.shell` names a program, such as [\"sh\", \"-ec\"]".to_owned());
        }
        let code_file = self.code.as_ref().map(|code| &code.file);
        for (key, path) in [("results", self.results.as_ref()), ("code.file", code_file)] {
            if path.is_some_and(|path| !is_inside(path)) {
                return Err(format!("`bench.{key}` is a path below the root of the repository"));
            }
        }
        let is_the_bots = |name: &&String| {
            let name = name.to_uppercase();
            ["GITHUB_TOKEN", "GH_TOKEN", "GITHUB_APP_KEY"].contains(&name.as_str())
                || name.starts_with("PERFSHERIFF_")
        };
        match self.pass_env.iter().find(is_the_bots) {
            Some(name) => {
                Err(format!("`bench.pass_env` cannot hold {name}: benchmarks run other people's code"))
            }
            None => Ok(()),
        }
    }
}

/// Whether `path` lies strictly inside the worktree. It must, as it is deleted before it is written.
fn is_inside(path: &Path) -> bool {
    let mut parts = path.components().filter(|part| *part != Component::CurDir).peekable();
    parts.peek().is_some() && parts.all(|part| matches!(part, Component::Normal(_)))
}
