//! What one reduction is to do.

use super::budget::Budget;
use super::constraint::VertexConstraint;
use super::options::SimplifyOptions;
use super::preview::ErrorEstimates;

/// All triangle counts here have instances expanded.
#[derive(Clone, Copy)]
pub(super) struct ReduceRequest<'a> {
    /// The budget, with its lengths as shares of the diagonal.
    pub(super) budget: Budget,
    /// No step goes below this many triangles.
    pub(super) floor: usize,
    pub(super) options: &'a SimplifyOptions,
    pub(super) constraints: &'a [VertexConstraint],
    /// For each part, whether it is left out of the level.
    pub(super) is_dropped: &'a [bool],
    pub(super) costs: &'a ErrorEstimates,
}
