//! How large an asset may be. Each limit is checked before anything of that size is made.

use lodscope_base::error::{Invalid, ensure};
use lodscope_base::human::count;

use super::hierarchy::subtree_mask;
use super::{Mesh, Primitive, Scene};

/// Triangles are counted with instances expanded, as they are measured and drawn.
pub const MAX_TRIANGLES: usize = 50_000_000;
/// Levels in a chain, not counting the source.
pub const MAX_LEVELS: usize = 12;
/// Primitives, counted at all their nodes and instances.
pub(crate) const MAX_INSTANCES: usize = 1_000_000;
pub(crate) const MAX_NODE_DEPTH: usize = 1024;
/// Numbers in the keys of all animations together.
pub const MAX_KEY_NUMBERS: usize = 100_000_000;
/// Squares of squares of lengths must fit a 64-bit float, and lengths a 32-bit one.
pub(crate) const MAX_COORDINATE: f64 = 1e18;

/// Fails if `found` is over `limit`. `what` is a plural noun for the message.
pub fn within(found: usize, what: &str, limit: usize) -> Result<(), Invalid> {
    ensure!(found <= limit, "it has {} {what}, and the limit is {}", count(found), count(limit));
    Ok(())
}

/// `order` lists every node with its parent, parents first.
pub(super) fn check(scene: &Scene, meshes: &[Mesh], order: &[(usize, Option<usize>)]) -> Result<(), Invalid> {
    within(scene.nodes.iter().map(|node| node.instances.len()).sum(), "instances", MAX_INSTANCES)?;
    let mut depths = vec![0; order.len()];
    for &(node, parent) in order {
        depths[node] = parent.map_or(1, |parent| depths[parent] + 1);
    }
    within(depths.into_iter().max().unwrap_or(0), "nodes one below another", MAX_NODE_DEPTH)?;

    let is_shown = subtree_mask(order, scene.roots());
    let total = |size: fn(&Primitive) -> usize| {
        let sizes: Vec<usize> = meshes.iter().map(|mesh| mesh.primitives.iter().map(size).sum()).collect();
        let shown = scene.nodes.iter().zip(&is_shown).filter(|(_, is_shown)| **is_shown);
        let placed = shown.filter_map(|(node, _)| Some(sizes[node.mesh?].saturating_mul(node.instances.len().max(1))));
        placed.fold(0, usize::saturating_add)
    };
    within(total(|_| 1), "instances of primitives", MAX_INSTANCES)?;
    // A point or a line costs about what a triangle does.
    within(total(|primitive| primitive.indices().len() / primitive.topology().corners()), "triangles", MAX_TRIANGLES)?;
    within(total(Primitive::vertex_count), "vertices", 3 * MAX_TRIANGLES)
}
