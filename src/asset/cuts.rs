//! Cuts an asset's draw cost without simplifying it: drops parts or normal maps, and merges parts. Node indices do not
//! change.

use std::collections::BTreeSet;

use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;

use super::join::{batches, joined};
use super::{Asset, AssetBuilder, ChannelTarget, Mesh, Node, ObjectKind, Posed, Role, Semantic, remap};

/// Gives some nodes an empty mesh, and empties the meshes that no node then uses. Mesh indices do not change.
fn empty_nodes(builder: &mut AssetBuilder, is_unwanted: &[bool]) {
    for node in (0..is_unwanted.len()).filter(|&node| is_unwanted[node]) {
        if let Some(mesh) = builder.scene.nodes[node].mesh {
            // Keep the mesh's name, since an unnamed node is known by it.
            let empty = Mesh { name: builder.meshes[mesh].name.clone(), ..Mesh::default() };
            builder.scene.nodes[node].mesh = Some(builder.add_mesh(empty));
        }
    }
    builder.clear_unused_geometry();
}

/// Empties the nodes that `is_dropped` marks. It has an entry for each node.
pub fn drop_parts(asset: &Asset, is_dropped: &[bool]) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    empty_nodes(&mut builder, is_dropped);
    builder.finish()
}

/// Empties hidden nodes, for an engine that would draw them or refuse the file.
pub fn drop_hidden(asset: &Asset) -> Result<Asset, Invalid> {
    let is_hidden: Vec<_> = (0..asset.scene().nodes.len()).map(|node| asset.role(node) == Role::Hidden).collect();
    let mut builder = AssetBuilder::from(asset);
    empty_nodes(&mut builder, &is_hidden);
    builder.scene.extensions_required.retain(|name| name != "KHR_node_visibility");
    builder.finish()
}

/// Removes normal maps, and tangents too unless an anisotropic material needs them.
pub fn drop_normal_maps(asset: &Asset) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    let mut needs_tangents = false;
    for material in &mut builder.scene.materials {
        material.normal_map = None;
        if let Some(statements) = &mut material.mtl {
            statements.retain(|statement| !statement.is_normal_map);
        }
        let clearcoat = material.passthrough.extension_mut("KHR_materials_clearcoat");
        if let Some(clearcoat) = clearcoat.and_then(|body| body.as_object_mut()) {
            clearcoat.shift_remove("clearcoatNormalTexture");
        }
        needs_tangents |= material.passthrough.extension("KHR_materials_anisotropy").is_some();
    }
    for animation in &mut builder.scene.animations {
        animation.channels.retain(|channel| !is_about_normal_map(&channel.target));
    }
    remap::remove_empty_animations(&mut builder.scene);
    if !needs_tangents {
        for primitive in builder.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
            *primitive = primitive.clone().without(|semantic| *semantic == Semantic::Tangent).compacted();
        }
    }
    builder.finish()
}

fn is_about_normal_map(target: &ChannelTarget) -> bool {
    matches!(target, ChannelTarget::Pointer { object: Some((ObjectKind::Material, _)), path }
        if path.to_lowercase().contains("normaltexture"))
}

/// Merges static geometry into one new node, with one primitive for each material, if that saves a draw call.
pub fn merge_static_parts(asset: &Asset, kept_apart: &BTreeSet<usize>) -> Result<Asset, Invalid> {
    worth_merging(asset, kept_apart).map_or_else(|| Ok(asset.clone()), |is_merged| merge_nodes(asset, &is_merged))
}

/// For each node, whether [`merge_static_parts`] merges it. None if merging would save no draw call.
pub fn worth_merging(asset: &Asset, kept_apart: &BTreeSet<usize>) -> Option<Vec<bool>> {
    let mut is_merged = static_nodes(asset);
    for (node, is_merged) in is_merged.iter_mut().enumerate() {
        // GPU instances share a draw call already.
        *is_merged &= asset.scene().nodes[node].instances.is_empty() && !kept_apart.contains(&node);
    }
    let saves = batches(asset, |placement, _| is_merged[placement.node]).iter().any(|batch| batch.len() > 1);
    saves.then_some(is_merged)
}

/// Moves what some nodes draw to one new node, with one primitive for each material.
pub fn merge_nodes(asset: &Asset, is_merged: &[bool]) -> Result<Asset, Invalid> {
    let batches = batches(asset, |placement, _| is_merged[placement.node]);
    let origin = Aabb::around(batches.iter().flatten().flat_map(Posed::positions)).center();
    let primitives = batches.iter().map(|batch| joined(batch, origin)).collect::<Result<_, _>>()?;
    let mut builder = AssetBuilder::from(asset);
    let mesh = builder.add_mesh(Mesh::new("merged", primitives));
    let is_root_free = asset.scene().has_single_root() && asset.scene().animations.is_empty();
    builder.add_node(is_root_free.then_some(0), Node { mesh: Some(mesh), ..Node::at("merged", origin) });
    empty_nodes(&mut builder, is_merged);
    builder.finish()
}

/// For each node, whether it is static and would lose nothing by being merged with others.
pub fn mergeable_nodes(asset: &Asset) -> Vec<bool> {
    let nodes = static_nodes(asset).into_iter().zip(&asset.scene().nodes);
    nodes.map(|(is_static, node)| is_static && !node.instances.have_data()).collect()
}

/// For each node, whether it draws a mesh that never moves, deforms or disappears.
pub fn static_nodes(asset: &Asset) -> Vec<bool> {
    let scene = asset.scene();
    let animated = scene.animations.iter().flat_map(|animation| animation.motions()).map(|(node, ..)| node);
    let hideable = (0..scene.nodes.len()).filter(|&node| scene.nodes[node].visible.is_some());
    // Extensions can move nodes with no clip in the file, as they do an avatar's bones.
    let driven = remap::used_by_extensions(scene, ObjectKind::Node);
    let joints = scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node);
    let changes = asset.subtree_mask(&animated.chain(joints).chain(hideable).chain(driven).collect::<Vec<_>>());
    let mut is_static = vec![false; scene.nodes.len()];
    for placement in asset.placements() {
        let primitives = &asset.meshes()[placement.mesh].primitives;
        let deforms =
            primitives.iter().any(|primitive| primitive.morph_target_count() > 0 || !primitive.influences().is_empty());
        is_static[placement.node] = !changes[placement.node] && !deforms;
    }
    is_static
}
