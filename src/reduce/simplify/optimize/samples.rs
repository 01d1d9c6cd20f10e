//! Points on the source, each of which belongs to the level's face that serves it best.

use glam::Vec3;
use rayon::prelude::*;

use super::mesh::{EditMesh, NONE, SourceSample};
use crate::base::cancel::{Cancelled, Task};
use crate::base::geometry::Bvh;
use crate::measure::far_points;
use crate::reduce::simplify::simplified_mesh::SimplifiedMesh;
use crate::reduce::simplify::wedge_mesh::SurfacePoint;
use crate::reduce::simplify::{Quality, SimplifyOptions};

const MAX_SAMPLES_PER_EDGE: usize = 24;

/// Where a sample is to be taken.
#[derive(Clone, Copy)]
struct Spot {
    source_point: SurfacePoint,
    is_on_seam: bool,
    area: f32,
}

impl EditMesh<'_> {
    pub(crate) fn samples_of(&self, face: u32) -> impl Iterator<Item = u32> {
        let listed = |sample: u32| (sample != NONE).then_some(sample);
        std::iter::successors(listed(self.faces[face as usize].first_sample), move |&sample| {
            listed(self.samples.list[sample as usize].next)
        })
    }

    pub(crate) fn give(&mut self, sample: u32, face: u32, error: f32) {
        let own = &mut self.samples.list[sample as usize];
        let owner = &mut self.faces[face as usize];
        own.face = face;
        own.next = owner.first_sample;
        own.error = error;
        owner.first_sample = sample;
        owner.sample_error = owner.sample_error.max(error);
    }

    fn sample_at(&self, Spot { source_point, is_on_seam, area }: Spot) -> SourceSample {
        let wedges = self.wedge_mesh.faces[source_point.face as usize];
        let positions = wedges
            .iter()
            .zip(source_point.weights.to_array())
            .filter(|corner| corner.1 > 0.0)
            .map(|corner| self.wedge_mesh.wedges[*corner.0 as usize].position_id as usize);
        let SimplifyOptions { feature_angle_deg, seam_penalty, .. } = *self.request.options;
        let is_on_crease = positions.clone().all(|position_id| {
            f64::from(self.wedge_mesh.positions[position_id].sharpness_rad) > feature_angle_deg.to_radians()
        });
        // At the default settings these are mild, since they raise the worst error, which is elsewhere, by as much.
        let crease = if is_on_crease { (70.0 / feature_angle_deg).sqrt().clamp(1.15, 2.2) } else { 1.0 };
        let seam = if is_on_seam { (seam_penalty / 100.0).sqrt().sqrt() } else { 1.0 };
        let weight = positions.map(|position_id| self.request.constraints[position_id].weight).fold(f32::MAX, f32::min)
            * crease.max(seam) as f32;
        let position = self.wedge_mesh.triangle(wedges).at(source_point.weights.as_dvec3()).as_vec3();
        SourceSample {
            position,
            chart: self.chart_at(source_point),
            weight_squared: weight * weight,
            is_on_seam,
            is_bare: false,
            area,
            face: NONE,
            next: NONE,
            error: 0.0,
        }
    }

    /// Samples every vertex of the source, and its edges where they are long beside those of the level to be.
    pub(crate) fn sample_source(&mut self, start: &SimplifiedMesh, target_faces: usize) {
        let wedge_mesh = self.wedge_mesh;
        // A small mesh can afford more than its share.
        let spacing = self.prepared.edge_length(target_faces.max(2000)) * 0.6;
        let least = usize::from(target_faces * 6 > wedge_mesh.faces.len());
        let area_of = |face: u32| wedge_mesh.triangle(wedge_mesh.faces[face as usize]).area() as f32;
        let vertices = (0..wedge_mesh.wedges.len() as u32).map(|wedge| {
            let source_point = wedge_mesh.source_point(wedge);
            Spot {
                source_point,
                is_on_seam: wedge_mesh.position_id(wedge).on_seam(),
                area: area_of(source_point.face).min(spacing * spacing) / 2.0,
            }
        });
        let edges = self.source_charts.spans.iter().flat_map(|span| {
            let ends = [span.corner, (span.corner + 1) % 3].map(usize::from);
            let [from, to] = ends.map(|end| wedge_mesh.position_id(wedge_mesh.faces[span.face as usize][end]).position);
            let count = ((from.distance(to) / spacing) as usize).clamp(least, MAX_SAMPLES_PER_EDGE);
            let weights =
                move |step: usize| Vec3::AXES[ends[0]].lerp(Vec3::AXES[ends[1]], step as f32 / (count + 1) as f32);
            (1..=count).map(move |step| Spot {
                source_point: SurfacePoint { face: span.face, weights: weights(step) },
                is_on_seam: span.is_seam,
                area: area_of(span.face) / (2 * count) as f32,
            })
        });
        let mut source_points: Vec<_> = vertices.chain(edges).collect();
        let mean_area = source_points.iter().map(|spot| f64::from(spot.area)).sum::<f64>() / source_points.len() as f64;
        for spot in source_points.iter_mut() {
            spot.area /= (mean_area as f32).max(1e-30);
        }
        // Flips leave the count as it is, but only a reduction makes any.
        if start.faces.len() == wedge_mesh.faces.len() {
            // Nothing has been collapsed, so every sample lies on the face that it was taken from.
            self.add_samples(&source_points);
            for (spot, sample) in source_points.iter().zip(0..) {
                self.give(sample, spot.source_point.face, 0.0);
            }
        } else {
            self.place_samples(
                &source_points,
                &Bvh::new(start.surface()),
                &(0..start.faces.len() as u32).collect::<Vec<_>>(),
            );
        }
    }

    fn add_samples(&mut self, source_points: &[Spot]) {
        let mut samples = std::mem::take(&mut self.samples);
        samples.list.extend(source_points.iter().map(|&spot| self.sample_at(spot)));
        samples.features.extend(source_points.iter().flat_map(|spot| self.features_at(spot.source_point)));
        self.samples = samples;
    }

    /// Adds samples, each to the best of the faces near it. `faces` are those of `level`.
    fn place_samples(&mut self, source_points: &[Spot], level: &Bvh, faces: &[u32]) {
        let first = self.samples.list.len() as u32;
        self.add_samples(source_points);
        let mut ids: Vec<_> = (first..self.samples.list.len() as u32).collect();
        // In this order each sample's face is a good hint for the next.
        ids.sort_by_cached_key(|&id| {
            self.wedge_mesh.bvh().place_of(source_points[(id - first) as usize].source_point.face)
        });
        let place = |ids: &[u32]| {
            let mut hint = 0;
            let best = |&id: &u32| {
                let sample = &self.samples.list[id as usize];
                let nearest = level.near_enough(sample.position.as_dvec3(), hint, 0.0);
                hint = nearest.face;
                let bare = (faces[hint as usize], nearest.distance as f32 * sample.weight_squared.sqrt());
                let mut best = (bare.0, self.error_on(id, bare.0));
                // Beside a seam, or on a thin wall, the nearest face may be the wrong one.
                if best.1 > 1.5 * bare.1 + 1e-6 {
                    let is_own = |face: u32| {
                        self.chart_at(
                            self.corners[self.faces[faces[face as usize] as usize].corners[0] as usize].source_point,
                        ) == sample.chart
                    };
                    let own = level
                        .nearest_where(sample.position.as_dvec3(), hint, best.1.into(), is_own)
                        .map(|own| faces[own.face as usize]);
                    let around = own
                        .into_iter()
                        .flat_map(|own| self.points_of(own))
                        .flat_map(|point| self.points[point as usize].faces.iter().take(16));
                    best = around
                        .map(|&face| (face, self.error_on(id, face)))
                        .fold(best, |best, next| if next.1 < best.1 { next } else { best });
                }
                (best, bare)
            };
            ids.iter().map(best).collect::<Vec<_>>()
        };
        let placed: Vec<_> = ids.par_chunks(1024).flat_map_iter(place).collect();
        let farthest = placed.iter().map(|(_, bare)| bare.1).fold(self.worst(), f32::max);
        for (sample, (best, bare)) in ids.into_iter().zip(placed) {
            let is_bare = best.1 > farthest * if self.made_at == Quality::Final { 1.5 } else { 0.5 };
            self.samples.list[sample as usize].is_bare = is_bare;
            let (face, error) = if is_bare { bare } else { best };
            self.give(sample, face, error);
        }
    }

    /// The fit only knows its samples and probes, so this adds the places that they miss the error at.
    pub(crate) fn sample_where_far(&mut self, task: &Task) -> Result<(), Cancelled> {
        let source = self.wedge_mesh.bvh();
        let level = Bvh::new(self.reduced().surface());
        let faces: Vec<_> = self.live_faces().collect();
        let distances = self.samples.list.iter().map(|sample| sample.error / sample.weight_squared.sqrt());
        let threshold = f64::from(distances.fold(0.0, f32::max)).max(1e-4);
        // A face whose samples are all well within the worst hides nothing between them.
        let is_suspect = |face: u32| f64::from(self.faces[face as usize].error()) > threshold * 0.7 || self.is_small();
        let mut place_of = vec![0; self.faces.len()];
        for (&face, place) in faces.iter().zip(0..) {
            place_of[face as usize] = place;
        }
        let owners =
            self.wedge_mesh.faces.iter().map(|face| face.map(|wedge| self.samples.list[wedge as usize].face)).zip(0..);
        let in_source: Vec<_> = owners
            .filter(|(owners, _)| owners.iter().any(|&owner| is_suspect(owner)))
            .map(|(owners, face)| (face, owners.map(|owner| place_of[owner as usize])))
            .collect();
        let hints = |face: u32| *self.faces[face as usize].probes.hints.last_chunk().unwrap_or(&[0; 3]);
        let in_level: Vec<_> = faces
            .iter()
            .zip(0..)
            .filter(|(face, _)| is_suspect(**face))
            .map(|(&face, place)| (place, hints(face)))
            .collect();
        let (on_source, on_level) = rayon::join(
            || far_points(source, &level, &in_source, threshold, task),
            || far_points(&level, source, &in_level, threshold, task),
        );

        let spot = |(face, point)| Spot {
            source_point: SurfacePoint { face, weights: source.triangle(face).closest_weights(point).as_vec3() },
            is_on_seam: false,
            area: 0.0,
        };
        self.place_samples(&on_source?.into_iter().map(spot).collect::<Vec<_>>(), &level, &faces);
        for (face, point) in on_level? {
            let mut trial = self.trial(faces[face as usize], self.faces[faces[face as usize] as usize].corners);
            trial.probes.inner_weights = level.triangle(face).closest_weights(point).as_vec3();
            self.probe_trial(&mut trial, 0.0, |probe| probe == 3);
            self.faces[trial.face as usize].probes = trial.probes;
        }
        for point in self.points.iter_mut() {
            point.is_settled = false;
        }
        Ok(())
    }
}
