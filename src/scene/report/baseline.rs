//! Compares a review with the JSON of an earlier one.

use lodscope_base::error::Invalid;
use lodscope_base::human::number;
use lodscope_base::{files, json};
use serde::{Deserialize, Serialize};

use super::headline;
use crate::{FindingKind, Review};

#[derive(Deserialize)]
pub struct Baseline {
    runs: Vec<BaselineRun>,
}

#[derive(Deserialize)]
struct BaselineRun {
    path: String,
    profile: String,
    switches: f64,
    reversals: f64,
    peak_triangles: f64,
    worst_error_px: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BaselineChange {
    pub path: String,
    pub profile: String,
    pub figure: &'static str,
    pub before: f64,
    pub now: f64,
}

impl Baseline {
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        json::read(json::parse(&files::text(bytes))?)
            .map_err(|cause| cause.within("it is not what `lodscope review --json` prints"))
    }

    /// Adds a finding for each figure that has grown past the scene's limit. Returns every figure that has changed, and
    /// a warning for each run that the baseline lacks. Fails if the baseline shares no run with the review.
    pub fn compare(&self, review: &mut Review) -> Result<(Vec<BaselineChange>, Vec<String>), Invalid> {
        let mut changes = Vec::new();
        let mut warnings = Vec::new();
        let mut left = Vec::from_iter(&self.runs);
        for run in 0..review.runs.len() {
            let [path, profile] = review.names(run).map(String::from);
            let Some(at) = left.iter().position(|earlier| earlier.path == path && earlier.profile == profile) else {
                warnings.push(format!("The baseline has no run of {path} on {profile}."));
                continue;
            };
            let &BaselineRun { switches, reversals, peak_triangles, worst_error_px, .. } = left.remove(at);
            for ((figure, now), before) in
                headline(&review.runs[run]).into_iter().zip([switches, reversals, peak_triangles, worst_error_px])
            {
                if now > before * (1.0 + review.setup.scene.limits.regression) {
                    review.add(
                        FindingKind::Regression,
                        format!("{figure} has grown from {} to {}.", number(before), number(now)),
                        Some(run),
                        None,
                        None,
                    );
                }
                if now != before {
                    changes.push(BaselineChange { path: path.clone(), profile: profile.clone(), figure, before, now });
                }
            }
        }
        lodscope_base::error::ensure!(left.len() < self.runs.len(), "it has no run of any of this scene's paths");
        Ok((changes, warnings))
    }
}
