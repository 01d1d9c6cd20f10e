//! A GLB's one buffer, with the views and accessors that describe it.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::asset::{Array, Component, Encoding, Primitive, Semantic, Stream};
use crate::formats::gltf::schema::{ACCESSOR_TYPES, COMPONENT_TYPES, code_of};

const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

/// glTF does not allow one accessor to serve two of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Usage {
    KeyTimes,
    KeyValues,
    BindMatrices,
    Instances,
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
    pub(crate) fn add_view(&mut self, bytes: &[u8], mut view: Value) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        view["buffer"] = 0.into();
        view["byteOffset"] = self.bytes.len().into();
        view["byteLength"] = bytes.len().into();
        self.bytes.extend(bytes);
        self.views.push(view);
        self.views.len() - 1
    }

    fn add_accessor(&mut self, view: usize, encoding: Encoding, width: usize, count: usize) -> usize {
        let component = code_of(&COMPONENT_TYPES, encoding.component);
        let kind = code_of(&ACCESSOR_TYPES, width);
        let mut accessor = json!({ "bufferView": view, "componentType": component, "type": kind, "count": count });
        if encoding.normalized {
            accessor["normalized"] = true.into();
        }
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    /// glTF wants bounds on positions and on key times, and each vertex's value to start on a multiple of four bytes.
    fn add_array(&mut self, array: &Array, target: Option<u32>, with_bounds: bool) -> usize {
        let component = array.encoding.component;
        let unit = array.encoding.unit();
        let row_bytes = array.width * component.bytes();
        let stride = if target.is_some() { row_bytes.next_multiple_of(4) } else { row_bytes };
        let mut bytes = Vec::with_capacity(stride * array.rows());
        for row in array.values.chunks(array.width) {
            for &value in row {
                encode(component, f64::from(value) * unit, &mut bytes);
            }
            bytes.resize(bytes.len() + stride - row_bytes, 0);
        }
        let view = target.map_or(json!({}), |target| json!({ "target": target, "byteStride": stride }));
        let view = self.add_view(&bytes, view);
        let index = self.add_accessor(view, array.encoding, array.width, array.rows());
        if with_bounds && component == Component::F32 {
            for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
                let column = |column| array.values.iter().skip(column).step_by(array.width).copied().reduce(pick);
                self.accessors[index][key] = (0..array.width).map(column).collect();
            }
        }
        index
    }

    /// Equal arrays get one accessor: most of a clip's channels have the same times.
    pub(crate) fn add_shared(&mut self, array: &Array, usage: Usage) -> usize {
        let key = (usage, array.width, array.encoding, blake3::hash(bytemuck::cast_slice(&array.values)));
        if let Some(&accessor) = self.shared.get(&key) {
            return accessor;
        }
        let accessor = self.add_array(array, None, usage == Usage::KeyTimes);
        self.shared.insert(key, accessor);
        accessor
    }

    pub(crate) fn add_stream(&mut self, stream: &Stream) -> usize {
        self.add_array(&stream.array, Some(ARRAY_BUFFER), stream.semantic == Semantic::Position)
    }

    pub(crate) fn add_indices(&mut self, primitive: &Primitive) -> usize {
        // The largest value of an index type restarts a strip, and may not be used.
        let component = if primitive.vertex_count() <= u16::MAX.into() { Component::U16 } else { Component::U32 };
        let mut bytes = Vec::with_capacity(component.bytes() * primitive.indices().len());
        for &index in primitive.indices() {
            encode(component, index.into(), &mut bytes);
        }
        let view = self.add_view(&bytes, json!({ "target": ELEMENT_ARRAY_BUFFER }));
        self.add_accessor(view, Encoding { component, normalized: false }, 1, primitive.indices().len())
    }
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
