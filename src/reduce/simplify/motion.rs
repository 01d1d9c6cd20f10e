//! How each wedge moves, in a few poses that stand for all that were sampled.
//!
//! Where the moves vary linearly over a face, the face follows the motion. Where they do not, as across a joint or a
//! morph target's bump, a posed level is farther from its source than at rest.

use glam::{Vec3, Vec4};
use lodscope_asset::{Asset, LocalPose, Posed};
use lodscope_base::random::random;
use rayon::prelude::*;

use super::wedge_mesh::WedgeMesh;
use crate::welded::{Part, WeldedMesh};

/// With the rest pose, these fill eight vector lanes.
pub(crate) const POSES: usize = 7;

/// A wedge's move from rest in each pose.
pub(crate) type Moves = [Vec3; POSES];

/// A vector at rest and in each pose: x, y and z of the first four, and then of the others. It can be interpolated.
pub(crate) type PosedVector = [Vec4; 6];

/// Where a wedge is, at rest and in each pose.
pub(crate) fn places(rest: Vec3, moves: &Moves) -> PosedVector {
    let place = |lane: usize| lane.checked_sub(1).map_or(rest, |pose| rest + moves[pose]);
    std::array::from_fn(|row| Vec4::from_array(std::array::from_fn(|lane| place(row / 3 * 4 + lane)[row % 3])))
}

/// How much longer a gap between two points is in its worst pose than at rest. Zero if they move rigidly together.
#[inline(always)]
pub(crate) fn widening([x, y, z, other_x, other_y, other_z]: PosedVector) -> f32 {
    let first = x * x + y * y + z * z;
    let others = other_x * other_x + other_y * other_y + other_z * other_z;
    first.max(others).max_element().sqrt() - first.x.sqrt()
}

/// The moves of each wedge. Empty if nothing deforms.
pub(crate) fn moves(
    asset: &Asset,
    mesh: &WeldedMesh,
    wedge_mesh: &WedgeMesh,
    [animated, morphed]: [&[LocalPose]; 2],
) -> Vec<Moves> {
    if !mesh.parts.iter().any(|part| part.deforms) || animated.len() + morphed.len() == 0 {
        return Vec::new();
    }
    let positions = |local_pose: &LocalPose| {
        let pose = local_pose.pose(asset, asset);
        let of_part = |part: &Part| {
            // A part that moves rigidly keeps its shape.
            let pose = if part.deforms { &pose } else { asset.largest_pose() };
            Posed::new(asset.scene(), &part.placement, part.primitive_of(asset), pose).positions()
        };
        mesh.parts.iter().flat_map(of_part).collect::<Vec<_>>()
    };
    let rest = positions(&LocalPose::largest(asset));
    let in_pose = |(number, composite): (usize, &LocalPose)| {
        let mut sums = vec![Vec3::ZERO; wedge_mesh.wedges.len()];
        // Morph targets are shared out among the poses. Random signs keep those that overlap from adding up.
        let morphs = morphed.iter().zip(0..).skip(number).step_by(POSES);
        let morphs = morphs.map(|(morph, index)| (morph, (random(index) as f32 - 0.5).signum()));
        for (local_pose, sign) in morphs.chain([(composite, 1.0)]) {
            let posed = positions(local_pose);
            for (sum, vertex) in sums.iter_mut().zip(wedge_mesh.wedges.iter().map(|wedge| wedge.vertex as usize)) {
                let moved = ((posed[vertex] - rest[vertex]) / mesh.size).as_vec3();
                *sum += if moved.is_finite() { moved.clamp_length_max(1e3) * sign } else { Vec3::ZERO };
            }
        }
        sums
    };
    let composites = LocalPose::composites(asset, animated, POSES, mesh.size);
    let poses: Vec<_> = composites.par_iter().enumerate().map(in_pose).collect();
    (0..wedge_mesh.wedges.len()).map(|wedge| std::array::from_fn(|pose| poses[pose][wedge])).collect()
}
