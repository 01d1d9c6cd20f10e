//! Checks a scene's references, and walks its nodes.

use super::{Material, Mesh, Node, Placement, Primitive, Scene};
use crate::error::{Invalid, ensure};

pub fn check_references(scene: &Scene, meshes: &[Mesh]) -> Result<(), Invalid> {
    fn check(kind: &str, indices: impl IntoIterator<Item = usize>, count: usize) -> Result<(), Invalid> {
        match indices.into_iter().find(|&index| index >= count) {
            Some(index) => Err(Invalid(format!("{kind} {index} is out of range: there are {count}"))),
            None => Ok(()),
        }
    }
    let nodes = &scene.nodes;
    let children = nodes.iter().flat_map(|node| &node.children);
    let joints = scene.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.node);
    let animated = scene.animations.iter().flat_map(|animation| &animation.channels).map(|channel| channel.node);
    check("node", children.chain(&scene.roots).copied().chain(joints).chain(animated), nodes.len())?;
    check("mesh", nodes.iter().filter_map(|node| node.mesh), meshes.len())?;
    check("skin", nodes.iter().filter_map(|node| node.skin), scene.skins.len())?;
    let primitives = meshes.iter().flat_map(|mesh| &mesh.primitives);
    check("material", primitives.filter_map(Primitive::material), scene.materials.len())?;
    check("image", scene.materials.iter().flat_map(Material::maps).map(|map| map.sampled.image), scene.images.len())?;
    for (mesh, skin) in nodes.iter().filter_map(|node| node.mesh.zip(node.skin)) {
        for (joints, weights) in meshes[mesh].primitives.iter().flat_map(Primitive::influences) {
            let used = joints.values.iter().zip(&weights.values).filter(|(_, weight)| **weight != 0.0);
            check("joint", used.map(|(&joint, _)| joint as usize), scene.skins[skin].joints.len())?;
        }
    }
    Ok(())
}

/// Depth first, with a stack of its own: a hierarchy can be deeper than the call stack.
pub fn parents_first(nodes: &[Node]) -> Result<Vec<(usize, Option<usize>)>, Invalid> {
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

pub fn placements(scene: &Scene, order: &[(usize, Option<usize>)]) -> Vec<Placement> {
    let shown = below(order, &scene.roots);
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

pub fn below(order: &[(usize, Option<usize>)], tops: &[usize]) -> Vec<bool> {
    let mut is_below = vec![false; order.len()];
    tops.iter().for_each(|&top| is_below[top] = true);
    for &(node, parent) in order {
        is_below[node] |= parent.is_some_and(|parent| is_below[parent]);
    }
    is_below
}

pub fn labels(nodes: &[Node]) -> Vec<String> {
    let mut seen = foldhash::HashMap::default();
    let label = |name| match seen.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => String::clone(name),
        count => format!("{name} ({count})"),
    };
    nodes.iter().map(|node| &node.name).map(label).collect()
}
