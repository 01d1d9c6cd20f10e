//! Makes an asset cheaper to draw in other ways than by its triangles. Every node stays, in its place.

use glam::{DAffine3, DVec3, Vec3};
use serde_json::{Value, json};

use super::{as_index, list_mut, push, remove};
use crate::asset::{Array, Asset, Mesh, Node, Posed, Primitive, Scene, Semantic, Stream, Topology, Transform};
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
    // Each with its entry in the document, which holds its material, and the variants of that.
    let mut groups: Vec<(&Value, Vec<Posed>)> = Vec::new();
    for placement in asset.placements() {
        let primitives = &asset.meshes()[placement.mesh].primitives;
        let deforms =
            primitives.iter().any(|primitive| primitive.morph_target_count() > 0 || !primitive.influences().is_empty());
        is_static[placement.node] = !changes[placement.node] && !deforms && placement.instance.is_none();
        for (index, primitive) in primitives
            .iter()
            .enumerate()
            .filter(|(_, primitive)| is_static[placement.node] && !primitive.indices().is_empty())
        {
            let (entry, posed) = (
                &document["meshes"][placement.mesh]["primitives"][index],
                Posed::new(asset, placement, primitive, asset.rest_pose()),
            );
            let dress = |entry: &Value| (entry["material"].clone(), entry["extensions"].clone());
            match groups
                .iter_mut()
                .find(|group| is_alike(group.1[0].primitive, primitive) && dress(group.0) == dress(entry))
            {
                Some(group) => group.1.push(posed),
                None => groups.push((entry, vec![posed])),
            }
        }
    }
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

fn is_alike(a: &Primitive, b: &Primitive) -> bool {
    let has_twin = |stream: &Stream| b.stream(&stream.semantic).is_some_and(|twin| twin.width == stream.array.width);
    (a.topology(), a.material(), a.streams().len()) == (b.topology(), b.material(), b.streams().len())
        && a.streams().iter().all(has_twin)
}

/// In asset space, less `origin`.
fn joined(parts: &[Posed], origin: DVec3) -> Result<Primitive, Invalid> {
    let first = parts[0].primitive;
    let (mut streams, mut indices) = (first.gather(&[], Vec::new()).streams().to_vec(), Vec::new());
    for posed in parts {
        let (offset, turn) = (streams[0].array.rows() as u32, posed.transforms()[0].matrix3);
        match first.topology() {
            Topology::Triangles => indices.extend(posed.faces().flatten().map(|vertex| offset + vertex)),
            _ => indices.extend(posed.primitive.indices().iter().map(|vertex| offset + vertex)),
        }
        for Stream { semantic, array, .. } in &mut streams {
            let Some(own) = posed.primitive.stream(semantic) else { continue };
            let tangent = |row| {
                let direction = (turn * own.vec3(row).as_dvec3()).as_vec3().normalize_or(Vec3::X);
                direction.extend(own.vec4(row).w * turn.determinant().signum() as f32).to_array()
            };
            let placed = match semantic {
                Semantic::Position => {
                    Array::from_rows(posed.positions().iter().map(|point| (point - origin).as_vec3().to_array()))
                }
                Semantic::Normal => Array::from_rows(
                    posed.normals().iter().flatten().map(|normal| normal.normalize_or(Vec3::Y).to_array()),
                ),
                Semantic::Tangent => Array::from_rows((0..own.rows()).map(tangent)),
                _ => own.clone(),
            };
            // Floats hold the values of any two encodings.
            array.encoding =
                if placed.encoding == array.encoding { array.encoding } else { crate::asset::Encoding::FLOAT };
            array.values.extend(placed.values);
        }
    }
    Primitive::new(first.topology(), indices, streams, first.material())
}
