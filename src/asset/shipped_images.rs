//! Prepares an asset's images for a platform: limited in size, and compressed for the GPU if asked.

use image::codecs::jpeg::JpegEncoder;
use image::imageops::{FilterType, resize};
use image::{DynamicImage, ImageFormat, RgbaImage};
use lodscope_base::error::Invalid;

use super::basis::{self, Codec};
use super::gpu_textures::{basis_header, basis_mipmaps};
use super::mipmaps::{coverage, halved, mipmaps, set_coverage};
use super::{Alpha, Asset, AssetBuilder, Image, ObjectKind, Texture, TextureMap, TextureRef, images, remap};

/// ETC1S is used if its RMS error is under this, out of 255. That is a PSNR of 32 dB, where blocks begin to show.
const MAX_ETC1S_LOSS: f64 = 6.4;
/// A narrower image is not compressed: it is a palette or a flat colour, whose few texels must be exact and cost
/// nothing.
const MIN_COMPRESSED_PX: u32 = 16;
/// A narrower image uses UASTC: it is small either way, and each ETC1S block would cover much of the asset.
const MIN_ETC1S_PX: u32 = 128;
const JPEG_QUALITY: u8 = 92;

/// What materials read from an image.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ImageUse {
    is_srgb: bool,
    is_normal_map: bool,
    has_alpha: bool,
    /// The alpha at which a cut-out begins.
    cutoff: Option<u8>,
    /// Set for pixel art, a palette or an impostor's map, which any block compression would damage.
    is_exact: bool,
}

impl ImageUse {
    /// The alpha cutoff, if the image is a cut-out that would be compressed, and so have stored mipmaps.
    pub fn compressed_cutoff(self) -> Option<u8> {
        self.cutoff.filter(|_| !self.is_exact)
    }
}

/// How each of the asset's images is used.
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
        // An extension's texture key says what its map holds. Some extensions read alpha, so it is always kept.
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

/// Shrinks and compresses an image. None if it needs no change, or cannot be decoded.
pub fn shipped(image: &Image, usage: ImageUse, max_px: Option<u32>, compress: bool) -> Option<Image> {
    let (bytes, max_px) = (image.bytes()?, max_px.unwrap_or(u32::MAX));
    let [width, height] = images::size_px(bytes)?;
    let is_small_enough = width.max(height) <= max_px;
    if is_small_enough && (!compress || basis_mipmaps(bytes).is_some()) {
        return None;
    }
    let mut largest = images::decode(bytes, DynamicImage::into_rgba8).ok()?;
    let cutout = usage.cutoff.map(|cutoff| (cutoff, coverage(&largest, cutoff)));
    while largest.width().max(largest.height()) > max_px {
        let (width, height) = largest.dimensions();
        largest = match (width | height) % 2 {
            0 => halved(&largest),
            _ => resize(&largest, width.div_ceil(2), height.div_ceil(2), FilterType::Triangle),
        };
    }
    let is_compressed = compress && !usage.is_exact && largest.width().min(largest.height()) >= MIN_COMPRESSED_PX;
    let bytes = match is_compressed {
        true => compressed(largest, usage, cutout)?,
        false if is_small_enough => return None,
        false => {
            cutout.into_iter().for_each(|(cutoff, wanted)| set_coverage(&mut largest, cutoff, wanted));
            encode_png_or_jpeg(largest, images::extension(bytes) == Some("jpg"))?
        }
    };
    Some(Image { label: image.label.clone(), ..Image::embedded(&image.name(), bytes) })
}

fn encode_png_or_jpeg(image: RgbaImage, is_jpeg: bool) -> Option<Vec<u8>> {
    let is_opaque = image.pixels().all(|texel| texel[3] == u8::MAX);
    let image = if is_opaque { DynamicImage::from(image).into_rgb8().into() } else { DynamicImage::from(image) };
    if !is_jpeg {
        return images::encode(&image, ImageFormat::Png).ok();
    }
    let mut bytes = Vec::new();
    image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY)).ok().map(|()| bytes)
}

/// Encodes an image and its mipmaps as KTX2. `cutout` is the alpha cutoff, and the coverage to keep.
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
    // ETC1S has one hue for each block, which would turn a normal map's slopes into steps.
    let suits_etc1s = !usage.is_normal_map && width.max(height) >= MIN_ETC1S_PX;
    let small = suits_etc1s.then(|| basis::encode(&sizes, Codec::Etc1s, usage.is_srgb)).flatten();
    let is_faithful = |file: &Vec<u8>| basis_mipmaps(file).is_some_and(|got| loss(&sizes, &got) < MAX_ETC1S_LOSS);
    small.filter(is_faithful).or_else(|| basis::encode(&sizes, Codec::Uastc, usage.is_srgb))
}

/// The RMS difference of a channel, over the texels of all mipmaps.
fn loss(wanted: &[RgbaImage], got: &[RgbaImage]) -> f64 {
    let pairs = wanted.iter().zip(got).flat_map(|(wanted, got)| wanted.iter().zip(got.iter()));
    let sum: u64 = pairs.map(|(wanted, &got)| u64::from(wanted.abs_diff(got)).pow(2)).sum();
    (sum as f64 / (3 * wanted.iter().map(|size| size.pixels().len()).sum::<usize>()) as f64).sqrt()
}

/// Replaces each image that has an entry in `replacements`. Textures then refer to it as its format requires.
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
            // The texture's images in other formats are no longer needed.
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

/// Converts an image for Bevy, which reads UASTC but not ETC1S. Other images become PNGs. None if it cannot be decoded.
pub fn as_uastc_or_png(image: &Image) -> Option<Image> {
    let bytes = image.bytes()?;
    let Some((header, sizes)) = basis_header(bytes).zip(basis_mipmaps(bytes)) else { return images::as_png(image) };
    if header.supercompression_scheme != Some(ktx2::SupercompressionScheme::BasisLZ) {
        return Some(image.clone());
    }
    // The transfer function is the fifteenth byte of the format descriptor.
    let is_srgb = bytes.get(header.index.dfd_byte_offset as usize + 14) == Some(&2);
    Some(Image::embedded(&image.name(), basis::encode(&sizes, Codec::Uastc, is_srgb)?))
}
