//! Converts specular-glossiness materials, which few engines still read, to metallic-roughness.
//!
//! The result is stored as glTF's fallback, beside the extension, so a level that is read back is not converted twice.

use glam::{Vec3, Vec4, Vec4Swizzles};
use image::{DynamicImage, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage, imageops};
use lodscope_base::error::Invalid;

use super::{Asset, AssetBuilder, Image, TextureMap, TextureRef, images, linear_from_srgb, srgb_from_linear};

pub const EXTENSION: &str = "KHR_materials_pbrSpecularGlossiness";
/// The reflectance of every non-metal in glTF.
const DIELECTRIC: f32 = 0.04;

/// A factor and a map, whose colour is sRGB and whose alpha is linear.
pub struct Layer {
    pub factor: Vec4,
    pub map: Option<TextureRef>,
}

/// The base colour and metalness that reflect the same light as a diffuse and a specular colour.
fn base_and_metalness(diffuse: Vec3, specular: Vec3) -> (Vec3, f32) {
    let brightness = |color: Vec3| (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt();
    // Solve for the metalness m: specular = DIELECTRIC (1 - m) + base m, and diffuse (1 - specular) = (1 - DIELECTRIC)
    // (1 - m) base.
    let scattered = diffuse * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
    let excess = brightness(specular) - DIELECTRIC;
    if excess <= 0.0 {
        return (diffuse, 0.0);
    }
    let linear_term = brightness(scattered) + excess - DIELECTRIC;
    let root = (linear_term * linear_term + 4.0 * DIELECTRIC * excess).sqrt();
    let metalness = ((root - linear_term) / (2.0 * DIELECTRIC)).clamp(0.0, 1.0);
    // `scattered` is base (1 - m), and the rest of the sum is base m.
    ((scattered + specular - DIELECTRIC * (1.0 - metalness)).saturate(), metalness)
}

/// A decoded [`Layer`], sampled as linear values.
struct Texels {
    factor: Vec4,
    pixels: Option<RgbaImage>,
    linear: [f32; 256],
}

impl Texels {
    fn new(builder: &AssetBuilder, Layer { factor, map }: &Layer) -> Self {
        let scene = &builder.scene;
        let decoded = |map: &TextureRef| {
            scene
                .textures
                .get(map.texture)
                .filter(|texture| texture.sampler.is_none_or(|sampler| sampler < scene.samplers.len()))?;
            let image = scene.images.get(TextureMap::new(scene, map)?.sampled.image)?;
            images::decode(image.bytes()?, DynamicImage::into_rgba8).ok().filter(|pixels| !pixels.is_empty())
        };
        let linear = std::array::from_fn(|value| linear_from_srgb(value as f32 / 255.0));
        Self { factor: factor.saturate(), pixels: map.as_ref().and_then(decoded), linear }
    }

    fn size_px(&self) -> (u32, u32) {
        self.pixels.as_ref().map_or((1, 1), RgbaImage::dimensions)
    }

    fn resized(&self, (width, height): (u32, u32)) -> Self {
        Self {
            pixels: self.pixels.as_ref().map(|pixels| imageops::resize(pixels, width, height, imageops::Triangle)),
            ..*self
        }
    }

    /// The linear value at a texel. Outside the image it is that of the first texel, so a 1 by 1 image is a constant.
    fn at(&self, x: u32, y: u32) -> Vec4 {
        let Some(pixels) = &self.pixels else { return self.factor };
        let [red, green, blue, alpha] = pixels.get_pixel_checked(x, y).unwrap_or(&pixels[(0, 0)]).0;
        Vec3::from([red, green, blue].map(|channel| self.linear[usize::from(channel)])).extend(f32::from(alpha) / 255.0)
            * self.factor
    }
}

fn byte(value: f32) -> u8 {
    (value * 255.0).round() as u8
}

/// Sets a material's metallic-roughness values from `diffuse` and `specular`, unless it has fallback maps already. The
/// alpha of `specular` is the glossiness.
pub fn convert(builder: &mut AssetBuilder, material: usize, diffuse: Layer, specular: Layer) {
    let original = &builder.scene.materials[material];
    if original.base_color_map.is_some() || original.metallic_roughness_map.is_some() {
        return;
    }
    let mut converted = original.clone();
    let [color, gloss] = [&diffuse, &specular].map(|layer| Texels::new(builder, layer));
    let (base, metalness) = base_and_metalness(color.factor.xyz(), gloss.factor.xyz());
    (converted.base_color, converted.metallic, converted.roughness) =
        (base.extend(color.factor.w), metalness, 1.0 - gloss.factor.w);
    let layout = |map: &Option<TextureRef>| map.as_ref().map(|map| (map.uv_set, map.transform));
    let shared_px = (color.size_px().0.max(gloss.size_px().0), color.size_px().1.max(gloss.size_px().1));
    // Each new map takes the UV layout of one old map. If the other old map's layout differs, its mean is used.
    let is_aligned = layout(&diffuse.map).zip(layout(&specular.map)).is_none_or(|(a, b)| a == b);
    let sizes_px =
        if is_aligned { [[shared_px; 2]; 2] } else { [[color.size_px(), (1, 1)], [(1, 1), gloss.size_px()]] };
    let mut added = |name: &str, pixels: DynamicImage, like: &TextureRef| {
        let image = Image::embedded(&format!("{name}_{material}.png"), images::encode(&pixels, ImageFormat::Png).ok()?);
        let sampler = builder
            .scene
            .textures
            .get(like.texture)?
            .sampler
            .and_then(|sampler| builder.scene.samplers.get(sampler))
            .cloned();
        Some(TextureRef { texture: builder.add_texture(image, sampler).texture, ..like.clone() })
    };

    let (width, height) = gloss.size_px();
    let has_metal =
        (0..height).any(|y| (0..width).any(|x| base_and_metalness(Vec3::ONE, gloss.at(x, y).xyz()).1 > 0.005));
    let [color_map, gloss_map] = [(&diffuse, &color), (&specular, &gloss)]
        .map(|(layer, texels)| layer.map.as_ref().filter(|_| texels.pixels.is_some()));
    if !has_metal {
        (converted.base_color, converted.base_color_map, converted.metallic) = (color.factor, diffuse.map.clone(), 0.0);
    } else if let Some(like) = color_map.or(gloss_map) {
        let [color, gloss] = [color.resized(sizes_px[0][0]), gloss.resized(sizes_px[0][1])];
        let texel = |x, y| {
            let diffuse = color.at(x, y);
            let base = base_and_metalness(diffuse.xyz(), gloss.at(x, y).xyz()).0.map(srgb_from_linear);
            Rgba(base.extend(diffuse.w).to_array().map(byte))
        };
        let (width, height) = sizes_px[0][0];
        (converted.base_color, converted.base_color_map) =
            (Vec4::ONE, added("base_color", RgbaImage::from_fn(width, height, texel).into(), like));
    }
    if let Some(like) = gloss_map.or(color_map.filter(|_| has_metal)) {
        let sizes_px = if has_metal { sizes_px[1] } else { [(1, 1), gloss.size_px()] };
        let [color, gloss] = [color.resized(sizes_px[0]), gloss.resized(sizes_px[1])];
        let texel = |x, y| {
            let specular = gloss.at(x, y);
            Rgb([1.0, 1.0 - specular.w, base_and_metalness(color.at(x, y).xyz(), specular.xyz()).1].map(byte))
        };
        let (width, height) = sizes_px[1];
        converted.metallic_roughness_map =
            added("metallic_roughness", RgbImage::from_fn(width, height, texel).into(), like);
        (converted.metallic, converted.roughness) = (f32::from(has_metal), 1.0);
    }
    builder.scene.materials[material] = converted;
}

/// Removes the extension, and the maps that only the extension uses.
pub fn without(asset: Asset) -> Result<Asset, Invalid> {
    if asset.scene().materials.iter().all(|material| material.passthrough.extension(EXTENSION).is_none()) {
        return Ok(asset);
    }
    let mut builder = AssetBuilder::from(&asset);
    for material in &mut builder.scene.materials {
        material.passthrough.take_extension(EXTENSION);
    }
    builder.declare_material_extensions();
    builder.remove_unused_materials();
    builder.finish()
}
