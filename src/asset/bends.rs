//! Synthetic poses for a rig. Its own clips are not enough: a game may play clips from other files, or turn joints by
//! code.

use std::collections::BTreeSet;

use glam::{DQuat, DVec3};
use lodscope_base::random::random;

use super::{Asset, LocalPose};

/// More than a spine joint bends, and less than an elbow does.
const BEND_DEG: f64 = 45.0;

/// Poses that bend every joint both ways about each axis. Each joint's sign is random, or a long chain would coil into
/// itself.
pub(crate) fn bends(asset: &Asset) -> Vec<LocalPose> {
    poses(asset, |joint, axis| (random((joint * 3 + axis) as u64) - 0.5).signum())
}

/// Poses that bend all joints the same way, like the fingers of a fist. These move the end of a chain farthest.
pub fn curls(asset: &Asset) -> Vec<LocalPose> {
    poses(asset, |_, _| 1.0)
}

/// Two opposite poses for each axis. `sign(joint, axis)` gives the direction of each joint's bend.
fn poses(asset: &Asset, sign: impl Fn(usize, usize) -> f64) -> Vec<LocalPose> {
    let joints = bending_joints(asset);
    let pose = |axis: usize, direction: f64| {
        let bend =
            |joint| DQuat::from_axis_angle(DVec3::AXES[axis], direction * sign(joint, axis) * BEND_DEG.to_radians());
        joints.iter().fold(LocalPose::largest(asset), |pose, &joint| pose.with_turn(joint, bend(joint)))
    };
    let axes = if joints.is_empty() { 0..0 } else { 0..3 };
    axes.flat_map(|axis| [pose(axis, 1.0), pose(axis, -1.0)]).collect()
}

fn bending_joints(asset: &Asset) -> BTreeSet<usize> {
    let scene = asset.scene();
    let skins: BTreeSet<_> =
        asset.placements().iter().filter_map(|placement| scene.nodes[placement.node].skin).collect();
    let mut bending = BTreeSet::new();
    for skin in skins {
        let mut joints: BTreeSet<_> = scene.skins[skin].joints.iter().map(|joint| joint.node).collect();
        // Turning the root turns the whole skin, and bends nothing.
        if let Some(&(top, _)) = asset.hierarchy().iter().find(|(node, _)| joints.contains(node)) {
            let is_below = asset.subtree_mask(&[top]);
            if joints.iter().all(|&joint| is_below[joint]) {
                joints.remove(&top);
            }
        }
        bending.extend(joints);
    }
    bending
}
