//! Keeps close layers in their order. Each may be near its source, and skin can still poke through a shirt.

use glam::Vec3;
use lodscope_base::geometry::closest_weights;

use super::PreparedMesh;
use super::constraint::{VertexConstraint, may_move};
use super::projection::{Projection, thin_out};
use super::samples::{LayerPair, Sample, Samples};
use super::simplified_mesh::SimplifiedMesh;

const PASSES: usize = 12;
const MOST_PAIRS_PER_FACE: usize = 12;
/// The inner layer's share of the move that separates two layers. It is large, since the inner layer is seen less.
const INNER_SHARE: f32 = 0.9;
/// Layers are kept this share of the tolerance apart, or as far as in the source if that is less.
const GAP: f32 = 0.15;

/// Where a sample lies on the level.
struct LevelPoint {
    points: [usize; 3],
    weights: Vec3,
    /// How far the face may be from the source, and so how far it may need to move.
    leeway: f32,
}

impl LevelPoint {
    fn position(&self, mesh: &SimplifiedMesh) -> Vec3 {
        (0..3).map(|corner| mesh.points[self.points[corner]].position * self.weights[corner]).sum()
    }
}

/// Pushes apart the layers that have crossed or come much closer. No point that is seen moves by more than `tolerance`.
pub(super) fn separate(
    prepared: &PreparedMesh,
    samples: &Samples,
    projection: &Projection,
    constraints: &[VertexConstraint],
    tolerance: f32,
    mesh: &mut SimplifiedMesh,
) {
    if samples.layers.is_empty() {
        return;
    }
    let mut layers = Vec::from_iter(&samples.layers);
    thin_out(&mut layers, MOST_PAIRS_PER_FACE * mesh.faces.len());
    let outers = projection.owners(&layers, |pair| Some(&pair.outer));
    let inners = projection.owners(&layers, |pair| Some(&pair.inner));
    // Projects a sample onto its face of the level. None if that face no longer lies over or under the sample.
    let project = |&Sample { position, weight, .. }: &Sample, owner: Option<u32>, up: Vec3| {
        let face = mesh.faces[owner? as usize];
        let [a, b, c] = face.map(|corner| mesh.point(corner).position);
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let crossing = position + up * ((a - position).dot(normal) / up.dot(normal).max(0.5));
        let points = face.map(|corner| mesh.corners[corner as usize].point as usize);
        let level_point =
            LevelPoint { points, weights: closest_weights([a, b, c], crossing), leeway: tolerance / weight.min(1.0) };
        (up.dot(normal) > 0.5 && level_point.position(mesh).distance(crossing) <= 0.3 * level_point.leeway)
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
            if apart >= gap / 2.0 {
                continue;
            }
            let shares = [(outer, 1.0 - INNER_SHARE), (inner, -INNER_SHARE)].map(|(level_point, share)| {
                (level_point, level_point.weights * Vec3::from(level_point.points.map(|point| freedoms[point])) * share)
            });
            let effect: f32 = shares.iter().map(|(level_point, shares)| level_point.weights.dot(*shares).abs()).sum();
            // Push a little more than this pair needs, since the crossing is deepest somewhere between the samples.
            let push = (gap - apart) * 1.2 / effect.max(0.1);
            for (level_point, shares) in shares {
                for (point, share) in
                    level_point.points.into_iter().zip(shares.to_array()).filter(|entry| entry.1 != 0.0)
                {
                    let moved = mesh.points[point].position + up * (push * share) - starts[point];
                    mesh.points[point].position = starts[point] + moved.clamp_length_max(level_point.leeway);
                    has_moved = true;
                }
            }
        }
        if !has_moved {
            break;
        }
    }
}
