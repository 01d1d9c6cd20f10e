//! KTX2 and DDS, the containers of textures in a GPU's own formats. Only the first layer is read.

use std::borrow::Cow;
use std::io::Read;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use image::{DynamicImage, RgbImage, RgbaImage};
use image_dds::ddsfile::{D3DFormat, Dds};
use image_dds::{ImageFormat, Surface};
use ktx2::{Format, SupercompressionScheme};
use lodscope_base::error::{Invalid, invalid};

/// The longest side of any image that is decoded.
pub const MAX_SIDE_PX: u32 = 16_384;

/// The magic number, followed by the header's size.
const DDS_SIGNATURE: &[u8] = b"DDS \x7C\0\0\0";
const KTX2_SIGNATURE: &[u8] = b"\xABKTX 20\xBB";
/// Four 32-bit floats, the widest format.
const MAX_BYTES_PER_PX: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Ktx2,
    Dds,
}

impl Container {
    pub(super) fn of(bytes: &[u8]) -> Option<Self> {
        let known = [(KTX2_SIGNATURE, Self::Ktx2), (DDS_SIGNATURE, Self::Dds)];
        known.into_iter().find(|(signature, _)| bytes.starts_with(signature)).map(|(_, container)| container)
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Ktx2 => "ktx2",
            Self::Dds => "dds",
        }
    }

    pub(super) fn size_px(self, bytes: &[u8]) -> Option<[u32; 2]> {
        match self {
            Self::Ktx2 => {
                let header = ktx2::Header::from_bytes(bytes.first_chunk()?).ok()?;
                Some([header.pixel_width, header.pixel_height.max(1)])
            }
            Self::Dds => {
                let header = image_dds::ddsfile::Header::read(bytes.get(4..)?).ok()?;
                Some([header.width, header.height])
            }
        }
    }

    pub(super) fn decode(self, bytes: &[u8]) -> Result<RgbaImage, Invalid> {
        let size_px = self.size_px(bytes).ok_or_else(|| invalid!("its header is damaged"))?;
        match self {
            Self::Ktx2 => decode_ktx2(bytes, size_px),
            Self::Dds => decode_dds(bytes, size_px),
        }
    }
}

/// The header of a Basis Universal KTX2. None for any other file.
pub(super) fn basis_header(bytes: &[u8]) -> Option<ktx2::Header> {
    ktx2::Header::from_bytes(bytes.first_chunk()?).ok().filter(|header| header.format.is_none())
}

/// The stored mipmaps, from the largest down to one texel. None unless the file is a Basis Universal KTX2 with the full
/// chain.
pub fn basis_mipmaps(bytes: &[u8]) -> Option<Vec<RgbaImage>> {
    let ktx2::Header { pixel_width, pixel_height, level_count, .. } = basis_header(bytes)?;
    let side_px = pixel_width.max(pixel_height);
    if side_px > MAX_SIDE_PX || level_count != side_px.checked_ilog2()? + 1 {
        return None;
    }
    let texture = Transcoder::new(bytes).ok()?;
    let mipmap = |level: u32| {
        let texels = texture.transcode(level, TargetFormat::Rgba32, DecodeFlags::NONE).ok()?;
        RgbaImage::from_raw((pixel_width >> level).max(1), (pixel_height >> level).max(1), texels)
    };
    (0..level_count).map(mipmap).collect()
}

/// Whether a texture is ETC1S with no alpha, which a phone holds in 4 bits a texel. Its format descriptor then has one
/// sample.
pub(super) fn is_opaque_etc1s(header: &ktx2::Header) -> bool {
    header.supercompression_scheme == Some(SupercompressionScheme::BasisLZ) && header.index.dfd_byte_length <= 44
}

fn damaged(error: impl std::fmt::Display) -> Invalid {
    invalid!("it is damaged: {error}")
}

fn decode_dds(bytes: &[u8], size_px: [u32; 2]) -> Result<RgbaImage, Invalid> {
    let dds = Dds::read(bytes).map_err(damaged)?;
    let opaque = |mut image: RgbaImage| {
        for pixel in image.pixels_mut() {
            pixel[3] = u8::MAX;
        }
        image
    };
    match dds.get_d3d_format() {
        // The fourth byte of the X8 formats is padding.
        Some(D3DFormat::X8R8G8B8) => decode_surface(&dds.data, ImageFormat::Bgra8Unorm, size_px).map(opaque),
        Some(D3DFormat::X8B8G8R8) => decode_surface(&dds.data, ImageFormat::Rgba8Unorm, size_px).map(opaque),
        Some(D3DFormat::L8) => decode_surface(&dds.data, ImageFormat::R8Unorm, size_px),
        _ => {
            let format =
                image_dds::dds_image_format(&dds).map_err(|_| invalid!("its pixel format is not supported"))?;
            decode_surface(&dds.data, format, size_px)
        }
    }
}

fn decode_ktx2(bytes: &[u8], [width, height]: [u32; 2]) -> Result<RgbaImage, Invalid> {
    let too_short = || invalid!("it has too few pixels for its size");
    // Parse only the header: `ktx2::Reader` also parses the format descriptor, and overflows on a damaged one.
    let (header, rest) = bytes.split_first_chunk().ok_or_else(too_short)?;
    let header = ktx2::Header::from_bytes(header).map_err(damaged)?;
    let format = match header.format {
        Some(format) if !is_astc(format) => format,
        // Basis Universal, which names no format, or ASTC.
        _ => {
            let pixels = Transcoder::new(bytes)
                .and_then(|texture| texture.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE))
                .map_err(|error| invalid!("it cannot be transcoded: {error:?}"))?;
            return RgbaImage::from_raw(width, height, pixels).ok_or_else(too_short);
        }
    };
    let level = ktx2::LevelIndex::from_bytes(rest.first_chunk().ok_or_else(too_short)?);
    let stored = bytes.get(level.byte_offset as usize..).and_then(|from| from.get(..level.byte_length as usize));
    let stored = stored.ok_or_else(too_short)?;
    let data = match header.supercompression_scheme {
        None => Cow::Borrowed(stored),
        Some(SupercompressionScheme::Zstandard) => {
            let mut data = Vec::new();
            let most_bytes = u64::from(width) * u64::from(height) * MAX_BYTES_PER_PX;
            let decoder = zstd::Decoder::new(stored).map_err(damaged)?;
            decoder.take(most_bytes).read_to_end(&mut data).map_err(damaged)?;
            Cow::Owned(data)
        }
        Some(scheme) => return Err(invalid!("its supercompression, {scheme:?}, is not supported")),
    };
    if matches!(format, Format::R8G8B8_UNORM | Format::R8G8B8_SRGB) {
        let image = RgbImage::from_raw(width, height, data.into_owned()).ok_or_else(too_short)?;
        return Ok(DynamicImage::from(image).into_rgba8());
    }
    let known = surface_format(format).ok_or_else(|| invalid!("its pixel format, {format:?}, is not supported"))?;
    decode_surface(&data, known, [width, height])
}

/// Whether a format is ASTC, which the Basis transcoder also decodes.
fn is_astc(format: Format) -> bool {
    (Format::ASTC_4x4_UNORM_BLOCK.value()..=Format::ASTC_12x12_SRGB_BLOCK.value()).contains(&format.value())
}

/// sRGB and linear formats decode alike. The material's slot decides the colour space.
fn surface_format(format: Format) -> Option<ImageFormat> {
    Some(match format {
        Format::R8_UNORM | Format::R8_SRGB => ImageFormat::R8Unorm,
        Format::R8G8_UNORM | Format::R8G8_SRGB => ImageFormat::Rg8Unorm,
        Format::B8G8R8_UNORM | Format::B8G8R8_SRGB => ImageFormat::Bgr8Unorm,
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => ImageFormat::Rgba8Unorm,
        Format::B8G8R8A8_UNORM | Format::B8G8R8A8_SRGB => ImageFormat::Bgra8Unorm,
        Format::R16G16B16A16_UNORM => ImageFormat::Rgba16Unorm,
        Format::R16G16B16A16_SFLOAT => ImageFormat::Rgba16Float,
        Format::R32G32B32A32_SFLOAT => ImageFormat::Rgba32Float,
        Format::BC1_RGB_UNORM_BLOCK | Format::BC1_RGB_SRGB_BLOCK => ImageFormat::BC1RgbaUnorm,
        Format::BC1_RGBA_UNORM_BLOCK | Format::BC1_RGBA_SRGB_BLOCK => ImageFormat::BC1RgbaUnorm,
        Format::BC2_UNORM_BLOCK | Format::BC2_SRGB_BLOCK => ImageFormat::BC2RgbaUnorm,
        Format::BC3_UNORM_BLOCK | Format::BC3_SRGB_BLOCK => ImageFormat::BC3RgbaUnorm,
        Format::BC4_UNORM_BLOCK => ImageFormat::BC4RUnorm,
        Format::BC5_UNORM_BLOCK => ImageFormat::BC5RgUnorm,
        Format::BC6H_UFLOAT_BLOCK => ImageFormat::BC6hRgbUfloat,
        Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => ImageFormat::BC7RgbaUnorm,
        _ => return None,
    })
}

fn decode_surface(data: &[u8], image_format: ImageFormat, [width, height]: [u32; 2]) -> Result<RgbaImage, Invalid> {
    let surface = Surface { width, height, depth: 1, layers: 1, mipmaps: 1, image_format, data };
    let mut image = surface.decode_rgba8().map_err(damaged)?.into_image().map_err(damaged)?;
    // BC5 holds the X and Y of a normal map, and leaves Z to the shader.
    if matches!(image_format, ImageFormat::BC5RgUnorm | ImageFormat::BC5RgSnorm) {
        for pixel in image.pixels_mut() {
            let [x, y] = [pixel[0], pixel[1]].map(|channel| f32::from(channel) / 127.5 - 1.0);
            pixel[2] = (((1.0 - x * x - y * y).max(0.0).sqrt() + 1.0) * 127.5).round() as u8;
        }
    }
    Ok(image)
}
