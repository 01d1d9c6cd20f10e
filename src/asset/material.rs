//! Materials, as far as the viewport and the OBJ writer need them. glTF output keeps the source's own.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{Affine2, Vec3, Vec4};

#[derive(Debug, Clone, PartialEq)]
pub struct Material {
    pub name: String,
    /// Linear.
    pub base_color: Vec4,
    pub base_color_map: Option<TextureMap>,
    pub normal_map: Option<TextureMap>,
    pub normal_scale: f32,
    pub metallic: f32,
    pub roughness: f32,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_map: Option<TextureMap>,
    pub emissive: Vec3,
    pub emissive_map: Option<TextureMap>,
    pub alpha: Alpha,
    pub double_sided: bool,
}

impl Default for Material {
    /// Grey clay, for geometry with no material.
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: Vec4::new(0.6, 0.6, 0.6, 1.0),
            base_color_map: None,
            normal_map: None,
            normal_scale: 1.0,
            metallic: 0.0,
            roughness: 0.6,
            metallic_roughness_map: None,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha: Alpha::Opaque,
            double_sided: false,
        }
    }
}

impl Material {
    pub fn maps(&self) -> impl Iterator<Item = &TextureMap> {
        [&self.base_color_map, &self.normal_map, &self.metallic_roughness_map, &self.emissive_map].into_iter().flatten()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Alpha {
    Opaque,
    Mask { cutoff: f32 },
    Blend,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TextureMap {
    pub sampled: SampledImage,
    pub uv_set: u32,
    pub transform: Affine2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SampledImage {
    pub image: usize,
    pub wrap: [Wrap; 2],
    /// Magnified without smoothing, as pixel art and palettes are.
    pub nearest: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wrap {
    Repeat,
    Mirror,
    Clamp,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Image {
    File {
        path: PathBuf,
        bytes: Arc<[u8]>,
    },
    Embedded {
        name: String,
        bytes: Arc<[u8]>,
    },
    /// Named by the asset, but absent or not an image.
    Missing {
        reference: String,
    },
}

impl Image {
    /// The image file's contents, still encoded.
    pub fn bytes(&self) -> Option<&Arc<[u8]>> {
        match self {
            Self::File { bytes, .. } | Self::Embedded { bytes, .. } => Some(bytes),
            Self::Missing { .. } => None,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File { path, .. } => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Embedded { name, .. } | Self::Missing { reference: name } => name.clone(),
        }
    }
}

pub fn linear_from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

pub fn srgb_from_linear(value: f32) -> f32 {
    if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}
