//! Why a step of a tick fails, sorted by what happens next.

use crate::render::TemplateError;

pub type Result<T, E = TickError> = std::result::Result<T, E>;

/// It lacks `std::error::Error`, so that `?` cannot turn it into an `anyhow::Error` and lose its kind.
#[derive(Debug)]
pub enum TickError {
    /// The step is dropped, and a later tick tries it again.
    GitHub(github::Error),
    /// A command is refused, and the person is told why.
    Mistake(Mistake),
    /// The database, a template or the machine has failed, and the tick ends.
    Fault(anyhow::Error),
}

impl TickError {
    /// Returns a GitHub error for the caller to handle, and fails with any other.
    pub fn into_github(self) -> anyhow::Result<github::Error> {
        match self {
            Self::GitHub(error) => Ok(error),
            Self::Mistake(Mistake(text)) => anyhow::bail!(text),
            Self::Fault(error) => Err(error),
        }
    }

    /// Drops the kind, for a caller outside a tick that only reports the error.
    pub fn into_anyhow(self) -> anyhow::Error {
        self.into_github().map_or_else(|error| error, Into::into)
    }
}

impl From<github::Error> for TickError {
    fn from(error: github::Error) -> Self {
        Self::GitHub(error)
    }
}

impl From<Mistake> for TickError {
    fn from(error: Mistake) -> Self {
        Self::Mistake(error)
    }
}

impl From<anyhow::Error> for TickError {
    fn from(error: anyhow::Error) -> Self {
        Self::Fault(error)
    }
}

impl From<TemplateError> for TickError {
    fn from(error: TemplateError) -> Self {
        Self::Fault(error.into())
    }
}

impl From<jiff::Error> for TickError {
    fn from(error: jiff::Error) -> Self {
        Self::Fault(error.into())
    }
}

/// Something that the person can put right, in Markdown. As an error of a command, it is the reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake(pub String);

impl Mistake {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

pub fn mistake<T>(advice: impl Into<String>) -> Result<T> {
    Err(Mistake::new(advice).into())
}
