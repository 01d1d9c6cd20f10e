//! Errors about input: a cause, and the file that it was found in.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// What is wrong with some data, in words for its owner.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    /// Adds what may be behind the fault.
    pub fn with_hints(self, hints: &[String]) -> Self {
        Self([&[self.0], hints].concat().join(". "))
    }

    /// Says where in the data the fault lies.
    pub fn within(self, place: impl Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

/// Builds an [`Invalid`] as `format!` builds a string.
macro_rules! invalid {
    ($($words:tt)*) => { $crate::base::error::Invalid(format!($($words)*)) };
}

/// Returns an [`Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($words:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::base::error::invalid!($($words)*));
        }
    };
}
pub(crate) use ensure;
pub(crate) use invalid;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: String,
}

impl FileError {
    pub fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

pub trait InFile<T> {
    /// Names the file that an error is about.
    fn in_file(self, path: &Path) -> Result<T, FileError>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, FileError> {
        self.map_err(|cause| FileError::new(path, cause))
    }
}

/// `key` names the value.
pub fn require_range<T: PartialOrd + Display>(
    key: &str,
    value: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<(), Invalid> {
    ensure!(range.contains(&value), "{key} is {value}, and must be from {} to {}", range.start(), range.end());
    Ok(())
}
