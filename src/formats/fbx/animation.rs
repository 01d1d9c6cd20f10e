//! FBX takes, baked to linear keys.

use super::meshes::blend_channels;
use super::values::{name, vector};
use crate::asset::{Animation, Array, AssetBuilder, Channel, Encoding, Property};
use crate::base::error::{Invalid, ensure, invalid};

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
        let mut numbers = channels.iter().flat_map(|own| own.keys.values.values.iter().chain(&own.keys.times_s));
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

/// One channel keys all of a mesh's morph targets together, where FBX keys each alone.
fn morph_track(mesh: &ufbx::Mesh, baked: &ufbx::BakedAnim) -> Track {
    let track = |channel: &ufbx::BlendChannel| {
        let element = baked.elements.iter().find(|element| element.element_id == channel.element.element_id)?;
        element.props.iter().find(|property| property.name == "DeformPercent").map(|property| &*property.keys)
    };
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
fn channel(node: usize, property: Property, mut track: Track) -> Option<Channel> {
    // Times start at zero and rise strictly, in 32 bits. Of keys that fall together, the last counts.
    for (time, _) in &mut track {
        *time = time.max(0.0);
    }
    track.reverse();
    track.dedup_by_key(|(time, _)| *time as f32);
    track.reverse();
    let width = track.first()?.1.len();
    let times_s = track.iter().map(|&(time, _)| time as f32).collect();
    let values = track.iter().flat_map(|(_, values)| values).map(|&value| value as f32).collect();
    Some(Channel::linear(node, property, times_s, Array { values, width, encoding: Encoding::FLOAT }))
}
