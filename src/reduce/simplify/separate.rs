//! Pushes a layer back under the one that it has come through.
//!
//! The descent judges each layer against its own source. That keeps most apart, but not two that are far closer to each
//! other than either is to its source.

use glam::Vec3;
use lodscope_base::geometry::closest_weights;

use super::PreparedMesh;
use super::constraint::{VertexConstraint, may_move};
use super::projection::{Projection, thin_out};
use super::samples::{LayerPair, Sample, Samples, seen_share};
use super::simplified_mesh::SimplifiedMesh;

const PASSES: usize = 12;
const MOST_PAIRS_PER_FACE: usize = 12;
/// Only layers that the source has within this share of the tolerance are looked at. The others are left to the
/// descent, since a long push harms the look more than the crossing does.
const CLOSE: f32 = 0.5;
/// A layer is pushed this share of the tolerance under the other, or as far as in the source if that is less.
const GAP: f32 = 0.15;

/// Moving a point is taken to harm the look as much as this difference in colour would, over the seen area round it.
const HARM_OF_MOVING: f32 = 0.05;

/// Where a sample lies on the level.
struct LevelPoint {
    points: [usize; 3],
    weights: Vec3,
}

impl LevelPoint {
    fn position(&self, mesh: &SimplifiedMesh) -> Vec3 {
        (0..3).map(|corner| mesh.points[self.points[corner]].position * self.weights[corner]).sum()
    }
}

/// Two layers at one place on the level.
struct Pair {
    outer: LevelPoint,
    inner: LevelPoint,
    up: Vec3,
    /// How far under the outer layer the inner one is put.
    gap: f32,
    /// See [`super::layers::Layer::harm`].
    harm: f32,
}

impl Pair {
    /// Negative if the layers have crossed.
    fn apart(&self, mesh: &SimplifiedMesh) -> f32 {
        (self.outer.position(mesh) - self.inner.position(mesh)).dot(self.up)
    }
}

/// For each point, the harm of the crossings that moving it could undo, less the harm of moving it.
fn gains(samples: &Samples, pairs: &[Pair], mesh: &SimplifiedMesh) -> Vec<f32> {
    let mut gains = vec![0.0; mesh.points.len()];
    for pair in pairs.iter().filter(|pair| pair.apart(mesh) < 0.0) {
        pair.inner.points.iter().for_each(|&point| gains[point] += pair.harm);
    }
    for &face in &mesh.faces {
        let harm = HARM_OF_MOVING * mesh.triangle(face).area() as f32;
        for corner in face.map(|corner| mesh.corners[corner as usize]) {
            gains[corner.point as usize] -= harm * seen_share(samples.exposures[corner.source_point.face as usize]);
        }
    }
    gains
}

/// Only the inner layer moves, and no point of it by more than `tolerance`.
pub(super) fn separate(
    prepared: &PreparedMesh,
    samples: &Samples,
    projection: &Projection,
    constraints: &[VertexConstraint],
    tolerance: f32,
    mesh: &mut SimplifiedMesh,
) {
    let is_close = |LayerPair { outer, inner }: &&LayerPair| {
        outer.facing.dot(inner.facing).abs() > 0.7 && outer.position.distance(inner.position) < tolerance * CLOSE
    };
    let mut layers = Vec::from_iter(samples.layers.iter().filter(is_close));
    if layers.is_empty() {
        return;
    }
    let all = layers.len();
    thin_out(&mut layers, MOST_PAIRS_PER_FACE * mesh.faces.len());
    let stands_for = all as f32 / layers.len() as f32;
    let outers = projection.owners(&layers, |pair| Some(&pair.outer));
    let inners = projection.owners(&layers, |pair| Some(&pair.inner));
    // Projects a sample onto its face of the level. None if that face no longer lies over or under the sample.
    let project = |&Sample { position, facing, .. }: &Sample, owner: Option<u32>, up: Vec3| {
        let face = mesh.faces[owner? as usize];
        let [a, b, c] = face.map(|corner| mesh.point(corner).position);
        let normal = (b - a).cross(c - a).normalize_or_zero() * facing.dot(up).signum();
        let crossing = position + up * ((a - position).dot(normal) / up.dot(normal).max(0.5));
        let points = face.map(|corner| mesh.corners[corner as usize].point as usize);
        let level_point = LevelPoint { points, weights: closest_weights([a, b, c], crossing) };
        (up.dot(normal) > 0.5 && level_point.position(mesh).distance(crossing) <= 0.3 * tolerance)
            .then_some(level_point)
    };
    let pair = |(LayerPair { outer, inner }, owners): (&LayerPair, (Option<u32>, Option<u32>))| {
        let (up, harm) = (outer.facing, outer.layer.harm * stands_for);
        let gap = outer.position.distance(inner.position).min(tolerance * GAP);
        let [outer, inner] = [project(outer, owners.0, up)?, project(inner, owners.1, up)?];
        outer.points.iter().all(|point| !inner.points.contains(point)).then_some(Pair { outer, inner, up, gap, harm })
    };
    let pairs: Vec<_> = layers.into_iter().zip(outers.into_iter().zip(inners)).filter_map(pair).collect();
    let starts: Vec<_> = mesh.points.iter().map(|point| point.position).collect();
    let freedom = |(point, gain)| f32::from(gain >= 0.0 && may_move(prepared, constraints, point));
    let freedoms: Vec<_> = mesh.points.iter().zip(gains(samples, &pairs, mesh)).map(freedom).collect();
    for _ in 0..PASSES {
        let mut has_moved = false;
        for pair @ Pair { inner, up, gap, .. } in &pairs {
            let apart = pair.apart(mesh);
            if apart >= 0.0 {
                continue;
            }
            let shares = inner.weights * Vec3::from(inner.points.map(|point| freedoms[point]));
            // Push a little more than this pair needs, since the crossing is deepest somewhere between the samples.
            let push = (gap - apart) * 1.2 / inner.weights.dot(shares).max(0.1);
            for (point, share) in inner.points.into_iter().zip(shares.to_array()).filter(|entry| entry.1 > 0.0) {
                let moved = mesh.points[point].position - up * (push * share) - starts[point];
                mesh.points[point].position = starts[point] + moved.clamp_length_max(tolerance);
                has_moved = true;
            }
        }
        if !has_moved {
            break;
        }
    }
}
