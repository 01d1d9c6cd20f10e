//! A material ready to draw: its textures and samplers are looked up, and its UV transforms are matrices.

use glam::{Affine2, Vec3, Vec4};

use super::impostor::Impostor;
use super::{Alpha, EMISSIVE_STRENGTH, Filter, Scene, TextureRef, Wrap};

/// A read-only copy of a [`Material`](super::Material), where the fields are documented.
#[derive(Debug, Clone, PartialEq)]
pub struct ResolvedMaterial {
    /// A material with no name is called by its index.
    pub name: String,
    pub base_color: Vec4,
    pub base_color_map: Option<TextureMap>,
    pub normal_map: Option<TextureMap>,
    pub normal_scale: f32,
    pub metallic: f32,
    pub roughness: f32,
    pub metallic_roughness_map: Option<TextureMap>,
    pub occlusion_map: Option<TextureMap>,
    pub occlusion_strength: f32,
    pub emissive: Vec3,
    pub emissive_map: Option<TextureMap>,
    pub alpha: Alpha,
    pub double_sided: bool,
    /// The share of light that passes through the surface, as through glass.
    pub transmission: f32,
    pub impostor: Option<Impostor>,
}

impl Default for ResolvedMaterial {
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
            occlusion_map: None,
            occlusion_strength: 1.0,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha: Alpha::Opaque,
            double_sided: false,
            transmission: 0.0,
            impostor: None,
        }
    }
}

impl ResolvedMaterial {
    pub(super) fn new(scene: &Scene, index: usize) -> Self {
        let material = &scene.materials[index];
        let map = |reference: &Option<TextureRef>| TextureMap::new(scene, reference.as_ref()?);
        let factor = |extension: &str, key: &str| material.passthrough.extension(extension)?[key].as_f64();
        let strength = factor(EMISSIVE_STRENGTH, "emissiveStrength").unwrap_or(1.0).clamp(0.0, 1e6) as f32;
        Self {
            name: material.name.clone().unwrap_or_else(|| format!("material {index}")),
            base_color: material.base_color,
            base_color_map: map(&material.base_color_map),
            normal_map: map(&material.normal_map),
            normal_scale: material.normal_scale,
            metallic: material.metallic,
            roughness: material.roughness,
            metallic_roughness_map: map(&material.metallic_roughness_map),
            occlusion_map: map(&material.occlusion_map),
            occlusion_strength: material.occlusion_strength,
            emissive: material.emissive * strength,
            emissive_map: map(&material.emissive_map),
            alpha: material.alpha,
            double_sided: material.double_sided,
            transmission: factor("KHR_materials_transmission", "transmissionFactor").unwrap_or(0.0).clamp(0.0, 1.0)
                as f32,
            impostor: Impostor::of(material),
        }
    }

    /// Whether the material hides everything behind it.
    pub fn is_opaque(&self) -> bool {
        self.alpha == Alpha::Opaque && self.transmission == 0.0
    }

    /// Whether the material is translucent. A cut-out is not.
    pub fn is_blended(&self) -> bool {
        self.alpha == Alpha::Blend || self.transmission > 0.0
    }

    /// The opacity that stands in for transmission. It never reaches 0, since even clear glass reflects some light.
    pub fn glass_opacity(&self) -> f32 {
        1.0 - 0.8 * self.transmission
    }

    /// Every map except occlusion, which an engine may replace with a lightmap.
    pub fn maps(&self) -> impl Iterator<Item = &TextureMap> {
        [&self.base_color_map, &self.normal_map, &self.metallic_roughness_map, &self.emissive_map].into_iter().flatten()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TextureMap {
    pub sampled: SampledImage,
    pub uv_set: u32,
    pub transform: Affine2,
}

impl TextureMap {
    /// None for a texture with no image.
    pub(super) fn new(scene: &Scene, reference: &TextureRef) -> Option<Self> {
        let texture = &scene.textures[reference.texture];
        let from_extension = || {
            let source = texture.passthrough.extensions()?.values().find_map(|body| body["source"].as_u64());
            source?.try_into().ok()
        };
        let sampler = texture.sampler.map(|sampler| &scene.samplers[sampler]);
        let sampled = SampledImage {
            image: texture.image.or_else(from_extension)?,
            wrap: sampler.map(|sampler| sampler.wrap).unwrap_or_default(),
            nearest: sampler.is_some_and(|sampler| sampler.mag_filter == Some(Filter::Nearest)),
        };
        let transform = reference.transform.unwrap_or_default();
        Some(Self { sampled, uv_set: transform.uv_set.unwrap_or(reference.uv_set), transform: transform.affine() })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SampledImage {
    pub image: usize,
    pub wrap: [Wrap; 2],
    /// Magnified without smoothing, as pixel art and palettes are.
    pub nearest: bool,
}
