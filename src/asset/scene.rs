//! Everything about an asset but its meshes, which are all that a reduced level changes.

use std::sync::Arc;

use super::{Animation, Camera, Image, Material, Node, Passthrough, Sampler, Skin, Texture, Transform};

/// Godot's extension that promises one scene, whose only root is node 0, with no transform.
pub const SINGLE_ROOT: &str = "GODOT_single_root";

#[derive(Debug, Clone, PartialEq)]
pub struct Scene {
    pub nodes: Vec<Node>,
    /// A file may hold several scenes, which share its nodes.
    pub root_sets: Vec<RootSet>,
    /// The root set that is shown. If the source names none, it is the first.
    pub default_root_set: Option<usize>,
    pub skins: Vec<Skin>,
    pub cameras: Vec<Camera>,
    pub animations: Vec<Animation>,
    pub materials: Vec<Material>,
    pub textures: Vec<Texture>,
    pub samplers: Vec<Sampler>,
    pub images: Vec<Image>,
    /// The bytes that the document's extensions refer to as buffer views, such as the columns of property tables.
    pub extension_views: Vec<Arc<[u8]>>,
    /// The extensions that the source declares. A writer adds those that the typed fields need.
    pub extensions_used: Vec<String>,
    pub extensions_required: Vec<String>,
    /// The source's copyright and other notes about itself.
    pub metadata: Passthrough,
    pub passthrough: Passthrough,
}

/// The top-level nodes of one of a file's scenes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RootSet {
    pub name: Option<String>,
    pub nodes: Vec<usize>,
    pub passthrough: Passthrough,
}

impl Default for Scene {
    /// A scene with one empty root set.
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            root_sets: vec![RootSet::default()],
            default_root_set: Some(0),
            skins: Vec::new(),
            cameras: Vec::new(),
            animations: Vec::new(),
            materials: Vec::new(),
            textures: Vec::new(),
            samplers: Vec::new(),
            images: Vec::new(),
            extension_views: Vec::new(),
            extensions_used: Vec::new(),
            extensions_required: Vec::new(),
            metadata: Passthrough::default(),
            passthrough: Passthrough::default(),
        }
    }
}

impl Scene {
    /// The index of the root set that is shown.
    pub(crate) fn shown(&self) -> usize {
        self.default_root_set.unwrap_or(0)
    }

    /// The top-level nodes of what is shown.
    pub fn roots(&self) -> &[usize] {
        &self.root_sets[self.shown()].nodes
    }

    /// Whether the scene declares [`SINGLE_ROOT`], and keeps that promise.
    pub fn has_single_root(&self) -> bool {
        self.extensions_used.iter().any(|name| name == SINGLE_ROOT)
            && matches!(&self.root_sets[..], [only] if only.nodes == [0])
            && self.nodes[0].rest.affine() == Transform::default().affine()
    }

    /// Declares an extension as both used and required.
    pub fn require_extension(&mut self, name: &str) {
        for list in [&mut self.extensions_used, &mut self.extensions_required] {
            if !list.iter().any(|known| known == name) {
                list.push(name.to_owned());
            }
        }
    }

    /// Removes the document's extensions that `is_unwanted` names, and their declarations.
    pub(crate) fn remove_extensions(&mut self, is_unwanted: impl Fn(&str) -> bool) {
        self.extensions_used.retain(|name| !is_unwanted(name));
        self.extensions_required.retain(|name| !is_unwanted(name));
        let names: Vec<_> = self.passthrough.extensions().into_iter().flatten().map(|(name, _)| name.clone()).collect();
        for name in names.iter().filter(|name| is_unwanted(name)) {
            self.passthrough.take_extension(name);
        }
    }

    /// An animation with no name is called by its index.
    pub fn animation_name(&self, index: usize) -> String {
        self.animations[index].name.clone().unwrap_or_else(|| format!("animation {index}"))
    }

    pub fn has_mtl(&self) -> bool {
        self.materials.iter().any(|material| material.mtl.is_some())
    }

    /// For each image, false if it came with an MTL file and no texture uses it. Other sources keep all their images,
    /// since an unknown extension may refer to any of them.
    pub fn images_needed_without_mtl(&self) -> Vec<bool> {
        let mut is_needed = vec![!self.has_mtl(); self.images.len()];
        for image in self.textures.iter().filter_map(|texture| texture.image) {
            is_needed[image] = true;
        }
        is_needed
    }
}
