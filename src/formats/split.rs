//! Takes apart a file that holds several levels of one asset, or several props.

use super::gltf::{as_index, list, subset};
use crate::asset::{Asset, MAX_LEVELS, limits, split_lod_suffix};
use crate::error::{Invalid, invalid};

/// The file's levels from the finest on: by `MSFT_lod`, or by nodes named `_LOD0`, `_LOD1` and so on.
pub fn levels(asset: Asset) -> Result<Vec<Asset>, Invalid> {
    let scene = asset.scene();
    let in_scene = asset.below(&scene.roots);
    let coarser = |(node, entry): (usize, &serde_json::Value)| {
        let ids = list(&entry["extensions"]["MSFT_lod"], "ids").iter().filter_map(as_index);
        let ids: Vec<_> = ids.filter(|&id| in_scene.get(id) == Some(&false)).collect();
        (in_scene[node] && !ids.is_empty()).then_some((node, ids))
    };
    let groups: Vec<_> = list(&scene.carried.gltf, "nodes").iter().enumerate().filter_map(coarser).collect();
    if let Some(coarsest) = groups.iter().map(|(_, ids)| ids.len()).max() {
        limits::within(coarsest, "levels after the first", MAX_LEVELS)?;
        let level = |level: usize| {
            // A group with fewer levels than the rest stays at its last.
            let stand_ins: Vec<_> =
                groups.iter().filter(|_| level > 0).map(|(node, ids)| (*node, ids[level.min(ids.len()) - 1])).collect();
            let (out, into): (Vec<_>, Vec<_>) = stand_ins.iter().copied().unzip();
            let all_coarser: Vec<_> = groups.iter().flat_map(|(_, ids)| ids).copied().chain(out).collect();
            let keep = asset
                .below(&all_coarser)
                .into_iter()
                .zip(asset.below(&into))
                .map(|(gone, stands_in)| !gone || stands_in);
            subset(&asset, &keep.collect::<Vec<_>>(), &stand_ins)
        };
        return (0..=coarsest).map(level).collect();
    }

    let mut number_of = vec![None; scene.nodes.len()];
    for &(node, parent) in asset.hierarchy() {
        number_of[node] = split_lod_suffix(&scene.nodes[node].name).1.or(parent.and_then(|parent| number_of[parent]));
    }
    let numbers: std::collections::BTreeSet<_> =
        asset.placements().iter().filter_map(|placement| number_of[placement.node]).collect();
    if numbers.len() < 2 {
        return Ok(vec![asset]);
    }
    limits::within(numbers.len() - 1, "levels after the first", MAX_LEVELS)?;
    // As in Unity, a part with no node for a level is absent from it, and one with no number is in every level.
    let is_helper = |node: usize| asset.is_helper(node);
    let keep = |number| {
        (0..scene.nodes.len())
            .map(|node| is_helper(node) || number_of[node].is_none_or(|own| own == number))
            .collect::<Vec<_>>()
    };
    numbers.into_iter().map(|number| subset(&asset, &keep(number), &[])).collect()
}

/// A prop is known by its top node's name, less any level number.
fn prop_name(asset: &Asset, node: usize) -> &str {
    split_lod_suffix(asset.label(node)).0
}

/// The top-level nodes that draw something. Exporters wrap a scene in empty nodes, which are looked through.
fn prop_nodes(asset: &Asset) -> Vec<usize> {
    let nodes = &asset.scene().nodes;
    let mut draws = vec![false; nodes.len()];
    asset.placements().iter().for_each(|placement| draws[placement.node] = true);
    for &(node, parent) in asset.hierarchy().iter().rev() {
        parent.inspect(|&parent| draws[parent] |= draws[node]);
    }
    let mut tops = &asset.scene().roots;
    loop {
        match *tops.iter().copied().filter(|&node| draws[node]).collect::<Vec<_>>() {
            [only] if nodes[only].mesh.is_none() => tops = &nodes[only].children,
            ref found => return found.to_vec(),
        }
    }
}

pub fn props(asset: &Asset) -> Vec<String> {
    prop_nodes(asset).into_iter().map(|node| prop_name(asset, node).to_owned()).collect()
}

/// One prop, with the collision shapes that are named after it.
pub fn prop(asset: &Asset, name: &str) -> Result<Asset, Invalid> {
    let nodes = 0..asset.scene().nodes.len();
    let mut tops: Vec<_> = nodes.clone().filter(|&node| prop_name(asset, node) == name).collect();
    let drawn = asset.below(&tops);
    if !asset.placements().iter().any(|placement| drawn[placement.node]) {
        return Err(invalid!("it has no node \"{name}\" that draws anything"));
    }
    // Unreal's rule: UCX_Crate and UCX_Crate_01 belong to Crate.
    let is_named_after = |helper: &str| {
        let rest = helper.split_once('_').and_then(|(_, rest)| rest.strip_prefix(name));
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.strip_prefix('_').is_some_and(|number| number.parse::<u32>().is_ok())
        })
    };
    tops.extend(nodes.filter(|&node| asset.is_helper(node) && is_named_after(&asset.scene().nodes[node].name)));
    subset(asset, &asset.below(&tops), &[])
}
