//! Issues, pull requests and commits, as people write them. Pure.

use perfsheriff_core::model::{IssueRef, Repo};
use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    Number(Numbered),
    /// A hash or the start of one, in lower case.
    Commit(String),
}

/// An issue or a pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbered {
    repo: Option<Repo>,
    number: u64,
}

impl Numbered {
    /// `repo` is where a bare `#12` points.
    pub fn or_in(&self, repo: &Repo) -> IssueRef {
        self.repo.as_ref().unwrap_or(repo).issue(self.number)
    }
}

impl Reference {
    /// Reads `#12`, `12`, `GH-12`, `owner/repo#12`, a hash, or the address of any of them.
    pub fn parse(word: &str) -> Option<Self> {
        let word = word.trim_matches(['`', '<', '>', '(', ')', '.']);
        if let Ok(url) = Url::parse(word) {
            return Self::from_url(&url);
        }
        if let Some((repo, number)) = word.split_once('#') {
            return Self::numbered(if repo.is_empty() { None } else { Some(repo.parse().ok()?) }, number);
        }
        Self::commit(word).or_else(|| Self::numbered(None, word.to_lowercase().trim_start_matches("gh-")))
    }

    fn from_url(url: &Url) -> Option<Self> {
        match url.path_segments()?.collect::<Vec<_>>()[..] {
            [_, _, "commit", hash, ..] | [_, _, "pull", _, "commits", hash, ..] => Self::commit(hash),
            [owner, name, "issues" | "pull", number, ..] => {
                Self::numbered(Some(format!("{owner}/{name}").parse().ok()?), number)
            }
            _ => None,
        }
    }

    fn numbered(repo: Option<Repo>, number: &str) -> Option<Self> {
        Some(Self::Number(Numbered { repo, number: number.parse().ok().filter(|number| *number > 0)? }))
    }

    fn commit(hash: &str) -> Option<Self> {
        let is_hash = (7..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self::Commit(hash.to_lowercase()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        let read = |word| match Reference::parse(word)? {
            Reference::Number(numbered) => Some(numbered.or_in(&"a/here".parse().unwrap()).to_string()),
            Reference::Commit(hash) => Some(hash),
        };
        for (word, meant) in [
            ("#12", "a/here#12"),
            ("12", "a/here#12"),
            ("GH-12", "a/here#12"),
            ("a/b#12.", "a/b#12"),
            ("<https://github.com/a/b/issues/12#issuecomment-5>", "a/b#12"),
            ("https://git.example/a/b/pull/12/files", "a/b#12"),
            ("`08ACBB7`", "08acbb7"),
            ("https://github.com/a/b/commit/08acbb7ad", "08acbb7ad"),
            ("https://github.com/a/b/pull/12/commits/08acbb7ad", "08acbb7ad"),
        ] {
            assert_eq!(read(word).as_deref(), Some(meant), "{word}");
        }
        for word in ["#", "#0", "b#12", "../..#1", "abc", "https://github.com/a/b", "#99999999999999999999"] {
            assert_eq!(read(word), None, "{word}");
        }
    }
}
