//! Joins a character's skinned parts, and the rigid ones that hang from its joints, into one skinned mesh.

use std::collections::BTreeSet;

use lodscope_asset::join::{can_join, concatenated};
use lodscope_asset::{Asset, AssetBuilder, Joint, Mesh, Placement, Primitive, Skin, Stream, cuts};
use lodscope_base::error::Invalid;

use super::rebind::{Successor, rebound, rest_palette};
use crate::welded::movers;

fn has_morphs(mesh: &Mesh) -> bool {
    mesh.primitives
        .iter()
        .flat_map(Primitive::streams)
        .any(|stream| stream.morph_target.is_some() && !stream.array.is_zero())
}

/// The parts of one character. The first is the host: it is skinned, and the others are merged into it.
fn parts<'a>(asset: &'a Asset, kept_apart: &BTreeSet<usize>, taken: &[bool]) -> Vec<&'a Placement> {
    let scene = asset.scene();
    let hideable = (0..scene.nodes.len()).filter(|&node| scene.nodes[node].visible.is_some());
    let is_hideable = asset.subtree_mask(&Vec::from_iter(hideable));
    let is_free = |&&Placement { node, mesh, instance, .. }: &&Placement| {
        let primitives = &asset.meshes()[mesh].primitives;
        let is_whole =
            asset.rest_pose().asset_from_node(node).inverse().is_finite() || scene.nodes[node].skin.is_some();
        !(taken[node] || is_hideable[node] || kept_apart.contains(&node))
            && instance.is_none()
            && is_whole
            && primitives.iter().any(|primitive| !primitive.faces().is_empty())
            && primitives.iter().all(|primitive| primitive.faces().len() * 3 == primitive.indices().len())
    };
    let free: Vec<_> = asset.placements().iter().filter(is_free).collect();
    // Clips name the node whose morph targets they drive, so a node with morph targets must be the host.
    let claim = |placement: &&&Placement| {
        let mesh = &asset.meshes()[placement.mesh];
        (has_morphs(mesh), mesh.primitives.iter().map(Primitive::vertex_count).sum::<usize>())
    };
    let Some(&host) = free.iter().filter(|placement| scene.nodes[placement.node].skin.is_some()).max_by_key(claim)
    else {
        return Vec::new();
    };
    let joints_of = |node: usize| scene.nodes[node].skin.map_or(&[][..], |skin| &scene.skins[skin].joints);
    // A skin's joints must share one root, so only parts on the host's skeleton can join it.
    let on_skeleton = asset.subtree_mask(&Vec::from_iter(joints_of(host.node).iter().map(|joint| joint.node)));
    let belongs = |placement: &&Placement| match joints_of(placement.node) {
        _ if placement.node == host.node || has_morphs(&asset.meshes()[placement.mesh]) => false,
        [] => on_skeleton[placement.node],
        joints => joints.iter().all(|joint| on_skeleton[joint.node]),
    };
    [host].into_iter().chain(free.into_iter().filter(belongs)).collect()
}

/// Joins `parts` into a mesh with one primitive for each material, on the host's skin plus any further joints that they
/// need.
fn joined(asset: &Asset, parts: &[&Placement]) -> Result<(Mesh, Skin), Invalid> {
    let scene = asset.scene();
    let host = parts[0];
    let mut skin = scene.skins[scene.nodes[host.node].skin.expect("a host is skinned")].clone();
    let asset_from_mesh = asset.rest_pose().asset_from_mesh(scene, host);
    let movers = movers(asset);
    let mut batches = Vec::<Vec<Primitive>>::new();
    for &placement in parts {
        let nodes = match scene.nodes[placement.node].skin {
            Some(part_skin) => scene.skins[part_skin].joints.iter().map(|joint| joint.node).collect(),
            None => Vec::from_iter(movers[placement.node]),
        };
        let mut slot_of = |node: usize| {
            skin.joints.iter().position(|joint| joint.node == node).unwrap_or_else(|| {
                let joint_from_mesh = asset.rest_pose().asset_from_node(node).inverse() * asset_from_mesh;
                skin.joints.push(Joint {
                    node,
                    joint_from_mesh: Some(joint_from_mesh)
                        .filter(|transform| transform.is_finite())
                        .unwrap_or_default(),
                });
                skin.joints.len() - 1
            })
        };
        let slots: Vec<_> = nodes.into_iter().map(&mut slot_of).collect();
        let palette = rest_palette(asset, &skin.joints);
        let old = match scene.nodes[placement.node].skin {
            Some(part_skin) => rest_palette(asset, &scene.skins[part_skin].joints),
            None => vec![asset.rest_pose().asset_from_mesh(scene, placement)],
        };
        let successors: Vec<_> =
            old.into_iter().zip(slots).map(|(old, slot)| Successor::new(old, &palette, slot)).collect();
        for primitive in
            asset.meshes()[placement.mesh].primitives.iter().filter(|primitive| !primitive.faces().is_empty())
        {
            let reskinned = rebound(primitive, &successors)?;
            let is_kept = |stream: &&Stream| stream.morph_target.is_none() || placement.node == host.node;
            let trimmed = reskinned.with_geometry(
                reskinned.indices().to_vec(),
                reskinned.streams().iter().filter(is_kept).cloned().collect(),
            )?;
            match batches.iter_mut().find(|batch| can_join(&batch[0], &trimmed)) {
                Some(batch) => batch.push(trimmed),
                None => batches.push(vec![trimmed]),
            }
        }
    }
    let mesh = &asset.meshes()[host.mesh];
    let join = |batch: &Vec<Primitive>| {
        let all = concatenated(batch, None)?.with_morph_targets(mesh.morph_target_count())?;
        batch[0].with_geometry(all.indices().to_vec(), all.streams().to_vec())
    };
    Ok((mesh.with_primitives(batches.iter().map(join).collect::<Result<_, _>>()?), skin))
}

/// Merges each character's parts. The nodes in `kept_apart` stay apart, as do parts that can be hidden, and any second
/// part with morph targets.
pub fn merge_skinned(asset: &Asset, kept_apart: &BTreeSet<usize>) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::from(asset);
    let mut is_taken = vec![false; asset.scene().nodes.len()];
    let mut is_emptied = is_taken.clone();
    while let parts @ [host, others @ ..] = &parts(asset, kept_apart, &is_taken)[..] {
        for part in parts {
            is_taken[part.node] = true;
            is_emptied[part.node] = part.node != host.node;
        }
        let (mesh, skin) = joined(asset, parts)?;
        if others.is_empty() && mesh.primitives.len() == asset.meshes()[host.mesh].primitives.len() {
            continue;
        }
        if builder.scene.nodes[host.node].skin.map(|index| &builder.scene.skins[index]) != Some(&skin) {
            builder.scene.nodes[host.node].skin = Some(builder.add_skin(skin));
        }
        if builder.scene.nodes.iter().filter(|node| node.mesh == Some(host.mesh)).count() == 1 {
            builder.meshes[host.mesh] = mesh;
        } else {
            builder.scene.nodes[host.node].mesh = Some(builder.add_mesh(mesh));
        }
    }
    cuts::drop_parts(&builder.finish()?, &is_emptied)
}
