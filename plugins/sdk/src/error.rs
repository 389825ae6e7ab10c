use std::fmt;

use crate::bindings::host::types::Problem;

/// The result of a plugin or of a call to the host.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something could not be done. `?` turns any standard error into one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// `denied`, `not-found`, `invalid`, `limit`, `timeout`, `failed` and so on.
    pub code: String,
    /// The cause and, where there is one, the fix.
    pub message: String,
}

impl Error {
    /// An error with a code of your choice.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    /// The plugin was given something that it cannot use.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("invalid", message)
    }

    /// The work was tried and did not succeed.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new("failed", message)
    }

    /// Whether the host refused for want of a grant.
    pub fn is_denied(&self) -> bool {
        self.code == "denied"
    }

    /// Whether the thing asked for does not exist.
    pub fn is_not_found(&self) -> bool {
        self.code == "not-found"
    }

    pub(crate) fn from_host(problem: Problem) -> Self {
        Self::new(problem.code, problem.message)
    }

    pub(crate) fn into_host(self) -> Problem {
        Problem { code: self.code, message: self.message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// This impl is the reason that `Error` cannot implement `std::error::Error` itself.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::failed(error.to_string())
    }
}
