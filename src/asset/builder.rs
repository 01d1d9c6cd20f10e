//! An asset under construction. Readers and generators start from an empty one, and edits from a copy of an asset.

use glam::DVec3;
use lodscope_base::error::Invalid;
use lodscope_base::geometry::Aabb;

use super::{
    Animation, Asset, Image, Material, Mesh, Node, ObjectKind, Primitive, Sampler, Scene, Skin, Texture, TextureRef,
    remap, validate,
};

/// Nothing is checked until [`Self::finish`]. Each `add_` method returns the index of what it added.
#[derive(Debug, Clone, Default)]
pub struct AssetBuilder {
    pub scene: Scene,
    pub meshes: Vec<Mesh>,
}

impl From<&Asset> for AssetBuilder {
    fn from(asset: &Asset) -> Self {
        Self { scene: asset.scene().clone(), meshes: asset.meshes().to_vec() }
    }
}

impl AssetBuilder {
    /// Copies a level's material, texture, sampler or image, unless an equal one is here already. Returns its index
    /// here.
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

    /// With no parent, the node becomes a root of the shown scene.
    pub fn add_node(&mut self, parent: Option<usize>, node: Node) -> usize {
        let index = self.add_detached_node(node);
        let shown = self.scene.shown();
        match parent {
            Some(parent) => self.scene.nodes[parent].children.push(index),
            None => self.scene.root_sets[shown].nodes.push(index),
        }
        index
    }

    /// Adds a node that has no parent and belongs to no scene.
    pub fn add_detached_node(&mut self, node: Node) -> usize {
        push(&mut self.scene.nodes, node)
    }

    pub fn add_mesh(&mut self, mesh: Mesh) -> usize {
        push(&mut self.meshes, mesh)
    }

    /// Adds a mesh on a new root node. The primitives' positions are relative to `origin`.
    pub fn add_object(&mut self, name: &str, origin: DVec3, primitives: Vec<Primitive>) -> usize {
        let mesh = self.add_mesh(Mesh::new(name, primitives));
        self.add_node(None, Node { mesh: Some(mesh), ..Node::at(name, origin) })
    }

    pub fn add_material(&mut self, material: Material) -> usize {
        push(&mut self.scene.materials, material)
    }

    pub fn add_skin(&mut self, skin: Skin) -> usize {
        push(&mut self.scene.skins, skin)
    }

    pub fn add_animation(&mut self, animation: Animation) -> usize {
        push(&mut self.scene.animations, animation)
    }

    /// Reuses an image from the same source. An image with no label is labelled with its name.
    pub fn add_image(&mut self, mut image: Image) -> usize {
        let images = &mut self.scene.images;
        images.iter().position(|known| known.source == image.source).unwrap_or_else(|| {
            image.label = image.label.take().or_else(|| Some(image.name()));
            push(images, image)
        })
    }

    /// Reuses an equal image, sampler or texture. Returns a reference for a material.
    pub fn add_texture(&mut self, image: Image, sampler: Option<Sampler>) -> TextureRef {
        let texture = Texture {
            image: Some(self.add_image(image)),
            sampler: sampler.map(|sampler| intern(&mut self.scene.samplers, sampler)),
            ..Texture::default()
        };
        TextureRef::new(intern(&mut self.scene.textures, texture))
    }

    fn count(&self, kind: ObjectKind) -> usize {
        match kind {
            ObjectKind::Node => self.scene.nodes.len(),
            ObjectKind::Mesh => self.meshes.len(),
            ObjectKind::Skin => self.scene.skins.len(),
            ObjectKind::Camera => self.scene.cameras.len(),
            ObjectKind::Material => self.scene.materials.len(),
            ObjectKind::Texture => self.scene.textures.len(),
            ObjectKind::Sampler => self.scene.samplers.len(),
            ObjectKind::Image => self.scene.images.len(),
        }
    }

    /// Removes the objects of one kind for which `keep` is false, and every reference to them. The rest are renumbered.
    pub fn retain(&mut self, kind: ObjectKind, keep: &[bool]) {
        fn filter<T>(list: &mut Vec<T>, keep: &[bool]) {
            let mut keep = keep.iter();
            list.retain(|_| keep.next() == Some(&true));
        }
        let Self { scene, meshes } = self;
        match kind {
            ObjectKind::Node => filter(&mut scene.nodes, keep),
            ObjectKind::Mesh => filter(meshes, keep),
            ObjectKind::Skin => filter(&mut scene.skins, keep),
            ObjectKind::Camera => filter(&mut scene.cameras, keep),
            ObjectKind::Material => filter(&mut scene.materials, keep),
            ObjectKind::Texture => filter(&mut scene.textures, keep),
            ObjectKind::Sampler => filter(&mut scene.samplers, keep),
            ObjectKind::Image => filter(&mut scene.images, keep),
        }
        let mut next = 0..;
        let new_indices: Vec<_> = keep.iter().map(|&keep| if keep { next.next() } else { None }).collect();
        remap::all(scene, meshes, &mut |target_kind, index| {
            if target_kind == kind { *new_indices.get(index)? } else { Some(index) }
        });

        remap::remove_undrawn_bindings(scene);
        remap::remove_empty_animations(scene);
    }

    /// Exchanges the indices of two nodes.
    pub(crate) fn swap_nodes(&mut self, a: usize, b: usize) {
        self.scene.nodes.swap(a, b);
        let swapped = |node| [(a, b), (b, a)].into_iter().find(|pair| pair.0 == node).map_or(node, |pair| pair.1);
        remap::all(&mut self.scene, &mut self.meshes, &mut |kind, index| {
            Some(if kind == ObjectKind::Node { swapped(index) } else { index })
        });
    }

    /// Copies the subtrees of `tops`, whose nodes `is_below` marks, with their skins and channels. Returns the copies
    /// of `tops`.
    pub(crate) fn copy_trees(&mut self, tops: &[usize], is_below: &[bool]) -> Vec<usize> {
        let scene = &mut self.scene;
        let originals: Vec<_> = (0..is_below.len()).filter(|&node| is_below[node]).collect();
        let first_copy = scene.nodes.len();
        let copy_of = |node| originals.binary_search(&node).ok().map(|position| first_copy + position);
        let mut in_copy = |kind, index| Some(copy_of(index).filter(|_| kind == ObjectKind::Node).unwrap_or(index));
        for &node in &originals {
            let mut copy = scene.nodes[node].clone();
            remap::node(&mut copy, &mut in_copy);
            if let Some(index) = &mut copy.skin {
                let mut skin = scene.skins[*index].clone();
                remap::skin(&mut skin, &mut in_copy);
                *index = intern(&mut scene.skins, skin);
            }
            scene.nodes.push(copy);
        }
        for animation in &mut scene.animations {
            for mut channel in animation.channels.clone() {
                if let Some(copy) = channel.target.node().and_then(copy_of) {
                    channel.target.set_node(copy);
                    animation.channels.push(channel);
                }
            }
        }
        tops.iter().filter_map(|&top| copy_of(top)).collect()
    }

    /// Removes all objects of one kind, and every reference to them.
    pub(crate) fn clear(&mut self, kind: ObjectKind) {
        self.retain(kind, &[]);
    }

    /// Empties the meshes that no node and no extension uses. They keep their indices and their primitives' slots.
    pub(crate) fn clear_unused_geometry(&mut self) {
        let mut used: foldhash::HashSet<_> = self.scene.nodes.iter().filter_map(|node| node.mesh).collect();
        used.extend(remap::used_by_extensions(&self.scene, ObjectKind::Mesh));
        for (index, mesh) in self.meshes.iter_mut().enumerate() {
            if !used.contains(&index) {
                mesh.clear_geometry();
            }
        }
    }

    /// Removes the primitives that draw nothing, and the meshes that are left with none. Their nodes stay.
    pub fn remove_empty_geometry(&mut self) {
        for mesh in &mut self.meshes {
            mesh.primitives.retain(|primitive| !primitive.indices().is_empty());
        }
        let keep: Vec<_> = self.meshes.iter().map(|mesh| !mesh.primitives.is_empty()).collect();
        self.retain(ObjectKind::Mesh, &keep);
    }

    /// Removes the statements of MTL materials, and the images that only they use.
    pub fn remove_mtl(&mut self) {
        let keep = self.scene.images_needed_without_mtl();
        for material in &mut self.scene.materials {
            material.mtl = None;
        }
        self.retain(ObjectKind::Image, &keep);
    }

    /// Removes the materials that no primitive has, and then the textures, samplers and images that nothing refers to.
    pub fn remove_unused_materials(&mut self) {
        for kind in [ObjectKind::Material, ObjectKind::Texture, ObjectKind::Sampler, ObjectKind::Image] {
            let mut is_used = vec![false; self.count(kind)];
            if kind == ObjectKind::Material {
                for material in self.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(Primitive::all_materials)
                {
                    is_used.get_mut(material).into_iter().for_each(|is_used| *is_used = true);
                }
            } else {
                remap::all(&mut self.scene, &mut self.meshes, &mut |target_kind, index| {
                    is_used
                        .get_mut(index)
                        .filter(|_| target_kind == kind)
                        .into_iter()
                        .for_each(|is_used| *is_used = true);
                    Some(index)
                });
            }
            self.retain(kind, &is_used);
        }
        remap::remove_empty_animations(&mut self.scene);
    }

    /// Makes the declared material and texture extensions match those that the materials and textures use.
    pub fn declare_material_extensions(&mut self) {
        let Scene { materials, textures, passthrough, extensions_used, extensions_required, .. } = &mut self.scene;
        let holders = materials
            .iter()
            .map(|material| &material.passthrough)
            .chain(textures.iter().map(|texture| &texture.passthrough));
        let present: Vec<_> =
            holders.flat_map(|holder| holder.extensions().into_iter().flatten()).map(|(name, _)| name).collect();
        let is_stale = |name: &String| {
            (name.contains("_materials_") || name.contains("_texture_"))
                && !present.contains(&name)
                && passthrough.extension(name).is_none()
        };
        extensions_used.retain(|name| !is_stale(name));
        extensions_required.retain(|name| !is_stale(name));
        for name in &present {
            intern(extensions_used, (*name).clone());
        }
    }

    /// Validates the asset. An out-of-range reference is an error if drawing needs it, and is removed otherwise.
    pub fn finish(mut self) -> Result<Asset, Invalid> {
        validate::references(&self.scene, &self.meshes)?;
        validate::numbers(&self.scene, &self.meshes)?;
        self.remove_dangling_references();
        let asset = Asset::new(self.scene, self.meshes)?;
        unshare_helper_meshes(asset)
    }

    fn remove_dangling_references(&mut self) {
        let counts = ObjectKind::ALL.map(|kind| (kind, self.count(kind)));
        let exists = |kind, index| counts.iter().any(|&(counted_kind, count)| counted_kind == kind && index < count);
        remap::all(&mut self.scene, &mut self.meshes, &mut |kind, index| exists(kind, index).then_some(index));
    }
}

/// Gives a collision shape or a hidden node a copy of any mesh that it shares with a drawn node. The copy stays whole
/// when the drawn mesh is simplified.
fn unshare_helper_meshes(asset: Asset) -> Result<Asset, Invalid> {
    let mut is_drawn = vec![false; asset.meshes().len()];
    for placement in asset.placements() {
        is_drawn[placement.mesh] = true;
    }
    let helpers =
        asset.helper_placements().iter().chain(asset.hidden_placements()).filter(|helper| helper.is_first_instance());
    let sharing: Vec<_> = helpers.filter(|helper| is_drawn[helper.mesh]).collect();
    if sharing.is_empty() {
        return Ok(asset);
    }
    let mut builder = AssetBuilder::from(&asset);
    for helper in sharing {
        builder.scene.nodes[helper.node].mesh = Some(builder.add_mesh(asset.meshes()[helper.mesh].clone()));
    }
    Asset::new(builder.scene, builder.meshes)
}

fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}

/// The index of an equal item, which is added if there is none.
pub(super) fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| push(list, item))
}

/// An origin for 64-bit positions, so that 32-bit offsets from it keep their detail. Zero unless `bounds` lie far out.
pub fn origin_for(bounds: Aabb) -> DVec3 {
    let size = bounds.diagonal();
    if !size.is_normal() || bounds.center().length() < 8.0 * size {
        return DVec3::ZERO;
    }
    // A round number that 32 bits hold exactly, since engines read a node's translation into those.
    let step = size.log2().floor().exp2();
    ((bounds.center() / step).round() * step).as_vec3().as_dvec3()
}

/// Like [`intern`], but prefers the index `preferred` if the item there is equal.
fn intern_at<T: PartialEq>(list: &mut Vec<T>, item: T, preferred: usize) -> usize {
    if list.get(preferred) == Some(&item) { preferred } else { intern(list, item) }
}
