//! Source files as other programs write them.

use base64::Engine;
use glam::DVec3;
use lodscope_asset::Asset;
use lodscope_formats::{self as formats, Import};
use serde_json::{Value, json};

use crate::{glb, gltf_json};

#[track_caller]
pub fn open(name: &str, bytes: impl AsRef<[u8]>) -> Import {
    formats::read_bytes(name.as_ref(), bytes.as_ref()).unwrap()
}

/// The binary chunk of a GLB.
pub fn gltf_binary(glb: &[u8]) -> &[u8] {
    &glb[28 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize..]
}

/// An asset as one glTF document, to be edited.
pub fn gltf_document(asset: &Asset) -> Value {
    let bytes = glb(asset);
    let mut document = gltf_json(&bytes);
    document["buffers"] = json!([data_buffer(gltf_binary(&bytes))]);
    document
}

pub fn data_buffer(bytes: &[u8]) -> Value {
    let data = base64::engine::general_purpose::STANDARD.encode(bytes);
    json!({ "byteLength": bytes.len(), "uri": format!("data:application/octet-stream;base64,{data}") })
}

/// Appends an item to one of a document's lists, and returns its index.
pub fn append(document: &mut Value, list: &str, item: Value) -> usize {
    let items = document[list].as_array_mut().unwrap();
    items.push(item);
    items.len() - 1
}

/// Appends a buffer view, in a new buffer, and returns its index.
pub fn append_view(document: &mut Value, bytes: &[u8]) -> usize {
    let buffer = append(document, "buffers", data_buffer(bytes));
    append(document, "bufferViews", json!({ "buffer": buffer, "byteLength": bytes.len() }))
}

/// A text FBX in metres, with Y up. Each link is a child, its parent and any property of the parent.
pub fn text_fbx(objects: &str, links: &[(u32, u32, &str)]) -> String {
    let link = |&(child, parent, property): &(u32, u32, &str)| match property {
        "" => format!("C: \"OO\", {child}, {parent}\n"),
        _ => format!("C: \"OP\", {child}, {parent}, \"{property}\"\n"),
    };
    let links: String = links.iter().map(link).collect();
    format!(
        "; FBX 7.4.0 project file\nFBXHeaderExtension: {{ FBXVersion: 7400 }}\nGlobalSettings: {{ {} }}\n\
         Objects: {{\n{objects}}}\nConnections: {{\n{links}}}\n",
        fbx_properties(&[("UnitScaleFactor", "100")])
    )
}

pub fn fbx_properties(properties: &[(&str, &str)]) -> String {
    let line = |(name, value): &(&str, &str)| format!("P: \"{name}\", \"Number\", \"\", \"A\", {value}\n");
    format!("Properties70: {{\n{}}}\n", properties.iter().map(line).collect::<String>())
}

pub fn fbx_model(id: u32, name: &str, properties: &[(&str, &str)]) -> String {
    format!("Model: {id}, \"Model::{name}\", \"Mesh\" {{ {} }}\n", fbx_properties(properties))
}

/// A triangle's geometry that faces +Z, with sides of about a metre. `layers` go into it.
pub fn fbx_triangle(id: u32, corner: DVec3, layers: &str) -> String {
    let points = [DVec3::ZERO, DVec3::X * 1.01, DVec3::Y * 1.03].map(|point| corner + point);
    let numbers = points.map(|point| format!("{},{},{}", point.x, point.y, point.z)).join(",");
    format!(
        "Geometry: {id}, \"Geometry::\", \"Mesh\" {{\nVertices: *9 {{ a: {numbers} }}\n\
         PolygonVertexIndex: *3 {{ a: 0,1,-3 }}\n{layers}}}\n"
    )
}

/// Writes levels as an FBX, with no files for its textures.
pub fn fbx(levels: &[Asset], grouping: lodscope_formats::Grouping) -> Vec<u8> {
    lodscope_formats::write_fbx("a", levels, grouping, &mut |image| Some(image.name())).unwrap().bytes
}
