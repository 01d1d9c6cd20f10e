//! The file that a report goes to.

use std::path::{Path, PathBuf};

use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_base::files;
use lodscope_store::{ReportFile, SaveError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportFormat {
    Html,
    Csv,
    Junit,
    Json,
}

impl ReportFormat {
    pub fn of(path: &Path) -> Result<Self, FileError> {
        match files::extension(path).as_str() {
            "html" | "htm" => Ok(Self::Html),
            "csv" => Ok(Self::Csv),
            "xml" => Ok(Self::Junit),
            "json" => Ok(Self::Json),
            _ => Err(FileError::new(path, "a report's name must end in .html, .csv, .xml or .json")),
        }
    }
}

/// A review or an audit.
pub trait Report {
    /// A test of whether a text is an earlier report of this kind, which a new one may replace.
    fn is_own(format: ReportFormat) -> fn(&str) -> bool;

    fn bytes(&self, format: ReportFormat) -> Result<Vec<u8>, csv::Error>;

    /// The file for a report, whose format follows from the extension.
    fn file(path: &Path, overwrite: bool) -> Result<ReportFile<'_>, FileError> {
        Ok(ReportFile { path, is_own: Self::is_own(ReportFormat::of(path)?), overwrite })
    }

    /// Writes the report. `inputs` are never replaced.
    fn write(&self, file: &ReportFile, inputs: &[PathBuf], task: &Task) -> Result<(), SaveError> {
        let bytes = self.bytes(ReportFormat::of(file.path)?).map_err(std::io::Error::from).in_file(file.path)?;
        file.write(bytes, inputs, task)
    }
}

/// Whether a text is a JSON object with all of these keys.
pub(crate) fn has_keys(text: &str, keys: &[&str]) -> bool {
    lodscope_base::json::parse(text).is_ok_and(|found| keys.iter().all(|key| found.get(key).is_some()))
}
