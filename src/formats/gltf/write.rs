//! Puts an asset's geometry into the document that it carries, as a GLB.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{ACCESSOR_TYPES, COMPONENT_TYPES, as_index, container, list, list_mut, remove, retain};
use crate::asset::{Array, Asset, Component, Encoding, Image, Primitive, Semantic, Topology};
use crate::error::Invalid;
use crate::formats::{Links, images, signature};

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-').remove(b'~');
const ARRAY_BUFFER: u32 = 34962;
const ELEMENT_ARRAY_BUFFER: u32 = 34963;

/// A relative path as a URI.
pub fn uri(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_URI).to_string()
}

pub fn write(asset: &Asset, links: &Links) -> Result<Vec<u8>, Invalid> {
    let scene = asset.scene();
    let mut document = scene.carried.gltf.clone();
    let mut buffer = Buffer::default();
    // These come first, so that they have the indices that the document knows them by.
    for array in &scene.carried.arrays {
        buffer.add_array(array, None, array.width == 1);
    }
    for (entry, mesh) in list_mut(&mut document, "meshes").iter_mut().zip(asset.meshes()) {
        let mut primitives = mesh.primitives.iter();
        retain(entry, "primitives", |entry| {
            let drawn = primitives.next().filter(|primitive| !primitive.indices().is_empty());
            drawn.inspect(|primitive| buffer.add_primitive(entry, primitive)).is_some()
        });
    }
    remove_empty_meshes(&mut document);
    for (index, (entry, image)) in list_mut(&mut document, "images").iter_mut().zip(&scene.images).enumerate() {
        match (links.images.get(index).and_then(Option::as_ref), image) {
            (Some(path), _) | (None, Image::Missing { reference: path }) => {
                entry["uri"] = uri(path).into();
            }
            (None, Image::File { bytes, .. } | Image::Embedded { bytes, .. }) => {
                let kind = images::extension(bytes).unwrap_or_default().replace("jpg", "jpeg");
                entry["mimeType"] = format!("image/{kind}").into();
                entry["bufferView"] = buffer.add_view(bytes, json!({})).into();
            }
        }
    }
    document["asset"]["generator"] = signature::generator(links.is_export).into();
    if !buffer.bytes.is_empty() {
        document["accessors"] = buffer.accessors.into();
        document["bufferViews"] = buffer.views.into();
        document["buffers"] = json!([{ "byteLength": buffer.bytes.len() }]);
    }
    container::join(document.to_string().as_bytes(), &buffer.bytes)
}

/// glTF does not allow a mesh with no primitives. Its nodes stay, so the hierarchy is the same at every level.
fn remove_empty_meshes(document: &mut Value) {
    let mut kept = 0..;
    let meshes = list(document, "meshes").iter();
    let places: Vec<_> = meshes.map(|mesh| mesh.get("primitives").and_then(|_| kept.next())).collect();
    retain(document, "meshes", |mesh| mesh.get("primitives").is_some());

    let mut emptied = Vec::new();
    for (index, node) in list_mut(document, "nodes").iter_mut().enumerate() {
        match as_index(&node["mesh"]).map(|mesh| places[mesh]) {
            Some(Some(place)) => node["mesh"] = Value::from(place),
            Some(None) => {
                for key in ["mesh", "skin", "weights"] {
                    remove(node, key);
                }
                node.get_mut("extensions").and_then(|extensions| remove(extensions, "EXT_mesh_gpu_instancing"));
                emptied.push(index);
            }
            None => {}
        }
    }
    super::retarget_animations(document, |kind, index, property| match kind {
        "meshes" => places.get(index).copied().flatten(),
        "nodes" if property.starts_with("weights") && emptied.contains(&index) => None,
        _ => Some(index),
    });
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Buffer {
    fn add_view(&mut self, bytes: &[u8], mut view: Value) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        view["buffer"] = 0.into();
        view["byteOffset"] = self.bytes.len().into();
        view["byteLength"] = bytes.len().into();
        self.bytes.extend(bytes);
        self.views.push(view);
        self.views.len() - 1
    }

    fn add_accessor(&mut self, view: usize, encoding: Encoding, width: usize, count: usize) -> usize {
        let component = COMPONENT_TYPES.iter().find(|known| known.1 == encoding.component).map(|known| known.0);
        let kind = ACCESSOR_TYPES.iter().find(|known| known.1 == width).map(|known| known.0);
        let mut accessor = json!({ "bufferView": view, "componentType": component, "type": kind, "count": count });
        if encoding.normalized {
            accessor["normalized"] = true.into();
        }
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    /// glTF wants bounds on positions and on key times, and each vertex's value to start on a multiple of four bytes.
    fn add_array(&mut self, array: &Array, target: Option<u32>, with_bounds: bool) -> usize {
        let (component, unit) = (array.encoding.component, array.encoding.unit());
        let row_bytes = array.width * component.bytes();
        let stride = if target.is_some() { row_bytes.next_multiple_of(4) } else { row_bytes };
        let mut bytes = Vec::with_capacity(stride * array.rows());
        for row in array.values.chunks(array.width) {
            row.iter().for_each(|&value| encode(component, f64::from(value) * unit, &mut bytes));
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

    fn add_primitive(&mut self, entry: &mut Value, primitive: &Primitive) {
        let mut targets = vec![json!({}); primitive.morph_target_count()];
        for stream in primitive.streams() {
            let attributes = stream.morph_target.map_or(&mut entry["attributes"], |target| &mut targets[target]);
            let accessor = self.add_array(&stream.array, Some(ARRAY_BUFFER), stream.semantic == Semantic::Position);
            attributes[stream.semantic.to_string()] = accessor.into();
        }
        if !targets.is_empty() {
            entry["targets"] = targets.into();
        }
        // The largest value of an index type restarts a strip, and may not be used.
        let component = if primitive.vertex_count() <= u16::MAX.into() { Component::U16 } else { Component::U32 };
        let mut bytes = Vec::new();
        primitive.indices().iter().for_each(|&index| encode(component, index.into(), &mut bytes));
        let view = self.add_view(&bytes, json!({ "target": ELEMENT_ARRAY_BUFFER }));
        entry["indices"] =
            self.add_accessor(view, Encoding { component, normalized: false }, 1, primitive.indices().len()).into();
        match primitive.topology() {
            Topology::Points => entry["mode"] = 0.into(),
            Topology::Lines => entry["mode"] = 1.into(),
            Topology::Triangles => {}
        }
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
