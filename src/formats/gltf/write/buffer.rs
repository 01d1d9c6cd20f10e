//! A GLB's one buffer, with the views and accessors that describe it.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use lodscope_asset::{Array, Component, Encoding, Primitive, Semantic, Stream};
use lodscope_base::error::Invalid;
use serde_json::{Value, json};

use super::packed::{Packing, as_exponential, as_octahedral};
use crate::gltf::compression::MESHOPT;
use crate::gltf::schema::{ACCESSOR_TYPES, COMPONENT_TYPES, code_of};

const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;
/// Roughly how much more JSON a sparse accessor takes than a dense one.
const SPARSE_JSON_BYTES: usize = 120;

/// What an accessor is for. glTF does not allow one accessor to serve two usages.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Usage {
    KeyTimes,
    KeyValues,
    BindMatrices,
    Instances,
    Positions,
    /// Normals and tangents, which have a length of one.
    Directions,
    Attributes,
    Indices,
}

#[derive(Default)]
pub(crate) struct BufferWriter {
    pub bytes: Vec<u8>,
    pub views: Vec<Value>,
    pub accessors: Vec<Value>,
    /// The accessor for each usage, width, encoding and hash of values.
    shared: HashMap<(Usage, usize, Encoding, blake3::Hash), usize>,
    /// Set if the buffer is compressed. Arrays of one usage, packing and stride share a view, since each view costs a
    /// few hundred bytes.
    pools: Option<IndexMap<(Usage, Packing, usize), Pool>>,
}

/// A view that is still to be compressed.
struct Pool {
    view: usize,
    bytes: Vec<u8>,
}

impl Usage {
    fn is_for_vertices(self) -> bool {
        matches!(self, Self::Positions | Self::Directions | Self::Attributes)
    }
}

impl BufferWriter {
    /// Starts the buffer with `views`, which keep their indices. Each is aligned to eight bytes, as property tables
    /// require.
    pub(crate) fn starting_with(views: &[Arc<[u8]>], is_compressed: bool) -> Self {
        let mut writer = Self { pools: is_compressed.then(IndexMap::new), ..Self::default() };
        for view in views {
            writer.bytes.resize(writer.bytes.len().next_multiple_of(8), 0);
            writer.add_view(view, json!({}));
        }
        writer
    }

    pub(crate) fn add_view(&mut self, bytes: &[u8], mut view: Value) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        view["buffer"] = 0.into();
        view["byteOffset"] = self.bytes.len().into();
        view["byteLength"] = bytes.len().into();
        self.bytes.extend(bytes);
        self.views.push(view);
        self.views.len() - 1
    }

    /// `storage` has the accessor's keys that say where its values are.
    fn add_accessor(&mut self, storage: Value, encoding: Encoding, width: usize, count: usize) -> usize {
        let mut accessor = storage;
        accessor["componentType"] = json!(code_of(&COMPONENT_TYPES, encoding.component));
        accessor["type"] = json!(code_of(&ACCESSOR_TYPES, width));
        accessor["count"] = count.into();
        if encoding.normalized {
            accessor["normalized"] = true.into();
        }
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    /// Returns the keys of an accessor that say where the bytes are.
    fn add_rows(&mut self, bytes: &[u8], view: Value, key: (Usage, Packing, usize)) -> Value {
        let Some(pools) = self.pools.as_mut().filter(|_| key.1.takes(key.2)) else {
            return json!({ "bufferView": self.add_view(bytes, view) });
        };
        let pool = pools.entry(key).or_insert_with(|| {
            self.views.push(view);
            Pool { view: self.views.len() - 1, bytes: Vec::new() }
        });
        let mut storage = json!({ "bufferView": pool.view });
        if !pool.bytes.is_empty() {
            storage["byteOffset"] = pool.bytes.len().into();
        }
        pool.bytes.extend(bytes);
        storage
    }

    /// Compresses the pools into the buffer. Returns the length of the fallback buffer, which a reader unpacks them
    /// into.
    pub(crate) fn pack(&mut self) -> Result<usize, Invalid> {
        let mut unpacked_bytes = 0usize;
        for ((_, packing, stride), Pool { view, bytes }) in self.pools.take().into_iter().flatten() {
            let (packed, mut extension) = packing.pack(&bytes, stride)?;
            self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
            (extension["byteOffset"], extension["byteLength"]) = (self.bytes.len().into(), packed.len().into());
            self.bytes.extend(packed);
            let view = &mut self.views[view];
            (view["buffer"], view["byteOffset"]) = (1.into(), unpacked_bytes.into());
            (view["byteLength"], view["extensions"]) = (bytes.len().into(), json!({ MESHOPT[0]: extension }));
            unpacked_bytes += bytes.len().next_multiple_of(4);
        }
        Ok(unpacked_bytes)
    }

    /// glTF wants each vertex's value to start on a multiple of four bytes.
    fn add_dense(&mut self, array: &Array, usage: Usage) -> Value {
        let (stride, view) = match row_bytes(array).next_multiple_of(4) {
            stride if usage.is_for_vertices() => (stride, json!({ "target": ARRAY_BUFFER, "byteStride": stride })),
            _ => (row_bytes(array), json!({})),
        };
        let filtered = match usage {
            _ if self.pools.is_none() => None,
            Usage::Directions => as_octahedral(array).map(|bytes| (Packing::Octahedral, bytes)),
            Usage::Positions | Usage::Attributes => as_exponential(array).map(|bytes| (Packing::Exponential, bytes)),
            _ => None,
        };
        let (packing, bytes) = filtered.unwrap_or_else(|| (Packing::Plain, encode_rows(array, stride)));
        self.add_rows(&bytes, view, (usage, packing, stride))
    }

    /// Stores only the rows that are not zero. None if that saves nothing.
    fn add_sparse(&mut self, array: &Array) -> Option<Value> {
        let is_set = |&row: &u32| array.row(row as usize).iter().any(|&value| value != 0.0);
        let mut rows: Vec<_> = (0..array.rows() as u32).filter(is_set).collect();
        if rows.is_empty() {
            // An accessor with no data at all is valid, but several loaders fail on it.
            rows.push(0);
        }
        let component = index_component(array.rows());
        let sparse_bytes = rows.len() * (component.bytes() + row_bytes(array)) + SPARSE_JSON_BYTES;
        if sparse_bytes >= array.rows() * row_bytes(array) {
            return None;
        }
        let indices = self.add_view(&encode_indices(&rows, component), json!({}));
        let values = self.add_view(&encode_rows(&array.gather(&rows), row_bytes(array)), json!({}));
        let indices = json!({ "bufferView": indices, "componentType": code_of(&COMPONENT_TYPES, component) });
        Some(json!({ "sparse": { "count": rows.len(), "indices": indices, "values": { "bufferView": values } } }))
    }

    /// Adds an accessor, with the bounds that glTF requires of positions and key times.
    fn add_array(&mut self, array: &Array, usage: Usage, may_be_sparse: bool) -> usize {
        let sparse = if may_be_sparse { self.add_sparse(array) } else { None };
        let storage = sparse.unwrap_or_else(|| self.add_dense(array, usage));
        let index = self.add_accessor(storage, array.encoding, array.width, array.rows());
        if matches!(usage, Usage::Positions | Usage::KeyTimes) && array.encoding.component == Component::F32 {
            for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
                let column = |column| array.values.iter().skip(column).step_by(array.width).copied().reduce(pick);
                self.accessors[index][key] = (0..array.width).map(column).collect();
            }
        }
        index
    }

    /// Equal arrays get one accessor: most of a clip's channels have the same times, and meshes that differ only in
    /// their materials have the same vertices.
    fn add_once(&mut self, array: &Array, usage: Usage, may_be_sparse: bool) -> usize {
        let key = (usage, array.width, array.encoding, blake3::hash(bytemuck::cast_slice(&array.values)));
        if let Some(&accessor) = self.shared.get(&key) {
            return accessor;
        }
        let accessor = self.add_array(array, usage, may_be_sparse);
        self.shared.insert(key, accessor);
        accessor
    }

    pub(crate) fn add_shared(&mut self, array: &Array, usage: Usage) -> usize {
        self.add_once(array, usage, false)
    }

    pub(crate) fn add_stream(&mut self, stream: &Stream) -> usize {
        let usage = match stream.semantic {
            Semantic::Position => Usage::Positions,
            Semantic::Normal | Semantic::Tangent if stream.morph_target.is_none() => Usage::Directions,
            _ => Usage::Attributes,
        };
        self.add_once(&stream.array, usage, stream.morph_target.is_some())
    }

    pub(crate) fn add_indices(&mut self, primitive: &Primitive) -> usize {
        let encoding = Encoding { component: index_component(primitive.vertex_count()), normalized: false };
        let bytes = encode_indices(primitive.indices(), encoding.component);
        // The triangle codec may rotate each triangle's indices, so lines with the same indices must not share the
        // accessor.
        let width = if self.pools.is_some() { primitive.topology().corners() } else { 1 };
        let key = (Usage::Indices, width, encoding, blake3::hash(&bytes));
        if let Some(&accessor) = self.shared.get(&key) {
            return accessor;
        }
        let packing = if primitive.faces().is_empty() { Packing::Sequence } else { Packing::Triangles };
        let view = json!({ "target": ELEMENT_ARRAY_BUFFER });
        let storage = self.add_rows(&bytes, view, (Usage::Indices, packing, encoding.component.bytes()));
        let accessor = self.add_accessor(storage, encoding, 1, primitive.indices().len());
        self.shared.insert(key, accessor);
        accessor
    }
}

/// The smallest index type that fits. A type's largest value means primitive restart, and may not be used.
fn index_component(vertex_count: usize) -> Component {
    if vertex_count <= u16::MAX.into() { Component::U16 } else { Component::U32 }
}

fn row_bytes(array: &Array) -> usize {
    array.width * array.encoding.component.bytes()
}

fn encode_indices(indices: &[u32], component: Component) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(component.bytes() * indices.len());
    for &index in indices {
        encode(component, index.into(), &mut bytes);
    }
    bytes
}

fn encode_rows(array: &Array, stride: usize) -> Vec<u8> {
    let unit = array.encoding.unit();
    let mut bytes = Vec::with_capacity(stride * array.rows());
    for row in array.values.chunks(array.width) {
        for &value in row {
            encode(array.encoding.component, f64::from(value) * unit, &mut bytes);
        }
        bytes.resize(bytes.len() + stride - row_bytes(array), 0);
    }
    bytes
}

fn encode(component: Component, stored: f64, bytes: &mut Vec<u8>) {
    match component {
        Component::I8 => bytes.push(stored.round() as i8 as u8),
        Component::U8 => bytes.push(stored.round() as u8),
        Component::I16 => bytes.extend((stored.round() as i16).to_le_bytes()),
        Component::U16 => bytes.extend((stored.round() as u16).to_le_bytes()),
        Component::U32 => bytes.extend((stored.round() as u32).to_le_bytes()),
        Component::F32 => bytes.extend((stored as f32).to_le_bytes()),
    }
}
