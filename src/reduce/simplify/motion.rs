//! How each wedge moves, boiled down to a few numbers that the simplifiers can treat as attributes.
//!
//! Where those vary linearly over a face, the face follows the motion. Where they do not, as across a joint or a morph
//! target's bump, their error is about the distance that the posed level would be off by.

use glam::Vec3;
use lodscope_asset::{Asset, LocalPose, Posed};
use lodscope_base::random::random;
use rayon::prelude::*;

use super::wedge_mesh::WedgeMesh;
use crate::welded::WeldedMesh;

/// The poses' displacements are summed into this many vectors, with random signs, which keeps their expected sum of
/// squares.
pub(crate) const SLOTS: usize = 6;

/// The motion attributes of each wedge. Empty if nothing deforms.
pub(crate) fn sketch(
    asset: &Asset,
    mesh: &WeldedMesh,
    wedge_mesh: &WedgeMesh,
    [animated, morphed]: [&[LocalPose]; 2],
) -> Vec<[Vec3; SLOTS]> {
    if !mesh.parts.iter().any(|part| part.deforms) || animated.len() + morphed.len() == 0 {
        return Vec::new();
    }
    let positions = |local_pose: &LocalPose| {
        let pose = local_pose.pose(asset, asset);
        let of_part = |part: &crate::welded::Part| {
            // A part that moves rigidly keeps its shape.
            Posed::new(
                asset.scene(),
                &part.placement,
                part.primitive_of(asset),
                if part.deforms { &pose } else { asset.largest_pose() },
            )
            .positions()
        };
        mesh.parts.iter().flat_map(of_part).collect::<Vec<_>>()
    };
    let rest = positions(&LocalPose::largest(asset));
    // Every pose bends most joints, so poses are averaged. Each morph target has its own region, and counts in full.
    let pose_weight = (animated.len() as f32).sqrt().recip();
    let local_poses: Vec<_> = animated
        .iter()
        .map(|local_pose| (local_pose, pose_weight))
        .chain(morphed.iter().map(|local_pose| (local_pose, 1.0)))
        .collect();
    let slot = |slot: usize| {
        let mut sums = vec![Vec3::ZERO; wedge_mesh.wedges.len()];
        for (index, (local_pose, weight)) in local_poses.iter().enumerate().skip(slot).step_by(SLOTS) {
            let posed = positions(local_pose);
            let weight = weight.copysign(random(index as u64) as f32 - 0.5);
            for (sum, vertex) in sums.iter_mut().zip(wedge_mesh.wedges.iter().map(|wedge| wedge.vertex as usize)) {
                let moved = ((posed[vertex] - rest[vertex]) / mesh.size).as_vec3();
                *sum += if moved.is_finite() { moved.clamp_length_max(1e3) * weight } else { Vec3::ZERO };
            }
        }
        sums
    };
    let slots: Vec<_> = (0..SLOTS).into_par_iter().map(slot).collect();
    (0..wedge_mesh.wedges.len()).map(|wedge| std::array::from_fn(|slot| slots[slot][wedge])).collect()
}
