//! What one reduction is to do.

use lodscope_measure::Exposure;

use super::budget::Budget;
use super::constraint::VertexConstraint;
use super::options::{SimplifyOptions, StopReason};
use super::preview::ErrorEstimates;
use super::samples::Samples;
use super::wedge_mesh::WedgeMesh;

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

impl ReduceRequest<'_> {
    /// Whether a face at this position must stay, even if it is hidden.
    pub(super) fn keeps_all_at(&self, position_id: u32) -> bool {
        matches!(
            self.constraints[position_id as usize].lock,
            Some(StopReason::ExcludedParts | StopReason::LockedBorder)
        )
    }

    /// Whether a component is in an excluded part. A component's id is one of its positions.
    pub(super) fn excludes(&self, component: u32) -> bool {
        self.constraints[component as usize].lock == Some(StopReason::ExcludedParts)
    }

    /// The faces that a level gets back after its descent. See [`Samples::whole_cards`].
    pub(super) fn whole_cards(&self, wedge_mesh: &WedgeMesh, samples: &Samples) -> impl Iterator<Item = u32> + Clone {
        let kept = samples.whole_cards.iter().filter(|&&(face, exposure)| self.keeps(wedge_mesh, face, exposure));
        kept.map(|card| card.0)
    }

    /// Whether Final keeps a face of the source at first: it is not dropped, and is seen or must stay.
    fn keeps(&self, wedge_mesh: &WedgeMesh, face: u32, exposure: Exposure) -> bool {
        let wedges = wedge_mesh.faces[face as usize];
        let must_stay = |&wedge: &u32| self.keeps_all_at(wedge_mesh.wedges[wedge as usize].position_id);
        !self.is_dropped[wedge_mesh.part_of(wedges)] && (exposure != Exposure::Hidden || wedges.iter().any(must_stay))
    }

    /// Whether Final's descent starts with a face of the source.
    pub(super) fn descends_from(&self, wedge_mesh: &WedgeMesh, samples: &Samples, face: u32) -> bool {
        self.keeps(wedge_mesh, face, samples.exposures[face as usize]) && samples.whole_card(face).is_none()
    }
}
