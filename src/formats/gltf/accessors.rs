//! Turning buffers, views and accessors into numbers.

use std::cell::Cell;
use std::sync::Arc;

use base64::Engine;
use lodscope_asset::{Array, Component, Encoding};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::json;
use serde::Deserialize;
use serde_json::Value;

use super::compression::{Draco, MESHOPT, Packed};
use super::schema::{ACCESSOR_TYPES, COMPONENT_TYPES};
use crate::side_files::SideFiles;

/// An accessor with no data behind it, or one that many primitives share, lets a tiny file claim any size. So decoding
/// is limited to this many numbers, plus [`NUMBERS_PER_BYTE`] for each byte of data.
const FREE_NUMBERS: usize = 16 << 20;
const NUMBERS_PER_BYTE: usize = 16;
/// The largest accepted ratio of meshopt compression. Real meshes shrink by far less.
const MAX_EXPANSION: usize = 64;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BufferTables {
    #[serde(default)]
    buffers: Vec<Buffer>,
    #[serde(default)]
    buffer_views: Vec<BufferView>,
    #[serde(default)]
    accessors: Vec<Accessor>,
}

impl BufferTables {
    /// Whether a buffer is only the fallback of compressed views. This is inferred, since the tag that says so is
    /// optional.
    fn is_fallback(&self, buffer: usize) -> bool {
        let mut stands_in = false;
        for view in &self.buffer_views {
            match MESHOPT.iter().find_map(|name| view.extensions.get(name)) {
                Some(packed) if packed["buffer"] == buffer => return false,
                Some(_) => stands_in |= view.buffer == buffer,
                None if view.buffer == buffer => return false,
                None => {}
            }
        }
        stands_in
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Buffer {
    uri: Option<String>,
    byte_length: usize,
    #[serde(default)]
    extensions: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BufferView {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
    byte_stride: Option<usize>,
    #[serde(default)]
    extensions: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Accessor {
    buffer_view: Option<usize>,
    #[serde(default)]
    byte_offset: usize,
    component_type: u32,
    #[serde(default)]
    normalized: bool,
    count: usize,
    r#type: String,
    sparse: Option<Sparse>,
}

#[derive(Deserialize)]
struct Sparse {
    count: usize,
    indices: SparseData,
    values: SparseData,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SparseData {
    buffer_view: usize,
    #[serde(default)]
    byte_offset: usize,
    #[serde(default)]
    component_type: u32,
}

/// The shape of some numbers in a view.
#[derive(Clone, Copy)]
struct Rows {
    count: usize,
    width: usize,
    component: Component,
}

pub(crate) enum Uri {
    Data(Vec<u8>),
    /// A relative path, percent-decoded.
    File(String),
}

impl Uri {
    pub(crate) fn parse(uri: &str) -> Result<Self, Invalid> {
        let decoded = |text| percent_encoding::percent_decode_str(text);
        match uri.strip_prefix("data:").and_then(|rest| rest.split_once(',')) {
            Some((kind, data)) if kind.ends_with(";base64") => base64::engine::general_purpose::STANDARD_NO_PAD
                .decode(data.trim_end_matches('='))
                .map(Self::Data)
                .map_err(|error| invalid!("its data URI is not valid base64: {error}")),
            Some((_, data)) => Ok(Self::Data(decoded(data).collect())),
            None => Ok(Self::File(decoded(uri).decode_utf8_lossy().into_owned())),
        }
    }
}

/// A buffer's contents. They are shared, since any number of buffers may name one file.
enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Shared(Arc<[u8]>),
}

impl std::ops::Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

pub(crate) struct Accessors<'a> {
    tables: BufferTables,
    buffers: Vec<Bytes<'a>>,
    /// The contents of each view that was compressed.
    unpacked: Vec<Option<Vec<u8>>>,
    numbers_left: Cell<usize>,
    /// The total size of the buffers, as stored.
    pub stored_bytes: usize,
}

impl<'a> Accessors<'a> {
    pub(crate) fn load(document: &Value, binary: Option<&'a [u8]>, side: &mut SideFiles) -> Result<Self, Invalid> {
        let tables: BufferTables = json::read(document)?;
        let mut free_bytes = FREE_NUMBERS;
        let mut load = |index: usize, buffer: &Buffer| {
            if MESHOPT.iter().any(|name| buffer.extensions[name]["fallback"] == true) || tables.is_fallback(index) {
                return Ok(Bytes::Borrowed(&[]));
            }
            if buffer.uri.is_none() && binary.is_none() && buffer.byte_length <= free_bytes {
                free_bytes -= buffer.byte_length;
                // glTF leaves such a buffer's contents undefined. The file's counts and hierarchy can still be
                // inspected.
                side.warn(format!("Buffer {index} has no data, and is read as zeros."));
                return Ok(Bytes::Shared(vec![0; buffer.byte_length].into()));
            }
            let (name, bytes) = match buffer.uri.as_deref().map(Uri::parse).transpose()? {
                Some(Uri::Data(bytes)) => ("its data".to_owned(), Bytes::Shared(bytes.into())),
                Some(Uri::File(name)) => {
                    (format!("\"{name}\""), Bytes::Shared(side.buffer(&name, buffer.byte_length)?))
                }
                None => ("its data".to_owned(), Bytes::Borrowed(binary.filter(|_| index == 0).unwrap_or_default())),
            };
            let has = bytes.len();
            let wants = buffer.byte_length;
            ensure!(has >= wants, "{name} is truncated: it has {has} of its {wants} bytes");
            Ok(bytes)
        };
        let buffers = tables.buffers.iter().enumerate();
        let buffers =
            buffers.map(|(index, buffer)| load(index, buffer).map_err(|cause| cause.within(format!("buffer {index}"))));
        let buffers: Vec<_> = buffers.collect::<Result<_, _>>()?;
        let distinct: foldhash::HashMap<_, _> = buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).collect();
        let stored_bytes = distinct.into_values().sum::<usize>() - (FREE_NUMBERS - free_bytes);
        let mut unpacked_bytes_left = 4 * FREE_NUMBERS + MAX_EXPANSION * stored_bytes;
        let unpack = |(index, view): (usize, &BufferView)| {
            let Some(packed) = MESHOPT.iter().find_map(|name| view.extensions.get(name)) else { return Ok(None) };
            let unpacked = json::read(packed).and_then(|packed: Packed| {
                packed.unpack(
                    slice(&buffers, packed.buffer, packed.byte_offset, packed.byte_length)?,
                    &mut unpacked_bytes_left,
                )
            });
            unpacked.map(Some).map_err(|cause| cause.within(format!("buffer view {index}")))
        };
        let unpacked: Vec<_> = tables.buffer_views.iter().enumerate().map(unpack).collect::<Result<_, _>>()?;
        let bytes: usize = stored_bytes + unpacked.iter().flatten().map(Vec::len).sum::<usize>() / 4;
        Ok(Self {
            tables,
            buffers,
            unpacked,
            stored_bytes,
            numbers_left: Cell::new(FREE_NUMBERS + NUMBERS_PER_BYTE * bytes),
        })
    }

    pub(crate) fn view(&self, index: usize) -> Result<&[u8], Invalid> {
        let view = self.tables.buffer_views.get(index).ok_or_else(|| invalid!("buffer view {index} does not exist"))?;
        let stored = || slice(&self.buffers, view.buffer, view.byte_offset, view.byte_length);
        self.unpacked[index]
            .as_deref()
            .map_or_else(stored, Ok)
            .map_err(|cause| cause.within(format!("buffer view {index}")))
    }

    /// A view that the caller will copy. Its size counts against the decoding limit.
    pub(crate) fn copied_view(&self, index: usize) -> Result<&[u8], Invalid> {
        let bytes = self.view(index)?;
        self.reserve(Rows { count: bytes.len(), width: 1, component: Component::U8 }).map(|_| bytes)
    }

    /// Decodes an accessor. With `draco`, the values come from that attribute of the decoded mesh.
    pub(crate) fn array(&self, index: usize, draco: Option<(&Draco, u32)>) -> Result<Array, Invalid> {
        let (accessor, rows) = self.describe(index)?;
        let encoding = Encoding { component: rows.component, normalized: accessor.normalized };
        // A signed type has one more negative value than positive ones, and the lowest two both mean -1.
        let unit = encoding.unit();
        let lowest = if unit > 1.0 { -1.0 } else { f64::NEG_INFINITY };
        let convert = |stored: f64| (if stored / unit < lowest { lowest } else { stored / unit }) as f32;
        let values = match draco {
            Some((mesh, id)) => {
                mesh.attribute(id, rows.width)?.into_iter().map(|stored| convert(stored.into())).collect()
            }
            None => self.numbers(index, convert)?,
        };
        Ok(Array { values, width: rows.width, encoding })
    }

    pub(crate) fn indices(&self, index: usize) -> Result<Vec<u32>, Invalid> {
        let (_, rows) = self.describe(index)?;
        let is_unsigned = matches!(rows.component, Component::U8 | Component::U16 | Component::U32);
        ensure!(is_unsigned && rows.width == 1, "accessor {index} holds indices, so it must be unsigned integers");
        self.numbers(index, |stored| stored as u32)
    }

    fn describe(&self, index: usize) -> Result<(&Accessor, Rows), Invalid> {
        let accessor = self.tables.accessors.get(index).ok_or_else(|| invalid!("accessor {index} does not exist"))?;
        let found = ACCESSOR_TYPES.iter().find(|(name, _)| *name == accessor.r#type);
        let &(_, width) =
            found.ok_or_else(|| invalid!("accessor {index} has the unknown type \"{}\"", accessor.r#type))?;
        Ok((accessor, Rows { count: accessor.count, width, component: component(accessor.component_type)? }))
    }

    fn numbers<T: Copy + Default>(&self, index: usize, convert: impl Fn(f64) -> T) -> Result<Vec<T>, Invalid> {
        let (accessor, rows) = self.describe(index)?;
        let decode = || {
            let mut values = match accessor.buffer_view {
                Some(view) => self.read(view, accessor.byte_offset, rows, &convert)?,
                None => vec![T::default(); self.reserve(rows)?],
            };
            if let Some(Sparse { count, indices, values: changes }) = &accessor.sparse {
                let place_rows = Rows { count: *count, width: 1, component: component(indices.component_type)? };
                let places = self.read(indices.buffer_view, indices.byte_offset, place_rows, |row| row as usize)?;
                let changes =
                    self.read(changes.buffer_view, changes.byte_offset, Rows { count: *count, ..rows }, &convert)?;
                for (&row, change) in places.iter().zip(changes.chunks(rows.width)) {
                    ensure!(row < rows.count, "sparse index {row} is out of range");
                    values[row * rows.width..][..rows.width].copy_from_slice(change);
                }
            }
            Ok(values)
        };
        decode().map_err(|cause: Invalid| cause.within(format!("accessor {index}")))
    }

    fn reserve(&self, rows: Rows) -> Result<usize, Invalid> {
        let numbers = rows.count.saturating_mul(rows.width);
        ensure!(numbers <= self.numbers_left.get(), "it claims {} values, far more than the file holds", rows.count);
        self.numbers_left.set(self.numbers_left.get() - numbers);
        Ok(numbers)
    }

    fn read<T>(&self, view: usize, offset: usize, rows: Rows, convert: impl Fn(f64) -> T) -> Result<Vec<T>, Invalid> {
        let bytes = self.view(view)?.get(offset..).unwrap_or_default();
        let size = rows.component.bytes();
        let row_bytes = rows.width * size;
        let stride = self.tables.buffer_views[view].byte_stride.filter(|&stride| stride > 0).unwrap_or(row_bytes);
        let needed = rows.count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(row_bytes));
        ensure!(needed <= bytes.len(), "its {} values run past the end of buffer view {view}", rows.count);
        let mut values = Vec::with_capacity(self.reserve(rows)?);
        for row in 0..rows.count {
            let numbers = bytes[row * stride..][..row_bytes].chunks(size);
            values.extend(numbers.map(|number| convert(decode(rows.component, number))));
        }
        Ok(values)
    }
}

fn slice<'a>(buffers: &'a [Bytes], buffer: usize, offset: usize, length: usize) -> Result<&'a [u8], Invalid> {
    let bytes = buffers.get(buffer).ok_or_else(|| invalid!("buffer {buffer} does not exist"))?;
    bytes
        .get(offset..)
        .and_then(|rest| rest.get(..length))
        .ok_or_else(|| invalid!("it runs past the end of its buffer"))
}

fn component(code: u32) -> Result<Component, Invalid> {
    let found = COMPONENT_TYPES.iter().find(|(known, _)| *known == code);
    found.map(|&(_, component)| component).ok_or_else(|| invalid!("{code} is not a component type"))
}

fn decode(component: Component, bytes: &[u8]) -> f64 {
    match component {
        Component::I8 => (bytes[0] as i8).into(),
        Component::U8 => bytes[0].into(),
        Component::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Component::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        Component::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        Component::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
    }
}
