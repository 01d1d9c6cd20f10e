//! A GLB's one buffer, with the views and accessors that describe it.

use std::sync::Arc;

use foldhash::HashMap;
use lodscope_asset::{Array, Component, Encoding, Primitive, Semantic, Stream};
use serde_json::{Value, json};

use crate::gltf::schema::{ACCESSOR_TYPES, COMPONENT_TYPES, code_of};

const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;
/// About what the JSON of a sparse accessor takes beyond that of a dense one.
const SPARSE_JSON_BYTES: usize = 120;

/// glTF does not allow one accessor to serve two of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Usage {
    KeyTimes,
    KeyValues,
    BindMatrices,
    Instances,
    Positions,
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
}

impl BufferWriter {
    /// The views keep their indices. Property tables want each to start on a multiple of eight bytes.
    pub(crate) fn starting_with(views: &[Arc<[u8]>]) -> Self {
        let mut writer = Self::default();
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

    /// `storage` has the keys that say where its values are.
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

    /// glTF wants each vertex's value to start on a multiple of four bytes.
    fn add_dense(&mut self, array: &Array, is_for_vertices: bool) -> Value {
        let stride = if is_for_vertices { row_bytes(array).next_multiple_of(4) } else { row_bytes(array) };
        let view = if is_for_vertices { json!({ "target": ARRAY_BUFFER, "byteStride": stride }) } else { json!({}) };
        json!({ "bufferView": self.add_view(&encode_rows(array, stride), view) })
    }

    /// Only the rows that are not zero. None if that saves nothing.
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

    /// glTF wants bounds on positions and on key times.
    fn add_array(&mut self, array: &Array, usage: Usage, may_be_sparse: bool) -> usize {
        let sparse = if may_be_sparse { self.add_sparse(array) } else { None };
        let is_for_vertices = matches!(usage, Usage::Positions | Usage::Attributes);
        let storage = sparse.unwrap_or_else(|| self.add_dense(array, is_for_vertices));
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
        let usage = if stream.semantic == Semantic::Position { Usage::Positions } else { Usage::Attributes };
        self.add_once(&stream.array, usage, stream.morph_target.is_some())
    }

    pub(crate) fn add_indices(&mut self, primitive: &Primitive) -> usize {
        let encoding = Encoding { component: index_component(primitive.vertex_count()), normalized: false };
        let bytes = encode_indices(primitive.indices(), encoding.component);
        let key = (Usage::Indices, 1, encoding, blake3::hash(&bytes));
        if let Some(&accessor) = self.shared.get(&key) {
            return accessor;
        }
        let view = self.add_view(&bytes, json!({ "target": ELEMENT_ARRAY_BUFFER }));
        let accessor = self.add_accessor(json!({ "bufferView": view }), encoding, 1, primitive.indices().len());
        self.shared.insert(key, accessor);
        accessor
    }
}

/// The largest value of an index type restarts a strip, and may not be used.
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
