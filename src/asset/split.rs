//! Takes apart a file that holds several levels of one asset, or several props.

use super::subset::subset;
use super::{Asset, MAX_LEVELS, limits, split_lod_suffix};
use crate::base::error::{Invalid, invalid};

/// The file's levels from the finest on: by its nodes' lists of coarser levels, or else by their names.
pub(crate) fn levels(asset: Asset) -> Result<Vec<Asset>, Invalid> {
    let groups = groups(&asset);
    match groups.iter().map(|(_, coarser)| coarser.len()).max() {
        Some(coarsest) => {
            limits::within(coarsest, "levels after the first", MAX_LEVELS)?;
            (0..=coarsest).map(|level| level_of_groups(&asset, &groups, level)).collect()
        }
        None => levels_by_name(asset),
    }
}

/// Each shown node that has coarser levels, with the nodes of those.
fn groups(asset: &Asset) -> Vec<(usize, Vec<usize>)> {
    let is_shown = asset.below(asset.scene().roots());
    let mut groups = Vec::new();
    for (index, node) in asset.scene().nodes.iter().enumerate() {
        let coarser: Vec<_> = node.coarser_levels.iter().copied().filter(|&node| !is_shown[node]).collect();
        if is_shown[index] && !coarser.is_empty() {
            groups.push((index, coarser));
        }
    }
    groups
}

fn level_of_groups(asset: &Asset, groups: &[(usize, Vec<usize>)], level: usize) -> Result<Asset, Invalid> {
    let mut replacements = Vec::new();
    if level > 0 {
        // A group with fewer levels than the rest stays at its last.
        replacements.extend(groups.iter().map(|(node, coarser)| (*node, coarser[level.min(coarser.len()) - 1])));
    }
    let (replaced, replacing): (Vec<_>, Vec<_>) = replacements.iter().copied().unzip();
    let unwanted: Vec<_> = groups.iter().flat_map(|(_, coarser)| coarser).copied().chain(replaced).collect();
    let is_unwanted = asset.below(&unwanted);
    let is_replacing = asset.below(&replacing);
    let keep: Vec<_> = (0..is_unwanted.len()).map(|node| !is_unwanted[node] || is_replacing[node]).collect();
    subset(asset, &keep, &replacements)
}

/// By nodes named `_LOD0`, `_LOD1` and so on.
fn levels_by_name(asset: Asset) -> Result<Vec<Asset>, Invalid> {
    let scene = asset.scene();
    let mut number_of = vec![None; scene.nodes.len()];
    for &(node, parent) in asset.hierarchy() {
        number_of[node] = split_lod_suffix(asset.node_name(node)).1.or(parent.and_then(|parent| number_of[parent]));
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
    for placement in asset.placements() {
        draws[placement.node] = true;
    }
    for &(node, parent) in asset.hierarchy().iter().rev() {
        if let Some(parent) = parent {
            draws[parent] |= draws[node];
        }
    }
    let mut tops = asset.scene().roots();
    loop {
        match *tops.iter().copied().filter(|&node| draws[node]).collect::<Vec<_>>() {
            [only] if nodes[only].mesh.is_none() => tops = &nodes[only].children,
            ref found => return found.to_vec(),
        }
    }
}

pub(crate) fn props(asset: &Asset) -> Vec<String> {
    prop_nodes(asset).into_iter().map(|node| prop_name(asset, node).to_owned()).collect()
}

/// One prop, with the collision shapes that are named after it.
pub(crate) fn prop(asset: &Asset, name: &str) -> Result<Asset, Invalid> {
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
    tops.extend(nodes.filter(|&node| asset.is_helper(node) && is_named_after(asset.node_name(node))));
    subset(asset, &asset.below(&tops), &[])
}
