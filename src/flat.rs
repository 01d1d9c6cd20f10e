//! An asset flattened for drawing: posed, in one space, with one batch for each material.

use glam::{DVec3, Vec2, Vec3, Vec4};
use image::RgbaImage;
use indexmap::IndexMap;
use rayon::prelude::*;

use crate::asset::{Asset, Material, Pose, Posed, Semantic, Topology};
use crate::formats::images;

/// Larger textures are scaled down: no viewport shows more, and sending them to the GPU would stall the window.
const MAX_TEXTURE_PX: u32 = 2048;
/// The UV sets that materials can draw with.
pub const UV_SETS: usize = 2;

/// A stream that the batch's primitives lack is empty.
#[derive(Debug, Clone)]
pub struct Batch {
    pub material: Option<usize>,
    pub topology: Topology,
    pub indices: Vec<u32>,
    pub positions: Vec<Vec3>,
    /// Without them the batch is faceted, as glTF has it.
    pub normals: Vec<Vec3>,
    pub uvs: [Vec<Vec2>; UV_SETS],
    pub colors: Vec<Vec4>,
}

impl Batch {
    pub fn new(material: Option<usize>, topology: Topology) -> Self {
        let (indices, positions, normals, uvs, colors) = Default::default();
        Self { material, topology, indices, positions, normals, uvs, colors }
    }

    fn append(&mut self, posed: &Posed, origin: DVec3) {
        let (primitive, first) = (posed.primitive, self.positions.len() as u32);
        match self.topology {
            Topology::Triangles => self.indices.extend(posed.faces().flatten().map(|vertex| first + vertex)),
            _ => self.indices.extend(primitive.indices().iter().map(|vertex| first + vertex)),
        }
        self.positions.extend(posed.positions().iter().map(|position| (position - origin).as_vec3()));
        self.normals.extend(posed.normals().unwrap_or_default());
        for (uvs, set) in self.uvs.iter_mut().zip(0..) {
            primitive
                .stream(&Semantic::Uv(set))
                .inspect(|array| uvs.extend((0..array.rows()).map(|row| array.vec2(row))));
        }
        primitive
            .stream(&Semantic::Color(0))
            .inspect(|array| self.colors.extend((0..array.rows()).map(|row| array.vec4(row))));
    }
}

#[derive(Debug, Clone, Default)]
pub struct Flat {
    pub batches: Vec<Batch>,
}

impl Flat {
    /// Positions are relative to `origin`, so that 32 bits are enough wherever the asset lies.
    pub fn new(asset: &Asset, pose: &Pose, origin: DVec3) -> Self {
        let mut batches = IndexMap::new();
        for posed in asset.posed(pose) {
            let (material, topology) = (posed.primitive.material(), posed.primitive.topology());
            let streams = [Semantic::Normal, Semantic::Uv(0), Semantic::Uv(1), Semantic::Color(0)];
            let key = (material, topology, streams.map(|semantic| posed.primitive.stream(&semantic).is_some()));
            batches.entry(key).or_insert_with(|| Batch::new(material, topology)).append(&posed, origin);
        }
        Self { batches: batches.into_values().collect() }
    }
}

/// An asset's materials, with the images that they draw with decoded. All its levels share them.
#[derive(Debug, Default)]
pub struct Finishes {
    materials: Vec<Material>,
    clay: Material,
    /// None where an image is unused, missing or cannot be decoded.
    pub images: Vec<Option<RgbaImage>>,
    pub warnings: Vec<String>,
}

impl Finishes {
    pub fn new(asset: &Asset) -> Self {
        let scene = asset.scene();
        let decode = |(index, image): (usize, &crate::asset::Image)| {
            let is_used = scene.materials.iter().flat_map(Material::maps).any(|map| map.sampled.image == index);
            let decoded = image.bytes().filter(|_| is_used).map(|bytes| images::decode(bytes)).transpose();
            let decoded = decoded.map_err(|error| format!("Texture \"{}\" cannot be shown: {error}", image.name()))?;
            Ok(decoded.map(|image| match image.width().max(image.height()) {
                0..=MAX_TEXTURE_PX => image.into_rgba8(),
                _ => image.thumbnail(MAX_TEXTURE_PX, MAX_TEXTURE_PX).into_rgba8(),
            }))
        };
        let decoded: Vec<Result<_, String>> = scene.images.par_iter().enumerate().map(decode).collect();
        let warnings = decoded.iter().filter_map(|image| image.as_ref().err().cloned()).collect();
        let images = decoded.into_iter().map(Result::unwrap_or_default).collect();
        Self { materials: scene.materials.clone(), clay: Material::default(), images, warnings }
    }

    pub fn material(&self, index: Option<usize>) -> &Material {
        index.and_then(|index| self.materials.get(index)).unwrap_or(&self.clay)
    }
}
