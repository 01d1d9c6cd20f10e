//! Recognising, decoding and encoding textures.

use std::io::Cursor;
use std::sync::Mutex;

use image::{DynamicImage, ImageFormat, ImageReader, ImageResult, Limits};
use lodscope_base::error::{Invalid, ensure, invalid};

use super::gpu_textures::{Container, basis_header, is_opaque_etc1s};
pub use super::gpu_textures::{MAX_SIDE_PX, basis_mipmaps};
use crate::Image;

/// Images with more pixels are decoded one at a time, to save memory.
const LARGE_PX: u64 = 4096 * 4096;
/// Formats that are passed through undecoded. Their signatures are too long for text to match by chance.
const UNDECODED_FORMATS: [ImageFormat; 5] =
    [ImageFormat::Avif, ImageFormat::Tiff, ImageFormat::OpenExr, ImageFormat::Hdr, ImageFormat::Gif];

fn reader(bytes: &[u8]) -> ImageReader<Cursor<&[u8]>> {
    // TGA is the one format with no signature, and its header can pass for that of an icon.
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    ImageReader::with_format(Cursor::new(bytes), format.unwrap_or(ImageFormat::Tga))
}

/// The size in an image's header. None for a format that is not decoded, or a TGA with far too little data for its
/// size.
pub fn size_px(bytes: &[u8]) -> Option<[u32; 2]> {
    if let Some(container) = Container::of(bytes) {
        return container.size_px(bytes);
    }
    let mut reader = reader(bytes);
    reader.no_limits();
    let is_tga = reader.format() == Some(ImageFormat::Tga);
    let (width, height) = reader.into_dimensions().ok()?;
    // TGA's best compression is a run of 128 pixels in two bytes.
    (!is_tga || u64::from(width) * u64::from(height) <= bytes.len() as u64 * 64).then_some([width, height])
}

/// An image's GPU memory, with mipmaps. Basis Universal stays compressed, and anything else takes four bytes a texel.
pub fn gpu_bytes(bytes: &[u8]) -> usize {
    let bits = basis_header(bytes).map_or(32, |header| if is_opaque_etc1s(&header) { 4 } else { 8 });
    size_px(bytes).map_or(0, |[width, height]| width as usize * height as usize * bits / 6)
}

/// The usual file extension for an image's bytes. None if they are not an image, in which case they are never copied.
pub fn extension(bytes: &[u8]) -> Option<&'static str> {
    if let Some(container) = Container::of(bytes) {
        return Some(container.extension());
    }
    let format = match image::guess_format(bytes) {
        Ok(format) if UNDECODED_FORMATS.contains(&format) => Some(format),
        _ => size_px(bytes).and(reader(bytes).format()),
    };
    format?.extensions_str().first().copied()
}

/// Decodes an image and passes it to `then`, which should shrink it: large images are held one at a time until it
/// returns.
pub fn decode<T>(bytes: &[u8], then: impl FnOnce(DynamicImage) -> T) -> Result<T, Invalid> {
    static LARGE: Mutex<()> = Mutex::new(());
    let is_large = size_px(bytes).is_some_and(|[width, height]| u64::from(width) * u64::from(height) > LARGE_PX);
    let _guard = is_large.then(|| LARGE.lock());
    if let Some(container) = Container::of(bytes) {
        let fits = container.size_px(bytes).into_iter().flatten().all(|side| side <= MAX_SIDE_PX);
        ensure!(fits, "it has more than {MAX_SIDE_PX} pixels a side");
        return container.decode(bytes).map(|image| then(image.into()));
    }
    let mut reader = reader(bytes);
    let mut limits = Limits::default();
    limits.max_image_width = Some(MAX_SIDE_PX);
    limits.max_image_height = Some(MAX_SIDE_PX);
    limits.max_alloc = Some(u64::from(MAX_SIDE_PX).pow(2) * 4);
    reader.limits(limits);
    reader.decode().map(then).map_err(|error| invalid!("{error}"))
}

/// The image if it is a PNG or a JPEG, which every engine reads, or else a PNG of it. None if it cannot be decoded.
pub fn as_png_or_jpeg(image: &Image) -> Option<Image> {
    if extension(image.bytes()?)? == "jpg" { Some(image.clone()) } else { as_png(image) }
}

/// The image as a PNG. None if it cannot be decoded.
pub fn as_png(image: &Image) -> Option<Image> {
    let bytes = image.bytes()?;
    if extension(bytes)? == "png" {
        return Some(image.clone());
    }
    let png = decode(bytes, |decoded| encode(&decoded, ImageFormat::Png)).ok()?.ok()?;
    Some(Image::embedded(&image.name(), png))
}

pub fn encode(image: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format)?;
    Ok(bytes.into_inner())
}
