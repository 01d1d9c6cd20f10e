//! The top level of a document.

use lodscope_asset::{AssetBuilder, Instances, MESH_FEATURES, SINGLE_ROOT, STRUCTURAL_METADATA, Scene};
use lodscope_base::error::{Invalid, ensure, invalid};
use lodscope_base::{files, json};
use serde_json::Value;

use super::arrays::SharedArrays;
use super::{animations, extension_data, materials, meshes, nodes, skins};
use crate::gltf::accessors::Accessors;
use crate::gltf::compression::{DRACO, MESHOPT};
use crate::gltf::{container, schema};
use crate::repair::Repairs;
use crate::side_files::SideFiles;

/// Prefixes of the extensions that a file may require. Those for materials and textures are passed through unread.
const SUPPORTED: [&str; 18] = [
    DRACO,
    MESHOPT[0],
    MESHOPT[1],
    schema::LOD,
    "KHR_mesh_quantization",
    schema::INSTANCING,
    "KHR_lights_",
    schema::ANIMATION_POINTER,
    "KHR_node_",
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "MSFT_texture_",
    "VRM",
    SINGLE_ROOT,
    MESH_FEATURES,
    Instances::FEATURES,
    STRUCTURAL_METADATA,
];

pub(crate) fn read(bytes: &[u8], side: &mut SideFiles, repairs: &mut Repairs) -> Result<AssetBuilder, Invalid> {
    let (text, binary) = container::split(bytes)?;
    let mut raw = json::parse(&files::text(text))?;
    check_is_readable(&raw)?;
    let accessors = Accessors::load(&raw, binary, side)?;
    for key in ["buffers", "bufferViews", "accessors"] {
        raw[key] = Value::Array(Vec::new());
    }
    let extension_views = extension_data::take(&mut raw, &accessors, side);
    let document: schema::Document = json::read(raw)?;

    if document.extensions_used.iter().any(|name| is_compression(name)) {
        side.compressed_bytes = Some(text.len() + accessors.stored_bytes);
    }

    let mut arrays = SharedArrays::new(&accessors);
    let mut meshes = each("mesh", document.meshes, |_, mesh| meshes::mesh(mesh, &accessors, repairs))?;
    for primitive in meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        if let Some(material) = primitive.material().filter(|&material| material >= document.materials.len()) {
            side.warn(format!("Material {material} does not exist, so its faces get the default one."));
            primitive.set_material(None);
        }
    }
    let images = each("image", document.images, |index, image| materials::image(image, index, &accessors, side))?;
    let nodes = each("node", document.nodes, |_, node| nodes::node(node, &mut arrays, side))?;
    animations::check_size(&document.animations, &mut arrays)?;
    let node_count = nodes.len();
    let animation = |entry| animations::animation(entry, node_count, &mut arrays, side, repairs);
    let animations = document.animations.into_iter().map(animation).collect();
    let scene = Scene {
        default_root_set: document.scene.filter(|_| !document.scenes.is_empty()),
        root_sets: nodes::root_sets(document.scenes, &nodes),
        nodes,
        skins: each("skin", document.skins, |_, skin| skins::skin(skin, &mut arrays))?,
        cameras: document.cameras.into_iter().map(nodes::camera).collect(),
        animations,
        materials: each("material", document.materials, |_, material| materials::material(material))?,
        textures: document.textures.into_iter().map(materials::texture).collect(),
        samplers: document.samplers.into_iter().map(materials::sampler).collect(),
        images,
        extension_views,
        extensions_used: without_compression(document.extensions_used),
        extensions_required: without_compression(document.extensions_required),
        metadata: document.asset.passthrough,
        passthrough: document.passthrough,
    };
    let mut builder = AssetBuilder { scene, meshes };
    materials::convert_glossiness(&mut builder)?;
    skins::mend(builder, repairs)
}

fn check_is_readable(raw: &Value) -> Result<(), Invalid> {
    ensure!(raw["asset"].is_object(), "this is JSON but not glTF: it has no \"asset\"");
    let version = raw["asset"]["version"].as_str().ok_or_else(|| invalid!("its \"asset\" has no \"version\""))?;
    ensure!(version.starts_with('2'), "this is glTF {version}, and lodscope reads glTF 2");
    for name in raw["extensionsRequired"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        let is_supported = SUPPORTED.iter().any(|known| name.starts_with(known));
        ensure!(is_supported, "it requires the extension {name}, which lodscope does not read");
    }
    Ok(())
}

/// Converts a list. An error says which entry it is about.
fn each<E, T>(
    kind: &str,
    entries: Vec<E>,
    mut convert: impl FnMut(usize, E) -> Result<T, Invalid>,
) -> Result<Vec<T>, Invalid> {
    let located = |(index, entry)| convert(index, entry).map_err(|cause| cause.within(format!("{kind} {index}")));
    entries.into_iter().enumerate().map(located).collect()
}

fn is_compression(extension: &str) -> bool {
    extension == DRACO || MESHOPT.contains(&extension)
}

/// Removes the compression extensions, since geometry is decompressed as it is read.
fn without_compression(mut extensions: Vec<String>) -> Vec<String> {
    extensions.retain(|name| !is_compression(name));
    extensions
}
