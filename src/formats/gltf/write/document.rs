//! The top level of a document.

use indexmap::IndexSet;
use lodscope_asset::{Asset, AssetBuilder, ChannelTarget, Material, Mesh, Primitive, SINGLE_ROOT, Scene, Topology};
use lodscope_base::error::{Invalid, invalid};
use serde_json::{Map, json};

use super::buffer::BufferWriter;
use super::{animations, materials, nodes};
use crate::gltf::compression::MESHOPT;
use crate::gltf::{container, schema};
use crate::links::Links;
use crate::signature::generator;

/// The indices of the scene's images that a GLB lists.
pub(crate) fn images_used(asset: &Asset) -> Vec<usize> {
    let is_needed = asset.scene().images_needed_without_mtl();
    (0..is_needed.len()).filter(|&image| is_needed[image]).collect()
}

/// The extensions that the source declares, then those that the typed fields need.
pub(crate) fn extensions_used(scene: &Scene) -> Vec<String> {
    let mut channels = scene.animations.iter().flat_map(|animation| &animation.channels);
    let needed = [
        (schema::ANIMATION_POINTER, channels.any(|channel| matches!(channel.target, ChannelTarget::Pointer { .. }))),
        (schema::INSTANCING, scene.nodes.iter().any(|node| !node.instances.is_empty())),
        (schema::LOD, scene.nodes.iter().any(|node| !node.coarser_levels.is_empty())),
        (schema::VISIBILITY, scene.nodes.iter().any(|node| node.visible.is_some())),
        (schema::TEXTURE_TRANSFORM, scene.materials.iter().flat_map(Material::maps).any(|map| map.transform.is_some())),
    ];
    let mut names: IndexSet<_> = scene.extensions_used.iter().cloned().collect();
    names.extend(needed.into_iter().filter(|(_, is_needed)| *is_needed).map(|(name, _)| name.to_owned()));
    valid_extensions(scene, names)
}

/// Drops `GODOT_single_root` if an edit has broken its promise.
fn valid_extensions(scene: &Scene, names: impl IntoIterator<Item = String>) -> Vec<String> {
    names.into_iter().filter(|name| name != SINGLE_ROOT || scene.has_single_root()).collect()
}

pub(crate) fn write(asset: &Asset, links: &Links) -> Result<Vec<u8>, Invalid> {
    let image_paths: Vec<_> = images_used(asset).into_iter().map(|image| links.image(image)).collect();
    let is_empty = |mesh: &Mesh| {
        mesh.primitives.is_empty() || mesh.primitives.iter().any(|primitive| primitive.indices().is_empty())
    };
    if image_paths.len() == asset.scene().images.len() && !asset.meshes().iter().any(is_empty) {
        return encode(asset.scene(), asset.meshes(), &image_paths, links);
    }
    // glTF allows neither an empty primitive nor an empty mesh. Their nodes stay, so every level has one hierarchy.
    let mut pruned = AssetBuilder::from(asset);
    pruned.remove_empty_geometry();
    pruned.remove_mtl();
    encode(&pruned.scene, &pruned.meshes, &image_paths, links)
}

fn encode(scene: &Scene, meshes: &[Mesh], image_paths: &[Option<&str>], links: &Links) -> Result<Vec<u8>, Invalid> {
    let mut buffer = BufferWriter::starting_with(&scene.extension_views, links.is_compressed);
    let animations = scene.animations.iter().filter(|animation| !animation.channels.is_empty());
    let images = scene.images.iter().zip(image_paths);
    let mut document = schema::Document {
        asset: schema::Metadata {
            version: "2.0".to_owned(),
            generator: generator(links.is_export).to_owned(),
            passthrough: scene.metadata.clone(),
        },
        extensions_used: extensions_used(scene),
        extensions_required: valid_extensions(scene, scene.extensions_required.clone()),
        scene: scene.default_root_set,
        scenes: scene.root_sets.iter().map(nodes::scene).collect(),
        nodes: scene.nodes.iter().map(|node| nodes::node(node, &mut buffer)).collect(),
        skins: scene.skins.iter().map(|skin| nodes::skin(skin, &mut buffer)).collect(),
        cameras: scene.cameras.iter().map(nodes::camera).collect(),
        animations: animations.map(|animation| animations::animation(animation, &mut buffer)).collect(),
        meshes: meshes.iter().map(|mesh| self::mesh(mesh, &mut buffer)).collect(),
        materials: scene.materials.iter().map(materials::material).collect(),
        textures: scene.textures.iter().map(materials::texture).collect(),
        samplers: scene.samplers.iter().map(materials::sampler).collect(),
        images: images.map(|(image, &path)| materials::image(image, path, &mut buffer)).collect(),
        passthrough: scene.passthrough.clone(),
        ..schema::Document::default()
    };
    let unpacked_bytes = buffer.pack()?;
    if !buffer.bytes.is_empty() {
        document.accessors = buffer.accessors;
        document.buffer_views = buffer.views;
        document.buffers = vec![json!({ "byteLength": buffer.bytes.len() })];
    }
    if unpacked_bytes > 0 {
        let name = MESHOPT[0];
        document.buffers.push(json!({ "byteLength": unpacked_bytes, "extensions": { name: { "fallback": true } } }));
        document.extensions_used.push(name.to_owned());
        document.extensions_required.push(name.to_owned());
    }
    let text = serde_json::to_vec(&document).map_err(|error| invalid!("its glTF cannot be written: {error}"))?;
    container::join(&text, &buffer.bytes)
}

fn mesh(mesh: &Mesh, buffer: &mut BufferWriter) -> schema::Mesh {
    let mut passthrough = mesh.passthrough.clone();
    if !mesh.morph_target_names.is_empty() {
        passthrough.set_extra(schema::TARGET_NAMES, mesh.morph_target_names.clone().into());
    }
    schema::Mesh {
        name: mesh.name.clone(),
        primitives: mesh.primitives.iter().map(|primitive| self::primitive(primitive, buffer)).collect(),
        weights: mesh.morph_weights.clone(),
        passthrough,
    }
}

fn primitive(primitive: &Primitive, buffer: &mut BufferWriter) -> schema::Primitive {
    let mut attributes = Map::new();
    let mut targets = vec![Map::new(); primitive.morph_target_count()];
    for stream in primitive.streams() {
        let owner = stream.morph_target.map_or(&mut attributes, |target| &mut targets[target]);
        owner.insert(stream.semantic.to_string(), buffer.add_stream(stream).into());
    }
    schema::Primitive {
        attributes,
        indices: Some(buffer.add_indices(primitive)),
        material: primitive.material(),
        mode: match primitive.topology() {
            Topology::Points => Some(0),
            Topology::Lines => Some(1),
            Topology::Triangles => None,
        },
        targets,
        passthrough: primitive.passthrough().clone(),
    }
}
