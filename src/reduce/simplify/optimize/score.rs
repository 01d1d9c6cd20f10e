//! The error of a few faces, against the samples that they serve and against the source beneath them.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::mesh::{EditFace, EditMesh, Scratch, SourceSample, Trial};
use crate::base::geometry::{TrianglePacket, WideVec3, closest_weights};

/// A seam that slides over the surface shows less than a surface that moves as far, even before its penalty.
const SEAM_SLIDE: f32 = 0.6;

#[inline]
pub(crate) fn at([a, b, c]: [Vec3; 3], weights: Vec3) -> Vec3 {
    a + (b - a) * weights.y + (c - a) * weights.z
}

#[inline]
pub(crate) fn area_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

impl EditMesh<'_> {
    pub(crate) fn trial(&self, face: u32, corners: [u32; 3]) -> Trial {
        let chart = self.chart_at(self.corners[corners[0] as usize].source_point);
        Trial { face, corners, positions: self.positions(corners), chart, probes: self.faces[face as usize].probes }
    }

    /// The square of how many times over it counts when a seam moves across the surface.
    fn seam_weight_squared(&self) -> f32 {
        (self.request.options.seam_penalty as f32).sqrt() * SEAM_SLIDE.powi(2)
    }

    /// A sample's squared error on a face that is `distance_squared` from it, before its own weight. Never less.
    #[inline]
    fn error_squared(&self, id: u32, sample: &SourceSample, trial: &Trial, distance_squared: f32) -> f32 {
        if sample.is_bare {
            return distance_squared;
        }
        if sample.chart != trial.chart {
            let loss = self.source_charts.charts[sample.chart as usize].inradius / 2.0;
            return distance_squared + loss * loss * (1.0 + self.seam_weight_squared());
        }
        let width = self.width();
        if width == 0 && !sample.is_on_seam {
            return distance_squared;
        }
        let weights = closest_weights(trial.positions, sample.position);
        let mut error = distance_squared;
        if sample.is_on_seam && weights.min_element() <= 0.0 {
            let height = (sample.position - trial.positions[0]).dot(area_normal(trial.positions).normalize_or_zero());
            error += (distance_squared - height * height).max(0.0) * self.seam_weight_squared();
        }
        let row = |corner: u32| &self.features[corner as usize * width..][..width];
        let own = &self.samples.features[id as usize * width..][..width];
        let a = row(trial.corners[0]);
        let b = row(trial.corners[1]);
        let c = row(trial.corners[2]);
        error
            + (0..width)
                .map(|i| a[i] * weights.x + b[i] * weights.y + c[i] * weights.z - own[i])
                .map(|off| off * off)
                .sum::<f32>()
    }

    /// A sample's weighted error on a face as it is.
    pub(crate) fn error_on(&self, id: u32, face: u32) -> f32 {
        let sample = &self.samples.list[id as usize];
        let trial = self.trial(face, self.faces[face as usize].corners);
        let distance_squared =
            at(trial.positions, closest_weights(trial.positions, sample.position)).distance_squared(sample.position);
        (self.error_squared(id, sample, &trial, distance_squared) * sample.weight_squared).sqrt()
    }

    /// Finds the best of the scratch's trials for each sample of the `old` faces. Returns the worst error, which is
    /// only a lower bound if it is over `limit`.
    pub(crate) fn place_on_trials(&self, scratch: &mut Scratch, old: &[u32], limit: f32) -> f32 {
        let Scratch { trials, packs, placed, .. } = scratch;
        packs.clear();
        packs.extend(
            trials
                .chunks(4)
                .map(|four| TrianglePacket::new([0, 1, 2, 3].map(|lane| four[lane.min(four.len() - 1)].positions))),
        );
        let mut distances: super::mesh::Few<Vec4> = smallvec::smallvec![Vec4::ZERO; packs.len()];
        let mut worst: f32 = 0.0;
        for id in old.iter().flat_map(|&face| self.samples_of(face)) {
            let sample = &self.samples.list[id as usize];
            let point = WideVec3::splat(sample.position);
            let mut nearest = 0;
            let mut least = f32::INFINITY;
            for (index, (pack, distances)) in packs.iter().zip(&mut distances).enumerate() {
                *distances = pack.distances_squared(point);
                let lowest = distances.min_element();
                if lowest < least {
                    nearest = index * 4 + distances.cmpeq(Vec4::splat(lowest)).bitmask().trailing_zeros() as usize;
                    least = lowest;
                }
            }
            let mut best = nearest;
            let mut error = self.error_squared(id, sample, &trials[nearest], least);
            // A farther face can still be better, if it is on the sample's own side of a seam.
            if error > least {
                for (index, trial) in trials.iter().enumerate().filter(|&(index, _)| index != nearest) {
                    let distance = distances[index / 4][index % 4];
                    let is_worth_trying =
                        distance * 2.0 < error || (distance < error && trials[best].chart != sample.chart);
                    if is_worth_trying
                        && let other = self.error_squared(id, sample, trial, distance)
                        && other < error
                    {
                        best = index;
                        error = other;
                    }
                }
            }
            let error = (error * sample.weight_squared).sqrt();
            placed.push((id, trials[best].face, error));
            worst = worst.max(error);
            if worst > limit {
                break;
            }
        }
        worst
    }

    /// The weighted distance of a point from the source, and the face found. It is exact only above `enough`.
    #[inline]
    pub(crate) fn probe(&self, position: Vec3, weight: f32, hint: u32, enough: f32) -> (f32, u32) {
        let found = self.wedge_mesh.bvh().near_enough(position.as_dvec3(), hint, (enough / weight).into());
        (found.distance as f32 * weight, found.face)
    }

    /// Renews the probes that `is_stale` names by their place.
    pub(crate) fn probe_trial(&self, trial: &mut Trial, enough: f32, is_stale: impl Fn(usize) -> bool) -> f32 {
        let weight = trial.corners.iter().map(|&corner| self.weight(self.point_at(corner))).fold(f32::MAX, f32::min);
        let mut worst: f32 = 0.0;
        for (index, weights) in trial.probes.weights().into_iter().enumerate().rev().filter(|probe| is_stale(probe.0)) {
            let (error, face) = self.probe(at(trial.positions, weights), weight, trial.probes.hints[index], enough);
            trial.probes.errors[index] = error;
            trial.probes.hints[index] = face;
            worst = worst.max(error);
        }
        worst
    }

    /// Collapsing only asks whether a probe is within bounds. The fit needs to know by how much.
    pub(crate) fn probe_all(&mut self) {
        let enough =
            self.faces.iter().filter(|face| face.is_alive).map(|face| face.sample_error).fold(0.0, f32::max) * 0.4;
        let probe = |(index, face): (usize, &EditFace)| {
            let mut trial = face.is_alive.then(|| self.trial(index as u32, face.corners))?;
            self.probe_trial(&mut trial, enough, |_| true);
            Some(trial.probes)
        };
        let probes: Vec<_> = self.faces.par_iter().enumerate().with_min_len(512).map(probe).collect();
        for (face, probes) in self.faces.iter_mut().zip(probes) {
            face.probes = probes.unwrap_or(face.probes);
        }
        for point in 0..self.points.len() {
            if let Some(&face) = self.points[point].faces.first() {
                let hint = self.corners[self.turned(face, point as u32)[0] as usize].source_point.face;
                self.points[point].error =
                    self.probe(self.points[point].position, self.weight(point as u32), hint, enough).0;
                self.points[point].is_settled = false;
            }
        }
    }
}
