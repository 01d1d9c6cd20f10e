//! Moves points, flips edges and splits them, to lower the sum of the errors' eighth powers.
//!
//! That sum is smooth, so Newton's method has something to hold on to, and its minimum is close to that of the worst
//! error. A little of the squares is mixed in, so that the mean does not suffer for it.

use glam::{Mat3, Vec3};

use super::edit::{Bar, Edit};
use super::mesh::{EditFace, EditMesh, EditPoint, Few, Scratch, SourceSample};
use super::score::{area_normal, at};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::closest_weights;
use crate::reduce::simplify::simplified_mesh::Corner;

/// How much of the squares is mixed in. It matters as much as the eighth powers at half the worst error.
const MEAN_WEIGHT: f32 = 0.02;
/// Keeps a point from running off along the surface, where moving changes next to nothing.
const DAMPING: f32 = 0.003;
/// The most faces that are split at a time.
const SPLIT_SHARE: f32 = 0.005;

/// Errors are taken as shares of `unit`, the worst one, so that their powers stay in range.
#[derive(Clone, Copy)]
struct Energy {
    unit: f32,
}

impl Energy {
    fn of_probe(self, error: f32) -> f32 {
        (error / self.unit).powi(8)
    }

    fn of_sample(self, error: f32, sample: &SourceSample) -> f32 {
        self.of_probe(error) + MEAN_WEIGHT * sample.area * (error / self.unit).powi(2)
    }

    fn of_trial(self, scratch: &Scratch, samples: &[SourceSample]) -> f32 {
        let probes = scratch.trials.iter().flat_map(|trial| trial.probes.errors).chain([scratch.point_error]);
        scratch.placed.iter().map(|placed| self.of_sample(placed.2, &samples[placed.0 as usize])).sum::<f32>()
            + probes.map(|error| self.of_probe(error)).sum::<f32>()
    }
}

impl EditMesh<'_> {
    fn energy(&self) -> Energy {
        Energy { unit: self.worst().max(1e-7) }
    }

    /// Works on the points whose faces have errors above `share` of the worst.
    pub(crate) fn fit(&mut self, passes: usize, share: f32, task: &Task) -> Result<(), Cancelled> {
        for _ in 0..passes {
            let energy = self.energy();
            // What is left is rounding.
            if energy.unit < 1e-5 {
                break;
            }
            for point in 0..self.points.len() as u32 {
                let EditPoint { faces, error, is_settled, .. } = &self.points[point as usize];
                let worst = faces.iter().map(|&face| self.faces[face as usize].error()).fold(*error, f32::max);
                if !is_settled && !faces.is_empty() && worst > share * energy.unit {
                    task.check()?;
                    self.points[point as usize].is_settled = true;
                    self.improve(point, energy);
                    for other in self.neighbours(point).into_iter().filter(|&other| other > point) {
                        self.flip([point, other], energy, share.max(0.5));
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes an edit if it lowers the energy by more than a trifle. With care it must do much more, since any edit
    /// disturbs the shading.
    fn attempt_lower(&mut self, edit: &Edit, energy: Energy) -> bool {
        let faces = || edit.old.iter().map(|&face| &self.faces[face as usize]);
        let probes = faces()
            .flat_map(|face| face.probes.errors)
            .chain(edit.moved.map(|moved| self.points[moved.0 as usize].error));
        let samples = edit
            .old
            .iter()
            .flat_map(|&face| self.samples_of(face))
            .map(|sample| &self.samples.list[sample as usize])
            .map(|sample| energy.of_sample(sample.error, sample));
        let before = samples.sum::<f32>() + probes.clone().map(|error| energy.of_probe(error)).sum::<f32>();
        let worst = faces().map(|face| face.sample_error).chain(probes).fold(0.0, f32::max);
        let bar = Bar { limit: (worst * 1.05).min(energy.unit), enough: worst * 0.5, is_hasty: false };
        let bar_energy = before * 0.98 / (1.0 + 0.4 * self.request.attribute_weight);
        self.attempt(edit, bar, |_, scratch, samples| energy.of_trial(scratch, samples) < bar_energy)
            .is_some_and(|outcome| outcome.1)
    }

    /// The directions in which a point may move. On a line those are towards its neighbours on it, which keeps a
    /// straight seam straight and a flat border flat.
    fn freedom(&self, point: u32) -> Option<Mat3> {
        let lines = self.lines(point);
        let shared = &self.wedge_mesh.positions[self.points[point as usize].home as usize];
        match lines[..] {
            _ if self.is_fixed(point) => None,
            [] => Some(Mat3::IDENTITY),
            [first, second] => {
                let [u, v] =
                    [first, second].map(|line| (self.position(line.to) - self.position(point)).normalize_or_zero());
                // The bend is magnified, but not so much that the rounding in a straight line becomes a direction.
                Some(Mat3::from_cols((u - v).normalize_or_zero(), (u + v) / (u + v).length().max(0.05), Vec3::ZERO))
            }
            _ => (!shared.on_fold && lines.iter().all(|line| !line.is_open)).then_some(Mat3::IDENTITY),
        }
    }

    /// Newton's step for one point, taking each error to change only along its own direction.
    fn step(&self, point: u32, energy: Energy) -> Option<Vec3> {
        let freedom = self.freedom(point)?;
        let mut hessian = Mat3::ZERO;
        let mut gradient = Vec3::ZERO;
        // `offset` leads from the level to the source, and `share` is how much of the point's move reaches there.
        let mut pull = |offset: Vec3, normal: Vec3, error: f32, share: f32, mean_weight: f32| {
            let x = error / energy.unit;
            let distance = offset.length();
            let along = if distance > 1e-8 { offset / distance * share } else { normal * share };
            hessian += Mat3::from_cols(along * along.x, along * along.y, along * along.z)
                * (56.0 * x.powi(6) + 2.0 * mean_weight);
            gradient += along * distance * (8.0 * x.powi(6) + 2.0 * mean_weight);
        };
        let source = self.wedge_mesh.bvh();
        let to_source = |from: Vec3, hint: u32| {
            let face = source.triangle(source.near_enough(from.as_dvec3(), hint, 0.0).face);
            face.at(face.closest_weights(from.as_dvec3())).as_vec3() - from
        };
        let own = &self.points[point as usize];
        let matters = own.faces.iter().map(|&face| self.faces[face as usize].error()).fold(own.error, f32::max) * 0.6;
        for &index in &own.faces {
            let face = &self.faces[index as usize];
            let positions = self.positions(face.corners);
            let corner = self.points_of(index).iter().position(|&own| own == point)?;
            let normal = area_normal(positions).normalize_or_zero();
            for sample in self.samples_of(index).map(|sample| &self.samples.list[sample as usize]) {
                let weights = closest_weights(positions, sample.position);
                pull(
                    sample.position - at(positions, weights),
                    normal,
                    sample.error,
                    weights[corner],
                    MEAN_WEIGHT * sample.area,
                );
            }
            for (probe, weights) in face
                .probes
                .weights()
                .into_iter()
                .enumerate()
                .filter(|&(probe, weights)| face.probes.errors[probe] > matters && weights[corner] > 0.0)
            {
                pull(
                    to_source(at(positions, weights), face.probes.hints[probe]),
                    normal,
                    face.probes.errors[probe],
                    weights[corner],
                    0.0,
                );
            }
        }
        if own.error > matters {
            pull(
                to_source(own.position, self.faces[own.faces[0] as usize].probes.hints[3]),
                Vec3::ZERO,
                own.error,
                1.0,
                0.0,
            );
        }
        let scale = (hessian.x_axis.x + hessian.y_axis.y + hessian.z_axis.z).recip();
        let damped = freedom.transpose() * hessian * scale * freedom + Mat3::IDENTITY * DAMPING;
        Some(freedom * (damped.inverse() * (freedom.transpose() * gradient * scale))).filter(|step| step.is_finite())
    }

    fn improve(&mut self, point: u32, energy: Energy) -> bool {
        let Some(step) = self.step(point, energy) else { return false };
        let mut edit = Edit::default();
        for &face in &self.points[point as usize].faces {
            let corner = self.turned(face, point)[0];
            edit.old.push(face);
            edit.new.push((face, self.faces[face as usize].corners));
            if edit.corners.iter().all(|known| known.0 != corner) {
                edit.corners.push((corner, self.corners[corner as usize].source_point.face));
            }
        }
        // On a high power Newton's step falls well short, so a longer one is tried first.
        let start = self.position(point);
        [2.0, 0.5].into_iter().any(|stride| {
            edit.moved = Some((point, start + step * stride));
            step.length() * stride > energy.unit * 0.004 && self.attempt_lower(&edit, energy)
        })
    }

    fn flip(&mut self, [a, b]: [u32; 2], energy: Energy, share: f32) {
        let [left, right] = self.faces_between(a, b)[..] else { return };
        if self.faces[left as usize].error().max(self.faces[right as usize].error()) <= share * energy.unit {
            return;
        }
        let is_forward = self.point_at(self.turned(left, a)[1]) == b;
        let (left, right) = if is_forward { (left, right) } else { (right, left) };
        let [from, to, c] = self.turned(left, a);
        let [back_from, back_to, d] = self.turned(right, b);
        let apex_c = self.point_at(c);
        let apex_d = self.point_at(d);
        let is_plain =
            (from, to) == (back_to, back_from) && apex_c != apex_d && !(self.is_locked(a) && self.is_locked(b));
        if is_plain && self.faces_between(apex_c, apex_d).is_empty() {
            let edit = Edit {
                old: Few::from_slice(&[left, right]),
                new: Few::from_slice(&[(left, [from, d, c]), (right, [d, to, c])]),
                ..Edit::default()
            };
            self.attempt_lower(&edit, energy);
        }
    }

    /// Splits an edge of each of the worst faces. Returns the new points, with the ends of the edges that they split.
    pub(crate) fn split_worst(&mut self) -> Vec<(u32, [u32; 2])> {
        let energy = self.energy();
        let mut worst: Vec<_> = self.live_faces().map(|face| (self.faces[face as usize].error(), face)).collect();
        let most = ((worst.len() as f32 * SPLIT_SHARE) as usize).max(2);
        let threshold = energy.unit * 0.8;
        worst.retain(|face| face.0 > threshold.max(1e-4));
        worst.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut added = Vec::new();
        for (error, face) in worst {
            // A split beside it may have mended it already.
            if added.len() < most && self.faces[face as usize].error() >= error {
                added.extend(self.split(face, energy));
            }
        }
        added
    }

    fn split(&mut self, face: u32, energy: Energy) -> Option<(u32, [u32; 2])> {
        let own = self.faces[face as usize];
        let positions = self.positions(own.corners);
        let points = self.points_of(face);
        let samples = self
            .samples_of(face)
            .map(|sample| &self.samples.list[sample as usize])
            .map(|sample| (closest_weights(positions, sample.position), sample.error));
        let (weights, _) = samples
            .chain(own.probes.weights().into_iter().zip(own.probes.errors))
            .max_by(|a, b| a.1.total_cmp(&b.1))?;
        let merit = |&i: &usize| {
            (weights[i] + 0.05) * (weights[(i + 1) % 3] + 0.05) * positions[i].distance(positions[(i + 1) % 3])
        };
        let first = (0..3).max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        let ends @ [a, b] = [points[first], points[(first + 1) % 3]];
        if self.is_fixed(a) && self.is_fixed(b) {
            return None;
        }
        let along =
            ((weights[(first + 1) % 3] + 0.05) / (weights[first] + weights[(first + 1) % 3] + 0.1)).clamp(0.25, 0.75);
        let point = self.points.len() as u32;
        let position = self.position(a).lerp(self.position(b), along);
        // It takes after the plainer end, whose seams and locks may not reach it.
        let plainer =
            if (self.is_fixed(a), self.lines(a).len()) <= (self.is_fixed(b), self.lines(b).len()) { a } else { b };
        self.points.push(EditPoint { position, faces: Default::default(), ..self.points[plainer as usize] });

        let mut edit = Edit { old: self.faces_between(a, b), moved: Some((point, position)), ..Edit::default() };
        let mut made: Few<([u32; 2], u32)> = Few::new();
        for face in edit.old.clone() {
            let sides = ends.map(|end| self.turned(face, end)[0]);
            let middle = made.iter().find(|known| known.0 == sides).map(|known| known.1).unwrap_or_else(|| {
                let corner = self.corners.len() as u32;
                let source_point = self.corners[sides[0] as usize].source_point;
                self.corners.push(Corner { point, source_point });
                made.push((sides, corner));
                edit.corners.push((corner, source_point.face));
                corner
            });
            let EditFace { corners, probes, .. } = self.faces[face as usize];
            self.faces.push(EditFace { is_alive: false, ..EditFace::new(corners, probes.hints[3]) });
            let halves = sides.map(|side| corners.map(|corner| if corner == side { middle } else { corner }));
            edit.new.extend([(face, halves[0]), (self.faces.len() as u32 - 1, halves[1])]);
        }
        self.attempt(&edit, Bar { limit: energy.unit * 1.05, enough: 0.0, is_hasty: false }, |_, _, _| true)
            .filter(|outcome| outcome.1)?;
        let energy = Energy { unit: energy.unit * 1.2 };
        for _ in 0..3 {
            for _ in 0..3 {
                if !self.improve(point, energy) {
                    break;
                }
            }
            for other in self.neighbours(point) {
                self.improve(other, energy);
                for far in self.neighbours(other) {
                    self.flip([other, far], energy, 0.5);
                }
            }
        }
        Some((point, ends))
    }
}
