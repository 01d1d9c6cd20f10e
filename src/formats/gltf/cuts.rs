//! Makes an asset cheaper to draw in other ways than by its triangles. Every node stays, in its place.

use glam::DAffine3;
use serde_json::json;

use super::join::{batches, joined};
use super::{as_index, list_mut, push, remove};
use crate::asset::{Asset, Mesh, Node, Posed, Scene, Semantic, Transform};
use crate::error::Invalid;
use crate::formats::obj::is_normal_map_statement;
use crate::geometry::Aabb;

/// Takes the meshes off some nodes. The writer leaves out a mesh with no primitives, and all that refers to it.
fn unmesh(scene: &mut Scene, meshes: &mut Vec<Mesh>, is_unwanted: &[bool]) {
    let nothing = push(&mut scene.carried.gltf["meshes"], json!({}));
    meshes.push(Mesh::default());
    let mut is_used = vec![false; meshes.len()];
    for (index, node) in scene.nodes.iter_mut().enumerate() {
        if node.mesh.is_some() && is_unwanted.get(index) == Some(&true) {
            node.mesh = Some(nothing);
            scene.carried.gltf["nodes"][index]["mesh"] = nothing.into();
        }
        node.mesh.inspect(|&mesh| is_used[mesh] = true);
    }
    for (mesh, _) in meshes.iter_mut().zip(is_used).filter(|(_, is_used)| !is_used) {
        mesh.primitives.iter_mut().for_each(|primitive| *primitive = primitive.gather(&[], Vec::new()));
    }
}

/// `is_dropped` has an entry for each node.
pub fn drop_parts(asset: &Asset, is_dropped: &[bool]) -> Result<Asset, Invalid> {
    let (mut scene, mut meshes) = (asset.scene().clone(), asset.meshes().to_vec());
    unmesh(&mut scene, &mut meshes, is_dropped);
    Asset::new(scene, meshes)
}

/// Tangents go too, unless a material still has a use for them.
pub fn drop_normal_maps(asset: &Asset) -> Result<Asset, Invalid> {
    let (mut scene, mut meshes) = (asset.scene().clone(), asset.meshes().to_vec());
    scene.materials.iter_mut().for_each(|material| material.normal_map = None);
    scene
        .carried
        .mtl
        .iter_mut()
        .for_each(|statements| statements.retain(|statement| !is_normal_map_statement(statement)));
    let mut needs_tangents = false;
    for material in list_mut(&mut scene.carried.gltf, "materials") {
        remove(material, "normalTexture");
        material
            .pointer_mut("/extensions/KHR_materials_clearcoat")
            .and_then(|coat| remove(coat, "clearcoatNormalTexture"));
        needs_tangents |= material.pointer("/extensions/KHR_materials_anisotropy").is_some();
    }
    super::retarget_animations(&mut scene.carried.gltf, |kind, index, property| {
        (kind != "materials" || !property.to_lowercase().contains("normaltexture")).then_some(index)
    });
    for primitive in meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives).filter(|_| !needs_tangents) {
        *primitive = primitive.clone().without(|semantic| *semantic == Semantic::Tangent).compacted();
    }
    Asset::new(scene, meshes)
}

/// Moves all that never moves to one new node, with one primitive for each material, if that saves a draw call.
pub fn merge_static_parts(asset: &Asset) -> Result<Asset, Invalid> {
    let (mut scene, mut meshes) = (asset.scene().clone(), asset.meshes().to_vec());
    let document = &asset.scene().carried.gltf;
    let animated = scene.animations.iter().flat_map(|animation| &animation.channels).map(|channel| channel.node);
    let hideable =
        (0..scene.nodes.len()).filter(|&node| !document["nodes"][node]["extensions"]["KHR_node_visibility"].is_null());
    let changes = asset.below(&animated.chain(hideable).collect::<Vec<_>>());
    let mut is_static = vec![false; scene.nodes.len()];
    for placement in asset.placements() {
        let primitives = &asset.meshes()[placement.mesh].primitives;
        let deforms =
            primitives.iter().any(|primitive| primitive.morph_target_count() > 0 || !primitive.influences().is_empty());
        is_static[placement.node] = !changes[placement.node] && !deforms && placement.instance.is_none();
    }
    let groups = batches(asset, |placement, _| is_static[placement.node]);

    if groups.iter().all(|group| group.1.len() == 1) {
        return Ok(asset.clone());
    }
    let origin = Aabb::around(groups.iter().flat_map(|group| &group.1).flat_map(Posed::positions)).center();
    let (document, entries) = (&mut scene.carried.gltf, groups.iter().map(|group| group.0).collect::<Vec<_>>());
    let mesh = push(&mut document["meshes"], json!({ "name": "merged", "primitives": entries }));
    let node = push(&mut document["nodes"], json!({ "name": "merged", "mesh": mesh, "translation": origin }));
    let shown = as_index(&document["scene"]).unwrap_or(0);
    list_mut(document, "scenes")
        .iter_mut()
        .skip(shown)
        .take(1)
        .for_each(|entry| _ = push(&mut entry["nodes"], node.into()));
    meshes.push(Mesh { primitives: groups.iter().map(|group| joined(&group.1, origin)).collect::<Result<_, _>>()? });
    let rest = Transform::Matrix(DAffine3::from_translation(origin));
    scene.nodes.push(Node { name: "merged".to_owned(), mesh: Some(mesh), rest, ..Node::default() });
    scene.roots.push(node);
    unmesh(&mut scene, &mut meshes, &is_static);
    Asset::new(scene, meshes)
}
