//! Errors about input: a cause, and the file that it was found in.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use super::cancel::Cancelled;
use super::human;

/// What is wrong with some data, in words for its owner.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    /// Appends hints about what may have caused the fault.
    pub fn with_hints(self, hints: &[String]) -> Self {
        Self([&[self.0], hints].concat().join(". "))
    }

    /// Says where in the data the fault lies.
    pub fn within(self, place: impl Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

/// Builds an [`Invalid`] as `format!` builds a string.
#[macro_export]
macro_rules! invalid {
    ($($words:tt)*) => { $crate::error::Invalid(format!($($words)*)) };
}

/// Returns an [`Invalid`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($words:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::invalid!($($words)*));
        }
    };
}
pub use ensure;
pub use invalid;

/// Why a file could not be read, used or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file does not exist.
    #[error("there is no such file")]
    NotFound,
    /// The file's name or contents are wrong, or past a limit.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The system refused to read, write or lock the file.
    #[error("{message}")]
    Io { kind: io::ErrorKind, message: String },
    /// The system does not grant the least memory that the work needs.
    #[error("its {} triangles need at least {} of memory, which the system does not grant", human::count(*triangles), human::bytes(*bytes))]
    OutOfMemory { triangles: usize, bytes: usize },
    /// The work was told to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl Cause {
    /// An I/O error that reads "it cannot be `attempt`", where `attempt` is a word such as `written`.
    pub fn cannot_be(attempt: &str, error: io::Error) -> Self {
        Self::Io { kind: error.kind(), message: format!("it cannot be {attempt}: {error}") }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Io { kind: error.kind(), message: error.to_string() }
    }
}

impl From<String> for Cause {
    fn from(message: String) -> Self {
        Invalid(message).into()
    }
}

impl From<&str> for Cause {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

/// A cause, and the file that it is about.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: Cause,
}

impl FileError {
    pub fn new(path: &Path, cause: impl Into<Cause>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }
}

pub trait InFile<T> {
    /// Names the file that an error is about.
    fn in_file(self, path: &Path) -> Result<T, FileError>;
}

impl<T, E: Into<Cause>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, FileError> {
        self.map_err(|cause| FileError::new(path, cause))
    }
}

/// Fails if `value` is outside `range`. `key` names the value in the message.
pub fn require_range<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<(), Invalid> {
    ensure!(range.contains(&value), "{key} is {value}, and must be from {} to {}", range.start(), range.end());
    Ok(())
}
