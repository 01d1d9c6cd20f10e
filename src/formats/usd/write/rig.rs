//! Skeletons, and clips as samples at each frame.

use glam::DAffine3;
use lodscope_asset::{Animation, Asset, LocalPose};

use super::text::{Names, SharedPrims, list, matrix, quaternion, quoted, samples, tuple};

pub(super) const FRAMES_PER_S: f32 = 30.0;

pub(super) fn frames(asset: &Asset, clip: &Animation) -> Vec<LocalPose> {
    let last = (clip.duration_s() * FRAMES_PER_S).ceil() as usize;
    (0..=last).map(|frame| LocalPose::animated(asset, clip, frame as f32 / FRAMES_PER_S)).collect()
}

/// A skin's joints and all their ancestors, so that the skeleton needs no transform of its own.
pub(super) struct Skeleton {
    /// Each joint's node and path, parents first.
    joints: Vec<(usize, String)>,
    /// For each of the skin's joints, its index in `joints`.
    pub places: Vec<usize>,
    /// Each blend shape's node, morph target and name in the animation.
    pub shapes: Vec<(usize, usize, String)>,
    world_from_bound_joint: Vec<DAffine3>,
}

impl Skeleton {
    /// With no skin, the skeleton has no joints and only carries blend shape weights.
    pub(super) fn new(asset: &Asset, skin: Option<usize>) -> Self {
        let bound = skin.map_or(&[][..], |skin| &asset.scene().skins[skin].joints);
        let mut is_needed = vec![false; asset.scene().nodes.len()];
        bound.iter().for_each(|joint| is_needed[joint.node] = true);
        for &(node, parent) in asset.hierarchy().iter().rev() {
            parent.into_iter().for_each(|parent| is_needed[parent] |= is_needed[node]);
        }
        let (mut joints, mut names): (Vec<(usize, String)>, _) = (Vec::new(), Names::default());
        let mut place_of_node = vec![0; is_needed.len()];
        for &(node, parent) in asset.hierarchy().iter().filter(|(node, _)| is_needed[*node]) {
            let above = parent.map(|parent| format!("{}/", joints[place_of_node[parent]].1)).unwrap_or_default();
            place_of_node[node] = joints.len();
            joints.push((node, above + &names.take(asset.label(node))));
        }
        let mut world_from_bound_joint =
            Vec::from_iter(joints.iter().map(|(node, _)| asset.rest_pose().asset_from_node(*node)));
        for joint in bound.iter().filter(|joint| joint.joint_from_mesh.inverse().is_finite()) {
            world_from_bound_joint[place_of_node[joint.node]] = joint.joint_from_mesh.inverse();
        }
        let places = bound.iter().map(|joint| place_of_node[joint.node]).collect();
        Self { joints, places, shapes: Vec::new(), world_from_bound_joint }
    }

    /// The body of the skeleton's prim. Every clip is added to `clips`, and the first is the one that plays.
    pub(super) fn body(&self, asset: &Asset, clips: &mut SharedPrims) -> String {
        let joints = format!("uniform token[] joints = {}\n", list(self.joints.iter().map(|(_, path)| quoted(path))));
        let mut add = |name: &str, poses: &[LocalPose]| {
            clips.add("def SkelAnimation", name, &(joints.clone() + &self.keys(poses)))
        };
        let scene = asset.scene();
        let mut paths = Vec::from_iter(
            scene
                .animations
                .iter()
                .enumerate()
                .map(|(index, clip)| add(&scene.animation_name(index), &frames(asset, clip))),
        );
        paths.extend((paths.is_empty() && !self.shapes.is_empty()).then(|| add("Rest", &[LocalPose::rest(asset)])));
        let source = paths.first().map(|path| format!("rel skel:animationSource = <{path}>\n")).unwrap_or_default();
        format!(
            "{joints}uniform matrix4d[] bindTransforms = {}\nuniform matrix4d[] restTransforms = {}\n{source}",
            list(self.world_from_bound_joint.iter().copied().map(matrix)),
            list(self.joints.iter().map(|(node, _)| matrix(scene.nodes[*node].rest.affine()))),
        )
    }

    fn keys(&self, poses: &[LocalPose]) -> String {
        let track = |declared: &str, at: &dyn Fn(&LocalPose) -> String| {
            let values = Vec::from_iter(poses.iter().map(at));
            match values.iter().all(|value| *value == values[0]) {
                true => format!("{declared} = {}\n", values[0]),
                false => format!("{declared}.timeSamples = {}\n", samples(values)),
            }
        };
        let parts = |pose: &LocalPose| {
            Vec::from_iter(
                self.joints.iter().map(|(node, _)| pose.local(*node).affine().to_scale_rotation_translation()),
            )
        };
        let mut text = [
            track("float3[] translations", &|pose| {
                list(parts(pose).iter().map(|(.., translation)| tuple(&translation.as_vec3().to_array())))
            }),
            track("quatf[] rotations", &|pose| {
                list(parts(pose).iter().map(|&(_, rotation, _)| {
                    quaternion(if rotation.is_finite() { rotation } else { glam::DQuat::IDENTITY })
                }))
            }),
            // Scales are half floats, which hold under four digits.
            track("half3[] scales", &|pose| {
                list(
                    parts(pose)
                        .iter()
                        .map(|(scales, ..)| tuple(&scales.to_array().map(|scale| format!("{scale:.4e}")))),
                )
            }),
        ]
        .concat();
        if !self.shapes.is_empty() {
            text +=
                &format!("uniform token[] blendShapes = {}\n", list(self.shapes.iter().map(|(.., name)| quoted(name))));
            text += &track("float[] blendShapeWeights", &|pose| {
                list(self.shapes.iter().map(|&(node, target, _)| pose.morph_weight(node, target)))
            });
        }
        text
    }
}
