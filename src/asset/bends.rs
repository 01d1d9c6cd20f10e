//! Stand-in poses for a rig whose clips are in other files.

use glam::{DQuat, DVec3};
use lodscope_base::random::random;

use super::{Asset, Interpolation, LocalPose, Property};

/// More than a spine's joint bends, and less than an elbow's.
const BEND_DEG: f64 = 45.0;
/// Keys that differ by less are one value, as rounded by an exporter.
const STILL: f32 = 1e-3;

/// Each still joint is bent both ways about each of its axes. Empty if the clips in the file work every skin.
pub fn bends(asset: &Asset) -> Vec<LocalPose> {
    bends_of(asset, &still_joints(asset))
}

/// The same, however few they are. Game code may well turn a head or a jaw that no clip does.
pub fn bends_of_all_still_joints(asset: &Asset) -> Vec<LocalPose> {
    let is_animated = animated_nodes(asset);
    bends_of(asset, &Vec::from_iter(asset.bones().into_iter().filter(|&joint| !is_animated[joint])))
}

fn bends_of(asset: &Asset, joints: &[usize]) -> Vec<LocalPose> {
    let pose = |axis: usize, direction: f64| {
        // With one sign for all, a long chain would coil into itself.
        let bend = |joint: usize| {
            let sign = direction * (random((joint * 3 + axis) as u64) - 0.5).signum();
            DQuat::from_axis_angle(DVec3::AXES[axis], sign * BEND_DEG.to_radians())
        };
        joints.iter().fold(LocalPose::largest(asset), |pose, &joint| pose.with_turn(joint, bend(joint)))
    };
    let axes = if joints.is_empty() { 0..0 } else { 0..3 };
    axes.flat_map(|axis| [pose(axis, 1.0), pose(axis, -1.0)]).collect()
}

/// The joints that no clip moves, in each skin where they are most of the joints. A file may well have one clip that
/// only holds a T-pose, blinks or moves the root.
fn still_joints(asset: &Asset) -> Vec<usize> {
    let scene = asset.scene();
    let is_animated = animated_nodes(asset);
    let mut skins: Vec<_> = asset.placements().iter().filter_map(|own| scene.nodes[own.node].skin).collect();
    skins.sort_unstable();
    skins.dedup();
    let mut still = Vec::new();
    for skin in skins {
        let mut joints: Vec<_> = scene.skins[skin].joints.iter().map(|joint| joint.node).collect();
        // Turning the root turns the whole skin, and bends nothing.
        if let Some(&(top, _)) = asset.hierarchy().iter().find(|(node, _)| joints.contains(node)) {
            let is_below = asset.below(&[top]);
            if joints.iter().all(|&joint| is_below[joint]) {
                joints.retain(|&joint| joint != top);
            }
        }
        let own: Vec<_> = joints.iter().copied().filter(|&joint| !is_animated[joint]).collect();
        if own.len() * 2 > joints.len() {
            still.extend(own);
        }
    }
    still.sort_unstable();
    still.dedup();
    still
}

/// For each node, whether its rotation or its translation takes more than one value over all clips.
fn animated_nodes(asset: &Asset) -> Vec<bool> {
    let mut is_animated = vec![false; asset.scene().nodes.len()];
    let mut first_values = foldhash::HashMap::default();
    for (node, property, keys) in asset.scene().animations.iter().flat_map(|animation| animation.motions()) {
        if matches!(property, Property::Rotation | Property::Translation) {
            let first = *first_values.entry((node, property == Property::Rotation)).or_insert(keys.values.vec4(0));
            let key_indices = || 0..keys.times_s.len();
            is_animated[node] |= key_indices().any(|key| !keys.values.vec4(key).abs_diff_eq(first, STILL));
            if let Interpolation::CubicSpline { out_tangents, .. } = &keys.interpolation {
                is_animated[node] |= key_indices().any(|key| out_tangents.vec3(key).length() > STILL);
            }
        }
    }
    is_animated
}
