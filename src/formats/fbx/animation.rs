//! FBX takes, baked to linear keys.

use lodscope_asset::{
    Animation, Array, AssetBuilder, Channel, ChannelTarget, Component, Encoding, Interpolation, Keys, ObjectKind,
    Passthrough, Property,
};
use lodscope_base::error::{Invalid, ensure, invalid};

use super::meshes::blend_channels;
use super::values::{name, vector};

/// Each key's time and values.
type Track = Vec<(f64, Vec<f64>)>;

pub(crate) fn add(
    scene: &ufbx::Scene,
    node_indices: &[Option<usize>],
    mesh_nodes: &[Option<usize>],
    builder: &mut AssetBuilder,
) -> Result<(), Invalid> {
    for stack in &scene.anim_stacks {
        let name = &name(&stack.element);
        let options = ufbx::BakeOpts { trim_start_time: true, key_reduction_enabled: true, ..Default::default() };
        let baked = ufbx::bake_anim(scene, &stack.anim, options)
            .map_err(|error| invalid!("animation \"{name}\": {}", error.description))?;
        let mut channels = Vec::new();
        for keys in baked.nodes.iter() {
            let Some(node) = node_indices[keys.typed_id as usize] else { continue };
            channels.extend(channel(node, Property::Translation, vector_track(&keys.translation_keys)));
            channels.extend(channel(node, Property::Rotation, rotation_track(&keys.rotation_keys)));
            channels.extend(channel(node, Property::Scale, vector_track(&keys.scale_keys)));
        }
        for node in &scene.nodes {
            if let Some((mesh, index)) = node.mesh.as_ref().zip(mesh_nodes[node.element.typed_id as usize]) {
                channels.extend(channel(index, Property::MorphWeights, morph_track(mesh, &baked)));
            }
        }
        for (id, node) in scene.nodes.iter().enumerate() {
            // A `HiddenAlone` node has its mesh on a hidden child, which the keys must drive.
            let hidden_mesh = mesh_nodes[id].filter(|&index| builder.scene.nodes[index].visible.is_some());
            if let Some((index, keys)) =
                hidden_mesh.or(node_indices[id]).zip(baked_property(&baked, &node.element, "Visibility"))
            {
                channels.extend(visibility_channel(index, keys, &mut builder.scene.nodes[index].visible));
            }
        }
        let mut numbers =
            channels.iter().flat_map(|channel| channel.keys.values.values.iter().chain(&channel.keys.times_s));
        ensure!(numbers.all(|number| number.is_finite()), "animation \"{name}\" holds NaN or infinity");
        if !channels.is_empty() {
            builder.add_animation(Animation { name: Some(name.to_owned()), channels, ..Animation::default() });
        }
    }
    Ok(())
}

fn vector_track(keys: &[ufbx::BakedVec3]) -> Track {
    keys.iter().map(|key| (key.time, vector(key.value).to_array().to_vec())).collect()
}

fn rotation_track(keys: &[ufbx::BakedQuat]) -> Track {
    keys.iter().map(|key| (key.time, vec![key.value.x, key.value.y, key.value.z, key.value.w])).collect()
}

fn baked_property<'a>(
    baked: &'a ufbx::BakedAnim,
    element: &ufbx::Element,
    name: &str,
) -> Option<&'a [ufbx::BakedVec3]> {
    let element = baked.elements.iter().find(|candidate| candidate.element_id == element.element_id)?;
    element.props.iter().find(|property| property.name == name).map(|property| &*property.keys)
}

/// A channel for a node's visibility. None unless the keys change it, or show a node that is hidden at rest. Also sets
/// `at_rest` if it is unset, since the channel needs a property to drive.
fn visibility_channel(node: usize, keys: &[ufbx::BakedVec3], at_rest: &mut Option<bool>) -> Option<Channel> {
    let mut track: Track = keys.iter().map(|key| (key.time, vec![f64::from(key.value.x != 0.0)])).collect();
    track.dedup_by(|later, earlier| later.1 == earlier.1);
    let shows_hidden = *at_rest == Some(false) && track.first()?.1 == [1.0];
    if track.len() < 2 && !shows_hidden {
        return None;
    }
    at_rest.get_or_insert(true);
    let (times_s, values) = as_keys(track)?;
    let values = Array { encoding: Encoding { component: Component::U8, normalized: false }, ..values };
    let path = "extensions/KHR_node_visibility/visible".to_owned();
    let target = ChannelTarget::Pointer { object: Some((ObjectKind::Node, node)), path };
    Some(Channel::new(
        target,
        Keys {
            times_s,
            values,
            element_width: 1,
            interpolation: Interpolation::Step,
            passthrough: Passthrough::default(),
        },
    ))
}

/// One track for all of a mesh's morph targets. FBX keys each target separately.
fn morph_track(mesh: &ufbx::Mesh, baked: &ufbx::BakedAnim) -> Track {
    let track = |channel: &ufbx::BlendChannel| baked_property(baked, &channel.element, "DeformPercent");
    let tracks: Vec<_> =
        blend_channels(mesh).into_iter().map(|(channel, _)| (channel.weight, track(channel))).collect();
    let mut times: Vec<_> = tracks.iter().filter_map(|track| track.1).flatten().map(|key| key.time).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let weights = |time| {
        tracks
            .iter()
            .map(|&(rest, keys)| keys.map_or(rest, |keys| ufbx::evaluate_baked_vec3(keys, time).x / 100.0))
            .collect()
    };
    times.into_iter().map(|time| (time, weights(time))).collect()
}

/// None for a track with no keys.
fn channel(node: usize, property: Property, track: Track) -> Option<Channel> {
    as_keys(track).map(|(times_s, values)| Channel::linear(node, property, times_s, values))
}

fn as_keys(mut track: Track) -> Option<(Vec<f32>, Array)> {
    // Times must start at zero or later and rise strictly as 32-bit floats. Of keys at one time, the last is kept.
    for (time, _) in &mut track {
        *time = time.max(0.0);
    }
    track.reverse();
    track.dedup_by_key(|(time, _)| *time as f32);
    track.reverse();
    let width = track.first()?.1.len();
    let times_s = track.iter().map(|&(time, _)| time as f32).collect();
    let values = track.iter().flat_map(|(_, values)| values).map(|&value| value as f32).collect();
    Some((times_s, Array { values, width, encoding: Encoding::FLOAT }))
}
