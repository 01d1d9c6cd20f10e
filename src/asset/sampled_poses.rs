//! The poses that an asset is simplified and measured in.

use super::bends::bends;
use super::{Asset, LocalPose};

/// How many poses are taken from animations. A large mesh gets fewer, to keep poses times triangles under the budget
/// below.
const POSES: std::ops::RangeInclusive<usize> = 8..=32;
const POSED_TRIANGLES: usize = 2_000_000;

/// Two lists: the animations' extremes, the joint bends and the largest pose; then one pose for each morph target.
pub fn sampled_poses(asset: &Asset, radius: f64) -> [Vec<LocalPose>; 2] {
    let count = (POSED_TRIANGLES / asset.counts().triangles.max(1)).clamp(*POSES.start(), *POSES.end());
    let largest = Vec::from_iter(asset.largest_locals().map(|_| LocalPose::largest(asset)));
    [[LocalPose::extremes(asset, count, radius), bends(asset), largest].concat(), LocalPose::morphs(asset)]
}
