//! Skeletons, their animation, and the skins and blend shapes that meshes bind to them.

use foldhash::HashMap;
use glam::DAffine3;
use lodscope_asset::{Array, AssetBuilder, Channel, Encoding, Joint, Node, Property, Skin};
use lodscope_base::error::{Invalid, ensure, invalid};
use openusd::usd::Prim;

use super::motion::{Timeline, as_parts};
use super::values::{Numbers, numbers, numbers_of, words};

/// A skeleton's joints, as nodes.
pub(super) struct Skeleton {
    names: Vec<String>,
    nodes: Vec<usize>,
    world_from_bound_joint: Vec<DAffine3>,
    pub animation: Option<Prim>,
}

impl Skeleton {
    /// Adds a skeleton's joints below `holder`, and their keys to `channels`.
    pub(super) fn add(
        (prim, animation): (&Prim, Option<Prim>),
        holder: usize,
        builder: &mut AssetBuilder,
        channels: &mut Vec<Channel>,
    ) -> Result<Self, Invalid> {
        let names = words(prim, "joints")?;
        let [binds, rests] = [numbers(prim, "bindTransforms")?, numbers(prim, "restTransforms")?];
        let binds = Vec::from_iter((0..names.len()).map(|joint| binds.matrix(joint).unwrap_or_default()));
        let (mut nodes, mut places) = (Vec::new(), HashMap::<&str, usize>::default());
        for (joint, path) in names.iter().enumerate() {
            let parent = path.rmatch_indices('/').find_map(|(end, _)| places.get(&path[..end]).copied());
            let as_bound = || parent.map_or(binds[joint], |parent| binds[parent].inverse() * binds[joint]);
            let rest = as_parts(rests.matrix(joint).unwrap_or_else(as_bound));
            let node = Node { rest, ..Node::named(path.rsplit('/').next().unwrap_or(path)) };
            nodes.push(builder.add_node(Some(parent.map_or(holder, |parent| nodes[parent])), node));
            places.insert(path, joint);
        }
        if let Some(animation) = &animation {
            let parts = ["scales", "rotations", "translations"].map(|name| animation.attribute(name));
            let timeline = Timeline::of(&parts)?;
            let codes =
                timeline.as_ref().map_or(vec![None], |timeline| timeline.codes.iter().copied().map(Some).collect());
            let frame = |&code: &Option<f64>| {
                parts.iter().map(|part| Ok(numbers_of(part, code)?.unwrap_or_default())).collect()
            };
            let frames = codes.iter().map(frame).collect::<Result<Vec<Vec<Numbers>>, Invalid>>()?;
            for (track, path) in words(animation, "joints")?.iter().enumerate() {
                let Some(node) = places.get(path.as_str()).map(|&joint| nodes[joint]) else { continue };
                let pose = |parts: &Vec<Numbers>| {
                    Some((parts[0].vector(track)?, parts[1].rotation(track)?, parts[2].vector(track)?))
                };
                match (frames.iter().map(pose).collect::<Option<Vec<_>>>(), &timeline) {
                    (Some(poses), Some(timeline)) => channels.extend(timeline.channels(node, &poses)),
                    // An animation that never changes becomes the rest pose.
                    (Some(poses), None) => {
                        let (scale, rotation, translation) = poses[0];
                        builder.scene.nodes[node].rest =
                            lodscope_asset::Transform::from_parts(translation, rotation, scale);
                    }
                    (None, _) => {}
                }
            }
        }
        Ok(Self { names, nodes, world_from_bound_joint: binds, animation })
    }

    /// `order` is the mesh's own list of joints, if it has one.
    pub(super) fn skin(&self, order: &[String], world_from_bound_mesh: DAffine3) -> Result<Skin, Invalid> {
        let place = |name: &String| {
            self.names
                .iter()
                .position(|known| known == name)
                .ok_or_else(|| invalid!("its skeleton has no joint \"{name}\""))
        };
        let places: Vec<_> = if order.is_empty() {
            (0..self.names.len()).collect()
        } else {
            order.iter().map(place).collect::<Result<_, _>>()?
        };
        ensure!(!places.is_empty(), "its skeleton has no joints");
        let joint = |place: usize| {
            // Rounded as a level stores it, so that what is measured is what is written.
            let stored = (self.world_from_bound_joint[place].inverse() * world_from_bound_mesh).as_affine3a();
            Joint { node: self.nodes[place], joint_from_mesh: stored.as_daffine3() }
        };
        Ok(Skin { joints: places.into_iter().map(joint).collect(), ..Skin::default() })
    }
}

/// The weights at rest of the blend shapes with these names, and their keys if they change.
pub(super) fn morph_weights(
    animation: &Prim,
    names: &[String],
    node: usize,
) -> Result<(Vec<f32>, Option<Channel>), Invalid> {
    let (tracks, attribute) = (words(animation, "blendShapes")?, animation.attribute("blendShapeWeights"));
    let places = Vec::from_iter(names.iter().map(|name| tracks.iter().position(|track| track == name)));
    let at = |code: Option<f64>| {
        let all = numbers_of(&attribute, code)?.unwrap_or_default();
        let weight =
            |place: &Option<usize>| place.and_then(|place| all.values.get(place)).map_or(0.0, |&weight| weight as f32);
        Ok::<_, Invalid>(Vec::from_iter(places.iter().map(weight)))
    };
    let is_driven = places.iter().any(Option::is_some);
    let Some(timeline) = Timeline::of(std::slice::from_ref(&attribute))?.filter(|_| is_driven) else {
        return Ok((at(None)?, None));
    };
    let values = timeline.codes.iter().map(|&code| at(Some(code))).collect::<Result<Vec<_>, _>>()?.concat();
    let values = Array { values, width: names.len(), encoding: Encoding::FLOAT };
    Ok((Vec::new(), Some(timeline.channel(node, Property::MorphWeights, values))))
}
