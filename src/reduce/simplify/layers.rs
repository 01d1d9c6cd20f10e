//! Keeps close layers in their order. Each is near its own source, yet a skin can still come through a shirt.

use glam::Vec3;
use lodscope_base::geometry::closest_weights;

use super::PreparedMesh;
use super::constraint::{VertexConstraint, may_move};
use super::projection::{Projection, thin_out};
use super::samples::{LayerPair, Sample, Samples};
use super::simplified_mesh::SimplifiedMesh;

const PASSES: usize = 12;
const MOST_PAIRS_PER_FACE: usize = 12;
/// The share of a crossing that the inner layer gives way by. It is the one that is less seen.
const INNER_SHARE: f32 = 0.9;
/// Layers are kept this share of the tolerance apart, or as far as in the source if that is less.
const GAP: f32 = 0.15;

/// Where a sample lies on the level.
struct Foot {
    points: [usize; 3],
    weights: Vec3,
    /// How far its face may be from the source, and so may have to be moved.
    leeway: f32,
}

impl Foot {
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
    // None where the layer no longer lies over or under the sample.
    let foot = |&Sample { position, weight, .. }: &Sample, owner: Option<u32>, up: Vec3| {
        let face = mesh.faces[owner? as usize];
        let [a, b, c] = face.map(|corner| mesh.point(corner).position);
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let crossing = position + up * ((a - position).dot(normal) / up.dot(normal).max(0.5));
        let points = face.map(|corner| mesh.corners[corner as usize].point as usize);
        let foot = Foot { points, weights: closest_weights([a, b, c], crossing), leeway: tolerance / weight.min(1.0) };
        (up.dot(normal) > 0.5 && foot.position(mesh).distance(crossing) <= 0.3 * foot.leeway).then_some(foot)
    };
    let pair = |(LayerPair { outer, inner }, owners): (&LayerPair, (Option<u32>, Option<u32>))| {
        let feet = [foot(outer, owners.0, outer.facing)?, foot(inner, owners.1, outer.facing)?];
        let is_apart = feet[0].points.iter().all(|point| !feet[1].points.contains(point));
        is_apart.then(|| (feet, outer.facing, outer.position.distance(inner.position).min(tolerance * GAP)))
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
            let shares = [(outer, 1.0 - INNER_SHARE), (inner, -INNER_SHARE)].map(|(foot, share)| {
                (foot, foot.weights * Vec3::from(foot.points.map(|point| freedoms[point])) * share)
            });
            let effect: f32 = shares.iter().map(|(foot, shares)| foot.weights.dot(*shares).abs()).sum();
            // A little more than is needed here, since the crossing is deepest somewhere between the samples.
            let push = (gap - apart) * 1.2 / effect.max(0.1);
            for (foot, shares) in shares {
                for (point, share) in foot.points.into_iter().zip(shares.to_array()).filter(|own| own.1 != 0.0) {
                    let moved = mesh.points[point].position + up * (push * share) - starts[point];
                    mesh.points[point].position = starts[point] + moved.clamp_length_max(foot.leeway);
                    has_moved = true;
                }
            }
        }
        if !has_moved {
            break;
        }
    }
}
