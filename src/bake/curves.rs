//! An asset's error against its triangles, for each technique: the curves that its chain is planned from.

use lodscope_base::cancel::Task;

use super::decide::curve_points;
use super::error::BakeError;
use super::finish::Pass;
use super::source::Source;
use super::survey::Surveyor;
use crate::settings::{BakeSettings, SelectionSettings, Technique};

/// The errors are estimates. Only a level that has been made is measured.
#[derive(Debug, Clone, PartialEq)]
pub struct ErrorCurve {
    pub technique: Technique,
    /// Triangles and their error, from fine to coarse.
    pub points: Vec<(usize, f64)>,
}

/// The curve is empty if the asset is too small to gain by that technique.
pub fn error_curve(
    source: &Source,
    settings: &BakeSettings,
    technique: Technique,
    task: &Task,
) -> Result<ErrorCurve, BakeError> {
    let mut points = Vec::new();
    if source.simplifier.is_some() {
        let planned = curve_points(Surveyor { source, pass: Pass::Preview, task }, settings, technique)?;
        let error = |size_px| SelectionSettings::error_at_size(size_px, source.bounds.radius);
        points.extend(planned.iter().map(|point| (point.triangles, error(point.size_px))));
    }
    points.retain(|&(triangles, _)| triangles < source.counts.triangles);
    points.dedup_by_key(|&mut (triangles, _)| triangles);
    Ok(ErrorCurve { technique, points })
}
