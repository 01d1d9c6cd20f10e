//! Stand-in poses for a rig. Whatever clips its file has, a game may play others from other files, or turn a joint by code.

use std::collections::BTreeSet;

use glam::{DQuat, DVec3};
use lodscope_base::random::random;

use super::{Asset, LocalPose};

/// More than a spine's joint bends, and less than an elbow's.
const BEND_DEG: f64 = 45.0;

/// Each joint is bent both ways about each of its axes. Neighbours turn against each other at random, or a long chain
/// would coil into itself.
pub(crate) fn bends(asset: &Asset) -> Vec<LocalPose> {
    poses(asset, |joint, axis| (random((joint * 3 + axis) as u64) - 0.5).signum())
}

/// The same with all joints turned one way, as the fingers of a fist are. That moves the end of a chain farthest.
pub fn curls(asset: &Asset) -> Vec<LocalPose> {
    poses(asset, |_, _| 1.0)
}

/// `sign` takes a joint and an axis.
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
    let skins: BTreeSet<_> = asset.placements().iter().filter_map(|own| scene.nodes[own.node].skin).collect();
    let mut bending = BTreeSet::new();
    for skin in skins {
        let mut joints: BTreeSet<_> = scene.skins[skin].joints.iter().map(|joint| joint.node).collect();
        // Turning the root turns the whole skin, and bends nothing.
        if let Some(&(top, _)) = asset.hierarchy().iter().find(|(node, _)| joints.contains(node)) {
            let is_below = asset.below(&[top]);
            if joints.iter().all(|&joint| is_below[joint]) {
                joints.remove(&top);
            }
        }
        bending.extend(joints);
    }
    bending
}
