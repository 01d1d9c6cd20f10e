//! FBX takes, baked to the linear keys that glTF has.

use serde_json::{Value, json};

use super::meshes::blend_channels;
use super::vector;
use crate::asset::Array;
use crate::error::{Invalid, invalid};
use crate::formats::{Draft, gltf};

pub fn add(scene: &ufbx::Scene, places: &[Option<usize>], draft: &mut Draft) -> Result<(), Invalid> {
    for stack in &scene.anim_stacks {
        let name = &*stack.element.name;
        let options = ufbx::BakeOpts { trim_start_time: true, key_reduction_enabled: true, ..Default::default() };
        let baked = ufbx::bake_anim(scene, &stack.anim, options)
            .map_err(|error| invalid!("animation \"{name}\": {}", error.description))?;
        let mut take = Take { draft, entry: json!({ "name": name }) };
        for (keys, node) in baked.nodes.iter().filter_map(|keys| Some((keys, places[keys.typed_id as usize]?))) {
            let vectors = |keys: &[ufbx::BakedVec3]| {
                keys.iter().map(|key| (key.time, vector(key.value).to_array().to_vec())).collect()
            };
            take.add(node, "translation", vectors(&keys.translation_keys))?;
            take.add(
                node,
                "rotation",
                keys.rotation_keys
                    .iter()
                    .map(|key| (key.time, vec![key.value.x, key.value.y, key.value.z, key.value.w]))
                    .collect(),
            )?;
            take.add(node, "scale", vectors(&keys.scale_keys))?;
        }
        for (mesh, node) in
            scene.nodes.iter().filter_map(|node| Some((node.mesh.as_ref()?, places[node.element.typed_id as usize]?)))
        {
            if take.draft.carried.gltf["nodes"][node].get("mesh").is_some() {
                take.add(node, "weights", morph_keys(mesh, &baked))?;
            }
        }
        if take.entry.get("channels").is_some() {
            take.draft.add("animations", take.entry);
        }
    }
    Ok(())
}

type Keys = Vec<(f64, Vec<f64>)>;

/// glTF keys all of a mesh's morph targets together, where FBX keys each alone.
fn morph_keys(mesh: &ufbx::Mesh, baked: &ufbx::BakedAnim) -> Keys {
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

struct Take<'a> {
    draft: &'a mut Draft,
    entry: Value,
}

impl Take<'_> {
    fn add(&mut self, node: usize, path: &str, mut keys: Keys) -> Result<(), Invalid> {
        // glTF's times start at zero and rise strictly, in 32 bits. Of keys that fall together, the last counts.
        keys.iter_mut().for_each(|key| key.0 = key.0.max(0.0));
        keys.reverse();
        keys.dedup_by_key(|key| key.0 as f32);
        keys.reverse();
        let Some(width) = keys.first().map(|key| if path == "weights" { 1 } else { key.1.len() }) else {
            return Ok(());
        };
        let values =
            Array { width, ..Array::from_rows(keys.iter().flat_map(|key| &key.1).map(|&value| [value as f32])) };
        if !values.values.iter().all(|value| value.is_finite()) {
            return Err(invalid!("animation {} holds NaN or infinity", self.entry["name"]));
        }
        let input = self.draft.add_array(Array::from_rows(keys.iter().map(|key| [key.0 as f32])));
        let sampler =
            gltf::push(&mut self.entry["samplers"], json!({ "input": input, "output": self.draft.add_array(values) }));
        gltf::push(
            &mut self.entry["channels"],
            json!({ "sampler": sampler, "target": { "node": node, "path": path } }),
        );
        Ok(())
    }
}
