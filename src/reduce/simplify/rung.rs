//! Where a reduction starts.

use std::sync::Arc;

use super::budget::Budget;
use super::descent::{EditMesh, FIRST_FIT};
use super::options::SimplifyOptions;
use super::preview::IndexedLod;
use super::samples::Samples;

/// A snapshot of a reduction, from which a level can continue.
#[derive(Clone)]
pub struct Rung {
    pub triangles: usize,
    /// The cost of the costliest step so far, in the source's units. It is 0 in Preview quality, which has no such
    /// cost.
    pub tolerance: f64,
    pub(super) state: State,
}

/// A rung's mesh, before its attributes were fitted and any leaf cards were thinned.
#[derive(Clone)]
pub(super) enum State {
    Preview(Arc<IndexedLod>),
    Final(Arc<EditMesh>),
}

/// One descent from the source to its end: the mesh at falling counts, and so a curve of error against cost.
pub struct Ladder {
    /// The finest first. The last is where the descent ended.
    pub rungs: Vec<Rung>,
    /// What the descent was made with.
    pub options: SimplifyOptions,
    pub(super) samples: Arc<Samples>,
}

impl Ladder {
    /// Whether some rung is far enough above a count to leave a choice of collapses.
    pub fn can_steer_to(&self, triangles: usize) -> bool {
        self.steers_to(triangles).is_some()
    }

    /// The meshes of that rung, and of the last one that has the count.
    pub(super) fn steers_to(&self, triangles: usize) -> Option<[&EditMesh; 2]> {
        let above = |least: usize| match &self.rungs.iter().rfind(|rung| rung.triangles >= least)?.state {
            State::Final(mesh) => Some(&**mesh),
            State::Preview(_) => None,
        };
        Some([above(triangles + triangles / 8)?, above(triangles)?])
    }

    /// The rung that a level starts from, a little above its budget. None if it starts from the source. Rungs under
    /// `finest` are skipped, so that the result does not depend on whether the ladder has them.
    pub fn start_for(&self, budget: Budget, finest: f64) -> Option<&Rung> {
        let rungs = || self.rungs.iter().filter(|rung| rung.tolerance >= finest);
        let is_above = |rung: &&Rung| {
            rung.triangles > budget.triangles && rung.tolerance * f64::from(FIRST_FIT) <= budget.tolerance
        };
        rungs().rfind(is_above)
    }
}
