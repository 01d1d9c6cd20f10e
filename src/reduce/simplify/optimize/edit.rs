//! Tries a change of a few faces, and makes it or leaves no trace of it.

use glam::Vec3;
use smallvec::SmallVec;

use super::mesh::{EditMesh, Few, NONE, Scratch, SourceSample, Trial};
use super::score::area_normal;
use crate::reduce::simplify::simplified_mesh::Corner;

/// The cosine of the most that a face may turn.
const MIN_FACING: f32 = 0.2;
/// The sine of the least angle between a face of a height field and the vertical.
const MIN_UPWARD: f32 = 0.02;

/// A collapse, a move, a flip or a split.
#[derive(Clone, Default)]
pub(crate) struct Edit {
    /// The faces that change or go.
    pub old: Few<u32>,
    /// The faces that there are instead, each in the place of an old one or in a new place.
    pub new: Few<(u32, [u32; 3])>,
    /// The one point that is put somewhere.
    pub moved: Option<(u32, Vec3)>,
    /// Its corners, each with the source face from which to look for its new anchor.
    pub corners: SmallVec<[(u32, u32); 4]>,
}

/// What a trial must come in under.
#[derive(Clone, Copy)]
pub(crate) struct Bar {
    /// The trial is given up once any error is over this.
    pub limit: f32,
    /// Probes closer than this need not be exact.
    pub enough: f32,
    /// Where the faces lie almost in one plane, skip the probes on their edges. That halves a trial's time, and
    /// misses little that the fit will not mend.
    pub is_hasty: bool,
}

impl EditMesh<'_> {
    /// Tries an edit, and makes it if `accept` likes its worst error and what the scratch holds.
    ///
    /// Returns that error and whether the edit was made, or None if it would turn a face over.
    pub(crate) fn attempt(
        &mut self,
        edit: &Edit,
        bar: Bar,
        accept: impl FnOnce(f32, &Scratch, &[SourceSample]) -> bool,
    ) -> Option<(f32, bool)> {
        let before: Few<_> =
            edit.new.iter().map(|&(face, _)| self.positions(self.faces[face as usize].corners)).collect();
        let corners: SmallVec<[Corner; 4]> =
            edit.corners.iter().map(|&(corner, _)| self.corners[corner as usize]).collect();
        let position = edit.moved.map(|(point, to)| std::mem::replace(&mut self.points[point as usize].position, to));
        for (&(corner, _), moved) in edit.corners.iter().zip(edit.moved.iter().cycle()) {
            self.corners[corner as usize].point = moved.0;
        }

        // Anchors are dear to find, and matter to the trial only if there are attributes.
        let is_upright = edit.new.iter().zip(&before).all(|(&(_, corners), &before)| self.is_upright(corners, before));
        let mut scratch = std::mem::take(&mut self.scratch);
        let worst = is_upright.then(|| {
            if self.width() > 0 {
                self.source_point(edit);
            }
            self.score(edit, bar, &mut scratch)
        });
        let is_made = worst.is_some_and(|worst| worst <= bar.limit && accept(worst, &scratch, &self.samples.list));
        if is_made {
            if self.width() == 0 {
                self.source_point(edit);
            }
            self.commit(edit, &scratch);
        } else {
            if let Some(((point, _), position)) = edit.moved.zip(position) {
                self.points[point as usize].position = position;
            }
            for (&(corner, _), old) in edit.corners.iter().zip(corners) {
                self.corners[corner as usize].point = old.point;
                if self.width() > 0 && is_upright {
                    self.set_source_point(corner, old.source_point);
                }
            }
        }
        self.scratch = scratch;
        Some((worst?, is_made))
    }

    fn source_point(&mut self, edit: &Edit) {
        for (&(corner, start), &(_, position)) in edit.corners.iter().zip(edit.moved.iter().cycle()) {
            self.set_source_point(corner, self.wedge_mesh.walk(start, position));
        }
    }

    /// A face may not turn far in one step, nor by many steps end up across the source or as a mere line.
    fn is_upright(&self, corners: [u32; 3], before: [Vec3; 3]) -> bool {
        let after = self.positions(corners);
        let old = area_normal(before);
        let new = area_normal(after);
        let aspect_ratio = |[a, b, c]: [Vec3; 3], normal: Vec3| {
            normal.length() / (a.distance_squared(b) + b.distance_squared(c) + c.distance_squared(a) + 1e-30)
        };
        let was_well_shaped = aspect_ratio(before, old);
        let is_well_shaped = aspect_ratio(after, new);
        let old = old.normalize_or_zero();
        let new = new.normalize_or_zero();
        if is_well_shaped < (was_well_shaped * 0.2).min(2e-3)
            || new == Vec3::ZERO
            || (was_well_shaped > 1e-5 && old.dot(new) < MIN_FACING)
        {
            return false;
        }
        // Ground has no overhangs, and one that a level made would be culled and show the sky.
        let up = self.wedge_mesh.positions[self.points[self.point_at(corners[0]) as usize].home as usize].up.as_vec3();
        if up.dot(new) < up.dot(old).min(MIN_UPWARD) {
            return false;
        }
        let facing = |normal: Vec3| {
            corners
                .iter()
                .map(|&corner| {
                    self.source_charts.normals[self.corners[corner as usize].source_point.face as usize].dot(normal)
                })
                .fold(-1.0, f32::max)
        };
        let facing_now = facing(new);
        facing_now > MIN_FACING || facing_now >= facing(old)
    }

    fn score(&self, edit: &Edit, bar: Bar, scratch: &mut Scratch) -> f32 {
        scratch.trials.clear();
        scratch.trials.extend(edit.new.iter().map(|&(face, corners)| self.trial(face, corners)));
        scratch.placed.clear();
        scratch.point_error = 0.0;
        if edit.new.is_empty() {
            return self.find_other_homes(&edit.old, bar.limit, scratch);
        }
        let mut worst = self.place_on_trials(scratch, &edit.old, bar.limit);
        if let Some((point, position)) = edit.moved.filter(|_| worst <= bar.limit) {
            let hint = edit.corners.first().map_or(scratch.trials[0].probes.hints[3], |corner| corner.1);
            scratch.point_error = self.probe(position, self.weight(point), hint, bar.enough).0;
            worst = worst.max(scratch.point_error);
        }
        let normal = |trial: &Trial| area_normal(trial.positions).normalize_or_zero();
        let is_flat = || scratch.trials.iter().map(normal).sum::<Vec3>().length() > 0.97 * scratch.trials.len() as f32;
        let probes_edges =
            !(bar.is_hasty && edit.corners.len() <= 1 && edit.old.len() == edit.new.len() + 2 && is_flat());
        for trial in &mut scratch.trials {
            if worst > bar.limit {
                break;
            }
            let old = self.faces[trial.face as usize].corners;
            let new = trial.corners;
            let has_moved =
                |i: usize| old[i] != new[i] || edit.moved.is_some_and(|moved| moved.0 == self.point_at(new[i]));
            worst = worst.max(self.probe_trial(trial, bar.enough, |probe| {
                probe == 3 || (probes_edges && (has_moved(probe) || has_moved((probe + 1) % 3)))
            }));
        }
        worst
    }

    /// A piece that vanishes hands its samples to whatever lies next to it.
    fn find_other_homes(&self, old: &[u32], limit: f32, scratch: &mut Scratch) -> f32 {
        let owner = |source_face: u32| self.samples.list[self.wedge_mesh.faces[source_face as usize][0] as usize].face;
        let mut worst = 0f32;
        let mut hint = self.faces[old[0] as usize].probes.hints[3];
        for id in old.iter().flat_map(|&face| self.samples_of(face)) {
            let sample = &self.samples.list[id as usize];
            let reach = limit / sample.weight_squared.sqrt();
            let found = self
                .wedge_mesh
                .bvh()
                .nearest_where(sample.position.as_dvec3(), hint, reach.into(), |face| !old.contains(&owner(face)));
            let Some(found) = found else { return limit * 1.01 };
            hint = found.face;
            let owners = self.wedge_mesh.faces[hint as usize].map(|wedge| self.samples.list[wedge as usize].face);
            let around = owners
                .into_iter()
                .flat_map(|face| self.points_of(face))
                .flat_map(|point| self.points[point as usize].faces.iter().take(16));
            let homes = around.filter(|face| !old.contains(face)).map(|&face| (face, self.error_on(id, face)));
            let (face, error) = homes.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((NONE, f32::MAX));
            scratch.placed.push((id, face, error));
            worst = worst.max(error);
            if worst > limit {
                break;
            }
        }
        worst
    }

    fn commit(&mut self, edit: &Edit, scratch: &Scratch) {
        if let Some(faces) =
            self.card_of(self.points_of(edit.old[0])[0]).and_then(|card| self.card_faces.get_mut(&card))
        {
            *faces = (*faces + edit.new.len()).saturating_sub(edit.old.len());
        }
        // A corner that was carried already names its new point, so the point that it left is cleared by its caller.
        for &face in &edit.old {
            for point in self.points_of(face) {
                self.points[point as usize].faces.retain(|own| *own != face);
                self.points[point as usize].is_settled = false;
            }
            self.drawn -= self.copies(self.faces[face as usize].corners);
            let face = &mut self.faces[face as usize];
            face.is_alive = false;
            face.first_sample = NONE;
            face.sample_error = 0.0;
        }
        for trial in &scratch.trials {
            let face = &mut self.faces[trial.face as usize];
            face.is_alive = true;
            face.corners = trial.corners;
            face.probes = trial.probes;
            self.drawn += self.copies(trial.corners);
            for point in self.points_of(trial.face) {
                self.points[point as usize].faces.push(trial.face);
            }
        }
        if let Some((point, _)) = edit.moved {
            self.points[point as usize].error = scratch.point_error;
        }
        for &(sample, face, error) in scratch.placed.iter() {
            self.give(sample, face, error);
        }
    }
}
