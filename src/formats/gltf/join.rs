//! Joins parts, as they stand at rest, into one primitive for each material.

use glam::{DVec3, Vec3};
use serde_json::{Value, json};

use super::{list, remove, retain, scene};
use crate::asset::{Array, Asset, Carried, Mesh, Placement, Posed, Primitive, Semantic, Stream, Topology};
use crate::error::Invalid;

const ABOUT_NODES: [&str; 3] = ["EXT_mesh_gpu_instancing", "KHR_animation_pointer", "KHR_node_visibility"];

/// One mesh on one node, with the asset's triangles in their rest pose and with its materials. Positions are relative
/// to `origin`.
pub fn frozen(asset: &Asset, name: &str, origin: DVec3) -> Result<Asset, Invalid> {
    let (groups, old) = (batches(asset, |_, primitive| !primitive.faces().is_empty()), asset.scene());
    let mut gltf = old.carried.gltf.clone();
    _ = ["skins", "animations", "cameras"].map(|key| remove(&mut gltf, key));
    for key in ["extensionsUsed", "extensionsRequired"] {
        retain(&mut gltf, key, |name| ABOUT_NODES.iter().all(|known| name != known));
    }
    gltf["meshes"] =
        json!([{ "name": name, "primitives": Value::from_iter(groups.iter().map(|group| group.0.clone())) }]);
    gltf["nodes"] = json!([{ "name": name, "mesh": 0, "translation": origin }]);
    (gltf["scenes"], gltf["scene"]) = (json!([{ "nodes": [0] }]), json!(0));
    let primitives = groups.iter().map(|group| joined(&group.1, origin)).collect::<Result<_, _>>()?;
    let carried = Carried { gltf, arrays: Vec::new(), mtl: old.carried.mtl.clone() };
    Asset::new(scene(carried, old.images.clone())?, vec![Mesh { primitives }])
}

/// The wanted primitives, with those together that can share a draw call. Each batch has its entry in the document,
/// which holds its material, and the variants of that.
pub fn batches(asset: &Asset, is_wanted: impl Fn(&Placement, &Primitive) -> bool) -> Vec<(&Value, Vec<Posed<'_>>)> {
    let mut groups: Vec<(&Value, Vec<Posed>)> = Vec::new();
    for placement in asset.placements() {
        let entries = list(&asset.scene().carried.gltf["meshes"][placement.mesh], "primitives");
        let own = asset.meshes()[placement.mesh].primitives.iter().zip(entries);
        for (primitive, entry) in own.filter(|own| !own.0.indices().is_empty() && is_wanted(placement, own.0)) {
            let posed = Posed::new(asset, placement, primitive, asset.rest_pose());
            let is_dressed_alike =
                |known: &Value| ["material", "extensions"].iter().all(|key| known[key] == entry[key]);
            match groups.iter_mut().find(|group| is_alike(group.1[0].primitive, primitive) && is_dressed_alike(group.0))
            {
                Some(group) => group.1.push(posed),
                None => groups.push((entry, vec![posed])),
            }
        }
    }
    groups
}

/// Those that do not move it.
fn still_streams(primitive: &Primitive) -> impl Iterator<Item = &Stream> {
    let moves = |stream: &&Stream| {
        stream.morph_target.is_some() || matches!(stream.semantic, Semantic::Joints(_) | Semantic::Weights(_))
    };
    primitive.streams().iter().filter(move |stream| !moves(stream))
}

fn is_alike(a: &Primitive, b: &Primitive) -> bool {
    let has_twin = |stream: &Stream| b.stream(&stream.semantic).is_some_and(|twin| twin.width == stream.array.width);
    (a.topology(), a.material(), still_streams(a).count()) == (b.topology(), b.material(), still_streams(b).count())
        && still_streams(a).all(has_twin)
}

/// In asset space, less `origin`.
pub fn joined(parts: &[Posed], origin: DVec3) -> Result<Primitive, Invalid> {
    let first = parts[0].primitive;
    let (mut streams, mut indices) =
        (Vec::from_iter(still_streams(&first.gather(&[], Vec::new())).cloned()), Vec::new());
    for posed in parts {
        let offset = streams[0].array.rows() as u32;
        match first.topology() {
            Topology::Triangles => indices.extend(posed.faces().flatten().map(|vertex| offset + vertex)),
            _ => indices.extend(posed.primitive.indices().iter().map(|vertex| offset + vertex)),
        }
        for Stream { semantic, array, .. } in &mut streams {
            let Some(own) = posed.primitive.stream(semantic) else { continue };
            let tangent = |row| {
                let turn = posed.transform(row).matrix3;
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
