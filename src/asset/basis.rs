//! Encodes mipmaps with Basis Universal, as a KTX2 file.

use basis_universal::{BasisTextureFormat, ColorSpace, Compressor, CompressorParams};
use image::RgbaImage;
use ktx2::{Header, Index, LevelIndex, SupercompressionScheme};

/// On the encoder's scale of 1 to 255. Above this value, files grow faster than their loss falls.
const ETC1S_QUALITY: u32 = 190;
/// The rate-distortion trade that lets zstd shrink UASTC. The encoder suggests 0.2 to 4, and little for normal maps.
const UASTC_LOSS_FOR_SIZE: f32 = 0.75;
const ZSTD_LEVEL: i32 = 15;
const WRITER: &[u8] = b"KTXwriter\0lodscope\0";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    /// About 1.5 bits a texel on disk, with one hue for each block of 4 by 4 texels.
    Etc1s,
    /// About 6 bits a texel on disk, with little loss.
    Uastc,
}

/// `mipmaps` run from the largest to one texel. None if the encoder fails.
pub(crate) fn encode(mipmaps: &[RgbaImage], codec: Codec, is_srgb: bool) -> Option<Vec<u8>> {
    let basis = BasisFile(compress(mipmaps, codec, is_srgb)?);
    let has_alpha = mipmaps.iter().flat_map(RgbaImage::pixels).any(|texel| texel[3] < u8::MAX);
    let slices = basis.slices();
    // ETC1S stores alpha as a second slice in each mip level.
    let slices = Vec::from_iter(slices.chunks(slices.len() / mipmaps.len()));
    let level = |slices: &&[&[u8]]| match codec {
        Codec::Etc1s => Some((slices.concat(), 0)),
        Codec::Uastc => Some((zstd::bulk::compress(slices[0], ZSTD_LEVEL).ok()?, slices[0].len() as u64)),
    };
    let levels = slices.iter().map(level).collect::<Option<Vec<_>>>()?;
    let codebooks = if codec == Codec::Etc1s { basis.codebooks(&slices) } else { Vec::new() };

    let mut file = vec![0; Header::LENGTH + levels.len() * LevelIndex::LENGTH];
    let mut append = |bytes: &[u8], alignment: usize| {
        file.resize(file.len().next_multiple_of(alignment), 0);
        file.extend(bytes);
        ((file.len() - bytes.len()) as u64, bytes.len() as u64)
    };
    let descriptor = append(&descriptor(codec, is_srgb, has_alpha), 4);
    let mut pairs = [&(WRITER.len() as u32).to_le_bytes(), WRITER].concat();
    pairs.resize(pairs.len().next_multiple_of(4), 0);
    let pairs = append(&pairs, 4);
    let (sgd_byte_offset, sgd_byte_length) = if codebooks.is_empty() { (0, 0) } else { append(&codebooks, 8) };
    // The smallest level is stored first, and listed last.
    let listed = levels.iter().rev().map(|&(ref bytes, uncompressed_byte_length)| {
        let (byte_offset, byte_length) = append(bytes, 1);
        LevelIndex { byte_offset, byte_length, uncompressed_byte_length }.as_bytes()
    });
    let listed = Vec::from_iter(listed).into_iter().rev().flatten();
    let scheme =
        if codec == Codec::Etc1s { SupercompressionScheme::BasisLZ } else { SupercompressionScheme::Zstandard };
    let header = Header {
        format: None,
        type_size: 1,
        pixel_width: mipmaps[0].width(),
        pixel_height: mipmaps[0].height(),
        pixel_depth: 0,
        layer_count: 0,
        face_count: 1,
        level_count: levels.len() as u32,
        supercompression_scheme: Some(scheme),
        index: Index {
            dfd_byte_offset: descriptor.0 as u32,
            dfd_byte_length: descriptor.1 as u32,
            kvd_byte_offset: pairs.0 as u32,
            kvd_byte_length: pairs.1 as u32,
            sgd_byte_offset,
            sgd_byte_length,
        },
    };
    let front = Vec::from_iter(header.as_bytes().into_iter().chain(listed));
    file[..front.len()].copy_from_slice(&front);
    Some(file)
}

/// Encodes to a `.basis` file, the only container that the bindings write.
#[expect(unsafe_code, reason = "the bindings leave it to the caller to give the encoder sound images")]
fn compress(mipmaps: &[RgbaImage], codec: Codec, is_srgb: bool) -> Option<Vec<u8>> {
    let mut params = CompressorParams::new();
    params.set_color_space(if is_srgb { ColorSpace::Srgb } else { ColorSpace::Linear });
    params.set_basis_format(if codec == Codec::Etc1s {
        BasisTextureFormat::ETC1S
    } else {
        BasisTextureFormat::UASTC4x4
    });
    params.set_etc1s_quality_level(ETC1S_QUALITY);
    params.set_rdo_uastc((codec == Codec::Uastc).then_some(UASTC_LOSS_FOR_SIZE));
    for (mipmap, level) in mipmaps.iter().zip(0u32..) {
        let mut slot = match level.checked_sub(1) {
            None => params.source_image_mut(0),
            Some(smaller) => params.source_mipmap_image_mut(0, smaller),
        };
        slot.init(mipmap.as_raw(), mipmap.width(), mipmap.height(), 4);
    }
    // One thread, because the output would otherwise depend on the number of threads.
    let mut compressor = Compressor::new(1);
    // SAFETY: each image has all its texels and is half the one before, and `params` outlives the work.
    let is_done = unsafe { compressor.init(&params) && compressor.process().is_ok() };
    is_done.then(|| compressor.basis_file().to_vec())
}

/// A `.basis` file. The byte offsets below are those of the encoder's `basis_file_header` and `basis_slice_desc`.
struct BasisFile(Vec<u8>);

impl BasisFile {
    fn number(&self, offset: usize, bytes: usize) -> usize {
        self.0[offset..][..bytes].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
    }

    /// The section whose offset is stored at `field`, followed by its length in `length_bytes` bytes.
    fn section(&self, field: usize, length_bytes: usize) -> &[u8] {
        &self.0[self.number(field, 4)..][..self.number(field + 4, length_bytes)]
    }

    fn slices(&self) -> Vec<&[u8]> {
        let (count, first) = (self.number(14, 3), self.number(65, 4));
        (0..count).map(|slice| self.section(first + slice * 23 + 13, 4)).collect()
    }

    /// KTX2's supercompression global data for BasisLZ. `levels` has each mip level's slices.
    fn codebooks(&self, levels: &[&[&[u8]]]) -> Vec<u8> {
        let [endpoints, selectors, tables] = [self.section(41, 3), self.section(50, 3), self.section(57, 4)];
        let mut words = vec![self.number(39, 2) | self.number(48, 2) << 16];
        words.extend([endpoints.len(), selectors.len(), tables.len(), 0]);
        for slices in levels {
            let alpha = slices.get(1).map_or([0; 2], |alpha| [slices[0].len(), alpha.len()]);
            words.extend([0, 0, slices[0].len(), alpha[0], alpha[1]]);
        }
        let words = Vec::from_iter(words.into_iter().flat_map(|word| (word as u32).to_le_bytes()));
        [&words, endpoints, selectors, tables].concat()
    }
}

/// The Khronos data format descriptor, with the channels that `KHR_texture_basisu` allows.
fn descriptor(codec: Codec, is_srgb: bool, has_alpha: bool) -> Vec<u8> {
    let (model, block_bytes, channels): (u32, u32, &[u32]) = match (codec, has_alpha) {
        (Codec::Etc1s, false) => (163, 8, &[0]),
        (Codec::Etc1s, true) => (163, 8, &[0, 15]),
        (Codec::Uastc, false) => (166, 16, &[0]),
        (Codec::Uastc, true) => (166, 16, &[3]),
    };
    let (primaries, transfer) = if is_srgb { (1, 2) } else { (0, 1) };
    let length = 24 + 16 * channels.len() as u32;
    let planes = (0..channels.len() as u32).map(|plane| block_bytes << (8 * plane)).sum();
    let mut words = vec![4 + length, 0, 2 | length << 16, model | primaries << 8 | transfer << 16, 0x0303, planes, 0];
    for (channel, first_bit) in channels.iter().zip([0, 64]) {
        words.extend([first_bit | (8 * block_bytes - 1) << 16 | channel << 24, 0, 0, u32::MAX]);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
