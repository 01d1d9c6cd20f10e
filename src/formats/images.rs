//! Recognising, decoding and encoding textures.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, ImageReader, ImageResult, Limits};

pub const MAX_SIDE_PX: u32 = 16_384;
const KTX2_SIGNATURE: &[u8] = b"\xABKTX 20\xBB";

fn reader(bytes: &[u8]) -> ImageReader<Cursor<&[u8]>> {
    // TGA is the one format with no signature.
    let mut reader =
        ImageReader::with_format(Cursor::new(bytes), image::guess_format(bytes).unwrap_or(ImageFormat::Tga));
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE_PX), Some(MAX_SIDE_PX));
    limits.max_alloc = Some(u64::from(MAX_SIDE_PX).pow(2) * 4);
    reader.limits(limits);
    reader
}

/// The usual file extension for these bytes, if they are an image at all.
pub fn extension(bytes: &[u8]) -> Option<&'static str> {
    match image::guess_format(bytes) {
        Ok(format) => format.extensions_str().first().copied(),
        Err(_) if bytes.starts_with(KTX2_SIGNATURE) => Some("ktx2"),
        Err(_) => reader(bytes).into_dimensions().is_ok().then_some("tga"),
    }
}

pub fn decode(bytes: &[u8]) -> ImageResult<DynamicImage> {
    reader(bytes).decode()
}

pub fn encode(image: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format)?;
    Ok(bytes.into_inner())
}
