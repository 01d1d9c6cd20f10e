//! Why a bake has stopped.

use lodscope_base::cancel::Cancelled;
use lodscope_base::error::{FileError, Invalid};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BakeError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A setting is out of range.
    #[error(transparent)]
    Settings(#[from] Invalid),
    /// A hand-made level cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
}

impl BakeError {
    /// Converts to a file error, which names `path` unless the error already names a file.
    pub fn in_file(self, path: &std::path::Path) -> FileError {
        match self {
            Self::File(error) => error,
            Self::Settings(cause) => FileError::new(path, cause),
            Self::Cancelled(cause) => FileError::new(path, cause),
        }
    }
}
