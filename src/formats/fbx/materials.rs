//! FBX materials of any shading model, through ufbx's PBR view of them.

use glam::{DVec2, DVec3, Vec3};
use lodscope_asset::{AssetBuilder, Image, Material, TextureRef, UvTransform, Wrap, images};

use super::values::{name, user_properties};
use crate::maps::{self, Channel, Map, OpacityMap};
use crate::names;
use crate::side_files::SideFiles;
use crate::udim::{self, TileContext};

const TRANSMISSION: &str = "KHR_materials_transmission";

/// Adds the materials in ufbx's order, so that their indices match. The builder must have its meshes already.
pub(crate) fn add(scene: &ufbx::Scene, builder: &mut AssetBuilder, side: &mut SideFiles) {
    udim::add_materials(builder, scene.materials.len(), |index, page, builder| {
        MaterialConverter { scene, builder, side, page, kept: Vec::new() }.material(&scene.materials[index])
    });
}

struct MaterialConverter<'a, 'b> {
    scene: &'a ufbx::Scene,
    builder: &'a mut AssetBuilder,
    side: &'a mut SideFiles,
    page: &'a mut TileContext<'b>,
    /// The file indices of the textures that the converted material keeps.
    kept: Vec<u32>,
}

/// The file of a texture. For a layered or procedural texture, that is its first file.
fn file_of(texture: &ufbx::Texture) -> Option<&ufbx::Texture> {
    texture.file_textures.first().map(|file| &**file).filter(|file| file.has_file || !file.content.is_empty())
}

fn reference(texture: &ufbx::Texture) -> String {
    let path =
        [&texture.raw_relative_filename, &texture.raw_absolute_filename].into_iter().find(|path| !path.is_empty());
    path.map_or_else(|| name(&texture.element), |path| names::text(path).into_owned())
}

/// Whether a material is Lambert or Phong, which have no opacity in ufbx's PBR view.
fn is_classic(material: &ufbx::Material) -> bool {
    use ufbx::ShaderType;
    matches!(material.shader_type, ShaderType::Unknown | ShaderType::FbxLambert | ShaderType::FbxPhong)
}

/// Transparency is a colour times a factor. Maya varies the colour, 3ds Max the factor, and both add `Opacity`.
fn classic_opacity(material: &ufbx::Material) -> f64 {
    // Read the material's own `Opacity` only. A template's default says nothing about this material.
    if let Some(opacity) = material.element.props.props.iter().find(|property| property.name == "Opacity") {
        return opacity.value_vec4.x;
    }
    let factor = material.fbx.transparency_factor.value_vec4.x;
    let color = material.fbx.transparency_color.value_vec4;
    let brightness = (color.x + color.y + color.z) / 3.0;
    // With the colour left at its default of black, a factor below 1 is the transparency by itself.
    1.0 - if brightness == 0.0 && factor < 1.0 { factor } else { factor * brightness }
}

/// A texture's UV transform, or None for the identity. Built here because ufbx's collapses when U and V are swapped.
fn uv_transform(texture: &ufbx::Texture) -> Option<UvTransform> {
    let find = |name| ufbx::find_prop(&texture.element.props, name).map(|found| found.value_vec4);
    let pair = |name, default| find(name).map_or(default, |value| DVec2::new(value.x, value.y));
    let mut scale = pair("Scaling", DVec2::ONE);
    let mut rotation_rad = find("Rotation").map_or(0.0, |angles_deg| angles_deg.z.to_radians());
    let [scaling_pivot, rotation_pivot] =
        ["TextureScalingPivot", "TextureRotationPivot"].map(|name| pair(name, DVec2::ZERO));
    let offset = DVec2::from_angle(rotation_rad).rotate(scaling_pivot - scale * scaling_pivot - rotation_pivot)
        + rotation_pivot
        + pair("Translation", DVec2::ZERO);
    if find("UVSwap").is_some_and(|swaps| swaps.x != 0.0) {
        // A swap is a mirror and a quarter turn.
        scale = DVec2::new(scale.y, -scale.x);
        rotation_rad += std::f64::consts::FRAC_PI_2;
    }
    UvTransform::from_v_up(scale, rotation_rad, offset)
}

impl MaterialConverter<'_, '_> {
    fn material(&mut self, material: &ufbx::Material) -> Material {
        let pbr = &material.pbr;
        let number = |map: &ufbx::MaterialMap, default: f64| {
            if map.has_value { map.value_vec4.x.clamp(0.0, 1.0) } else { default }
        };
        let color = |map: &ufbx::MaterialMap, factor: &ufbx::MaterialMap| {
            let scaled = DVec3::new(map.value_vec4.x, map.value_vec4.y, map.value_vec4.z) * number(factor, 1.0);
            scaled.map(|channel| channel.clamp(0.0, 1.0)).as_vec3()
        };
        let base_color_map = self.map(&pbr.base_color).filter(|map| map.image.bytes().is_some());
        let emissive_map = self.texture(&pbr.emission_color);
        // A texture replaces the colour that it is plugged into.
        let has_base_color = base_color_map.is_none() && pbr.base_color.has_value;
        let base_color = if has_base_color { color(&pbr.base_color, &pbr.base_factor) } else { Vec3::ONE };
        let emissive =
            if emissive_map.is_none() { color(&pbr.emission_color, &pbr.emission_factor) } else { Vec3::ONE };

        let opacity_slots = [&pbr.opacity, &material.fbx.transparency_color, &material.fbx.transparency_factor];
        let kept_without_opacity = self.kept.len();
        let opacity_map = opacity_slots.into_iter().find_map(|slot| self.map(slot));
        // In every slot white is opaque, as 3ds Max and Blender mean it.
        let opacity_map = opacity_map.map(|map| OpacityMap { map, channel: Channel::Either, is_inverted: false });
        let classic = if is_classic(material) { classic_opacity(material).clamp(0.0, 1.0) } else { 1.0 };
        // With an opacity map, an opacity of 0 is ignored, since it would hide everything.
        let opacity = Some(number(&pbr.opacity, classic)).filter(|&opacity| opacity > 0.0 || opacity_map.is_none());
        let mut converted = Material {
            base_color: base_color.extend(opacity.unwrap_or(1.0) as f32),
            metallic: number(&pbr.metalness, 0.0) as f32,
            roughness: number(&pbr.roughness, 0.6) as f32,
            emissive,
            emissive_map,
            double_sided: material.features.double_sided.enabled,
            passthrough: user_properties(&material.element),
            ..Material::named(&name(&material.element))
        };
        if !maps::set_color_map(&mut converted, base_color_map.as_ref(), opacity_map.as_ref(), self.builder) {
            self.kept.truncate(kept_without_opacity);
        }
        converted.normal_map = self.texture(&pbr.normal_map);
        converted.occlusion_map = self.texture(&pbr.ambient_occlusion);
        let transmission = number(&pbr.transmission_factor, 0.0);
        if !is_classic(material) && transmission > 0.0 {
            converted
                .passthrough
                .add_extension(TRANSMISSION)
                .insert("transmissionFactor".to_owned(), transmission.into());
            self.builder.scene.extensions_used = vec![TRANSMISSION.to_owned()];
        }
        self.warn_of_lost_maps(material);
        converted
    }

    fn warn_of_lost_maps(&mut self, material: &ufbx::Material) {
        for slot in material.textures.iter() {
            if let Some(file) = file_of(&slot.texture).filter(|file| !self.kept.contains(&file.file_index)) {
                let name = name(&material.element);
                let property = &slot.material_prop;
                self.side.warn(format!(
                    "Levels leave out the {property} map \"{}\" of material \"{name}\".",
                    reference(file)
                ));
            }
        }
    }

    fn texture(&mut self, map: &ufbx::MaterialMap) -> Option<TextureRef> {
        self.map(map)?.add_to(self.builder)
    }

    fn map(&mut self, map: &ufbx::MaterialMap) -> Option<Map> {
        let texture = file_of(map.texture.as_deref()?)?;
        self.kept.push(texture.file_index);
        // Of several textures that name one embedded file, only one has its bytes.
        let shared = self.scene.texture_files.get(texture.file_index as usize).map(|file| &*file.content);
        let content =
            [Some(&*texture.content), shared].into_iter().flatten().find(|bytes| images::extension(bytes).is_some());
        let reference = reference(texture);
        let folder = self.side.folder().to_owned();
        let tile_image = self.page.image(&folder, &reference, self.side);
        let may_clamp = tile_image.is_none();
        let image = match content {
            _ if let Some(image) = tile_image => image,
            Some(bytes) => Image::embedded(reference.rsplit(['/', '\\']).next()?, bytes),
            None => self.side.image(&folder, &reference),
        };
        let wrap = [texture.wrap_u, texture.wrap_v]
            .map(|wrap| if may_clamp && wrap == ufbx::WrapMode::Clamp { Wrap::Clamp } else { Wrap::Repeat });
        let uv_set =
            self.scene.meshes.iter().find_map(|mesh| mesh.uv_sets.iter().position(|set| *set.name == *texture.uv_set));
        Some(Map { image, wrap, uv_set: uv_set.unwrap_or(0) as u32, transform: uv_transform(texture) })
    }
}
