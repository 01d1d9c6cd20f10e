//! What one reduction is to do.

use super::budget::Budget;
use super::constraint::VertexConstraint;
use super::options::SimplifyOptions;
use super::preview::ErrorEstimates;

/// Counts have instances expanded.
#[derive(Clone, Copy)]
pub(super) struct ReduceRequest<'a> {
    /// With its lengths as shares of the diagonal.
    pub(super) budget: Budget,
    /// No step goes below so many triangles.
    pub(super) floor: usize,
    pub(super) options: &'a SimplifyOptions,
    pub(super) constraints: &'a [VertexConstraint],
    /// For each part.
    pub(super) is_dropped: &'a [bool],
    pub(super) costs: &'a ErrorEstimates,
}
