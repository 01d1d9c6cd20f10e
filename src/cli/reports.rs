//! The flags by which `review` and `audit` write their reports.

use std::path::PathBuf;

use lodscope_scene::report::Report;
use lodscope_store::ReportFile;

use super::output::{CommandError, require_extension};

#[derive(clap::Args)]
pub(super) struct ReportFlags {
    /// Write one page, with pictures of the worst pops
    #[arg(long, value_name = "FILE.html", alias = "html")]
    report: Option<PathBuf>,
    /// Write the figures as a table
    #[arg(long, value_name = "FILE.csv")]
    csv: Option<PathBuf>,
    /// Write what fails as JUnit XML
    #[arg(long, value_name = "FILE.xml")]
    junit: Option<PathBuf>,
    /// Replace files in the way of the reports that lodscope did not write
    #[arg(long)]
    overwrite: bool,
}

impl ReportFlags {
    /// The reports that were asked for. Fails, before any work is done, if a file is in the way or is among `inputs`.
    pub(super) fn files<R: Report>(&self, inputs: &[PathBuf]) -> Result<Vec<ReportFile<'_>>, CommandError> {
        let mut files = Vec::new();
        for (path, extensions) in [(&self.report, &["html", "htm"][..]), (&self.csv, &["csv"]), (&self.junit, &["xml"])]
        {
            let Some(path) = path else { continue };
            require_extension(path, extensions)?;
            let file = R::file(path, self.overwrite)?;
            file.require_free(inputs)?;
            files.push(file);
        }
        Ok(files)
    }
}
