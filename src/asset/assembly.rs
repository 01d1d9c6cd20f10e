//! Puts several assets together in one.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use glam::{DAffine3, DVec3};

use super::builder::intern;
use super::join::flattened;
use super::{Asset, AssetBuilder, Node, ObjectKind, Transform, remap};
use crate::base::error::Invalid;

/// Like [`intern`], but of several equal items it takes the one at `preferred`.
fn intern_at<T: PartialEq>(list: &mut Vec<T>, item: T, preferred: usize) -> usize {
    if list.get(preferred) == Some(&item) { preferred } else { intern(list, item) }
}

impl AssetBuilder {
    /// The index here of a level's material, texture, sampler or image, which is copied unless an equal one is here.
    pub(super) fn import(&mut self, level: &Asset, kind: ObjectKind, index: usize) -> Option<usize> {
        let from = level.scene();
        match kind {
            ObjectKind::Material => {
                let mut material = from.materials[index].clone();
                material.mtl = None;
                remap::material(&mut material, &mut |kind, index| self.import(level, kind, index));
                Some(intern_at(&mut self.scene.materials, material, index))
            }
            ObjectKind::Texture => {
                let mut texture = from.textures[index].clone();
                remap::texture(&mut texture, &mut |kind, index| self.import(level, kind, index));
                Some(intern_at(&mut self.scene.textures, texture, index))
            }
            ObjectKind::Sampler => Some(intern_at(&mut self.scene.samplers, from.samplers[index].clone(), index)),
            ObjectKind::Image => {
                let image = &from.images[index];
                let images = &self.scene.images;
                let is_same = |&known: &usize| images.get(known).is_some_and(|known| known.key() == image.key());
                let known = [index].into_iter().chain(0..images.len()).find(is_same);
                Some(known.unwrap_or_else(|| self.add_image(image.clone())))
            }
            ObjectKind::Node | ObjectKind::Mesh | ObjectKind::Skin | ObjectKind::Camera => None,
        }
    }
}

/// One mesh on one node, with each asset in its rest pose at its place. Positions are relative to `origin`.
pub(crate) fn assembled<'a>(
    parts: impl IntoIterator<Item = (&'a Asset, DAffine3)>,
    name: &str,
    origin: DVec3,
) -> Result<Asset, Invalid> {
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
    flattened(&builder.finish()?, name, origin)
}
