//! Turns a preview surface into a metallic-roughness material, whose maps have their values in fixed channels.

use glam::DVec4;
use image::{DynamicImage, ImageFormat, RgbImage, imageops};
use lodscope_asset::{Alpha, AssetBuilder, EMISSIVE_STRENGTH, Image, Material, TextureRef, images};
use serde_json::json;

use super::surface::{Input, Surface, TextureInput};
use crate::maps::{self, Channel, Map, OpacityMap};
use crate::usd::layers::Layers;

/// A surface as one mesh uses it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct MaterialUse {
    pub surface: Surface,
    /// The names of the mesh's UV primvars, in set order.
    pub uv_names: Vec<String>,
    pub double_sided: bool,
}

struct MaterialConverter<'a> {
    usage: &'a MaterialUse,
    layers: &'a Layers,
    builder: &'a mut AssetBuilder,
}

/// The converted material, and the features that it loses.
pub(super) fn material(
    usage: &MaterialUse,
    layers: &Layers,
    builder: &mut AssetBuilder,
) -> (Material, Vec<&'static str>) {
    let surface = &usage.surface;
    let mut converter = MaterialConverter { usage, layers, builder };
    let unit = |input: &Input| input.factor().clamp(DVec4::ZERO, DVec4::ONE).as_vec4();
    let emissive = surface.emissive.factor().truncate().max(glam::DVec3::ZERO);
    let strength = emissive.max_element().max(1.0);
    let mut material = Material {
        base_color: unit(&surface.color).with_w(unit(&surface.opacity).x),
        metallic: unit(&surface.metallic).x,
        roughness: unit(&surface.roughness).x,
        emissive: (emissive / strength).as_vec3(),
        double_sided: usage.double_sided,
        ..Material::named(&surface.name)
    };
    let mut lost = surface.lost.clone();
    let [color, opacity, emissive] = [&surface.color, &surface.opacity, &surface.emissive].map(Input::texture);
    lost.extend(
        [color, emissive]
            .into_iter()
            .flatten()
            .find(|texture| texture.bias.truncate() != glam::DVec3::ZERO)
            .map(|_| "biases of colour maps"),
    );
    let opacity = opacity.map(|texture| {
        let channel = texture.channel.unwrap_or(0);
        // A negative scale means that opacity is 1 minus the texture.
        let is_inverted = texture.scale[channel] < 0.0;
        material.base_color.w = if is_inverted { 1.0 } else { material.base_color.w };
        OpacityMap { map: converter.map(texture), channel: Channel::Index(channel), is_inverted }
    });
    let color = color.map(|texture| converter.map(texture));
    let has_alpha = maps::set_color_map(&mut material, color.as_ref(), opacity.as_ref(), converter.builder);
    if surface.cutoff > 0.0 && (has_alpha || material.base_color.w < 1.0) {
        material.alpha = Alpha::Mask { cutoff: surface.cutoff as f32 };
    } else if matches!(surface.opacity, Input::Primvar(_)) {
        material.alpha = Alpha::Blend;
    }
    material.emissive_map = emissive.and_then(|texture| converter.map(texture).add_to(converter.builder));
    if emissive.is_some() && material.emissive_map.is_none() {
        material.emissive = glam::Vec3::ZERO;
    }

    let [roughness, metallic] = [&surface.roughness, &surface.metallic].map(Input::texture);
    if let Some((map, holds_factors)) = converter.packed([None, roughness, metallic]) {
        material.metallic_roughness_map = Some(map);
        for (factor, texture) in [(&mut material.roughness, roughness), (&mut material.metallic, metallic)] {
            *factor = if holds_factors && texture.is_some() { 1.0 } else { *factor };
        }
    } else if metallic.is_some() {
        material.metallic = 0.0;
    }
    material.occlusion_map = converter.packed([surface.occlusion.texture(), None, None]).map(|(map, _)| map);
    if let Some(texture) = surface.normal.texture() {
        let mut map = converter.map(texture);
        // A DirectX normal map has its green inverted.
        if texture.scale.y * texture.scale.x < 0.0 {
            map.image = with_green_inverted(&map.image).unwrap_or(map.image);
        }
        material.normal_map = map.add_to(converter.builder);
        material.normal_scale = if texture.bias.x == 0.0 { 1.0 } else { texture.scale.x as f32 / 2.0 };
    }
    if strength > 1.0 {
        material.passthrough.add_extension(EMISSIVE_STRENGTH).insert("emissiveStrength".to_owned(), strength.into());
    }
    if let [factor, roughness] = surface.clearcoat
        && factor > 0.0
    {
        let coat = [("clearcoatFactor", factor), ("clearcoatRoughnessFactor", roughness)];
        material
            .passthrough
            .add_extension("KHR_materials_clearcoat")
            .extend(coat.map(|(key, value)| (key.to_owned(), json!(value.clamp(0.0, 1.0)))));
    }
    (material, lost)
}

fn pixels(image: &Image) -> Option<image::RgbaImage> {
    images::decode(image.bytes()?, DynamicImage::into_rgba8).ok()
}

fn as_image(name: &str, pixels: impl Into<DynamicImage>) -> Option<Image> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    Some(Image::embedded(&format!("{stem}_packed.png"), images::encode(&pixels.into(), ImageFormat::Png).ok()?))
}

fn with_green_inverted(image: &Image) -> Option<Image> {
    let mut pixels = DynamicImage::from(pixels(image)?).into_rgb8();
    pixels.pixels_mut().for_each(|pixel| pixel[1] = u8::MAX - pixel[1]);
    as_image(&image.name(), pixels)
}

impl MaterialConverter<'_> {
    fn map(&self, texture: &TextureInput) -> Map {
        let uv_set = self.usage.uv_names.iter().position(|name| *name == texture.uv_name).unwrap_or(0) as u32;
        Map { image: self.layers.image(&texture.file), wrap: texture.wrap, uv_set, transform: texture.transform }
    }

    /// Packs up to three textures into one map's red, green and blue. Also returns whether their scales were baked into
    /// it.
    fn packed(&mut self, textures: [Option<&TextureInput>; 3]) -> Option<(TextureRef, bool)> {
        let given = || textures.iter().enumerate().filter_map(|(place, texture)| Some((place, (*texture)?)));
        let (_, first) = given().next()?;
        let mut map = self.map(first);
        let is_in_place = |(place, texture): (usize, &TextureInput)| {
            texture.file == first.file
                && texture.channel == Some(place)
                && texture.bias[place] == 0.0
                && (0.0..=1.0).contains(&texture.scale[place])
        };
        // Reuse the image only if it has both roughness and metalness or neither. They share a map, so one alone would
        // bring an unwanted channel.
        if given().all(is_in_place) && textures[1].is_some() == textures[2].is_some() {
            return Some((map.add_to(self.builder)?, false));
        }
        let sources = given()
            .map(|(place, texture)| Some((place, texture, pixels(&self.map(texture).image)?)))
            .collect::<Option<Vec<_>>>()?;
        let (width, height) = sources.iter().map(|(.., pixels)| pixels.dimensions()).max()?;
        let mut packed = RgbImage::from_pixel(width, height, [u8::MAX; 3].into());
        for (place, texture, mut source) in sources {
            if source.dimensions() != (width, height) {
                source = imageops::resize(&source, width, height, imageops::Triangle);
            }
            let channel = texture.channel.unwrap_or(0);
            for (to, from) in packed.pixels_mut().zip(source.pixels()) {
                to[place] =
                    (f64::from(from[channel]) * texture.scale[channel] + 255.0 * texture.bias[channel]).round() as u8;
            }
        }
        map.image = as_image(&map.image.name(), packed)?;
        Some((map.add_to(self.builder)?, true))
    }
}
