//! What one reduction is to do.

use std::sync::OnceLock;

use super::fine::SourceCharts;
use super::guard::VertexConstraint;
use super::options::SimplifyOptions;
use super::preview::ErrorEstimates;

/// What one reduction is to do. Counts have instances expanded.
#[derive(Clone, Copy)]
pub(super) struct ReduceRequest<'a> {
    pub(super) wanted: usize,
    pub(super) floor: usize,
    /// How much of the gain in the worst error to give up, for the sake of shading and mapping. Zero for none.
    pub(super) care: f32,
    pub(super) rules: &'a SimplifyOptions,
    pub(super) guards: &'a [VertexConstraint],
    pub(super) costs: &'a ErrorEstimates,
    pub(super) ground: &'a OnceLock<SourceCharts>,
}
