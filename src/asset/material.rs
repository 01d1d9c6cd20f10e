//! Metallic-roughness materials.

use glam::{Vec3, Vec4};

use super::{Passthrough, TextureRef};

pub const EMISSIVE_STRENGTH: &str = "KHR_materials_emissive_strength";
pub const UNLIT: &str = "KHR_materials_unlit";

#[derive(Debug, Clone, PartialEq)]
pub struct Material {
    pub name: Option<String>,
    /// Linear RGBA.
    pub base_color: Vec4,
    pub base_color_map: Option<TextureRef>,
    pub metallic: f32,
    pub roughness: f32,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_map: Option<TextureRef>,
    pub normal_map: Option<TextureRef>,
    pub normal_scale: f32,
    /// Occlusion is in the red channel.
    pub occlusion_map: Option<TextureRef>,
    pub occlusion_strength: f32,
    pub emissive: Vec3,
    pub emissive_map: Option<TextureRef>,
    pub alpha: Alpha,
    pub double_sided: bool,
    /// For a material from an MTL file, its statements as written.
    pub mtl: Option<Vec<MtlStatement>>,
    pub passthrough: Passthrough,
    /// The passthrough of glTF's `pbrMetallicRoughness` object.
    pub pbr_passthrough: Passthrough,
}

impl Default for Material {
    /// Every factor leaves its map unchanged, and nothing is emitted.
    fn default() -> Self {
        Self {
            name: None,
            base_color: Vec4::ONE,
            base_color_map: None,
            metallic: 1.0,
            roughness: 1.0,
            metallic_roughness_map: None,
            normal_map: None,
            normal_scale: 1.0,
            occlusion_map: None,
            occlusion_strength: 1.0,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha: Alpha::Opaque,
            double_sided: false,

            mtl: None,
            passthrough: Passthrough::default(),
            pbr_passthrough: Passthrough::default(),
        }
    }
}

impl Material {
    pub fn named(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::default() }
    }

    /// Every typed texture reference.
    pub fn maps(&self) -> impl Iterator<Item = &TextureRef> {
        let core = [
            &self.base_color_map,
            &self.metallic_roughness_map,
            &self.normal_map,
            &self.occlusion_map,
            &self.emissive_map,
        ];
        core.into_iter().flatten()
    }

    /// The slots of [`Self::maps`], empty or not.
    pub(crate) fn map_slots(&mut self) -> impl Iterator<Item = &mut Option<TextureRef>> {
        let core = [
            &mut self.base_color_map,
            &mut self.metallic_roughness_map,
            &mut self.normal_map,
            &mut self.occlusion_map,
            &mut self.emissive_map,
        ];
        core.into_iter()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Alpha {
    Opaque,
    Mask { cutoff: f32 },
    Blend,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MtlStatement {
    /// The whole line, without the file name if `image` is set.
    pub text: String,
    pub image: Option<usize>,
    /// Whether it names a normal map or a bump map.
    pub is_normal_map: bool,
}

pub fn linear_from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

pub fn srgb_from_linear(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}
