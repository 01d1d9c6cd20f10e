//! Which nodes a player sees.

use super::hierarchy::subtree_mask;
use super::names::{HelperScope, helper_scope};
use super::{ChannelTarget, ObjectKind, Placement, Scene};

/// Only a drawn node is measured and simplified. The others pass into every level as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Drawn,
    /// A collision shape, a socket or the like, by its name.
    Helper,
    /// The node or an ancestor is marked as invisible, and no clip shows it.
    Hidden,
}

pub(super) fn roles(
    scene: &Scene,
    order: &[(usize, Option<usize>)],
    names: &[String],
    placements: &[Placement],
) -> Vec<Role> {
    let nodes = 0..names.len();
    let scopes: Vec<_> = names.iter().map(|name| helper_scope(name)).collect();
    let helper_trees: Vec<_> = nodes.clone().filter(|&node| scopes[node] == Some(HelperScope::Subtree)).collect();
    let is_in_helper_tree = subtree_mask(order, &helper_trees);
    let is_hidden = subtree_mask(order, &always_hidden(scene));
    let role = |node: usize| {
        if is_in_helper_tree[node] || scopes[node].is_some() {
            Role::Helper
        } else if is_hidden[node] {
            Role::Hidden
        } else {
            Role::Drawn
        }
    };
    let mut roles: Vec<_> = nodes.map(role).collect();
    // If nothing else is drawn, the hidden meshes or else the collision shapes are what is to be simplified.
    for stand_in in [Role::Hidden, Role::Helper] {
        if placements.iter().all(|placement| roles[placement.node] != Role::Drawn) {
            for role in roles.iter_mut().filter(|role| **role == stand_in) {
                *role = Role::Drawn;
            }
        }
    }
    roles
}

fn always_hidden(scene: &Scene) -> Vec<usize> {
    let mut is_hidden: Vec<_> = scene.nodes.iter().map(|node| node.visible == Some(false)).collect();
    for channel in scene.animations.iter().flat_map(|animation| &animation.channels) {
        if let ChannelTarget::Pointer { object: Some((ObjectKind::Node, node)), path } = &channel.target
            && path.ends_with("/visible")
        {
            let values = &channel.keys.values;
            is_hidden[*node] &= (0..values.rows()).all(|key| values.row(key).iter().all(|&shown| shown == 0.0));
        }
    }
    (0..is_hidden.len()).filter(|&node| is_hidden[node]).collect()
}
