//! An asset's images as a platform gets them: no larger than it allows, and compressed for its GPU if it asks.

use image::codecs::jpeg::JpegEncoder;
use image::imageops::{FilterType, resize};
use image::{DynamicImage, ImageFormat, RgbaImage};
use lodscope_base::error::Invalid;

use super::basis::{self, Codec};
use super::gpu_textures::{basis_header, basis_mipmaps};
use super::mipmaps::{coverage, halved, mipmaps, set_coverage};
use super::{Alpha, Asset, AssetBuilder, Image, ObjectKind, Texture, TextureMap, TextureRef, images, remap};

/// ETC1S is used if its root mean square loss is under this, of 255. That is a PSNR of 32 dB, where blocks begin to show.
const MOST_ETC1S_LOSS: f64 = 6.4;
/// A narrower image is a palette or a flat colour, whose few texels must be exact and cost nothing.
const NARROWEST_COMPRESSED_PX: u32 = 16;
/// A narrower one is small as UASTC too, and each of its blocks covers much of an asset.
const NARROWEST_ETC1S_PX: u32 = 128;
const JPEG_QUALITY: u8 = 92;

/// What materials read from an image.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ImageUse {
    is_srgb: bool,
    is_normal_map: bool,
    has_alpha: bool,
    /// The alpha at which a cut-out begins.
    cutoff: Option<u8>,
    /// Pixel art, a palette or an impostor's map, which no block compression leaves whole.
    is_exact: bool,
}

impl ImageUse {
    /// Its cutoff, if it is a cut-out that would be compressed and so bring its own mipmaps.
    pub fn compressed_cutoff(self) -> Option<u8> {
        self.cutoff.filter(|_| !self.is_exact)
    }
}

/// One for each of the asset's images.
pub fn image_uses(asset: &Asset) -> Vec<ImageUse> {
    let scene = asset.scene();
    let mut uses = vec![ImageUse::default(); scene.images.len()];
    for (material, resolved) in scene.materials.iter().zip(asset.resolved_materials()) {
        let mut add = |map: Option<TextureMap>, more: ImageUse| {
            let Some(TextureMap { sampled, .. }) = map else { return };
            let known = &mut uses[sampled.image];
            known.is_srgb |= more.is_srgb;
            known.is_normal_map |= more.is_normal_map;
            known.has_alpha |= more.has_alpha;
            known.cutoff = known.cutoff.or(more.cutoff);
            known.is_exact |= sampled.nearest || resolved.impostor.is_some();
        };
        let data = ImageUse::default();
        let color = ImageUse { is_srgb: true, ..data };
        let cutoff = match resolved.alpha {
            Alpha::Mask { cutoff } => Some((255.0 * cutoff / resolved.base_color.w).ceil().clamp(1.0, 255.0) as u8),
            Alpha::Opaque | Alpha::Blend => None,
        };
        add(resolved.base_color_map, ImageUse { has_alpha: resolved.alpha != Alpha::Opaque, cutoff, ..color });
        add(resolved.emissive_map, color);
        add(resolved.normal_map, ImageUse { is_normal_map: true, ..data });
        add(resolved.metallic_roughness_map, data);
        add(resolved.occlusion_map, data);
        // The maps of extensions say by their names what they hold. Some of them read alpha.
        let bodies = material.passthrough.extensions().into_iter().flatten().filter_map(|(_, body)| body.as_object());
        for (key, value) in bodies.flatten().filter(|(key, _)| key.ends_with("Texture")) {
            let texture = value["index"].as_u64().map(|index| index as usize);
            let map = texture.filter(|&index| index < scene.textures.len());
            let (is_srgb, is_normal_map) =
                (key.contains("Color"), key.contains("Normal") || key.contains("anisotropy"));
            let more = ImageUse { is_srgb, is_normal_map, has_alpha: true, ..data };
            add(map.and_then(|index| TextureMap::new(scene, &TextureRef::new(index))), more);
        }
    }
    uses
}

/// None if it stays as it is: it is as asked already, or it cannot be decoded.
pub fn shipped(image: &Image, usage: ImageUse, most_px: Option<u32>, compress: bool) -> Option<Image> {
    let (bytes, most_px) = (image.bytes()?, most_px.unwrap_or(u32::MAX));
    let [width, height] = images::size_px(bytes)?;
    let is_small_enough = width.max(height) <= most_px;
    if is_small_enough && (!compress || basis_mipmaps(bytes).is_some()) {
        return None;
    }
    let mut largest = images::decode(bytes, DynamicImage::into_rgba8).ok()?;
    let cutout = usage.cutoff.map(|cutoff| (cutoff, coverage(&largest, cutoff)));
    while largest.width().max(largest.height()) > most_px {
        let (width, height) = largest.dimensions();
        largest = match (width | height) % 2 {
            0 => halved(&largest),
            _ => resize(&largest, width.div_ceil(2), height.div_ceil(2), FilterType::Triangle),
        };
    }
    let is_compressed = compress && !usage.is_exact && largest.width().min(largest.height()) >= NARROWEST_COMPRESSED_PX;
    let bytes = match is_compressed {
        true => compressed(largest, usage, cutout)?,
        false if is_small_enough => return None,
        false => {
            cutout.into_iter().for_each(|(cutoff, wanted)| set_coverage(&mut largest, cutoff, wanted));
            plain(largest, images::extension(bytes) == Some("jpg"))?
        }
    };
    Some(Image { label: image.label.clone(), ..Image::embedded(&image.name(), bytes) })
}

fn plain(image: RgbaImage, is_jpeg: bool) -> Option<Vec<u8>> {
    let is_opaque = image.pixels().all(|texel| texel[3] == u8::MAX);
    let image = if is_opaque { DynamicImage::from(image).into_rgb8().into() } else { DynamicImage::from(image) };
    if !is_jpeg {
        return images::encode(&image, ImageFormat::Png).ok();
    }
    let mut bytes = Vec::new();
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)).ok().map(|()| bytes)
}

/// `cutout` is its cutoff, and the share of it that is drawn.
fn compressed(mut largest: RgbaImage, usage: ImageUse, cutout: Option<(u8, f64)>) -> Option<Vec<u8>> {
    // A GPU takes whole blocks only.
    let [width, height] = [largest.width(), largest.height()].map(|side| side - side % 4);
    if (width, height) != largest.dimensions() {
        largest = resize(&largest, width, height, FilterType::CatmullRom);
    }
    if !usage.has_alpha {
        largest.pixels_mut().for_each(|texel| texel[3] = u8::MAX);
    }
    let mut sizes = mipmaps(largest);
    if let Some((cutoff, wanted)) = cutout {
        sizes.iter_mut().for_each(|size| set_coverage(size, cutoff, wanted));
    }
    // One hue for each block would turn a normal map's slopes into steps.
    let suits_etc1s = !usage.is_normal_map && width.max(height) >= NARROWEST_ETC1S_PX;
    let small = suits_etc1s.then(|| basis::encode(&sizes, Codec::Etc1s, usage.is_srgb)).flatten();
    let is_faithful = |file: &Vec<u8>| basis_mipmaps(file).is_some_and(|got| loss(&sizes, &got) < MOST_ETC1S_LOSS);
    small.filter(is_faithful).or_else(|| basis::encode(&sizes, Codec::Uastc, usage.is_srgb))
}

/// The root mean square difference of a channel, over the texels of all sizes.
fn loss(wanted: &[RgbaImage], got: &[RgbaImage]) -> f64 {
    let pairs = wanted.iter().zip(got).flat_map(|(wanted, got)| wanted.iter().zip(got.iter()));
    let sum: u64 = pairs.map(|(wanted, &got)| u64::from(wanted.abs_diff(got)).pow(2)).sum();
    (sum as f64 / (3 * wanted.iter().map(|size| size.pixels().len()).sum::<usize>()) as f64).sqrt()
}

/// With each image for which `replacements` has another. A texture then names its image as that image's format requires.
pub fn with_images(asset: &Asset, replacements: &[Option<Image>]) -> Result<Asset, Invalid> {
    if replacements.iter().all(Option::is_none) {
        return Ok(asset.clone());
    }
    let mut builder = AssetBuilder::from(asset);
    for (image, replacement) in builder.scene.images.iter_mut().zip(replacements) {
        replacement.iter().for_each(|replacement| image.clone_from(replacement));
    }
    let mut is_needed = vec![true; replacements.len()];
    let mut basis_sources = Vec::new();
    for (index, texture) in builder.scene.textures.iter_mut().enumerate() {
        let drawn = TextureMap::new(asset.scene(), &TextureRef::new(index)).map(|map| map.sampled.image);
        let Some(drawn) = drawn.filter(|&image| replacements[image].is_some()) else { continue };
        remap::texture(texture, &mut |kind, other| {
            // The same picture in other formats.
            is_needed.get_mut(other).filter(|_| kind == ObjectKind::Image).into_iter().for_each(|flag| *flag = false);
            Some(other)
        });
        texture.drop_image_extensions();
        basis_sources.extend(builder.scene.images[drawn].bytes().and_then(|bytes| basis_header(bytes)).map(|_| index));
    }
    if !basis_sources.is_empty() {
        builder.scene.require_extension(Texture::BASISU);
    }
    for index in basis_sources {
        let texture = &mut builder.scene.textures[index];
        texture.passthrough.add_extension(Texture::BASISU).insert("source".to_owned(), texture.image.take().into());
    }
    for texture in &mut builder.scene.textures {
        remap::texture(texture, &mut |kind, image| {
            is_needed.get_mut(image).filter(|_| kind == ObjectKind::Image).into_iter().for_each(|flag| *flag = true);
            Some(image)
        });
    }
    builder.retain(ObjectKind::Image, &is_needed);
    builder.declare_material_extensions();
    builder.finish()
}

/// For Bevy, which reads UASTC and not ETC1S. Any other image becomes a PNG. None if it cannot be decoded.
pub fn as_uastc_or_png(image: &Image) -> Option<Image> {
    let bytes = image.bytes()?;
    let Some((header, sizes)) = basis_header(bytes).zip(basis_mipmaps(bytes)) else { return images::as_png(image) };
    if header.supercompression_scheme != Some(ktx2::SupercompressionScheme::BasisLZ) {
        return Some(image.clone());
    }
    // The transfer function is the fifteenth byte of its descriptor.
    let is_srgb = bytes.get(header.index.dfd_byte_offset as usize + 14) == Some(&2);
    Some(Image::embedded(&image.name(), basis::encode(&sizes, Codec::Uastc, is_srgb)?))
}
