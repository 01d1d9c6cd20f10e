//! Where a reduction starts.

use std::sync::Arc;

use super::budget::Budget;
use super::descent::{EditMesh, FIRST_FIT};
use super::preview::IndexedLod;

/// A point of a reduction, from which a level can go on.
#[derive(Clone)]
pub struct Rung {
    pub triangles: usize,
    /// The cost of its costliest step, in the source's units. Preview knows none, and has 0.
    pub tolerance: f64,
    pub(super) state: State,
}

/// Before its attributes were fitted, and before any leaf cards were thinned.
#[derive(Clone)]
pub(super) enum State {
    Preview(Arc<IndexedLod>),
    Final(Arc<EditMesh>),
}

/// One descent from the source to its end: the mesh at falling counts, and so a curve of error against cost.
pub struct Ladder {
    /// The finest first. The last is where the descent ended.
    pub rungs: Vec<Rung>,
    /// It lacks the rungs that have a lower tolerance.
    pub finest: f64,
}

impl Ladder {
    /// Where a level starts, a little above its budget. None if that is the source. Rungs under `finest` are passed over,
    /// so that it does not matter whether the ladder has them.
    pub fn start_for(&self, budget: Budget, finest: f64) -> Option<&Rung> {
        let rungs = || self.rungs.iter().filter(|rung| rung.tolerance >= finest);
        let is_above = |rung: &&Rung| {
            rung.triangles > budget.triangles && rung.tolerance * f64::from(FIRST_FIT) <= budget.tolerance
        };
        rungs().rfind(is_above)
    }
}
