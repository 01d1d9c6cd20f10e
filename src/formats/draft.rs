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
            let png = images::decode(bytes, |image| images::encode(&image, ImageFormat::Png)).ok()?.ok()?;
            Image::Embedded { name: image.name(), bytes: png.into() }
        };
        // Images and textures are only ever added here, in pairs, so they share their indices.
        self.images.iter().position(|known| *known == image).or_else(|| {
            self.images.push(image);
            let source = self.add("images", json!({ "name": self.images[self.images.len() - 1].name() }));
            Some(self.add("textures", json!({ "source": source })))
        })
    }

    /// Scales and shifts a texture, as a format does whose V runs up the image.
    pub fn tile_texture(&mut self, info: &mut Value, scale: [f64; 2], offset: [f64; 2]) {
        const EXTENSION: &str = "KHR_texture_transform";
        if scale != [1.0; 2] || offset != [0.0; 2] {
            info["extensions"][EXTENSION] =
                json!({ "scale": scale, "offset": [offset[0], 1.0 - scale[1] - offset[1]] });
            if !gltf::list(&self.carried.gltf, "extensionsUsed").contains(&EXTENSION.into()) {
                self.add("extensionsUsed", EXTENSION.into());
            }
        }
    }

    /// A mesh on a root node of its own. Its positions are relative to `origin`.
    pub fn add_object(&mut self, name: &str, origin: DVec3, primitives: Vec<Primitive>) {
        let mut node = node_at(name, origin);
        node["mesh"] = self.add_mesh(name, primitives).into();
        self.add_node(None, node);
    }

    pub fn finish(mut self) -> Result<Asset, Invalid> {
        let asset = Asset::new(gltf::scene(self.carried, self.images)?, self.meshes)?;
        let is_drawn = |mesh: usize| asset.placements().iter().any(|placement| placement.mesh == mesh);
        let sharing: Vec<_> = asset.helper_placements().iter().filter(|helper| is_drawn(helper.mesh)).collect();
        if sharing.is_empty() {
            return Ok(asset);
        }
        // A collision shape that shares a drawn mesh gets a copy, which stays whole when the other is simplified.
        (self.carried, self.images, self.meshes) =
            (asset.scene().carried.clone(), asset.scene().images.clone(), asset.meshes().to_vec());
        for helper in sharing {
            self.meshes.push(self.meshes[helper.mesh].clone());
            self.carried.gltf["nodes"][helper.node]["mesh"] =
                self.add("meshes", self.carried.gltf["meshes"][helper.mesh].clone()).into();
        }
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
