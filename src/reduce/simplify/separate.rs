//! Pushes a layer back under the one that it has come through.
//!
//! The descent judges each layer against its own source. That keeps most apart, but not two that are far closer to each
//! other than either is to its source.

use glam::Vec3;
use lodscope_base::geometry::closest_weights;

use super::PreparedMesh;
use super::constraint::{VertexConstraint, may_move};
use super::projection::{Projection, thin_out};
use super::samples::{LayerPair, Sample, Samples};
use super::simplified_mesh::SimplifiedMesh;

const PASSES: usize = 12;
const MOST_PAIRS_PER_FACE: usize = 12;
/// Only layers that the source has within this share of the tolerance are looked at. The others are left to the
/// descent, since a long push harms the look more than the crossing does.
const CLOSE: f32 = 0.5;
/// A layer is pushed this share of the tolerance under the other, or as far as in the source if that is less.
const GAP: f32 = 0.15;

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
        outer.facing.dot(inner.facing) > 0.7 && outer.position.distance(inner.position) < tolerance * CLOSE
    };
    let mut layers = Vec::from_iter(samples.layers.iter().filter(is_close));
    if layers.is_empty() {
        return;
    }
    thin_out(&mut layers, MOST_PAIRS_PER_FACE * mesh.faces.len());
    let outers = projection.owners(&layers, |pair| Some(&pair.outer));
    let inners = projection.owners(&layers, |pair| Some(&pair.inner));
    // Projects a sample onto its face of the level. None if that face no longer lies over or under the sample.
    let project = |&Sample { position, .. }: &Sample, owner: Option<u32>, up: Vec3| {
        let face = mesh.faces[owner? as usize];
        let [a, b, c] = face.map(|corner| mesh.point(corner).position);
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let crossing = position + up * ((a - position).dot(normal) / up.dot(normal).max(0.5));
        let points = face.map(|corner| mesh.corners[corner as usize].point as usize);
        let level_point = LevelPoint { points, weights: closest_weights([a, b, c], crossing) };
        (up.dot(normal) > 0.5 && level_point.position(mesh).distance(crossing) <= 0.3 * tolerance)
            .then_some(level_point)
    };
    let pair = |(LayerPair { outer, inner }, owners): (&LayerPair, (Option<u32>, Option<u32>))| {
        let level_points = [project(outer, owners.0, outer.facing)?, project(inner, owners.1, outer.facing)?];
        let is_apart = level_points[0].points.iter().all(|point| !level_points[1].points.contains(point));
        is_apart.then(|| (level_points, outer.facing, outer.position.distance(inner.position).min(tolerance * GAP)))
    };
    let pairs: Vec<_> = layers.into_iter().zip(outers.into_iter().zip(inners)).filter_map(pair).collect();
    let starts: Vec<_> = mesh.points.iter().map(|point| point.position).collect();
    let freedoms: Vec<_> = mesh.points.iter().map(|point| f32::from(may_move(prepared, constraints, point))).collect();
    for _ in 0..PASSES {
        let mut has_moved = false;
        for ([outer, inner], up, gap) in &pairs {
            let apart = (outer.position(mesh) - inner.position(mesh)).dot(*up);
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
