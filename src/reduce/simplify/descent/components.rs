//! What it costs to remove a whole component, such as a bolt, and leave what is behind it to be seen.

use foldhash::HashMap;
use lodscope_base::geometry::Aabb;
use lodscope_measure::Exposure;

use super::collapse::RETRY;
use super::error::{FaceError, SHADING_WEIGHT, WASTING_CONTRAST};
use super::mesh::{Change, EditMesh};
use super::objective::Objective;
use crate::simplify::ReduceRequest;
use crate::simplify::cards::MIN_CARD_FACES;
use crate::simplify::contrast::noticed_in_a_patch;

/// The squared contrast assumed for a material that the game may recolour: that between two primary colours.
const RECOLORED_CONTRAST: f32 = 2.0 / 3.0;

struct Component {
    /// The component's faces when this stage of the descent began. Some may have been removed since.
    faces: Vec<u32>,
    live_faces: usize,
    /// The area that the component's samples stand for on the source.
    area: f64,
    may_go: bool,
}

pub(super) struct Components(HashMap<u32, Component>);

/// A component's removal, with the components that are seen in its place and the distance to each.
#[derive(Default)]
pub(super) struct Removal {
    pub change: Change,
    pub inherited_errors: Vec<(u32, f32)>,
}

impl Components {
    pub(super) fn new(objective: &Objective, mesh: &EditMesh) -> Self {
        let mut all = HashMap::default();
        for face in mesh.live_faces() {
            let points = mesh.face(face).topology.points.map(|point| mesh.point(point));
            let id = objective.home(points[0]).component;
            let component = all.entry(id).or_insert_with(|| Component {
                faces: Vec::new(),
                live_faces: 0,
                area: 0.0,
                // A leaf card goes when the crown is thinned. A sketch has too few samples to price a removal.
                may_go: !objective.prepared.cards.has(id) && !objective.is_sketch,
            });
            component.faces.push(face);
            component.live_faces += 1;
            component.may_go &= !points.iter().any(|point| point.is_locked || point.is_hub());
            component.area +=
                mesh.face(face).samples.iter().map(|&id| f64::from(objective.active[id as usize].area)).sum::<f64>();
        }
        Self(all)
    }

    /// The ids of the components that may be removed, sorted.
    pub(super) fn removable(&self) -> Vec<u32> {
        let mut ids: Vec<_> =
            self.0.iter().filter(|(_, component)| component.may_go && self.0.len() > 1).map(|(&id, _)| id).collect();
        ids.sort_unstable();
        ids
    }

    pub(super) fn live_faces(&self, mesh: &EditMesh, id: u32) -> impl Iterator<Item = u32> {
        self.0[&id].faces.iter().copied().filter(|&face| mesh.face(face).topology.is_alive)
    }

    /// Whether a component may lose `faces` faces. A leaf card keeps its last ones.
    pub(super) fn can_spare(&self, objective: &Objective, id: u32, faces: usize) -> bool {
        !objective.prepared.cards.has(id) || self.0[&id].live_faces >= faces + MIN_CARD_FACES
    }

    pub(super) fn count_removed(&mut self, id: u32, faces: usize) {
        self.0.entry(id).and_modify(|component| component.live_faces -= faces);
    }

    /// The removal and its cost if that is within the mesh's tolerance, or else the tolerance at which to try again.
    pub(super) fn try_removal(&self, objective: &Objective, mesh: &EditMesh, id: u32) -> Result<(f32, Removal), f32> {
        let Objective { wedge_mesh, samples, prepared, request: ReduceRequest { options, .. }, .. } = *objective;
        let component_of = |face: u32| wedge_mesh.position_of(wedge_mesh.faces[face as usize][0]).component;
        let component = &self.0[&id];
        let is_seen = self.live_faces(mesh, id).any(|face| mesh.point(mesh.face(face).topology.points[0]).is_seen);
        // Only a larger component may stand in, or two could each be removed in favour of the other. It must also stay
        // in place: a part that moves, or another instance of it, may have nothing behind it.
        let part_of = |face: u32| &wedge_mesh.parts[wedge_mesh.part_of(wedge_mesh.faces[face as usize])];
        let body = part_of(mesh.face(component.faces[0]).topology.origin).body;
        // A part that is no larger than the tolerance is a small loss wherever the game moves it.
        let corners = self.live_faces(mesh, id).flat_map(|face| mesh.positions(&mesh.face(face).topology));
        let is_speck = Aabb::around(corners.map(|corner| corner.as_dvec3())).diagonal() <= f64::from(mesh.tolerance);
        let group_of = |face: u32| options.movable.group_of(part_of(face).placement.node);
        let may_differ_in_color = |faces: [u32; 2]| {
            let [a, b] = faces.map(|face| part_of(face).primitive_of(&prepared.source).material());
            a != b && [a, b].into_iter().flatten().any(|material| options.kept_materials.contains(&material))
        };
        // The leaves round a twig stand in for it whatever their size, since the descent never removes them.
        let is_behind = |in_front: u32, face: u32| {
            let other_id = component_of(face);
            let is_larger = |other: &Component| other.live_faces > 0 && (other.area, other_id) > (component.area, id);
            let stays = || match self.0.get(&other_id) {
                Some(other) => is_larger(other) && samples.exposures[face as usize] != Exposure::Hidden,
                None => samples.whole_card(face).is_some_and(|exposure| exposure != Exposure::Hidden),
            };
            other_id != id
                && (!is_seen || (part_of(face).body == body && (is_speck || group_of(face) == group_of(in_front))))
                && stays()
        };
        let inherited_error = mesh.inherited_errors.get(&id).copied().unwrap_or(0.0);
        let ids = || self.live_faces(mesh, id).flat_map(|face| &mesh.face(face).samples);
        let before: FaceError = self.live_faces(mesh, id).map(|face| mesh.face(face).error).sum();
        let least_color = ids().map(|&id| objective.active[id as usize].area).sum::<f32>() * WASTING_CONTRAST;
        let at_least =
            FaceError { color: least_color, ..FaceError::default() }.cost(&FaceError::default(), component.live_faces);
        if at_least > mesh.tolerance {
            return Err(at_least);
        }
        let mut after = FaceError::default();
        let mut inherited_errors = Vec::new();
        let mut hint = None;
        for &sample_id in ids() {
            let sample = &objective.active[sample_id as usize];
            let reach = f64::from(mesh.tolerance / sample.weight - inherited_error).max(0.0);
            let start = hint.unwrap_or(sample.source_face);
            let is_behind = |face: u32| is_behind(sample.source_face, face);
            let found = wedge_mesh.bvh().nearest_where(sample.position.as_dvec3(), start, reach, is_behind);
            let found = found.ok_or(mesh.tolerance * RETRY)?;
            hint = Some(found.face);
            let distance = found.distance as f32 + inherited_error + objective.widening_to(sample_id, found.face);
            let turn = sample.facing.distance_squared(samples.facings[found.face as usize]).min(1.0);
            let faces = [sample.source_face, found.face];
            let least_contrast = if may_differ_in_color(faces) { RECOLORED_CONTRAST } else { 0.0 };
            let contrast = samples.contrast_between(prepared, faces).max(least_contrast);
            let wrong_color = contrast + turn * sample.contrast.per_turn * SHADING_WEIGHT;
            after.color += sample.area * noticed_in_a_patch(wrong_color) + sample.outline * distance;
            after.surface += sample.area * distance * distance;
            after.add_distance((distance * sample.weight).powi(2));
            inherited_errors.push((component_of(found.face), distance * sample.weight.min(1.0)));
        }
        let cost = after.cost(&before, component.live_faces);
        if cost > mesh.tolerance {
            return Err(cost);
        }
        Ok((
            cost,
            Removal {
                change: Change { removed: self.live_faces(mesh, id).collect(), ..Change::default() },
                inherited_errors,
            },
        ))
    }
}
