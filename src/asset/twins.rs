//! Matches a level's nodes to its source's. A hand-made level has a hierarchy of its own.

use glam::DAffine3;

use super::{Asset, without_level};

/// For each of a level's nodes, its twin: the source's node of the same name, ignoring level numbers.
pub fn twins(level: &Asset, source: &Asset) -> Vec<Option<usize>> {
    let source_nodes = 0..source.scene().nodes.len();
    let by_name: foldhash::HashMap<_, _> =
        source_nodes.clone().map(|node| (without_level(source.node_name(node)), node)).collect();
    let twin = |node: usize| {
        let name = level.node_name(node);
        // A generated level keeps the source's node indices, which tell apart nodes that share a name.
        if source_nodes.contains(&node) && source.node_name(node) == name {
            Some(node)
        } else {
            by_name.get(&without_level(name)).copied()
        }
    };
    (0..level.scene().nodes.len()).map(twin).collect()
}

/// For each of a level's nodes, the source's node that it moves with: its twin, or else that of its nearest ancestor.
pub fn holders(level: &Asset, source: &Asset) -> Vec<usize> {
    let twins = twins(level, source);
    let root = source.scene().roots().first().copied().unwrap_or(0);
    let is_shown = source.subtree_mask(source.scene().roots());
    let mut holders = vec![root; twins.len()];
    for &(node, parent) in level.hierarchy() {
        holders[node] =
            twins[node].filter(|&twin| is_shown[twin]).or(parent.map(|parent| holders[parent])).unwrap_or(root);
    }
    holders
}

/// The transform from a level's `node` to the source's `holder`, at rest.
pub fn holder_from_node(level: &Asset, node: usize, source: &Asset, holder: usize) -> DAffine3 {
    let asset_from_node = level.rest_pose().asset_from_node(node);
    let asset_from_holder = source.rest_pose().asset_from_node(holder);
    let offset = asset_from_holder.inverse() * asset_from_node;
    let differs = !asset_from_node.abs_diff_eq(asset_from_holder, 1e-9);
    if differs && offset.is_finite() { offset } else { DAffine3::IDENTITY }
}
