//! Takes apart a file that holds several levels of one asset, or several props.

use lodscope_base::error::{Invalid, invalid};

use super::names::{is_collision_of, is_name_of};
use super::subset::subset;
use super::{Asset, AssetBuilder, MAX_LEVELS, level_number, limits, without_level};

/// The file's levels, finest first: from its nodes' lists of coarser levels, or else from their names.
pub fn levels(asset: Asset) -> Result<Vec<Asset>, Invalid> {
    let groups = groups(&asset);
    match groups.iter().map(|(_, coarser)| coarser.len()).max() {
        Some(coarsest) => {
            limits::within(coarsest, "levels after the first", MAX_LEVELS)?;
            (0..=coarsest).map(|level| level_of_groups(&asset, &groups, level)).collect()
        }
        None => levels_by_name(asset),
    }
}

/// Each shown node that has coarser levels, with the nodes that replace it.
fn groups(asset: &Asset) -> Vec<(usize, Vec<usize>)> {
    let is_shown = asset.subtree_mask(asset.scene().roots());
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
    let is_unwanted = asset.subtree_mask(&unwanted);
    let is_replacing = asset.subtree_mask(&replacing);
    let keep: Vec<_> = (0..is_unwanted.len()).map(|node| !is_unwanted[node] || is_replacing[node]).collect();
    let tops = if level == 0 { groups.iter().map(|group| group.0).collect() } else { replacing };
    subset(&unhide_level(asset, &asset.subtree_mask(&tops))?, &keep, &replacements)
}

/// Unhides a level whose meshes are all hidden. Artists hide the levels that they are not working on.
fn unhide_level(asset: &Asset, is_in_level: &[bool]) -> Result<Asset, Invalid> {
    let mut must_show = vec![false; is_in_level.len()];
    let is_wanted =
        |node: usize| asset.scene().nodes[node].mesh.is_some() && is_in_level[node] && !asset.is_helper(node);
    let hidden: Vec<_> =
        (0..must_show.len()).filter(|&node| asset.scene().nodes[node].visible == Some(false)).collect();
    let is_hidden = asset.subtree_mask(&hidden);
    if hidden.is_empty() || (0..must_show.len()).any(|node| is_wanted(node) && !is_hidden[node]) {
        return Ok(asset.clone());
    }
    let mut builder = AssetBuilder::from(asset);
    for &(node, parent) in asset.hierarchy().iter().rev() {
        if must_show[node] || is_wanted(node) {
            builder.scene.nodes[node].visible.take_if(|visible| !*visible);
            if let Some(parent) = parent {
                must_show[parent] = true;
            }
        }
    }
    builder.finish()
}

/// For each node, the level that its name or an ancestor's gives. A plain `Rock` beside `Rock_LOD1` is level 0.
fn level_numbers(asset: &Asset) -> Vec<Option<usize>> {
    let nodes = &asset.scene().nodes;
    let family = |node: usize| without_level(asset.node_name(node)).to_lowercase();
    let mut numbers: Vec<_> = (0..nodes.len()).map(|node| level_number(asset.node_name(node))).collect();
    let mut has_level_0 = foldhash::HashMap::default();
    for node in (0..nodes.len()).filter(|&node| numbers[node].is_some() && !asset.is_helper(node)) {
        *has_level_0.entry(family(node)).or_insert(false) |= numbers[node] == Some(0);
    }
    let mut inherited = vec![None; nodes.len()];
    for &(node, parent) in asset.hierarchy() {
        inherited[node] = numbers[node].or(parent.and_then(|parent| inherited[parent]));
        numbers[node] = inherited[node];
        if numbers[node].is_none() && has_level_0.get(&family(node)) == Some(&false) {
            numbers[node] = Some(0);
            // Children of a mesh do not inherit its implied level 0: a flag on a plain `Tower` is still wanted on
            // `Tower_LOD1`.
            inherited[node] = nodes[node].mesh.is_none().then_some(0);
        }
    }
    numbers
}

/// Splits an asset by nodes named `_LOD0`, `_LOD1` and so on.
fn levels_by_name(asset: Asset) -> Result<Vec<Asset>, Invalid> {
    let number_of = level_numbers(&asset);
    let placements = asset.placements().iter().chain(asset.hidden_placements());
    let numbers: std::collections::BTreeSet<_> = placements.filter_map(|placement| number_of[placement.node]).collect();
    if numbers.len() < 2 {
        return Ok(vec![asset]);
    }
    limits::within(numbers.len() - 1, "levels after the first", MAX_LEVELS)?;
    // As in Unity, a part with no node for a level is absent from it, and one with no number is in every level.
    let level = |number| {
        let is_in_level: Vec<_> = number_of.iter().map(|&node_level| node_level == Some(number)).collect();
        let is_kept = |node: usize| is_in_level[node] || number_of[node].is_none() || asset.is_helper(node);
        subset(&unhide_level(&asset, &is_in_level)?, &Vec::from_iter((0..is_in_level.len()).map(is_kept)), &[])
    };
    numbers.into_iter().map(level).collect()
}

/// A prop is known by its top node's name, less any level number.
fn prop_name(asset: &Asset, node: usize) -> String {
    without_level(asset.label(node))
}

/// The top-level nodes that draw something. Exporters wrap a scene in empty nodes, which are looked through.
pub(crate) fn prop_nodes(asset: &Asset) -> Vec<usize> {
    let nodes = &asset.scene().nodes;
    let draws = asset.drawing_nodes();
    let mut tops = asset.scene().roots();
    loop {
        match *tops.iter().copied().filter(|&node| draws[node]).collect::<Vec<_>>() {
            [only] if nodes[only].mesh.is_none() => tops = &nodes[only].children,
            ref found => return found.to_vec(),
        }
    }
}

pub fn props(asset: &Asset) -> Vec<String> {
    prop_nodes(asset).into_iter().map(|node| prop_name(asset, node)).collect()
}

/// One prop, with the collision shapes that are named after it.
pub fn prop(asset: &Asset, name: &str) -> Result<Asset, Invalid> {
    let nodes = 0..asset.scene().nodes.len();
    let mut tops: Vec<_> = nodes.clone().filter(|&node| prop_name(asset, node) == without_level(name)).collect();
    let drawn = asset.subtree_mask(&tops);
    if !asset.placements().iter().any(|placement| drawn[placement.node]) {
        return Err(invalid!("it has no node \"{name}\" that draws anything"));
    }
    let is_named_after = |helper: &str| {
        let by_ending = helper.strip_prefix(name).and_then(|rest| rest.strip_prefix(['-', '_', '$']));
        is_collision_of(helper, name)
            || helper.strip_prefix("SOCKET_").is_some_and(|rest| is_name_of(rest, name))
            || by_ending
                .is_some_and(|hint| !hint.trim_end_matches(|c: char| !c.is_alphabetic()).contains(['-', '_', '$']))
    };
    tops.extend(nodes.filter(|&node| asset.is_helper(node) && is_named_after(asset.node_name(node))));
    subset(asset, &asset.subtree_mask(&tops), &[])
}
