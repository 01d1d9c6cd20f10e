//! Reads geometry that is compressed with meshopt or Draco.

use draco_core::{DecoderBuffer, MeshDecoder};
use lodscope_base::error::{Invalid, ensure, invalid};
use serde::Deserialize;

pub(crate) const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
pub(crate) const DRACO: &str = "KHR_draco_mesh_compression";

/// A compressed buffer view.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Packed {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

impl Packed {
    #[expect(unsafe_code, reason = "the crate's safe decoders need the stride at compile time")]
    pub(crate) fn unpack(&self, packed: &[u8], bytes_left: &mut usize) -> Result<Vec<u8>, Invalid> {
        use meshopt::ffi;
        let count = self.count;
        let stride = self.byte_stride;
        let size = count.saturating_mul(stride);
        *bytes_left = bytes_left
            .checked_sub(size)
            .ok_or_else(|| invalid!("it claims {count} values, far more than the file holds"))?;
        // The decoders assert these conditions, and a failed assertion would abort the process.
        let is_index = stride == 2 || stride == 4;
        let decode = match self.mode.as_str() {
            "ATTRIBUTES" if stride.is_multiple_of(4) && (4..=256).contains(&stride) => ffi::meshopt_decodeVertexBuffer,
            "TRIANGLES" if is_index && count.is_multiple_of(3) => ffi::meshopt_decodeIndexBuffer,
            "INDICES" if is_index => ffi::meshopt_decodeIndexSequence,
            mode => return Err(invalid!("meshopt's mode {mode} does not go with {count} values of {stride} bytes")),
        };
        let filter: Option<unsafe extern "C" fn(_, _, _)> = match (self.filter.as_deref(), stride) {
            (None | Some("NONE"), _) => None,
            (Some("OCTAHEDRAL"), 4 | 8) => Some(ffi::meshopt_decodeFilterOct),
            (Some("COLOR"), 4 | 8) => Some(ffi::meshopt_decodeFilterColor),
            (Some("QUATERNION"), 8) => Some(ffi::meshopt_decodeFilterQuat),
            (Some("EXPONENTIAL"), 4..) => Some(ffi::meshopt_decodeFilterExp),
            (Some(name), _) => {
                return Err(invalid!("meshopt's filter {name} does not go with values of {stride} bytes"));
            }
        };
        let mut words = vec![0u64; size.div_ceil(8)];
        // SAFETY: `words` is aligned for any component and holds `count` values of `stride` bytes, the stride suits
        // the mode and the filter, and the decoders read no further than the length that they are given.
        let status = unsafe {
            let status = decode(words.as_mut_ptr().cast(), count, stride, packed.as_ptr(), packed.len());
            if let Some(filter) = filter
                && status == 0
            {
                filter(words.as_mut_ptr().cast(), count, stride);
            }
            status
        };
        ensure!(status == 0, "its meshopt data is damaged");
        Ok(bytemuck::cast_slice(&words)[..size].to_vec())
    }
}

pub(crate) struct Draco(draco_core::Mesh);

impl Draco {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let mut mesh = draco_core::Mesh::new();
        let outcome = MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes), &mut mesh);
        outcome.map(|()| Self(mesh)).map_err(|error| invalid!("its Draco data is damaged: {error}"))
    }

    pub(crate) fn indices(&self) -> Vec<u32> {
        self.0.faces().iter().flatten().map(|point| point.0).collect()
    }

    /// The numbers as stored, before any normalising.
    pub(crate) fn attribute(&self, id: u32, width: usize) -> Result<Vec<f32>, Invalid> {
        let attribute =
            self.0.attribute_by_unique_id(id).ok_or_else(|| invalid!("its Draco data has no attribute {id}"))?;
        Ok(attribute.read_f32s(self.0.num_points(), width))
    }
}
