//! Walks a scene's nodes.

use lodscope_base::error::{Invalid, ensure};

use super::{Mesh, Node, Scene};

/// One drawn copy of a mesh.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    pub node: usize,
    pub mesh: usize,
    /// An index into the node's `instances`.
    pub instance: Option<usize>,
}

impl Placement {
    /// True for exactly one placement of each node.
    pub(crate) fn is_first_instance(&self) -> bool {
        self.instance.unwrap_or(0) == 0
    }
}

/// Every node with its parent, depth first. Not recursive, since a hierarchy can be deeper than the call stack.
pub(crate) fn parents_first(nodes: &[Node]) -> Result<Vec<(usize, Option<usize>)>, Invalid> {
    let mut has_parent = vec![false; nodes.len()];
    for &child in nodes.iter().flat_map(|node| &node.children) {
        ensure!(!has_parent[child], "node {child} has more than one parent");
        has_parent[child] = true;
    }
    let mut stack: Vec<_> = (0..nodes.len()).rev().filter(|&node| !has_parent[node]).map(|node| (node, None)).collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some((node, parent)) = stack.pop() {
        order.push((node, parent));
        stack.extend(nodes[node].children.iter().rev().map(|&child| (child, Some(node))));
    }
    ensure!(order.len() == nodes.len(), "its nodes form a cycle: one is its own ancestor");
    Ok(order)
}

pub(crate) fn placements(scene: &Scene, order: &[(usize, Option<usize>)]) -> Vec<Placement> {
    let shown = subtree_mask(order, scene.roots());
    let mut placements = Vec::new();
    for &(node, _) in order {
        if let Some(mesh) = scene.nodes[node].mesh.filter(|_| shown[node]) {
            match scene.nodes[node].instances.len() {
                0 => placements.push(Placement { node, mesh, instance: None }),
                count => placements.extend((0..count).map(|index| Placement { node, mesh, instance: Some(index) })),
            }
        }
    }
    placements
}

pub(crate) fn subtree_mask(order: &[(usize, Option<usize>)], tops: &[usize]) -> Vec<bool> {
    let mut is_below = vec![false; order.len()];
    for &top in tops {
        is_below[top] = true;
    }
    for &(node, parent) in order {
        is_below[node] |= parent.is_some_and(|parent| is_below[parent]);
    }
    is_below
}

pub(crate) fn node_names(nodes: &[Node], meshes: &[Mesh]) -> Vec<String> {
    let name = |(index, node): (usize, &Node)| {
        node.name.clone().or_else(|| meshes[node.mesh?].name.clone()).unwrap_or_else(|| format!("node {index}"))
    };
    nodes.iter().enumerate().map(name).collect()
}

pub(crate) fn material_names(scene: &Scene) -> Vec<String> {
    let given = scene.materials.iter().map(|material| material.name.clone().filter(|name| !name.is_empty()));
    given.enumerate().map(|(index, name)| name.unwrap_or_else(|| format!("Material {index}"))).collect()
}

/// Numbers repeated names: `Rock`, `Rock (2)`.
pub(crate) fn labels(names: &[String]) -> Vec<String> {
    let mut seen = foldhash::HashMap::default();
    let label = |name| match seen.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => String::clone(name),
        count => format!("{name} ({count})"),
    };
    names.iter().map(label).collect()
}
