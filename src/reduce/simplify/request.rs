//! What one reduction is to do.

use std::sync::OnceLock;

use super::constraint::VertexConstraint;
use super::optimize::SourceCharts;
use super::options::SimplifyOptions;
use super::preview::ErrorEstimates;

/// What one reduction is to do. Counts have instances expanded.
#[derive(Clone, Copy)]
pub(super) struct ReduceRequest<'a> {
    pub(super) wanted: usize,
    pub(super) floor: usize,
    /// How much of the gain in the worst error to give up, for the sake of shading and mapping. Zero for none.
    pub(super) attribute_weight: f32,
    pub(super) options: &'a SimplifyOptions,
    pub(super) constraints: &'a [VertexConstraint],
    pub(super) costs: &'a ErrorEstimates,
    pub(super) source_charts: &'a OnceLock<SourceCharts>,
}
