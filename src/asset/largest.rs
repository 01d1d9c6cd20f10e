//! The rest pose with each part at the largest size that a clip gives it.
//!
//! Animators hide a prop by scaling it to nothing. Judged at rest, it would have no shape to keep.

use glam::DVec3;

use super::{Keys, Property, Scene, Transform};

/// A scale within this factor of the rest scale is squash and stretch, which the posed errors already cover.
const NOTABLE_GROWTH: f64 = 1.2;
/// Larger scales are ignored, since coordinates could overflow.
const MAX_SCALE: f64 = 1e9;
const MAX_MOMENTS_PER_CLIP: usize = 64;

/// Each node's local transform in the largest pose. None if nothing grows.
pub(super) fn largest_locals(scene: &Scene, order: &[(usize, Option<usize>)]) -> Option<Vec<Transform>> {
    let rest: Vec<_> = scene.nodes.iter().map(|node| scale_of(node.rest)).collect();
    // For each node at its largest: its scale in asset space, its local scale, and its parent's scale in asset space.
    let mut largest = vec![(DVec3::ZERO, DVec3::ONE, DVec3::ONE); rest.len()];
    let mut consider = |locals: &[DVec3]| {
        let mut totals = vec![DVec3::ONE; locals.len()];
        for &(node, parent) in order {
            let above = parent.map_or(DVec3::ONE, |parent| totals[parent]);
            totals[node] = above * locals[node];
            if totals[node].length() >= largest[node].0.length() && totals[node].length() < MAX_SCALE {
                largest[node] = (totals[node], locals[node], above);
            }
        }
    };
    let mut is_scaled = false;
    for animation in &scene.animations {
        let scalings = animation.motions().filter(|motion| motion.1 == Property::Scale);
        let scalings: Vec<_> = scalings.map(|(node, _, keys)| (node, keys)).collect();
        let mut peaks_s: Vec<_> = scalings.iter().filter_map(|&(node, keys)| peak_s(keys, rest[node])).collect();
        peaks_s.sort_by(f32::total_cmp);
        peaks_s.dedup();
        for &time_s in peaks_s.iter().step_by(peaks_s.len().div_ceil(MAX_MOMENTS_PER_CLIP).max(1)) {
            let mut locals = rest.clone();
            for &(node, keys) in &scalings {
                locals[node] = scale_at(keys, time_s);
            }
            consider(&locals);
            is_scaled = true;
        }
    }
    if !is_scaled {
        return None;
    }
    consider(&rest);

    let mut locals: Vec<_> = scene.nodes.iter().map(|node| node.rest).collect();
    let mut totals = vec![DVec3::ONE; rest.len()];
    for &(node, parent) in order {
        let above = parent.map_or(DVec3::ONE, |parent| totals[parent]);
        let (_, local_then, above_then) = largest[node];
        // The parent may be larger in this pose than it was when the node peaked.
        let wanted = local_then * (above_then.length() / above.length());
        let growth = wanted.length() / rest[node].length();
        if let Transform::Parts { scale, .. } = &mut locals[node]
            && wanted.is_finite()
            && wanted != DVec3::ZERO
            && !(NOTABLE_GROWTH.recip()..NOTABLE_GROWTH).contains(&growth)
        {
            *scale = wanted;
        }
        totals[node] = above * scale_of(locals[node]);
    }
    locals.iter().zip(&scene.nodes).any(|(local, node)| *local != node.rest).then_some(locals)
}

fn scale_of(transform: Transform) -> DVec3 {
    match transform {
        Transform::Parts { scale, .. } => scale,
        Transform::Matrix(matrix) => DVec3::from([0, 1, 2].map(|axis| matrix.matrix3.col(axis).length())),
    }
}

/// The time of the largest key, if that is notably larger than the scale at rest.
fn peak_s(keys: &Keys, rest: DVec3) -> Option<f32> {
    let size = |key: usize| keys.values.vec3(key).as_dvec3().length();
    let key = (0..keys.times_s.len()).max_by(|&a, &b| size(a).total_cmp(&size(b)))?;
    (size(key) > rest.length() * NOTABLE_GROWTH).then(|| keys.times_s[key])
}

fn scale_at(keys: &Keys, time_s: f32) -> DVec3 {
    let (from, to, t) = keys.around(time_s);
    keys.values.vec3(from).as_dvec3().lerp(keys.values.vec3(to).as_dvec3(), t)
}
