//! What one reduction is to do.

use super::constraint::VertexConstraint;
use super::options::SimplifyOptions;
use super::preview::ErrorEstimates;

/// What one reduction is to do. Counts have instances expanded.
#[derive(Clone, Copy)]
pub(super) struct ReduceRequest<'a> {
    pub(super) wanted: usize,
    pub(super) floor: usize,
    /// Final also stops at this cost, as a share of the diagonal.
    pub(super) tolerance: f32,
    /// And brings what is seen within this distance of the source, likewise.
    pub(super) most_distance: f32,
    pub(super) options: &'a SimplifyOptions,
    pub(super) constraints: &'a [VertexConstraint],
    /// For each part.
    pub(super) is_dropped: &'a [bool],
    pub(super) costs: &'a ErrorEstimates,
}
