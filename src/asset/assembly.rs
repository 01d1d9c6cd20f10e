//! Combines several assets into one.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use glam::{DAffine3, DVec3};
use lodscope_base::error::Invalid;

use super::join::flattened;
use super::{Asset, AssetBuilder, Node, Transform, remap};

/// Merges the placed assets, in their rest poses, into one mesh on one node. Positions are relative to `origin`.
pub fn assembled<'a>(
    parts: impl IntoIterator<Item = (&'a Asset, DAffine3)>,
    name: &str,
    origin: DVec3,
) -> Result<Asset, Invalid> {
    flattened(&placed(parts, name)?, name, origin)
}

/// The placed assets in their rest poses, each on a node. The copies of an asset share one mesh.
pub fn placed<'a>(parts: impl IntoIterator<Item = (&'a Asset, DAffine3)>, name: &str) -> Result<Asset, Invalid> {
    let mut builder = AssetBuilder::default();
    let mut meshes = HashMap::default();
    for (asset, world_from_asset) in parts {
        let address = std::ptr::from_ref(asset);
        if let Entry::Vacant(unknown) = meshes.entry(address) {
            let center = asset.bounds().1.center;
            let flat = flattened(asset, name, center)?;
            let mut mesh = flat.meshes()[0].clone();
            for primitive in &mut mesh.primitives {
                primitive.passthrough_mut().clear_extensions();
                remap::primitive(primitive, &mut |kind, index| builder.import(&flat, kind, index));
            }
            unknown.insert((builder.add_mesh(mesh), center));
        }
        let (mesh, center) = meshes[&address];
        let rest = Transform::Matrix(world_from_asset * DAffine3::from_translation(center));
        builder.add_node(None, Node { mesh: Some(mesh), rest, ..Node::default() });
    }
    builder.declare_material_extensions();
    builder.finish()
}
