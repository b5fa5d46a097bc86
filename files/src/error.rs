//! The one error type for bad input.

use std::fmt::{self, Display};

/// The result of reading input.
pub type Result<T> = std::result::Result<T, InputError>;

/// A fault in what the user gave us. The command line ends with status 2 on one.
#[derive(Debug, Clone)]
pub struct InputError(pub(crate) String);

impl InputError {
    /// A fault of a whole file, folder or argument.
    pub fn new(place: impl Display, cause: impl Display) -> Self {
        Self(format!("{place}: {cause}"))
    }

    /// Adds a way out.
    #[must_use]
    pub fn with_help(self, help: impl Display) -> Self {
        Self(format!("{}\nhelp: {help}", self.0))
    }
}

impl Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InputError {}
