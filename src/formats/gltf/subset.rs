//! Makes an asset of some of another's nodes.

use serde_json::Value;

use super::{as_index, list, list_mut, remove, retain, scene};
use crate::asset::{Asset, Mesh};
use crate::error::Invalid;

/// `keep` has an entry for each node. Each of `stand_ins` puts its second node where its first was.
///
/// The joints that a kept skin needs stay too, and so do the ancestors of all that stays, but without their meshes.
pub fn subset(asset: &Asset, keep: &[bool], stand_ins: &[(usize, usize)]) -> Result<Asset, Invalid> {
    let old = asset.scene();
    let (mut stays, mut uses_mesh, mut uses_skin) =
        (keep.to_vec(), vec![false; asset.meshes().len()], vec![false; old.skins.len()]);
    for (node, _) in old.nodes.iter().zip(keep).filter(|(_, keep)| **keep) {
        node.mesh.inspect(|&mesh| uses_mesh[mesh] = true);
        node.skin.inspect(|&skin| uses_skin[skin] = true);
    }
    for (skin, _) in old.skins.iter().zip(&uses_skin).filter(|(_, used)| **used) {
        skin.joints.iter().for_each(|joint| stays[joint.node] = true);
    }
    for &(node, parent) in asset.hierarchy().iter().rev() {
        parent.inspect(|&parent| stays[parent] |= stays[node]);
    }
    let (node_places, skin_places) = (places(&stays), places(&uses_skin));
    let moved = |places: &[Option<usize>], index: &Value| places.get(as_index(index)?).copied().flatten();
    let renumber = |index: &mut Value| moved(&node_places, index).map(|place| *index = place.into()).is_some();
    let replace = |index: &mut Value| {
        stand_ins.iter().find(|pair| Some(pair.0) == as_index(index)).inspect(|pair| *index = pair.1.into());
        renumber(index)
    };

    let mut carried = old.carried.clone();
    let document = &mut carried.gltf;
    let mut nodes = 0..;
    retain(document, "nodes", |node| {
        let index = nodes.next().unwrap_or_default();
        retain(node, "children", replace);
        if let Some(skin) = moved(&skin_places, &node["skin"]) {
            node["skin"] = skin.into();
        }
        for key in ["mesh", "skin", "weights", "camera", "extensions"].into_iter().filter(|_| !keep[index]) {
            remove(node, key);
        }
        node.get_mut("extensions").and_then(|extensions| remove(extensions, "MSFT_lod"));
        node.get_mut("extras").and_then(|extras| remove(extras, "MSFT_screencoverage"));
        stays[index]
    });
    list_mut(document, "scenes").iter_mut().for_each(|scene| retain(scene, "nodes", replace));
    let mut skins = uses_skin.iter();
    retain(document, "skins", |skin| {
        retain(skin, "joints", renumber);
        if skin.get_mut("skeleton").is_some_and(|root| !renumber(root)) {
            remove(skin, "skeleton");
        }
        skins.next() == Some(&true)
    });
    let has_mesh: Vec<_> = list(document, "nodes").iter().map(|node| node.get("mesh").is_some()).collect();
    super::retarget_animations(document, |kind, index, property| match kind {
        "nodes" => node_places
            .get(index)
            .copied()
            .flatten()
            .filter(|&place| has_mesh[place] || !property.starts_with("weights")),
        _ => Some(index),
    });

    let emptied = |mesh: &Mesh| Mesh {
        primitives: mesh.primitives.iter().map(|primitive| primitive.gather(&[], Vec::new())).collect(),
    };
    let meshes =
        asset.meshes().iter().zip(uses_mesh).map(|(mesh, used)| if used { mesh.clone() } else { emptied(mesh) });
    Asset::new(scene(carried, old.images.clone())?, meshes.collect())
}

/// Each entry's index once those that are not kept are gone.
fn places(keep: &[bool]) -> Vec<Option<usize>> {
    let mut next = 0..;
    keep.iter().map(|&keep| keep.then(|| next.next()).flatten()).collect()
}
