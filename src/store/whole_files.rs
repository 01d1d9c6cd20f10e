//! Files that are written one at a time: reports, scenes and presets.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::FileError;
use lodscope_base::files;

use super::destination::SaveError;
use super::transaction::{OutputFile, Transaction};

/// Replaces one file, so that it is never seen half written.
pub fn write_atomically(path: &Path, bytes: Vec<u8>, task: &Task) -> Result<(), FileError> {
    let name = path.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| FileError::new(path, "this is not the name of a file in UTF-8"))?;
    let mut transaction = Transaction::open(path, task)?;
    transaction.write(&OutputFile::new(name.to_owned(), bytes));
    transaction.commit().map(drop)
}

/// A report, table or depfile at a path that the user gave. It has no record, so an earlier one is recognised by its
/// text.
pub struct ReportFile<'a> {
    pub path: &'a Path,
    /// Whether a text is one that lodscope writes for this flag.
    pub is_own: fn(&str) -> bool,
    pub overwrite: bool,
}

impl ReportFile<'_> {
    /// Fails if the file may not be written. Call it before the work, to fail early. `inputs` are never replaced, even
    /// with `overwrite`.
    pub fn require_free(&self, inputs: &[PathBuf]) -> Result<(), SaveError> {
        let real = files::real(self.path);
        if inputs.iter().any(|input| files::real(input) == real) {
            return Err(FileError::new(self.path, "this run uses the file, so lodscope never writes to it").into());
        }
        if self.overwrite || self.path.symlink_metadata().is_err() {
            return Ok(());
        }
        let bytes = files::read(self.path)?;
        // An empty file, as `mktemp` leaves, has nothing to lose.
        if bytes.is_empty() || (self.is_own)(&files::text(&bytes)) {
            return Ok(());
        }
        Err(SaveError::in_the_way(self.path, "lodscope did not write it, or it has been changed since"))
    }

    pub fn write(&self, bytes: Vec<u8>, inputs: &[PathBuf], task: &Task) -> Result<(), SaveError> {
        self.require_free(inputs)?;
        Ok(write_atomically(self.path, bytes, task)?)
    }
}
