//! The source's nodes, which all levels share as bones and parents.

use glam::{DAffine3, DVec3};
use lodscope_asset::twins::holders;
use lodscope_asset::{Asset, Property, Role, is_socket, without_level};

use super::model::{CM_PER_M, add_attribute, add_model, local_transform};
use super::tree::{FbxDocument, Id, leaf, list};

pub(crate) struct Rig {
    /// The FBX model of each of the source's nodes. Under an LOD group, a node that only holds a static mesh has none.
    pub models: Vec<Option<Id>>,
    /// Each node's transform in the pose that the meshes are written in, in metres.
    pub asset_from_bound: Vec<DAffine3>,
    /// Whether each rigid part is skinned to its node, since an LOD group cannot follow a hierarchy.
    pub skins_rigid_parts: bool,
    bones: Vec<usize>,
}

fn in_centimetres(matrix: DAffine3) -> DAffine3 {
    DAffine3 { translation: matrix.translation * CM_PER_M, ..matrix }
}

impl Rig {
    pub(crate) fn new(document: &mut FbxDocument, levels: &[Asset], has_group: bool) -> Self {
        let source = &levels[0];
        let scene = source.scene();
        let mut motions = scene.animations.iter().flat_map(|animation| animation.motions());
        let is_rigged = scene.nodes.iter().any(|node| node.skin.is_some())
            || motions.any(|(_, property, _)| property != Property::MorphWeights);
        let mut is_bone = vec![false; scene.nodes.len()];
        let mut holds_part = is_bone.clone();
        let skins_rigid_parts = is_rigged && has_group;
        for level in levels {
            let holders = holders(level, source);
            for (placement, _) in level.placed_primitives() {
                match level.scene().nodes[placement.node].skin {
                    Some(skin) => {
                        for joint in &level.scene().skins[skin].joints {
                            is_bone[holders[joint.node]] = true;
                        }
                    }
                    None if skins_rigid_parts => is_bone[holders[placement.node]] = true,
                    None => holds_part[holders[placement.node]] = !has_group,
                }
            }
        }
        // Sockets and other markers stay, and so does a hidden node, without its mesh.
        let is_shown = source.subtree_mask(scene.roots());
        let mut is_kept: Vec<_> = scene
            .nodes
            .iter()
            .zip(&is_bone)
            .zip(is_shown)
            .enumerate()
            .map(|(index, ((node, &is_bone), is_shown))| {
                let is_marker = (node.mesh.is_none() && node.children.is_empty())
                    || (has_group && is_socket(source.node_name(index)));
                is_bone || holds_part[index] || (is_shown && (is_marker || source.role(index) == Role::Hidden))
            })
            .collect();
        for (node, parent) in source.hierarchy().iter().rev().filter_map(|&(node, parent)| Some((node, parent?))) {
            is_bone[parent] |= is_bone[node];
            is_kept[parent] |= is_kept[node];
        }

        let mut models = vec![None; scene.nodes.len()];
        for &(node, parent) in source.hierarchy().iter().filter(|entry| is_kept[entry.0]) {
            let (kind, flags) = if is_bone[node] { ("LimbNode", "Skeleton") } else { ("Null", "Null") };
            let name = without_level(source.label(node));
            let local = local_transform(scene.nodes[node].rest, DVec3::ZERO);
            let id = add_model(
                document,
                kind,
                &name,
                local,
                parent.and_then(|parent| models[parent]).unwrap_or(0),
                source.role(node) != Role::Hidden,
            );
            add_attribute(document, kind, id, leaf("TypeFlags", flags));
            models[node] = Some(id);
        }
        // Rebinding a skin in another pose would change how it bends, so each joint keeps its original bind pose.
        let rest = source.rest_pose();
        let mut asset_from_bound: Vec<_> = (0..scene.nodes.len()).map(|node| rest.asset_from_node(node)).collect();
        for (placement, skin) in source
            .placements()
            .iter()
            .rev()
            .filter_map(|placement| Some((placement, scene.nodes[placement.node].skin?)))
        {
            for joint in &scene.skins[skin].joints {
                asset_from_bound[joint.node] = rest.asset_from_mesh(scene, placement) * joint.joint_from_mesh.inverse();
            }
        }
        // A part that is scaled to zero until an animation shows it has no invertible bind pose, so use the identity.
        for bound in asset_from_bound.iter_mut().filter(|bound| !bound.inverse().is_finite()) {
            *bound = DAffine3::IDENTITY;
        }
        let bones = (0..is_bone.len()).filter(|&node| is_bone[node]).collect();
        Self { models, asset_from_bound, skins_rigid_parts, bones }
    }

    /// Each bone's node, its object and its bind transform in centimetres.
    pub(crate) fn bones(&self) -> impl Iterator<Item = (usize, Id, DAffine3)> {
        self.bones
            .iter()
            .filter_map(|&node| Some((node, self.models[node]?, in_centimetres(self.asset_from_bound[node]))))
    }

    pub(crate) fn add_bind_pose(&self, document: &mut FbxDocument, meshes: &[Id]) {
        if !self.bones.is_empty() {
            let all =
                self.bones().map(|(_, id, bound)| (id, bound)).chain(meshes.iter().map(|&id| (id, DAffine3::IDENTITY)));
            let head = [
                leaf("Type", "BindPose"),
                leaf("Version", 100),
                leaf("NbPoseNodes", (self.bones.len() + meshes.len()) as i32),
            ];
            document.add(
                ["Pose", "Pose", "BindPose"],
                "Bind",
                head.into_iter()
                    .chain(all.map(|(id, bound)| list("PoseNode", [leaf("Node", id), leaf("Matrix", bound)]))),
            );
        }
    }
}
