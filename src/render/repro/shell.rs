//! Command lines in which every argument reaches the program as it is.

use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    /// Version 7.3 or later: earlier ones lose the double quotes inside an argument.
    PowerShell,
}

impl Shell {
    pub fn quote(self, word: &str) -> String {
        let word = word.replace(char::is_control, " ");
        if self.is_plain(&word) { word } else { self.in_quotes(&word) }
    }

    fn in_quotes(self, word: &str) -> String {
        let word = word.replace(char::is_control, " ");
        match self {
            Self::Posix => format!("'{}'", word.replace('\'', r"'\''")),
            // PowerShell takes typographic quotes for plain ones.
            Self::PowerShell => {
                let doubled = |letter| std::iter::repeat_n(letter, 1 + usize::from("'‘’‚‛".contains(letter)));
                format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
            }
        }
    }

    pub fn quote_all(self, words: &[impl AsRef<str>]) -> String {
        words.iter().map(|word| self.quote(word.as_ref())).join(" ")
    }

    fn in_project_of(self, file: &str, word: &str, command: &str) -> String {
        let search = format!("git -c core.quotePath=false grep -lwF -e {} -- \"*/$f\"", self.quote(word));
        match self {
            Self::Posix => format!(
                "(f={}; [ -e \"$f\" ] || {{ p=$({search} | head -n 1); cd \"./${{p%\"$f\"}}\"; }}; {command})",
                self.quote(file)
            ),
            Self::PowerShell => format!(
                "$f = {}; $p = if (!(Test-Path -LiteralPath $f)) {{ {search} | Select-Object -First 1 }}; \
                 Push-Location -LiteralPath (\"./$p\" -replace ([regex]::Escape($f) + '$')); {command}; Pop-Location",
                self.in_quotes(file)
            ),
        }
    }

    fn is_plain(self, word: &str) -> bool {
        let made_of = |marks: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
        match self {
            _ if word.is_empty() => false,
            Self::Posix => made_of("_-./:"),
            // It splits `-a.b` and `-a:b` in two, and reads `1e3` or `1kb` as a number.
            Self::PowerShell if word.starts_with('-') => made_of("_-"),
            Self::PowerShell => made_of("_-./:") && !word.starts_with(|c: char| c.is_ascii_digit()),
        }
    }
}

/// A fixed command, with arguments that may hold anything and are quoted.
pub struct Line {
    start: String,
    arguments: Vec<String>,
    comment: Option<&'static str>,
    /// The end of a file's path, and a word in that file.
    project_of: Option<(String, String)>,
}

impl Line {
    /// `start` must mean the same in both shells.
    pub fn new(start: &'static str) -> Self {
        Self { start: start.to_owned(), arguments: Vec::new(), comment: None, project_of: None }
    }

    /// A program in the folder `build`, unless its path needs quotes or leads elsewhere.
    pub fn built(program: &str) -> Option<Self> {
        let safe = Shell::Posix.is_plain(program) && !program.contains("..") && program.len() <= 200;
        safe.then(|| Self { start: format!("./build/{program}"), ..Self::new("") })
    }

    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn comment(self, comment: &'static str) -> Self {
        Self { comment: Some(comment), ..self }
    }

    /// Runs the command in the folder from which the relative path `file` exists: the current folder, or else
    /// the first below it in which git has such a file with `word` in it.
    pub fn in_project_of(self, file: &str, word: &str) -> Self {
        Self { project_of: Some((file.to_owned(), word.to_owned())), ..self }
    }

    pub fn written_for(&self, shell: Shell) -> String {
        let command = format!("{} {}", self.start, shell.quote_all(&self.arguments));
        let command = match &self.project_of {
            Some((file, word)) => shell.in_project_of(file, word, command.trim_end()),
            None => command,
        };
        // zsh takes `#` for an argument when lines are pasted, unless a command ends before it.
        let comment = self.comment.map(|comment| format!("; # {comment}")).unwrap_or_default();
        format!("{}{comment}", command.trim_end())
    }
}
