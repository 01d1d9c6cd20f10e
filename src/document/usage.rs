//! What each level draws through the source's nodes and materials, which is what game code can reach.

use lodscope_asset::twins::twins;
use lodscope_asset::{Asset, TextureMap};
use lodscope_bake::Level;

/// The triangles that a level draws through one node or material.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Drawn {
    Triangles(usize),
    /// No triangles, because the faces were moved to a merged node or a baked material.
    Elsewhere,
}

/// What one level draws through each of the source's nodes and materials.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Usage {
    /// One for each of the source's nodes, counting its descendants too.
    pub nodes: Vec<Drawn>,
    pub materials: Vec<Drawn>,
}

/// The source material that matches one of a level's, if any. A baked level renumbers the materials that it keeps.
fn source_material(source: &Asset, level: &Asset, material: usize) -> Option<usize> {
    let identity = |asset: &Asset, index: usize| {
        let resolved = asset.resolved_materials().get(index)?;
        let key = |map: &TextureMap| asset.scene().images[map.sampled.image].key();
        Some((
            asset.scene().materials[index].name.clone(),
            resolved.base_color,
            Vec::from_iter(resolved.maps().map(key)),
        ))
    };
    let wanted = identity(level, material);
    [material].into_iter().chain(0..source.scene().materials.len()).find(|&index| identity(source, index) == wanted)
}

impl Usage {
    /// Pass no level for the source's usage.
    pub fn new(source: &Asset, level: Option<&Level>) -> Self {
        let asset = level.map_or(source, |level| &level.asset);
        let twins = twins(asset, source);
        let materials =
            Vec::from_iter((0..asset.scene().materials.len()).map(|material| source_material(source, asset, material)));
        let mut by_node = vec![0; source.scene().nodes.len()];
        let mut by_material = vec![0; source.scene().materials.len()];
        let mut is_merged = level.is_some_and(|level| level.cuts.merge_skinned);
        let mut is_baked = false;
        for (placement, primitive) in asset.placed_primitives() {
            let triangles = primitive.faces().len();
            match twins[placement.node] {
                Some(node) => by_node[node] += triangles,
                None => is_merged = true,
            }
            match primitive.material().map(|material| materials[material]) {
                Some(Some(material)) => by_material[material] += triangles,
                Some(None) => is_baked = true,
                None => {}
            }
        }
        for &(node, parent) in source.hierarchy().iter().rev() {
            if let Some(parent) = parent {
                by_node[parent] += by_node[node];
            }
        }
        let is_named = |&node: &usize| level.is_some_and(|level| level.cuts.drop_parts.contains(source.label(node)));
        let is_dropped = source.subtree_mask(&Vec::from_iter((0..by_node.len()).filter(is_named)));
        let drawn = |count: usize, is_elsewhere: bool| {
            if count == 0 && is_elsewhere { Drawn::Elsewhere } else { Drawn::Triangles(count) }
        };
        Self {
            nodes: by_node
                .into_iter()
                .zip(is_dropped)
                .map(|(count, is_dropped)| drawn(count, is_merged && !is_dropped))
                .collect(),
            materials: by_material.into_iter().map(|count| drawn(count, is_baked)).collect(),
        }
    }
}
