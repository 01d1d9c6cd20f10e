//! Which of a file's nodes are hidden.

use foldhash::HashSet;
use lodscope_asset::without_level;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Shown,
    /// Hidden, with all its descendants.
    Hidden,
    /// Hidden only because its parent is.
    Inherited,
    /// Hidden, while some descendant is shown.
    HiddenAlone,
}

fn is_on(node: &ufbx::Node, property: &str) -> bool {
    ufbx::find_prop(&node.element.props, property).is_none_or(|found| found.value_vec4.x != 0.0)
}

/// For each node, whether it belongs to a set of LODs of which some level is shown. Artists hide all but the level that
/// they are looking at, so the others must not be read as hidden.
fn levels_in_use(scene: &ufbx::Scene) -> Vec<bool> {
    let group = |node: &ufbx::Node| {
        let parent = node.parent.as_deref().filter(|parent| parent.attrib_type == ufbx::ElementType::LodGroup);
        parent.map(|parent| parent.element.typed_id)
    };
    let family = |node: &ufbx::Node| group(node).ok_or_else(|| without_level(&node.element.name));
    let has_number = |node: &ufbx::Node| without_level(&node.element.name) != *node.element.name;
    let nodes = || scene.nodes.iter().map(|node| -> &ufbx::Node { node });
    let of_levels: HashSet<_> = nodes().filter(|node| group(node).is_some() || has_number(node)).map(family).collect();
    let shown: HashSet<_> =
        nodes().filter(|node| is_on(node, "Visibility") && is_on(node, "Show")).map(family).collect();
    nodes().map(family).map(|node_family| of_levels.contains(&node_family) && shown.contains(&node_family)).collect()
}

/// The visibility of each of ufbx's nodes. `Visibility` passes to the children that inherit it, and `Show` never does.
pub(crate) fn of_nodes(scene: &ufbx::Scene) -> Vec<Visibility> {
    let index = |node: &ufbx::Node| node.element.typed_id as usize;
    let levels_in_use = levels_in_use(scene);
    let is_off = |node: &ufbx::Node, property| !levels_in_use[index(node)] && !is_on(node, property);
    let mut passes_on_hiding = vec![false; scene.nodes.len()];
    let mut all = vec![Visibility::Shown; scene.nodes.len()];
    for node in &scene.nodes {
        let inherits = node.parent.as_deref().is_some_and(|parent| passes_on_hiding[index(parent)]);
        passes_on_hiding[index(node)] =
            is_off(node, "Visibility") || (inherits && is_on(node, "Visibility Inheritance"));
        if passes_on_hiding[index(node)] || is_off(node, "Show") {
            all[index(node)] = Visibility::Hidden;
        }
    }
    // Children first: ufbx lists parents first.
    for node in scene.nodes.as_ref().iter().rev() {
        if let Some(parent) = node.parent.as_deref().map(index)
            && all[parent] == Visibility::Hidden
            && all[index(node)] != Visibility::Hidden
        {
            all[parent] = Visibility::HiddenAlone;
        }
    }
    for node in scene.nodes.iter().filter(|node| !is_off(node, "Visibility") && !is_off(node, "Show")) {
        let is_hidden = |node: &ufbx::Node| matches!(all[index(node)], Visibility::Hidden | Visibility::Inherited);
        if node.parent.as_deref().is_some_and(is_hidden) {
            all[index(node)] = Visibility::Inherited;
        }
    }
    all
}
