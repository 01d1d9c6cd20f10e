//! The part of glTF's materials that lodscope draws.

use glam::{Affine2, Vec2, Vec3, Vec4};
use serde::Deserialize;
use serde_json::Value;

use super::as_index;
use crate::asset::{Alpha, Material, SampledImage, TextureMap, Wrap};
use crate::error::Invalid;
use crate::json;

const NEAREST: u32 = 9728;
const CLAMP_TO_EDGE: u32 = 33071;
const MIRRORED_REPEAT: u32 = 33648;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    materials: Vec<MaterialEntry>,
    textures: Vec<Texture>,
    samplers: Vec<Sampler>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MaterialEntry {
    name: Option<String>,
    pbr_metallic_roughness: Pbr,
    normal_texture: Option<TextureInfo>,
    emissive_factor: Vec3,
    emissive_texture: Option<TextureInfo>,
    alpha_mode: String,
    alpha_cutoff: Option<f32>,
    double_sided: bool,
    extensions: MaterialExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MaterialExtensions {
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    specular_glossiness: Option<SpecularGlossiness>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pbr {
    base_color_factor: Option<Vec4>,
    base_color_texture: Option<TextureInfo>,
    metallic_factor: Option<f32>,
    roughness_factor: Option<f32>,
    metallic_roughness_texture: Option<TextureInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SpecularGlossiness {
    diffuse_factor: Option<Vec4>,
    diffuse_texture: Option<TextureInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TextureInfo {
    index: usize,
    tex_coord: u32,
    scale: Option<f32>,
    extensions: InfoExtensions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InfoExtensions {
    #[serde(rename = "KHR_texture_transform")]
    transform: UvTransform,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UvTransform {
    offset: Vec2,
    rotation: f32,
    scale: Option<Vec2>,
    tex_coord: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Texture {
    source: Option<usize>,
    sampler: Option<usize>,
    extensions: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sampler {
    mag_filter: u32,
    wrap_s: u32,
    wrap_t: u32,
}

pub fn read(document: &Value) -> Result<Vec<Material>, Invalid> {
    let Document { materials, textures, samplers } = json::read(document)?;
    let map = |info: Option<TextureInfo>| texture_map(&info?, &textures, &samplers);
    let material = |(index, entry): (usize, MaterialEntry)| {
        let pbr = match entry.extensions.specular_glossiness {
            Some(old) if entry.pbr_metallic_roughness.base_color_texture.is_none() => Pbr {
                base_color_factor: old.diffuse_factor,
                base_color_texture: old.diffuse_texture,
                metallic_factor: Some(0.0),
                ..entry.pbr_metallic_roughness
            },
            _ => entry.pbr_metallic_roughness,
        };
        Material {
            name: entry.name.unwrap_or_else(|| format!("material {index}")),
            base_color: pbr.base_color_factor.unwrap_or(Vec4::ONE),
            base_color_map: map(pbr.base_color_texture),
            normal_scale: entry.normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0),
            normal_map: map(entry.normal_texture),
            metallic: pbr.metallic_factor.unwrap_or(1.0),
            roughness: pbr.roughness_factor.unwrap_or(1.0),
            metallic_roughness_map: map(pbr.metallic_roughness_texture),
            emissive: entry.emissive_factor,
            emissive_map: map(entry.emissive_texture),
            alpha: match entry.alpha_mode.as_str() {
                "MASK" => Alpha::Mask { cutoff: entry.alpha_cutoff.unwrap_or(0.5) },
                "BLEND" => Alpha::Blend,
                _ => Alpha::Opaque,
            },
            double_sided: entry.double_sided,
        }
    };
    Ok(materials.into_iter().enumerate().map(material).collect())
}

fn texture_map(info: &TextureInfo, textures: &[Texture], samplers: &[Sampler]) -> Option<TextureMap> {
    let texture = textures.get(info.index)?;
    let from_extension = || texture.extensions.as_object()?.values().find_map(|body| as_index(&body["source"]));
    let sampler = texture.sampler.and_then(|index| samplers.get(index)).copied().unwrap_or_default();
    let wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
        CLAMP_TO_EDGE => Wrap::Clamp,
        MIRRORED_REPEAT => Wrap::Mirror,
        _ => Wrap::Repeat,
    });
    let UvTransform { offset, rotation, scale, tex_coord } = info.extensions.transform;
    Some(TextureMap {
        sampled: SampledImage {
            image: texture.source.or_else(from_extension)?,
            wrap,
            nearest: sampler.mag_filter == NEAREST,
        },
        uv_set: tex_coord.unwrap_or(info.tex_coord),
        // V runs down the image, so a turn that looks counter-clockwise is a negative angle.
        transform: Affine2::from_scale_angle_translation(scale.unwrap_or(Vec2::ONE), -rotation, offset),
    })
}
