//! Which of a file's nodes are hidden.

use foldhash::HashSet;

use crate::asset::split_lod_suffix;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    Shown,
    /// With all that is below it.
    Hidden,
    /// Something below it is shown.
    HiddenAlone,
}

fn is_on(node: &ufbx::Node, property: &str) -> bool {
    ufbx::find_prop(&node.element.props, property).is_none_or(|found| found.value_vec4.x != 0.0)
}

/// What a node and its other levels of detail have in common, if it is one.
fn family(node: &ufbx::Node) -> Option<(Option<u32>, &str)> {
    let group = node.parent.as_deref().filter(|parent| parent.attrib_type == ufbx::ElementType::LodGroup);
    let (stem, level) = split_lod_suffix(&node.element.name);
    match group {
        Some(group) => Some((Some(group.element.typed_id), "")),
        None => level.map(|_| (None, stem)),
    }
}

/// For each of ufbx's nodes. `Visibility` passes to the children that inherit it, and `Show` to none.
pub(crate) fn of_nodes(scene: &ufbx::Scene) -> Vec<Visibility> {
    let index = |node: &ufbx::Node| node.element.typed_id as usize;
    // Artists hide all the levels but the one that they look at, which does not make the others empty.
    let shown = scene.nodes.iter().filter(|node| is_on(node, "Visibility") && is_on(node, "Show"));
    let shown_stems: HashSet<_> =
        shown.map(|node| family(node).unwrap_or((None, split_lod_suffix(&node.element.name).0))).collect();
    let mut passes_on_hiding = vec![false; scene.nodes.len()];
    let mut all = vec![Visibility::Shown; scene.nodes.len()];
    for node in &scene.nodes {
        let is_level_in_use = family(node).is_some_and(|own| shown_stems.contains(&own));
        let is_off = |property| !is_level_in_use && !is_on(node, property);
        let inherits = node.parent.as_deref().is_some_and(|parent| passes_on_hiding[index(parent)]);
        passes_on_hiding[index(node)] = is_off("Visibility") || (inherits && is_on(node, "Visibility Inheritance"));
        if passes_on_hiding[index(node)] || is_off("Show") {
            all[index(node)] = Visibility::Hidden;
        }
    }
    // ufbx lists parents first.
    for node in scene.nodes.as_ref().iter().rev() {
        if let Some(parent) = node.parent.as_deref().map(index)
            && all[parent] == Visibility::Hidden
            && all[index(node)] != Visibility::Hidden
        {
            all[parent] = Visibility::HiddenAlone;
        }
    }
    all
}
