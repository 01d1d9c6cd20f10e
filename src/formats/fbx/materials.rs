//! FBX materials of any shading model, through ufbx's PBR view of them.

use serde_json::{Value, json};

use crate::asset::Image;
use crate::formats::{Draft, SideFiles, images};

const CLAMP_TO_EDGE: u32 = 33071;
const REPEAT: u32 = 10497;

/// In ufbx's order, so that they have the same indices.
pub fn add(scene: &ufbx::Scene, draft: &mut Draft, side: &mut SideFiles) {
    for material in &scene.materials {
        let entry = Translation { scene, draft, side, kept: Vec::new() }.material(material);
        draft.add("materials", entry);
    }
}

struct Translation<'a> {
    scene: &'a ufbx::Scene,
    draft: &'a mut Draft,
    side: &'a mut SideFiles,
    /// The files of the textures that glTF has a place for.
    kept: Vec<u32>,
}

/// A layered or procedural texture stands for the first file in it.
fn file_of(texture: &ufbx::Texture) -> Option<&ufbx::Texture> {
    texture.file_textures.first().map(|file| &**file).filter(|file| file.has_file || !file.content.is_empty())
}

fn reference(texture: &ufbx::Texture) -> &str {
    [&texture.relative_filename, &texture.absolute_filename, &texture.element.name]
        .into_iter()
        .find(|name| !name.is_empty())
        .map_or("", |name| name)
}

impl Translation<'_> {
    fn material(&mut self, material: &ufbx::Material) -> Value {
        let pbr = &material.pbr;
        let number = |map: &ufbx::MaterialMap, default: f64| {
            if map.has_value { map.value_vec4.x.clamp(0.0, 1.0) } else { default }
        };
        let color = |map: &ufbx::MaterialMap, factor: f64| {
            [map.value_vec4.x, map.value_vec4.y, map.value_vec4.z].map(|channel| (channel * factor).clamp(0.0, 1.0))
        };
        let (base_texture, glow_texture) = (self.texture(&pbr.base_color), self.texture(&pbr.emission_color));
        // A texture replaces the colour that it is plugged into.
        let [red, green, blue] = if base_texture.is_some() || !pbr.base_color.has_value {
            [1.0; 3]
        } else {
            color(&pbr.base_color, number(&pbr.base_factor, 1.0))
        };
        let legacy_opacity = ufbx::find_prop(&material.element.props, "Opacity")
            .map_or(1.0, |opacity| opacity.value_vec4.x.clamp(0.0, 1.0));
        let opacity = number(&pbr.opacity, legacy_opacity);
        let mut entry = json!({ "name": &*material.element.name, "pbrMetallicRoughness": {
            "baseColorFactor": [red, green, blue, opacity],
            "metallicFactor": number(&pbr.metalness, 0.0),
            "roughnessFactor": number(&pbr.roughness, 0.6),
        } });
        let file = |map: &ufbx::MaterialMap| map.texture.as_deref().and_then(file_of).map(|file| file.file_index);
        let opacity_files =
            [&pbr.opacity, &material.fbx.transparency_color, &material.fbx.transparency_factor].map(file);
        if opacity < 1.0 {
            entry["alphaMode"] = "BLEND".into();
        } else if base_texture.is_some() && opacity_files.contains(&file(&pbr.base_color)) {
            entry["alphaMode"] = "MASK".into();
        }
        let glow = if glow_texture.is_some() {
            [1.0; 3]
        } else {
            color(&pbr.emission_color, number(&pbr.emission_factor, 1.0))
        };
        if glow != [0.0; 3] {
            entry["emissiveFactor"] = json!(glow);
        }
        if material.features.double_sided.enabled {
            entry["doubleSided"] = true.into();
        }
        if let Some(info) = base_texture {
            entry["pbrMetallicRoughness"]["baseColorTexture"] = info;
        }
        let others = [
            ("emissiveTexture", glow_texture),
            ("normalTexture", self.texture(&pbr.normal_map)),
            ("occlusionTexture", self.texture(&pbr.ambient_occlusion)),
        ];
        for (key, info) in others.into_iter().filter_map(|(key, info)| Some((key, info?))) {
            entry[key] = info;
        }
        let extras = super::user_properties(&material.element);
        if !extras.is_empty() {
            entry["extras"] = extras.into();
        }
        for slot in material.textures.iter() {
            if let Some(file) = file_of(&slot.texture).filter(|file| !self.kept.contains(&file.file_index)) {
                let (name, property) = (&material.element.name, &slot.material_prop);
                self.side.warn(format!(
                    "Levels leave out the {property} map \"{}\" of material \"{name}\".",
                    reference(file)
                ));
            }
        }
        entry
    }

    fn texture(&mut self, map: &ufbx::MaterialMap) -> Option<Value> {
        let texture = file_of(map.texture.as_deref()?)?;
        self.kept.push(texture.file_index);
        // Of several textures that name one embedded file, only one has its bytes.
        let shared = self.scene.texture_files.get(texture.file_index as usize).map(|file| &*file.content);
        let content =
            [Some(&*texture.content), shared].into_iter().flatten().find(|bytes| images::extension(bytes).is_some());
        let (reference, folder) = (reference(texture), self.side.folder().to_owned());
        let image = match content {
            Some(bytes) => {
                Image::Embedded { name: reference.rsplit(['/', '\\']).next()?.to_owned(), bytes: bytes.into() }
            }
            None => self.side.image(&folder, reference),
        };
        let index = self.draft.add_texture(&image)?;
        let [wrap_s, wrap_t] = [texture.wrap_u, texture.wrap_v]
            .map(|wrap| if wrap == ufbx::WrapMode::Clamp { CLAMP_TO_EDGE } else { REPEAT });
        if [wrap_s, wrap_t] != [REPEAT; 2] {
            self.draft.carried.gltf["textures"][index]["sampler"] =
                self.draft.add("samplers", json!({ "wrapS": wrap_s, "wrapT": wrap_t })).into();
        }
        let mut info = json!({ "index": index });
        let set =
            self.scene.meshes.iter().find_map(|mesh| mesh.uv_sets.iter().position(|set| *set.name == *texture.uv_set));
        if let Some(set) = set.filter(|&set| set > 0) {
            info["texCoord"] = set.into();
        }
        let ufbx::Transform { translation, scale, .. } = texture.uv_transform;
        self.draft.tile_texture(&mut info, [scale.x, scale.y], [translation.x, translation.y]);
        Some(info)
    }
}
