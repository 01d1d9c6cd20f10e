//! A review in each format that a report has.

use super::baseline::BaselineChange;
use super::file::{self, Report, ReportFormat};
use super::html::{html, is_own_html};
use super::{csv, is_own_csv, json, junit};
use crate::Review;

/// A review, with the scene's name and the changes since a baseline.
pub struct ReviewReport<'a> {
    pub review: &'a Review,
    pub scene_name: &'a str,
    pub changes: Option<&'a [BaselineChange]>,
}

impl Report for ReviewReport<'_> {
    fn is_own(format: ReportFormat) -> fn(&str) -> bool {
        match format {
            ReportFormat::Html => is_own_html,
            ReportFormat::Csv => is_own_csv,
            ReportFormat::Junit => junit::is_own,
            ReportFormat::Json => |text| file::has_keys(text, &["passed", "runs", "findings"]),
        }
    }

    fn bytes(&self, format: ReportFormat) -> Result<Vec<u8>, ::csv::Error> {
        Ok(match format {
            ReportFormat::Html => html(self.review, self.scene_name, self.changes).into(),
            ReportFormat::Csv => csv(self.review)?,
            ReportFormat::Junit => junit::of_review(self.review, self.scene_name).into(),
            ReportFormat::Json => format!("{:#}\n", json(self.review)).into(),
        })
    }
}
