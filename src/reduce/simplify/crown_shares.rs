//! Shares a plant's triangle count between its leaf cards, which are thinned, and its other faces, which are reduced.

use foldhash::HashMap;
use glam::FloatExt;

use super::cards::MIN_CARD_FACES;
use super::samples::Samples;
use super::{Budget, PreparedMesh, ReduceRequest};

/// The fewest faces set aside for the trunk. With fewer, it no longer looks like a pole from every side.
const FEWEST_OTHER_FACES: usize = 12;
/// The cards make up for other faces that cannot be reduced, but keep this much of their own share of a count.
const LEAST_KEPT_OF_SHARE: f64 = 0.25;

/// How a plant's triangles and its picture are divided between its cards and its other faces, such as the trunk's.
#[derive(Clone, Copy)]
pub(super) struct CrownShares {
    whole: usize,
    of_others: usize,
    /// What a reduction leaves of the cards that may be thinned.
    of_reduced_cards: usize,
    /// The triangles that Final's descent leaves out. See [`Samples::whole_cards`].
    of_whole_cards: usize,
    picture_share_of_others: f32,
}

impl CrownShares {
    /// `samples` are Final's. Preview has none: it keeps hidden cards, and reduces no card.
    pub(super) fn new(
        PreparedMesh { source, cards, wedge_mesh, .. }: &PreparedMesh,
        request: &ReduceRequest,
        samples: Option<&Samples>,
        picture_share_of_others: f32,
    ) -> Self {
        let part_of = |face: u32| wedge_mesh.part_of(wedge_mesh.faces[face as usize]);
        let copies = |face: u32| wedge_mesh.parts[part_of(face)].copies;
        let component_of = |face: u32| wedge_mesh.position_of(wedge_mesh.faces[face as usize][0]).component;
        let may_be_thinned = |&face: &u32| cards.has(component_of(face)) && !request.excludes(component_of(face));
        let of_cards = (0..wedge_mesh.faces.len() as u32).filter(may_be_thinned);
        let whole_cards = samples.into_iter().flat_map(|samples| request.whole_cards(wedge_mesh, samples));
        let mut faces_left = HashMap::<u32, usize>::default();
        let is_left = |&face: &u32| match samples {
            Some(samples) if request.descends_from(wedge_mesh, samples, face) => {
                let left = faces_left.entry(component_of(face)).or_default();
                *left += 1;
                *left <= MIN_CARD_FACES
            }
            Some(_) => false,
            None => !request.is_dropped[part_of(face)],
        };
        let reduced = of_cards.clone().filter(is_left).chain(whole_cards.clone().filter(may_be_thinned));
        let whole = source.counts().triangles;
        Self {
            whole,
            of_others: whole.saturating_sub(of_cards.map(copies).sum()),
            of_reduced_cards: reduced.map(copies).sum(),
            of_whole_cards: whole_cards.map(copies).sum(),
            picture_share_of_others,
        }
    }

    /// The triangles that thinning must remove after a reduction, to leave `wanted`.
    pub(super) fn surplus(self, wanted: usize) -> usize {
        let [kept, of_source] = [wanted, self.of_others].map(|count| count as f32 / self.whole.max(1) as f32);
        // A trunk often has a far larger share of the triangles than of the picture. A near level leaves it most of
        // them, since the first leaves to go are hardly missed, and its branches can still be made out.
        let share = self.picture_share_of_others.lerp(of_source, (kept * kept).min(1.0));
        let most = ((wanted as f32 * share) as usize).max(FEWEST_OTHER_FACES);
        let for_others = (self.of_others * wanted / self.whole.max(1)).min(most);
        self.of_reduced_cards.saturating_sub(wanted.saturating_sub(for_others))
    }

    /// The count to reduce to, so that thinning can then leave `wanted`.
    pub(super) fn before_thinning(self, wanted: usize) -> usize {
        (wanted + self.surplus(wanted)).saturating_sub(self.of_whole_cards)
    }

    /// The request for the reduction that comes before thinning.
    pub(super) fn request_before_thinning(self, request: ReduceRequest) -> ReduceRequest {
        let budget = Budget { triangles: self.before_thinning(request.budget.triangles), ..request.budget };
        ReduceRequest { budget, floor: request.floor.saturating_sub(self.of_whole_cards).max(1), ..request }
    }

    /// The count to thin to, once a reduction has left `drawn`. It is over `wanted` if the other faces were held so far
    /// above their share that only a few huge cards would remain.
    pub(super) fn after_thinning(self, wanted: usize, drawn: usize) -> usize {
        let least_of_cards = ((self.of_reduced_cards - self.surplus(wanted)) as f64 * LEAST_KEPT_OF_SHARE) as usize;
        wanted.max(drawn.saturating_sub(self.of_reduced_cards) + least_of_cards)
    }
}
