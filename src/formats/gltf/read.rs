//! Takes the geometry and the binary data out of a glTF document, and keeps the rest as it is.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::accessors::{Accessors, Uri};
use super::compression::{DRACO, Draco, MESHOPT};
use super::{as_index, container, list, list_mut, remove, retain};
use crate::asset::{Array, Carried, Encoding, Image, Mesh, Primitive, Semantic, Stream, Topology};
use crate::error::{Invalid, ensure, invalid};
use crate::formats::{Draft, SideFiles};
use crate::{files, json};

/// Extensions that a file may require. Those for materials and textures are handed on without being understood.
const SUPPORTED: [&str; 13] = [
    DRACO,
    MESHOPT[0],
    MESHOPT[1],
    "MSFT_lod",
    "KHR_mesh_quantization",
    "EXT_mesh_gpu_instancing",
    "KHR_lights_",
    "KHR_animation_pointer",
    "KHR_node_",
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
];

#[derive(Deserialize)]
struct Contents {
    asset: Version,
    #[serde(default)]
    meshes: Vec<MeshEntry>,
    #[serde(default)]
    images: Vec<ImageEntry>,
    #[serde(default, rename = "extensionsRequired")]
    required: Vec<String>,
}

#[derive(Deserialize)]
struct Version {
    version: String,
}

#[derive(Deserialize)]
struct MeshEntry {
    primitives: Vec<PrimitiveEntry>,
}

#[derive(Deserialize)]
struct PrimitiveEntry {
    attributes: Map<String, Value>,
    indices: Option<usize>,
    material: Option<usize>,
    mode: Option<u32>,
    #[serde(default)]
    targets: Vec<Map<String, Value>>,
    #[serde(default)]
    extensions: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ImageEntry {
    name: Option<String>,
    uri: Option<String>,
    buffer_view: Option<usize>,
}

pub fn read(bytes: &[u8], side: &mut SideFiles) -> Result<Draft, Invalid> {
    let (text, binary) = container::split(bytes)?;
    let mut document = json::parse(&files::text(text))?;
    ensure!(document["asset"].is_object(), "this is JSON but not glTF: it has no \"asset\"");
    check_objects(&document)?;
    let contents: Contents = json::read(&document)?;
    let version = &contents.asset.version;
    ensure!(version.starts_with('2'), "this is glTF {version}, and lodscope reads glTF 2");
    if let Some(name) = contents.required.iter().find(|name| !SUPPORTED.iter().any(|known| name.starts_with(known))) {
        return Err(invalid!("it requires the extension {name}, which lodscope does not read"));
    }

    let accessors = Accessors::load(&document, binary, side)?;
    let mut meshes = Vec::new();
    for (index, mesh) in contents.meshes.iter().enumerate() {
        let primitives = mesh.primitives.iter().map(|entry| primitive(entry, &accessors)).collect::<Result<_, _>>();
        meshes.push(Mesh { primitives: primitives.map_err(|cause| cause.within(format!("mesh {index}")))? });
    }
    let images = contents.images.into_iter().enumerate().map(|(index, entry)| {
        image(entry, index, &accessors, side).map_err(|cause| cause.within(format!("image {index}")))
    });
    let images = images.collect::<Result<_, _>>()?;
    let arrays = take_arrays(&mut document, &accessors)?;
    strip_geometry(&mut document);
    drop_extensions_with_data(&mut document, side);
    Ok(Draft { carried: Carried { gltf: document, arrays, mtl: Vec::new() }, meshes, images, stray_vertices: 0 })
}

/// serde also reads a struct from a list, but the writer edits these entries by key.
fn check_objects(document: &Value) -> Result<(), Invalid> {
    let primitives = list(document, "meshes").iter().map(|mesh| (mesh, "primitives"));
    let top_level = ["meshes", "images", "nodes", "animations", "scenes"].map(|key| (document, key));
    for (owner, key) in top_level.into_iter().chain(primitives) {
        ensure!(list(owner, key).iter().all(Value::is_object), "every entry of \"{key}\" must be an object");
    }
    Ok(())
}

fn primitive(entry: &PrimitiveEntry, accessors: &Accessors) -> Result<Primitive, Invalid> {
    let targets = entry.targets.iter().enumerate().map(|(target, attributes)| (Some(target), attributes));
    let packed = &entry.extensions[DRACO];
    let draco = as_index(&packed["bufferView"]).map(|view| Draco::decode(accessors.view(view)?)).transpose()?;
    let mut streams = Vec::new();
    for (morph_target, attributes) in [(None, &entry.attributes)].into_iter().chain(targets) {
        for (name, accessor) in attributes {
            let semantic = Semantic::from(name.as_str());
            let packed_id =
                as_index(&packed["attributes"][name]).filter(|_| morph_target.is_none()).map(|id| id as u32);
            let accessor = as_index(accessor).ok_or_else(|| invalid!("{name} names no accessor"))?;
            let mut array = accessors.array(accessor, draco.as_ref().zip(packed_id))?;
            if semantic == Semantic::Position {
                // What is measured must be what is written, with no rounding to a grid in between.
                array.encoding = Encoding::FLOAT;
            }
            streams.push(Stream { semantic, morph_target, array });
        }
    }
    if let Some(draco) = draco {
        return Primitive::new(Topology::Triangles, draco.indices(), streams, entry.material);
    }
    let indices = match entry.indices {
        Some(accessor) => accessors.indices(accessor)?,
        None => (0..streams.first().map_or(0, |stream| stream.array.rows()) as u32).collect(),
    };
    let (topology, indices) = as_list(entry.mode.unwrap_or(4), indices)?;
    Primitive::new(topology, indices, streams, entry.material)
}

fn as_list(mode: u32, mut indices: Vec<u32>) -> Result<(Topology, Vec<u32>), Invalid> {
    if mode == 2 && indices.len() > 1 {
        indices.push(indices[0]);
    }
    let strip = |(i, run): (usize, &[u32])| [run[0], run[1 + i % 2], run[2 - i % 2]];
    Ok(match mode {
        0 => (Topology::Points, indices),
        1 => (Topology::Lines, indices),
        2 | 3 => (Topology::Lines, indices.windows(2).flatten().copied().collect()),
        4 => (Topology::Triangles, indices),
        5 => (Topology::Triangles, indices.windows(3).enumerate().flat_map(strip).collect()),
        6 => (Topology::Triangles, indices.windows(2).skip(1).flat_map(|rim| [rim[0], rim[1], indices[0]]).collect()),
        _ => return Err(invalid!("{mode} is not a primitive mode")),
    })
}

fn image(entry: ImageEntry, index: usize, accessors: &Accessors, side: &mut SideFiles) -> Result<Image, Invalid> {
    let name = entry.name.unwrap_or_else(|| format!("image_{index}"));
    let folder = side.folder().to_owned();
    Ok(match (entry.uri.as_deref().map(Uri::parse).transpose()?, entry.buffer_view) {
        (Some(Uri::File(reference)), _) => side.image(&folder, &reference),
        (Some(Uri::Data(bytes)), _) => side.embedded_image(name, &bytes),
        (None, Some(view)) => side.embedded_image(name, accessors.copied_view(view)?),
        (None, None) => side.embedded_image(name, &[]),
    })
}

/// Decodes the accessors that are not geometry, and renumbers the references to them.
fn take_arrays(document: &mut Value, accessors: &Accessors) -> Result<Vec<Array>, Invalid> {
    let (mut arrays, mut places) = (Vec::new(), HashMap::default());
    let mut take = |reference: &mut Value| {
        let index = as_index(reference).ok_or_else(|| invalid!("{reference} is not the index of an accessor"))?;
        let place = *places.entry(index).or_insert(arrays.len());
        if place == arrays.len() {
            let array = accessors.array(index, None)?;
            ensure!(array.values.iter().all(|value| value.is_finite()), "accessor {index} holds NaN or infinity");
            arrays.push(array);
        }
        *reference = place.into();
        Ok(())
    };
    list_mut(document, "skins")
        .iter_mut()
        .filter_map(|skin| skin.get_mut("inverseBindMatrices"))
        .try_for_each(&mut take)?;
    for sampler in list_mut(document, "animations").iter_mut().flat_map(|animation| list_mut(animation, "samplers")) {
        ["input", "output"].into_iter().try_for_each(|key| sampler.get_mut(key).map_or(Ok(()), &mut take))?;
    }
    for node in list_mut(document, "nodes") {
        if let Some(Value::Object(attributes)) = node.pointer_mut("/extensions/EXT_mesh_gpu_instancing/attributes") {
            attributes.values_mut().try_for_each(&mut take)?;
        }
    }
    Ok(arrays)
}

fn strip_geometry(document: &mut Value) {
    for key in ["buffers", "bufferViews", "accessors"] {
        remove(document, key);
    }
    for primitive in list_mut(document, "meshes").iter_mut().flat_map(|mesh| list_mut(mesh, "primitives")) {
        for key in ["attributes", "indices", "mode", "targets"] {
            remove(primitive, key);
        }
        primitive.get_mut("extensions").and_then(|extensions| remove(extensions, DRACO));
    }
    for key in ["extensionsUsed", "extensionsRequired"] {
        retain(document, key, |name| *name != DRACO && !MESHOPT.iter().any(|known| name == known));
    }
    for image in list_mut(document, "images") {
        for key in ["uri", "bufferView", "mimeType"] {
            remove(image, key);
        }
    }
}

/// An unknown extension that points into the source's buffers would point at something else in a level's.
fn drop_extensions_with_data(document: &mut Value, side: &mut SideFiles) {
    fn has_data(value: &Value) -> bool {
        match value {
            Value::Object(fields) => fields.iter().any(|(key, value)| {
                matches!(key.as_str(), "bufferView" | "accessor" | "indices" | "values") && value.is_u64()
                    || has_data(value)
            }),
            Value::Array(items) => items.iter().any(has_data),
            _ => false,
        }
    }
    fn visit(value: &mut Value, dropped: &mut Vec<String>) {
        if let Some(Value::Object(extensions)) = value.get_mut("extensions") {
            dropped.extend(extensions.iter().filter(|(_, body)| has_data(body)).map(|(name, _)| name.clone()));
            extensions.retain(|_, body| !has_data(body));
        }
        match value {
            Value::Object(fields) => {
                fields.iter_mut().filter(|field| field.0 != "extras").for_each(|field| visit(field.1, dropped))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, dropped)),
            _ => {}
        }
    }
    let mut dropped = Vec::new();
    visit(document, &mut dropped);
    for name in dropped {
        side.warn(format!("Levels leave out the extension {name}, whose data is tied to the source's buffers."));
    }
}
