//! Joins parts, in their rest pose, into one primitive for each material.

use glam::{DVec3, Vec3};
use lodscope_base::error::Invalid;

use super::{
    Array, Asset, AssetBuilder, Component, Encoding, ObjectKind, Placement, Posed, Primitive, RootSet, Semantic,
    Stream, Topology,
};

/// The extensions that an asset with one plain node has no use for.
const NODE_EXTENSIONS: [&str; 3] = ["EXT_mesh_gpu_instancing", "KHR_animation_pointer", "KHR_node_visibility"];

/// One mesh on one node, with the asset's triangles in their rest pose and with its materials. Positions are relative
/// to `origin`.
pub fn flattened(asset: &Asset, name: &str, origin: DVec3) -> Result<Asset, Invalid> {
    let batches = batches(asset, |_, primitive| !primitive.faces().is_empty());
    let primitives = batches.iter().map(|batch| joined(batch, origin)).collect::<Result<_, _>>()?;
    let mut builder = without_nodes(asset);
    builder.add_object(name, origin, primitives);
    builder.finish()
}

/// A builder with the asset's materials, and no nodes, meshes, skins, cameras or animations.
pub(super) fn without_nodes(asset: &Asset) -> AssetBuilder {
    let mut builder = AssetBuilder { scene: asset.scene().clone(), meshes: Vec::new() };
    builder.scene.animations.clear();
    for kind in [ObjectKind::Skin, ObjectKind::Node, ObjectKind::Mesh, ObjectKind::Camera] {
        builder.clear(kind);
    }
    let scene = &mut builder.scene;
    scene.root_sets = vec![RootSet::default()];
    scene.default_root_set = Some(0);
    // VRM's extensions need the avatar's bones, except for its material extensions.
    let is_avatar = |name: &str| name.starts_with("VRM") && !name.starts_with("VRMC_materials");
    scene.remove_extensions(|name| NODE_EXTENSIONS.contains(&name) || is_avatar(name));
    builder
}

/// The wanted primitives, in groups that can each share a draw call.
pub(super) fn batches(asset: &Asset, is_wanted: impl Fn(&Placement, &Primitive) -> bool) -> Vec<Vec<Posed<'_>>> {
    let mut batches: Vec<Vec<Posed>> = Vec::new();
    for posed in asset.posed(asset.rest_pose()).filter(|posed| is_wanted(posed.placement, posed.primitive)) {
        match batches.iter_mut().find(|batch| can_join(batch[0].primitive, posed.primitive)) {
            Some(batch) => batch.push(posed),
            None => batches.push(vec![posed]),
        }
    }
    batches
}

/// A primitive's streams, other than skin weights and morph targets.
fn static_streams(primitive: &Primitive) -> impl Iterator<Item = &Stream> {
    primitive.streams().iter().filter(|stream| {
        stream.morph_target.is_none() && !matches!(stream.semantic, Semantic::Joints(_) | Semantic::Weights(_))
    })
}

/// Whether two primitives can share a draw call. Their extensions must match too, since those hold material variants.
pub fn can_join(a: &Primitive, b: &Primitive) -> bool {
    let is_in_b = |stream: &Stream| b.stream(&stream.semantic).is_some_and(|other| other.width == stream.array.width);
    a.topology() == b.topology()
        && a.material() == b.material()
        && a.passthrough().extensions() == b.passthrough().extensions()
        && static_streams(a).count() == static_streams(b).count()
        && static_streams(a).all(is_in_b)
}

/// Joins one of [`batches`] into a primitive in asset space, relative to `origin`.
pub(super) fn joined(parts: &[Posed], origin: DVec3) -> Result<Primitive, Invalid> {
    let first = parts[0].primitive;
    let mut streams: Vec<_> = static_streams(&first.gather(&[], Vec::new())).cloned().collect();
    let mut indices = Vec::new();
    for posed in parts {
        let offset = streams[0].array.rows() as u32;
        match first.topology() {
            Topology::Triangles => indices.extend(posed.faces().flatten().map(|vertex| offset + vertex)),
            _ => indices.extend(posed.primitive.indices().iter().map(|vertex| offset + vertex)),
        }
        for Stream { semantic, array, .. } in &mut streams {
            let Some(local) = posed.primitive.stream(semantic) else { continue };
            let placed = in_asset_space(posed, semantic, local, origin);
            if placed.encoding != array.encoding {
                // Floats hold the values of any two encodings.
                array.encoding = Encoding::FLOAT;
            }
            array.values.extend(placed.values);
        }
    }
    first.with_geometry(indices, streams)
}

fn in_asset_space(posed: &Posed, semantic: &Semantic, local: &Array, origin: DVec3) -> Array {
    match semantic {
        Semantic::Position => {
            Array::from_rows(posed.positions().iter().map(|point| (point - origin).as_vec3().to_array()))
        }
        Semantic::Normal => {
            Array::from_rows(posed.normals().iter().flatten().map(|normal| normal.normalize_or(Vec3::Y).to_array()))
        }
        Semantic::Tangent => Array::from_rows(posed.tangents().iter().flatten().map(|tangent| tangent.to_array())),
        _ => local.clone(),
    }
}

/// Concatenates triangle primitives without transforming them. A stream that only some have is zero in the rest.
pub fn concatenated(primitives: &[Primitive], material: Option<usize>) -> Result<Primitive, Invalid> {
    let mut streams = Vec::<Stream>::new();
    let mut indices = Vec::new();
    let mut vertices = 0;
    for primitive in primitives {
        indices.extend(primitive.indices().iter().map(|index| vertices as u32 + index));
        for stream in primitive.streams() {
            let is_same =
                |known: &Stream| (&known.semantic, known.morph_target) == (&stream.semantic, stream.morph_target);
            let slot = streams.iter().position(is_same).unwrap_or_else(|| {
                streams.push(Stream { semantic: stream.semantic.clone(), array: stream.array.gather(&[]), ..*stream });
                streams.len() - 1
            });
            let array = &mut streams[slot].array;
            array.values.resize(vertices * array.width, 0.0);
            array.values.extend(&stream.array.values);
            match stream.semantic {
                Semantic::Joints(_) if array.encoding != stream.array.encoding => {
                    array.encoding.component = Component::U16
                }
                Semantic::Joints(_) | Semantic::Weights(_) if array.encoding == stream.array.encoding => {}
                _ => array.encoding = Encoding::FLOAT,
            }
        }
        vertices += primitive.vertex_count();
    }
    for Stream { array, .. } in &mut streams {
        array.values.resize(vertices * array.width, 0.0);
    }
    Primitive::new(Topology::Triangles, indices, streams, material)
}
