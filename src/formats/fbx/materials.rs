//! FBX materials of any shading model, through ufbx's PBR view of them.

use glam::{DVec3, Vec3};

use super::values::{user_properties, vector};
use crate::asset::{Alpha, AssetBuilder, Image, Material, Sampler, TextureRef, UvTransform, Wrap, images};
use crate::formats::side_files::SideFiles;

/// In ufbx's order, so that they have the same indices.
pub(crate) fn add(scene: &ufbx::Scene, builder: &mut AssetBuilder, side: &mut SideFiles) {
    for material in &scene.materials {
        let converted = Translation { scene, builder, side, kept: Vec::new() }.material(material);
        builder.add_material(converted);
    }
}

struct Translation<'a> {
    scene: &'a ufbx::Scene,
    builder: &'a mut AssetBuilder,
    side: &'a mut SideFiles,
    /// The files of the textures that the material has a slot for.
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
    fn material(&mut self, material: &ufbx::Material) -> Material {
        let pbr = &material.pbr;
        let number = |map: &ufbx::MaterialMap, default: f64| {
            if map.has_value { map.value_vec4.x.clamp(0.0, 1.0) } else { default }
        };
        let color = |map: &ufbx::MaterialMap, factor: &ufbx::MaterialMap| {
            let scaled = DVec3::new(map.value_vec4.x, map.value_vec4.y, map.value_vec4.z) * number(factor, 1.0);
            scaled.map(|channel| channel.clamp(0.0, 1.0)).as_vec3()
        };
        let base_color_map = self.texture(&pbr.base_color);
        let emissive_map = self.texture(&pbr.emission_color);
        // A texture replaces the colour that it is plugged into.
        let has_base_color = base_color_map.is_none() && pbr.base_color.has_value;
        let base_color = if has_base_color { color(&pbr.base_color, &pbr.base_factor) } else { Vec3::ONE };
        let emissive =
            if emissive_map.is_none() { color(&pbr.emission_color, &pbr.emission_factor) } else { Vec3::ONE };

        let legacy_opacity = ufbx::find_prop(&material.element.props, "Opacity")
            .map_or(1.0, |opacity| opacity.value_vec4.x.clamp(0.0, 1.0));
        let opacity = number(&pbr.opacity, legacy_opacity);
        let file = |map: &ufbx::MaterialMap| map.texture.as_deref().and_then(file_of).map(|file| file.file_index);
        let opacity_files =
            [&pbr.opacity, &material.fbx.transparency_color, &material.fbx.transparency_factor].map(file);
        let alpha = if opacity < 1.0 {
            Alpha::Blend
        } else if base_color_map.is_some() && opacity_files.contains(&file(&pbr.base_color)) {
            Alpha::Mask { cutoff: 0.5 }
        } else {
            Alpha::Opaque
        };
        let converted = Material {
            base_color: base_color.extend(opacity as f32),
            base_color_map,
            metallic: number(&pbr.metalness, 0.0) as f32,
            roughness: number(&pbr.roughness, 0.6) as f32,
            normal_map: self.texture(&pbr.normal_map),
            occlusion_map: self.texture(&pbr.ambient_occlusion),
            emissive,
            emissive_map,
            alpha,
            double_sided: material.features.double_sided.enabled,
            passthrough: user_properties(&material.element),
            ..Material::named(&material.element.name)
        };
        self.warn_of_lost_maps(material);
        converted
    }

    fn warn_of_lost_maps(&mut self, material: &ufbx::Material) {
        for slot in material.textures.iter() {
            if let Some(file) = file_of(&slot.texture).filter(|file| !self.kept.contains(&file.file_index)) {
                let name = &material.element.name;
                let property = &slot.material_prop;
                self.side.warn(format!(
                    "Levels leave out the {property} map \"{}\" of material \"{name}\".",
                    reference(file)
                ));
            }
        }
    }

    fn texture(&mut self, map: &ufbx::MaterialMap) -> Option<TextureRef> {
        let texture = file_of(map.texture.as_deref()?)?;
        self.kept.push(texture.file_index);
        // Of several textures that name one embedded file, only one has its bytes.
        let shared = self.scene.texture_files.get(texture.file_index as usize).map(|file| &*file.content);
        let content =
            [Some(&*texture.content), shared].into_iter().flatten().find(|bytes| images::extension(bytes).is_some());
        let reference = reference(texture);
        let folder = self.side.folder().to_owned();
        let image = match content {
            Some(bytes) => Image::embedded(reference.rsplit(['/', '\\']).next()?, bytes),
            None => self.side.image(&folder, reference),
        };
        let wrap = [texture.wrap_u, texture.wrap_v]
            .map(|wrap| if wrap == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });
        let sampler = (wrap != [Wrap::Repeat; 2]).then(|| Sampler { wrap, ..Sampler::default() });
        let uv_set =
            self.scene.meshes.iter().find_map(|mesh| mesh.uv_sets.iter().position(|set| *set.name == *texture.uv_set));
        let ufbx::Transform { translation, scale, .. } = texture.uv_transform;
        Some(TextureRef {
            uv_set: uv_set.unwrap_or(0) as u32,
            transform: UvTransform::from_v_up(vector(scale).truncate(), vector(translation).truncate()),
            ..self.builder.add_texture(images::as_png_or_jpeg(&image)?, sampler)
        })
    }
}
