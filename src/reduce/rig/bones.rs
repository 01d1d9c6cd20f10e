//! Orders bones for folding into their parents, the least noticeable first.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DAffine3, DVec3};
use lodscope_asset::{Asset, LocalPose, Skin, curls};
use lodscope_base::error::Invalid;
use smallvec::SmallVec;

use super::rebind::{Influences, Successor, influences, rebound, rest_palette};
use crate::welded::largest_placements;

/// A bone is judged on a sample of its vertices: those that it has the most leverage on, and others from all over it.
const FARTHEST_PROBES: usize = 64;
const OTHER_PROBES: usize = 192;

/// Maps the node of each folded bone to the node of the bone that takes its weights.
pub type FoldedBones = BTreeMap<usize, usize>;

struct Fold {
    bone: usize,
    parent: usize,
    /// About the farthest that this fold and the earlier ones move a vertex, in any pose.
    error: f64,
}

pub struct BoneOrder {
    bones: usize,
    folds: Vec<Fold>,
}

/// A skinned vertex, whose influences name joints by their nodes.
struct Probe {
    /// `bound` is the position as stored, and `point` is the position in the rest pose.
    bound: DVec3,
    point: DVec3,
    skin: usize,
    influences: Influences,
}

struct Folding {
    /// For each pose and each node, the transform from the rest pose to that pose.
    motions: Vec<Vec<DAffine3>>,
    /// For each of the asset's skins and each node: its entry of the [`rest_palette`], and the inverse of that.
    palettes: Vec<Vec<[DAffine3; 2]>>,
    probes: Vec<Probe>,
    /// The bones that are left, each with its probes.
    bones: BTreeMap<usize, Vec<usize>>,
    /// For each node, the node that holds its weights after the folds so far.
    holders: Vec<usize>,
    parents: Vec<Option<usize>>,
    /// The nodes of each skin's joints, and those of them that have weight.
    skins: Vec<[BTreeSet<usize>; 2]>,
}

impl Folding {
    fn new(asset: &Asset, local_poses: &[LocalPose]) -> Self {
        let nodes = 0..asset.scene().nodes.len();
        let motion = |local_pose: &LocalPose| {
            let pose = local_pose.pose(asset, asset);
            nodes
                .clone()
                .map(|node| pose.asset_from_node(node) * asset.rest_pose().asset_from_node(node).inverse())
                .collect()
        };
        let by_node = |skin: &Skin| {
            let mut palette = vec![[DAffine3::IDENTITY; 2]; nodes.len()];
            for (joint, transform) in skin.joints.iter().zip(rest_palette(asset, &skin.joints)) {
                palette[joint.node] = [transform, transform.inverse()];
            }
            palette
        };
        let mut folding = Self {
            palettes: asset.scene().skins.iter().map(by_node).collect(),
            motions: local_poses.iter().chain(&curls(asset)).map(motion).collect(),
            probes: Vec::new(),
            bones: BTreeMap::new(),
            holders: nodes.clone().collect(),
            parents: vec![None; nodes.len()],
            skins: Vec::new(),
        };
        for &(node, parent) in asset.hierarchy() {
            folding.parents[node] = parent;
        }
        for posed in asset.posed(asset.rest_pose()).filter(|posed| !posed.primitive.influences().is_empty()) {
            let Some(skin) = asset.scene().nodes[posed.placement.node].skin else { continue };
            let joints = &asset.scene().skins[skin].joints;
            let mut weighted = BTreeSet::new();
            let places = posed.positions().into_iter().zip(posed.primitive.positions());
            for ((point, bound), mut influences) in places.zip(influences(posed.primitive)) {
                for (joint, _) in &mut influences {
                    *joint = joints[*joint].node;
                    weighted.insert(*joint);
                    folding.bones.entry(*joint).or_default().push(folding.probes.len());
                }
                folding.probes.push(Probe { bound: bound.as_dvec3(), point, skin, influences });
            }
            folding.skins.push([joints.iter().map(|joint| joint.node).collect(), weighted]);
        }
        for bone in Vec::from_iter(folding.bones.keys().copied()) {
            folding.thin_probes(bone, asset);
        }
        folding
    }

    fn thin_probes(&mut self, bone: usize, asset: &Asset) {
        let pivot = asset.rest_pose().asset_from_node(bone).translation;
        let leverage = |probe: usize| {
            let Probe { point, influences, .. } = &self.probes[probe];
            let weight: f32 = influences
                .iter()
                .filter(|influence| self.holders[influence.0] == bone)
                .map(|influence| influence.1)
                .sum();
            (point.distance(pivot) * f64::from(weight), probe)
        };
        let mut all: Vec<_> = self.bones[&bone].iter().copied().map(leverage).collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (farthest, others) = all.split_at(FARTHEST_PROBES.min(all.len()));
        let others = others.iter().step_by(others.len().div_ceil(OTHER_PROBES).max(1));
        self.bones.insert(bone, farthest.iter().chain(others).map(|ranked| ranked.1).collect());
    }

    /// The nearest remaining ancestor of `bone` that is a joint of every skin in which `bone` has weight.
    fn parent(&self, bone: usize) -> Option<usize> {
        let can_take = |node: &usize| {
            self.bones.contains_key(node)
                && self.skins.iter().all(|[joints, weighted]| !weighted.contains(&bone) || joints.contains(node))
        };
        std::iter::successors(self.parents[bone], |&node| self.parents[node]).find(can_take)
    }

    /// The fold of `bone` into its parent, with its error. None if no bone can take its weights.
    fn fold(&self, bone: usize) -> Option<Fold> {
        let parent = self.parent(bone)?;
        let mut error = 0.0;
        let holder = |joint: usize| if self.holders[joint] == bone { parent } else { self.holders[joint] };
        for Probe { bound, skin, influences, .. } in self.bones[&bone].iter().map(|&probe| &self.probes[probe]) {
            let palette = &self.palettes[*skin];
            let at_rest = |joint: usize, point: DVec3| palette[joint][0].transform_point3(point);
            let total: f32 = influences.iter().map(|influence| influence.1).sum();
            let weighted = || influences.iter().map(|&(joint, weight)| (joint, f64::from(weight / total)));
            let rebound = weighted()
                .map(|(joint, weight)| palette[holder(joint)][1].transform_point3(at_rest(joint, *bound)) * weight)
                .sum();
            let ends: SmallVec<[_; 4]> = weighted()
                .map(|(joint, weight)| (joint, weight, [at_rest(joint, *bound), at_rest(holder(joint), rebound)]))
                .collect();
            for motion in &self.motions {
                let shift = |&(joint, weight, [old, new]): &(usize, f64, [DVec3; 2])| {
                    (motion[holder(joint)].transform_point3(new) - motion[joint].transform_point3(old)) * weight
                };
                // A joint that is scaled to nothing at rest has no motion to compare.
                let distance = ends.iter().map(shift).sum::<DVec3>().length();
                error = Some(distance).filter(|distance| distance.is_finite())?.max(error);
            }
        }
        Some(Fold { bone, parent, error })
    }

    fn apply(&mut self, &Fold { bone, parent, .. }: &Fold, asset: &Asset) {
        let probes = self.bones.remove(&bone).unwrap_or_default();
        self.bones.entry(parent).or_default().extend(probes);
        for holder in self.holders.iter_mut().filter(|holder| **holder == bone) {
            *holder = parent;
        }
        for [_, weighted] in &mut self.skins {
            if weighted.remove(&bone) {
                weighted.insert(parent);
            }
        }
        self.thin_probes(parent, asset);
    }
}

impl BoneOrder {
    /// `kept` are the nodes of bones that are never folded.
    pub fn new(asset: &Asset, local_poses: &[LocalPose], kept: &BTreeSet<usize>) -> Self {
        let mut folding = Folding::new(asset, local_poses);
        let bones = folding.bones.len();
        let free = folding.bones.keys().filter(|bone| !kept.contains(bone));
        let mut candidates: Vec<_> = free.filter_map(|&bone| folding.fold(bone)).collect();
        let mut folds = Vec::<Fold>::new();
        while let Some(least) =
            (0..candidates.len()).min_by(|&a, &b| candidates[a].error.total_cmp(&candidates[b].error))
        {
            let fold = candidates.remove(least);
            folding.apply(&fold, asset);
            let renewed = |candidate: Fold| {
                if candidate.parent == fold.bone || candidate.bone == fold.parent {
                    folding.fold(candidate.bone)
                } else {
                    Some(candidate)
                }
            };
            candidates = candidates.into_iter().filter_map(renewed).collect();
            folds.push(Fold { error: folds.last().map_or(fold.error, |last| last.error.max(fold.error)), ..fold });
        }
        Self { bones, folds }
    }

    /// The folds that stay within `error`, and as many more as it takes to leave `most_bones`.
    pub fn folded(&self, error: Option<f64>, most_bones: Option<usize>) -> FoldedBones {
        let by_error = self.folds.partition_point(|fold| Some(fold.error) <= error);
        let by_count = most_bones.map_or(0, |most| self.bones.saturating_sub(most));
        let mut folded = FoldedBones::new();
        for fold in self.folds.iter().take(by_error.max(by_count)).rev() {
            folded.insert(fold.bone, folded.get(&fold.parent).copied().unwrap_or(fold.parent));
        }
        folded
    }
}

/// Moves the weights of the `folded` bones. Each skin keeps all its joints. A mesh that is on several skins is left as
/// it is.
pub fn fold_bones(asset: &Asset, folded: &FoldedBones) -> Result<Asset, Invalid> {
    let mut meshes = asset.meshes().to_vec();
    let skin_of = |node: usize| asset.scene().nodes[node].skin;
    for (placement, _) in largest_placements(asset) {
        let Some(skin) = skin_of(placement.node) else { continue };
        if asset.placements().iter().any(|other| other.mesh == placement.mesh && skin_of(other.node) != Some(skin)) {
            continue;
        }
        let joints = &asset.scene().skins[skin].joints;
        let palette = rest_palette(asset, joints);
        let holder = |slot: usize| {
            let parent = folded.get(&joints[slot].node);
            parent.and_then(|&parent| joints.iter().position(|joint| joint.node == parent)).unwrap_or(slot)
        };
        let successors: Vec<_> =
            (0..joints.len()).map(|slot| Successor::new(palette[slot], &palette, holder(slot))).collect();
        for primitive in
            meshes[placement.mesh].primitives.iter_mut().filter(|primitive| !primitive.influences().is_empty())
        {
            *primitive = rebound(primitive, &successors)?;
        }
    }
    Ok(asset.with_meshes(meshes))
}
