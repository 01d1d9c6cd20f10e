//! The codecs and filters of `EXT_meshopt_compression`.

use lodscope_asset::{Array, Component, Encoding};
use lodscope_base::error::{Invalid, invalid};
use serde_json::{Value, json};

pub(super) const DIRECTION: Encoding = Encoding { component: Component::I8, normalized: true };
/// The exponential filter's mantissa bits, including the sign.
const MANTISSA_BITS: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Packing {
    Plain,
    Octahedral,
    Exponential,
    Triangles,
    /// The indices of points or lines.
    Sequence,
}

impl Packing {
    /// Whether this packing accepts values of `stride` bytes.
    pub(super) fn takes(self, stride: usize) -> bool {
        matches!(self, Self::Triangles | Self::Sequence) || (stride.is_multiple_of(4) && stride <= 256)
    }

    /// The packed bytes, and the view's extension object without its offset and length.
    pub(super) fn pack(self, bytes: &[u8], stride: usize) -> Result<(Vec<u8>, Value), Invalid> {
        let index = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte));
        let indices = || Vec::from_iter(bytes.chunks(stride).map(index));
        let max_vertices = if stride == 2 { 1 << 16 } else { u32::MAX as usize };
        let (mode, packed) = match self {
            Self::Triangles => ("TRIANGLES", meshopt::encode_index_buffer(&indices(), max_vertices)),
            Self::Sequence => ("INDICES", meshopt::encode_index_sequence(&indices(), max_vertices)),
            Self::Plain | Self::Octahedral | Self::Exponential => ("ATTRIBUTES", Ok(pack_rows(bytes, stride))),
        };
        let mut extension = json!({ "buffer": 0, "byteStride": stride, "count": bytes.len() / stride, "mode": mode });
        match self {
            Self::Octahedral => extension["filter"] = "OCTAHEDRAL".into(),
            Self::Exponential => extension["filter"] = "EXPONENTIAL".into(),
            _ => {}
        }
        Ok((packed.map_err(|error| invalid!("its indices cannot be compressed: {error}"))?, extension))
    }
}

#[expect(unsafe_code, reason = "the crate's safe encoder needs the stride at compile time")]
fn pack_rows(bytes: &[u8], stride: usize) -> Vec<u8> {
    use meshopt::ffi;
    // The extension allows only version 0 of the codec, which ignores the effort level.
    let (count, effort, version) = (bytes.len() / stride, 2, 0);
    // SAFETY: `takes` has checked the stride, `bytes` holds `count` rows of it, and `packed` has the length that is
    // given.
    unsafe {
        let mut packed = vec![0; ffi::meshopt_encodeVertexBufferBound(count, stride)];
        let (to, from) = (packed.as_mut_ptr(), bytes.as_ptr().cast());
        let length = ffi::meshopt_encodeVertexBufferLevel(to, packed.len(), from, count, stride, effort, version);
        packed.truncate(length);
        packed
    }
}

pub(super) fn octahedral(array: &Array) -> Vec<[i8; 4]> {
    let row = |row: usize| array.vec3(row).extend(array.row(row).get(3).copied().unwrap_or(0.0)).to_array();
    meshopt::encode_filter_oct(&Vec::from_iter((0..array.rows()).map(row)), 8)
}

/// Directions in the octahedral filter's form. None unless they are encoded as normalised bytes.
pub(super) fn as_octahedral(directions: &Array) -> Option<Vec<u8>> {
    (directions.encoding == DIRECTION).then(|| bytemuck::cast_slice(&octahedral(directions)).to_vec())
}

/// Floats as whole multiples of one power of two. None unless that is lossless.
pub(super) fn as_exponential(array: &Array) -> Option<Vec<u8>> {
    let lowest_bit = |value: &f32| {
        let bits = value.to_bits();
        (bits >> 23 & 0xff) as i32 - 150 + (bits | 1 << 23).trailing_zeros() as i32
    };
    let exponent = array.values.iter().filter(|value| **value != 0.0).map(lowest_bit).min().unwrap_or(0);
    if array.encoding != Encoding::FLOAT || exponent.abs() > 100 {
        return None;
    }
    let per_step = 2f64.powi(-exponent);
    let word = |&value: &f32| {
        let steps = f64::from(value) * per_step;
        let mantissa = (steps.abs() < f64::from(1 << (MANTISSA_BITS - 1))).then_some(steps as i32)?;
        Some((mantissa & ((1 << MANTISSA_BITS) - 1) | exponent << MANTISSA_BITS).to_le_bytes())
    };
    Some(array.values.iter().map(word).collect::<Option<Vec<_>>>()?.into_flattened())
}
