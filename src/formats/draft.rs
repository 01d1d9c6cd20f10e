//! An asset on its way in. Every reader describes its scene as a glTF document, so one writer serves them all.

use glam::DVec3;
use image::ImageFormat;
use serde_json::{Value, json};

use super::{gltf, images};
use crate::asset::{Array, Asset, Carried, Image, Mesh, Primitive};
use crate::error::Invalid;
use crate::geometry::Aabb;

pub struct Draft {
    pub(super) carried: Carried,
    /// One for each of the document's meshes.
    pub(super) meshes: Vec<Mesh>,
    /// One for each of the document's images, then any that only an MTL file uses.
    pub(super) images: Vec<Image>,
    pub(super) stray_vertices: usize,
}

impl Default for Draft {
    fn default() -> Self {
        let gltf = json!({ "asset": { "version": "2.0" }, "scene": 0, "scenes": [{}] });
        Self {
            carried: Carried { gltf, ..Carried::default() },
            meshes: Vec::new(),
            images: Vec::new(),
            stray_vertices: 0,
        }
    }
}

impl Draft {
    /// Appends to one of the document's top-level lists, and returns the index.
    pub fn add(&mut self, list: &str, item: Value) -> usize {
        gltf::push(&mut self.carried.gltf[list], item)
    }

    /// With no parent, the node is a root of the scene.
    pub fn add_node(&mut self, parent: Option<usize>, node: Value) -> usize {
        let index = self.add("nodes", node);
        let siblings = match parent {
            Some(parent) => &mut self.carried.gltf["nodes"][parent]["children"],
            None => &mut self.carried.gltf["scenes"][0]["nodes"],
        };
        gltf::push(siblings, index.into());
        index
    }

    pub fn add_mesh(&mut self, name: &str, primitives: Vec<Primitive>) -> usize {
        let described =
            |primitive: &Primitive| primitive.material().map_or(json!({}), |index| json!({ "material": index }));
        let index = self
            .add("meshes", json!({ "name": name, "primitives": Value::from_iter(primitives.iter().map(described)) }));
        self.meshes.push(Mesh { primitives });
        index
    }

    /// Returns the index by which the document names it as an accessor.
    pub fn add_array(&mut self, array: Array) -> usize {
        self.carried.arrays.push(array);
        self.carried.arrays.len() - 1
    }

    /// The texture's index, unless the image is missing or cannot be turned into one that glTF allows.
    pub fn add_texture(&mut self, image: &Image) -> Option<usize> {
        let bytes = image.bytes()?;
        let image = if matches!(images::extension(bytes)?, "png" | "jpg") {
            image.clone()
        } else {
            let png = images::encode(&images::decode(bytes).ok()?, ImageFormat::Png).ok()?;
            Image::Embedded { name: image.name(), bytes: png.into() }
        };
        // Images and textures are only ever added here, in pairs, so they share their indices.
        self.images.iter().position(|known| *known == image).or_else(|| {
            self.images.push(image);
            let source = self.add("images", json!({ "name": self.images[self.images.len() - 1].name() }));
            Some(self.add("textures", json!({ "source": source })))
        })
    }

    pub fn use_extension(&mut self, name: &str) {
        if !gltf::list(&self.carried.gltf, "extensionsUsed").contains(&name.into()) {
            self.add("extensionsUsed", name.into());
        }
    }

    pub fn finish(self) -> Result<Asset, Invalid> {
        Asset::new(gltf::scene(self.carried, self.images)?, self.meshes)
    }
}

/// The point to store 64-bit positions relative to, so that 32 bits keep their detail. Zero unless they lie far out.
pub fn origin_for(bounds: Aabb) -> DVec3 {
    let size = bounds.diagonal();
    if !size.is_normal() || bounds.center().length() < 8.0 * size {
        return DVec3::ZERO;
    }
    // A round number that 32 bits hold exactly, since engines read a node's translation into those.
    let step = size.log2().floor().exp2();
    ((bounds.center() / step).round() * step).as_vec3().as_dvec3()
}

/// A node that puts geometry back where [`origin_for`] took it from.
pub fn node_at(name: &str, origin: DVec3) -> Value {
    if origin == DVec3::ZERO { json!({ "name": name }) } else { json!({ "name": name, "translation": origin }) }
}
