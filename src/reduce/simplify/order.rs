//! What one reduction is to do.

use std::sync::OnceLock;

use super::fine::Ground;
use super::guard::Guard;
use super::options::Rules;
use super::preview::Costs;

/// What one reduction is to do. Counts have instances expanded.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub(super) wanted: usize,
    pub(super) floor: usize,
    /// How much of the gain in the worst error to give up, for the sake of shading and mapping. Zero for none.
    pub(super) care: f32,
    pub(super) rules: &'a Rules,
    pub(super) guards: &'a [Guard],
    pub(super) costs: &'a Costs,
    pub(super) ground: &'a OnceLock<Ground>,
}
