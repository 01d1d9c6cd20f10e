//! Poses from animations and morph targets, and the few of them that a bake takes into account.

use glam::{DAffine3, DQuat, DVec3, DVec4, Vec3, Vec4};

use super::twins::twins;
use super::{Animation, Asset, Pose, Property, Transform};

/// The most moments, over all animations, that are considered in choosing poses.
const MAX_MOMENTS: usize = 2000;

/// Every node's local transform and morph weights: a pose that is not yet tied to one hierarchy.
#[derive(Debug, Clone, PartialEq)]
pub struct LocalPose {
    locals: Vec<Transform>,
    morph_weights: Vec<Vec<f32>>,
}

impl LocalPose {
    pub fn rest(asset: &Asset) -> Self {
        let nodes = &asset.scene().nodes;
        Self {
            locals: nodes.iter().map(|node| node.rest).collect(),
            morph_weights: nodes.iter().map(|node| node.rest_morph_weights(asset.meshes()).to_vec()).collect(),
        }
    }

    /// See [`Asset::largest_pose`].
    pub fn largest(asset: &Asset) -> Self {
        let rest = Self::rest(asset);
        Self { locals: asset.largest_locals().map_or(rest.locals, <[_]>::to_vec), ..rest }
    }

    pub fn animated(asset: &Asset, animation: &Animation, time_s: f32) -> Self {
        let mut local_pose = Self::rest(asset);
        for (node, property, keys) in animation.motions() {
            let on_spline = keys.on_spline(time_s);
            let (from, to, t) = keys.around(time_s);
            // A spline's value is final, so it is blended with itself.
            let [from, to] = [from, to].map(|key| on_spline.as_deref().unwrap_or(keys.values.row(key)));
            let vector = || Vec3::from_slice(from).as_dvec3().lerp(Vec3::from_slice(to).as_dvec3(), t);
            let quaternion = |row| DQuat::from_vec4(Vec4::from_slice(row).as_dvec4().normalize_or(DVec4::W));
            match (property, &mut local_pose.locals[node]) {
                (Property::MorphWeights, _) => {
                    local_pose.morph_weights[node] = from.iter().zip(to).map(|(a, b)| a + (b - a) * t as f32).collect();
                }
                (_, Transform::Matrix(_)) => {}
                (Property::Translation, Transform::Parts { translation, .. }) => *translation = vector(),
                (Property::Scale, Transform::Parts { scale, .. }) => *scale = vector(),
                (Property::Rotation, Transform::Parts { rotation, .. }) => {
                    *rotation = quaternion(from).slerp(quaternion(to), t)
                }
            }
        }
        local_pose
    }

    /// One pose for each morph target, at full weight.
    pub fn morphs(asset: &Asset) -> Vec<Self> {
        (0..asset.morph_target_count()).map(|target| Self::largest(asset).with_morph(target, 1.0)).collect()
    }

    /// Up to `count` poses from the animations, by farthest-point sampling that starts at the rest pose.
    pub fn extremes(asset: &Asset, count: usize, size: f64) -> Vec<Self> {
        let animations = asset.scene().animations.iter();
        let moments: Vec<_> =
            animations.flat_map(|clip| moments_s(clip).into_iter().map(move |time_s| (clip, time_s))).collect();
        let thinned = moments.iter().step_by(moments.len().div_ceil(MAX_MOMENTS).max(1));
        let mut candidates: Vec<_> =
            thinned.map(|&(clip, time_s)| (f64::INFINITY, Self::animated(asset, clip, time_s))).collect();
        let mut chosen = vec![Self::rest(asset)];
        while chosen.len() <= count {
            for (nearest, local_pose) in &mut candidates {
                *nearest = nearest.min(local_pose.difference(&chosen[chosen.len() - 1], size));
            }
            match candidates.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((difference, local_pose)) if *difference > 1e-5 => chosen.push(local_pose.clone()),
                _ => break,
            }
        }
        chosen.split_off(1)
    }

    /// `count` poses that stand for all of `poses`. Each node takes its own extremes, by farthest-point sampling that
    /// starts at the largest pose, so a bend that only one of many poses has is kept. `size` is the asset's.
    pub fn composites(asset: &Asset, poses: &[Self], count: usize, size: f64) -> Vec<Self> {
        let start = Self::largest(asset);
        let mut composites = vec![start.clone(); count];
        for (node, mut last) in start.locals.into_iter().enumerate() {
            let mut candidates = Vec::from_iter(poses.iter().map(|pose| (f64::INFINITY, pose.locals[node])));
            for composite in &mut composites {
                for (nearest, local) in &mut candidates {
                    *nearest = nearest.min(squared_change(*local, last, size));
                }
                last = candidates.iter().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(last, |farthest| farthest.1);
                composite.locals[node] = last;
            }
        }
        composites
    }

    /// Sets one morph target's weight on every node. The meshes of one character's face list their targets in the same
    /// order.
    pub fn with_morph(mut self, target: usize, weight: f32) -> Self {
        for weights in &mut self.morph_weights {
            weights.resize(weights.len().max(target + 1), 0.0);
            weights[target] = weight;
        }
        self
    }

    /// Rotates one node about its origin.
    pub(super) fn with_turn(mut self, node: usize, turn: DQuat) -> Self {
        match &mut self.locals[node] {
            Transform::Parts { rotation, .. } => *rotation *= turn,
            Transform::Matrix(matrix) => *matrix *= DAffine3::from_quat(turn),
        }
        self
    }

    pub fn local(&self, node: usize) -> Transform {
        self.locals[node]
    }

    pub fn morph_weight(&self, node: usize, target: usize) -> f32 {
        self.morph_weights[node].get(target).copied().unwrap_or(0.0)
    }

    fn pose_in(&self, order: &[(usize, Option<usize>)]) -> Pose {
        Pose::new(order, &self.locals, self.morph_weights.clone())
    }

    /// Applies this local pose of `source` to `asset`. A hand-made level has its own nodes, which are matched by name.
    pub fn pose(&self, source: &Asset, asset: &Asset) -> Pose {
        if std::ptr::eq(source.scene(), asset.scene()) {
            return self.pose_in(asset.hierarchy());
        }
        let mut retargeted = Self::rest(asset);
        for (index, twin) in twins(asset, source).into_iter().enumerate() {
            let Some(twin) = twin else { continue };
            retargeted.morph_weights[index].clone_from(&self.morph_weights[twin]);
            if self.locals[twin] != source.scene().nodes[twin].rest {
                retargeted.locals[index] = self.locals[twin];
            }
        }
        retargeted.pose_in(asset.hierarchy())
    }

    /// How much two poses differ in bend, stretch and morph. Translation is capped, since moving the whole changes no
    /// shape.
    fn difference(&self, other: &Self, size: f64) -> f64 {
        let bends = self.locals.iter().zip(&other.locals).map(|pair| match pair {
            (
                Transform::Parts { translation: at, rotation, scale },
                Transform::Parts { translation: to, rotation: other_rotation, scale: other_scale },
            ) => {
                // Equal scales have a ratio of 1, even when both are 0.
                let stretch = DVec3::select(scale.cmpeq(*other_scale), DVec3::ONE, *scale / *other_scale);
                1.0 - rotation.dot(*other_rotation).abs()
                    + (at.distance(*to) / size).min(0.3).powi(2)
                    + (stretch - DVec3::ONE).length_squared().min(4.0)
            }
            _ => 0.0,
        });
        let weights = self.morph_weights.iter().flatten().zip(other.morph_weights.iter().flatten());
        bends.sum::<f64>() + weights.map(|(a, b)| f64::from(a - b).powi(2) / 10.0).sum::<f64>()
    }
}

/// How far a node's axes and origin move between two transforms.
fn squared_change(from: Transform, to: Transform, size: f64) -> f64 {
    let [from, to] = [from, to].map(|transform| transform.affine());
    let of_axes: f64 = (from.matrix3 - to.matrix3).to_cols_array().iter().map(|entry| entry * entry).sum();
    of_axes + from.translation.distance_squared(to.translation) / (size * size)
}

/// Every key's time, and the times halfway between, where a rotation is farthest from both keys.
fn moments_s(animation: &Animation) -> Vec<f32> {
    let mut times: Vec<_> = animation.motions().flat_map(|(_, _, keys)| &keys.times_s).copied().collect();
    times.sort_by(f32::total_cmp);
    times.dedup();
    let between: Vec<_> =
        times.windows(2).filter(|pair| pair[1] - pair[0] > 0.1).map(|pair| pair[0].midpoint(pair[1])).collect();
    [times, between].concat()
}
