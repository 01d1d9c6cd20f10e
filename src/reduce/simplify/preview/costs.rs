//! Estimates the error of a large mesh's bare shape at each count. The estimates hold for any settings, so they are
//! cached while a slider moves.

use std::sync::OnceLock;

use super::indexed_lod::IndexedLod;
use super::pass;
use super::pass::PassResult;
use super::thin_parts::Curvatures;
use crate::simplify::PreparedMesh;

/// Below this many faces, the error can jump between two counts, and finding it exactly is fast.
const FEWEST_FACES: usize = 6000;
/// Enough to bring the largest mesh down to a few dozen faces.
const HALVINGS: usize = 20;
/// A level's error is about this many times meshopt's estimate for its bare shape.
const ERROR_PER_ESTIMATE: f32 = 1.5;

#[derive(Default)]
pub(crate) struct ErrorEstimates {
    /// The source halved again and again, each computed on first use.
    halvings: [OnceLock<PassResult>; HALVINGS],
    curvatures: OnceLock<Curvatures>,
}

impl ErrorEstimates {
    pub(super) fn curvatures(&self, prepared: &PreparedMesh) -> &Curvatures {
        self.curvatures.get_or_init(|| Curvatures::new(&prepared.wedge_mesh))
    }

    fn halving(&self, prepared: &PreparedMesh, step: usize) -> &PassResult {
        self.halvings[step].get_or_init(|| {
            let mut mesh = IndexedLod::whole(&prepared.wedge_mesh);
            if step > 0 {
                mesh.faces.clone_from(&self.halving(prepared, step - 1).faces);
            }
            pass::simplify_bare(prepared, &mesh, prepared.wedge_mesh.faces.len() >> (step + 1))
        })
    }

    /// About the fewest faces that are within an error, which is a share of the diagonal.
    pub(crate) fn faces_within(&self, prepared: &PreparedMesh, error: f32) -> usize {
        let allowed = error / ERROR_PER_ESTIMATE;
        let mut faces = prepared.wedge_mesh.faces.len() as f32;
        let mut estimate = 0.0;
        for halving in (0..HALVINGS).map(|step| self.halving(prepared, step)) {
            // Each halving's estimate is relative to the halving before it.
            let next = estimate + halving.estimate;
            if next > allowed {
                return (faces + (halving.faces.len() as f32 - faces) * (allowed - estimate) / (next - estimate))
                    as usize;
            }
            faces = halving.faces.len() as f32;
            estimate = next;
        }
        faces as usize
    }

    /// meshopt's error estimate for `target` faces. None if it cannot be interpolated from the halvings.
    pub(crate) fn estimate(&self, prepared: &PreparedMesh, target: usize) -> Option<f32> {
        let all = prepared.wedge_mesh.faces.len();
        if target < FEWEST_FACES {
            return None;
        }
        let step = (0..HALVINGS).find(|step| all >> (step + 1) <= target)?;
        let past = self.halving(prepared, step);
        let along = (all as f32 / target as f32).log2() - step as f32;
        let estimate = match step.checked_sub(1).map(|step| self.halving(prepared, step).estimate) {
            None => past.estimate * along,
            Some(before) => before.powf(1.0 - along) * past.estimate.powf(along),
        };
        // A jump means that the flat areas ran out somewhere between the two halvings.
        (past.faces.len() <= target && past.estimate <= estimate * 4.0).then_some(estimate)
    }
}
