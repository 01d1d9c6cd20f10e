//! Poses from animations and morph targets, and the few of them that a bake takes into account.

use glam::{DQuat, DVec3};

use super::{Animation, Asset, Channel, Pose, Property, Transform, split_lod_suffix};

/// The moments looked at, over all animations, in choosing poses.
const MAX_MOMENTS: usize = 2000;

/// Every node's own transform and morph weights: a pose that is not yet tied to one hierarchy.
#[derive(Debug, Clone, PartialEq)]
pub struct Stance {
    locals: Vec<Transform>,
    morph_weights: Vec<Vec<f32>>,
}

impl Channel {
    /// The keys on either side of a time, and how far it is from the first to the second.
    fn keys_at(&self, time_s: f32) -> (usize, usize, f64) {
        let next = self.times_s.partition_point(|&key| key <= time_s);
        let (from, to) = (next.saturating_sub(1), next.min(self.times_s.len() - 1));
        let span = self.times_s[to] - self.times_s[from];
        (from, to, if self.stepped || span <= 0.0 { 0.0 } else { ((time_s - self.times_s[from]) / span).into() })
    }
}

impl Animation {
    pub fn duration_s(&self) -> f32 {
        self.channels.iter().filter_map(|channel| channel.times_s.last().copied()).fold(0.0, f32::max)
    }

    /// Every key's time, and the times between, where a turn of half a circle is at its widest.
    fn moments_s(&self) -> Vec<f32> {
        let mut times: Vec<_> = self.channels.iter().flat_map(|channel| &channel.times_s).copied().collect();
        times.sort_by(f32::total_cmp);
        times.dedup();
        let between: Vec<_> =
            times.windows(2).filter(|pair| pair[1] - pair[0] > 0.1).map(|pair| pair[0].midpoint(pair[1])).collect();
        [times, between].concat()
    }
}

impl Stance {
    pub fn rest(asset: &Asset) -> Self {
        Self::of_nodes(&asset.scene().nodes)
    }

    pub(super) fn of_nodes(nodes: &[super::Node]) -> Self {
        Self {
            locals: nodes.iter().map(|node| node.rest).collect(),
            morph_weights: nodes.iter().map(|node| node.morph_weights.clone()).collect(),
        }
    }

    pub fn animated(asset: &Asset, animation: &Animation, time_s: f32) -> Self {
        let mut stance = Self::rest(asset);
        for channel in &animation.channels {
            let ((from, to, t), values) = (channel.keys_at(time_s), &channel.values);
            let vector = || values.vec3(from).as_dvec3().lerp(values.vec3(to).as_dvec3(), t);
            let turn = |key| DQuat::from_vec4(values.vec4(key).as_dvec4().normalize_or(glam::DVec4::W));
            match (channel.property, &mut stance.locals[channel.node]) {
                (Property::MorphWeights, _) => {
                    let weights = values.row(from).iter().zip(values.row(to)).map(|(a, b)| a + (b - a) * t as f32);
                    stance.morph_weights[channel.node] = weights.collect();
                }
                (_, Transform::Matrix(_)) => {}
                (Property::Translation, Transform::Parts { translation, .. }) => *translation = vector(),
                (Property::Scale, Transform::Parts { scale, .. }) => *scale = vector(),
                (Property::Rotation, Transform::Parts { rotation, .. }) => *rotation = turn(from).slerp(turn(to), t),
            }
        }
        stance
    }

    /// One morph target of every mesh that has it. Meshes that share a face list their targets alike.
    pub fn with_morph(mut self, target: usize, weight: f32) -> Self {
        for weights in &mut self.morph_weights {
            weights.resize(weights.len().max(target + 1), 0.0);
            weights[target] = weight;
        }
        self
    }

    pub fn local(&self, node: usize) -> Transform {
        self.locals[node]
    }

    pub fn morph_weight(&self, node: usize, target: usize) -> f32 {
        self.morph_weights[node].get(target).copied().unwrap_or(0.0)
    }

    pub(super) fn pose_in(&self, order: &[(usize, Option<usize>)]) -> Pose {
        Pose::new(order, &self.locals, self.morph_weights.clone())
    }

    /// The pose of `asset` for a stance of `source`. A hand-made level has its own nodes, which are matched by name.
    pub fn pose(&self, source: &Asset, asset: &Asset) -> Pose {
        if std::ptr::eq(source.scene(), asset.scene()) {
            return self.pose_in(asset.hierarchy());
        }
        let mut own = Self::rest(asset);
        for (index, twin) in
            asset.twins_in(source).into_iter().enumerate().filter_map(|(index, twin)| Some((index, twin?)))
        {
            own.morph_weights[index].clone_from(&self.morph_weights[twin]);
            if self.locals[twin] != source.scene().nodes[twin].rest {
                own.locals[index] = self.locals[twin];
            }
        }

        own.pose_in(asset.hierarchy())
    }

    /// How far apart two stances bend, stretch and morph. Where the whole stands makes no difference to its shape.
    fn difference(&self, other: &Self, size: f64) -> f64 {
        let bends = self.locals.iter().zip(&other.locals).map(|pair| match pair {
            (
                Transform::Parts { translation: at, rotation, scale },
                Transform::Parts { translation: to, rotation: turn, scale: stretch },
            ) => {
                1.0 - rotation.dot(*turn).abs()
                    + (at.distance(*to) / size).min(0.3).powi(2)
                    + (*scale / *stretch - DVec3::ONE).length_squared().min(4.0)
            }
            _ => 0.0,
        });
        let weights = self.morph_weights.iter().flatten().zip(other.morph_weights.iter().flatten());
        bends.sum::<f64>() + weights.map(|(a, b)| f64::from(a - b).powi(2) / 10.0).sum::<f64>()
    }
}

impl Asset {
    /// For each of a level's nodes, the source's node of that name, less any level number.
    pub fn twins_in(&self, source: &Self) -> Vec<Option<usize>> {
        let nodes = &source.scene().nodes;
        let by_name: foldhash::HashMap<_, _> =
            nodes.iter().enumerate().map(|(index, node)| (split_lod_suffix(&node.name).0, index)).collect();
        // A level with cuts has the source's nodes in their places, even those that share a name.
        let twin = |(index, own): (usize, &super::Node)| match nodes.get(index) {
            Some(twin) if twin.name == own.name => Some(index),
            _ => by_name.get(split_lod_suffix(&own.name).0).copied(),
        };
        self.scene().nodes.iter().enumerate().map(twin).collect()
    }

    /// Whether it has a skin or an animation.
    pub fn can_move(&self) -> bool {
        !self.scene().animations.is_empty() || self.scene().nodes.iter().any(|node| node.skin.is_some())
    }
    pub fn morph_target_count(&self) -> usize {
        let primitives = self.placements().iter().flat_map(|placement| &self.meshes()[placement.mesh].primitives);
        primitives.map(super::Primitive::morph_target_count).max().unwrap_or(0)
    }

    /// As the file names it, or else by its number.
    pub fn morph_target_name(&self, target: usize) -> String {
        let meshes = self.scene().carried.gltf["meshes"].as_array().into_iter().flatten();
        let name = meshes.filter_map(|mesh| mesh["extras"]["targetNames"][target].as_str()).next();
        name.map_or_else(|| format!("Morph target {}", target + 1), str::to_owned)
    }

    /// Each morph target at full weight.
    pub fn morph_stances(&self) -> Vec<Stance> {
        (0..self.morph_target_count()).map(|target| Stance::rest(self).with_morph(target, 1.0)).collect()
    }

    /// Up to `count` moments of the animations, each as unlike the rest pose and all those before it as can be.
    pub fn extreme_stances(&self, count: usize, size: f64) -> Vec<Stance> {
        let animations = self.scene().animations.iter();
        let moments: Vec<_> =
            animations.flat_map(|clip| clip.moments_s().into_iter().map(move |time_s| (clip, time_s))).collect();
        let thinned = moments.iter().step_by(moments.len().div_ceil(MAX_MOMENTS).max(1));
        let mut candidates: Vec<_> =
            thinned.map(|&(clip, time_s)| (f64::INFINITY, Stance::animated(self, clip, time_s))).collect();
        let mut chosen = vec![Stance::rest(self)];
        while chosen.len() <= count {
            candidates.iter_mut().for_each(|(nearest, stance)| {
                *nearest = nearest.min(stance.difference(&chosen[chosen.len() - 1], size))
            });
            match candidates.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((difference, stance)) if *difference > 1e-5 => chosen.push(stance.clone()),
                _ => break,
            }
        }
        chosen.split_off(1)
    }
}
