//! An asset flattened for drawing: posed, in one space, with one batch for each material.

use std::sync::{Arc, OnceLock};

use glam::{Affine3A, DVec3, Vec2, Vec3, Vec4};
use image::RgbaImage;
use indexmap::IndexMap;
use lodscope_base::geometry::Surface;
use rayon::prelude::*;

use crate::gpu_textures::basis_mipmaps;
use crate::mipmaps::{coverage, mipmaps, set_coverage};
use crate::shipped_images::image_uses;
use crate::{
    Alpha, Asset, Image, Pose, Posed, ResolvedMaterial, SampledImage, Semantic, TextureMap, Topology, Wrap, images,
};

/// Larger textures are scaled down: no viewport shows more, and sending them to the GPU would stall the window.
const MAX_TEXTURE_PX: u32 = 2048;
/// How many UV sets materials can draw with.
pub const UV_SETS: usize = 2;

/// The geometry of one draw call. A stream that its primitives lack is empty.
#[derive(Debug, Clone)]
pub struct DrawBatch {
    pub material: Option<usize>,
    pub topology: Topology,
    pub indices: Vec<u32>,
    pub positions: Vec<Vec3>,
    /// With no normals the batch is flat shaded, as glTF specifies.
    pub normals: Vec<Vec3>,
    /// With no tangents, a normal map's frame is derived from the UVs.
    pub tangents: Vec<Vec4>,
    pub uvs: [Vec<Vec2>; UV_SETS],
    pub colors: Vec<Vec4>,
    /// The second colour set. No material draws it: it holds shader data such as wind weights.
    pub second_colors: Vec<Vec4>,
}

impl DrawBatch {
    pub fn new(material: Option<usize>, topology: Topology) -> Self {
        Self {
            material,
            topology,
            indices: Default::default(),
            positions: Default::default(),
            normals: Default::default(),
            tangents: Default::default(),
            uvs: Default::default(),
            colors: Default::default(),
            second_colors: Default::default(),
        }
    }

    /// Empty for points and lines.
    #[inline]
    pub fn faces(&self) -> &[[u32; 3]] {
        if self.topology == Topology::Triangles { self.indices.as_chunks().0 } else { &[] }
    }

    #[inline]
    pub fn uv_sets(&self) -> [&[Vec2]; UV_SETS] {
        self.uvs.each_ref().map(Vec::as_slice)
    }

    /// The transform from impostor space to this batch, an impostor's quad with UVs from the top left. None if the quad
    /// or its UVs have no area.
    pub fn impostor_frame(&self) -> Option<Affine3A> {
        let face = self.faces().first()?.map(|vertex| vertex as usize);
        let place =
            |vertex: usize| self.uvs[0].get(vertex).map(|uv| Vec3::new(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 1.0));
        let [a, b, c] = face.map(|vertex| self.positions[vertex]);
        let places = glam::Mat3::from_cols(place(face[0])?, place(face[1])?, place(face[2])?);
        let axes = glam::Mat3::from_cols(a, b, c) * places.inverse();
        let out = (b - a).as_dvec3().cross((c - a).as_dvec3()).normalize().as_vec3() * axes.x_axis.length();
        Some(Affine3A::from_cols(axes.x_axis.into(), axes.y_axis.into(), out.into(), axes.z_axis.into()))
            .filter(Affine3A::is_finite)
    }

    fn append(&mut self, posed: &Posed, origin: DVec3) {
        let primitive = posed.primitive;
        let first = self.positions.len() as u32;
        match self.topology {
            Topology::Triangles => self.indices.extend(posed.faces().flatten().map(|vertex| first + vertex)),
            _ => self.indices.extend(primitive.indices().iter().map(|vertex| first + vertex)),
        }
        self.positions.extend(posed.positions().iter().map(|position| (position - origin).as_vec3()));
        self.normals.extend(posed.normals().unwrap_or_default());
        self.tangents.extend(posed.tangents().unwrap_or_default());
        for (uvs, set) in self.uvs.iter_mut().zip(0..) {
            if let Some(array) = primitive.stream(&Semantic::Uv(set)) {
                uvs.extend((0..array.rows()).map(|row| array.vec2(row)));
            }
        }
        for (colors, set) in [&mut self.colors, &mut self.second_colors].into_iter().zip(0..) {
            if let Some(array) = primitive.stream(&Semantic::Color(set)) {
                colors.extend((0..array.rows()).map(|row| array.vec4(row)));
            }
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct DrawMesh {
    pub batches: Vec<DrawBatch>,
}

impl DrawMesh {
    /// Positions are relative to `origin`, so that 32 bits are enough wherever the asset lies.
    pub fn new(asset: &Asset, pose: &Pose, origin: DVec3) -> Self {
        Self::of_nodes(asset, pose, origin, |_| true)
    }

    pub fn of_nodes(asset: &Asset, pose: &Pose, origin: DVec3, is_wanted: impl Fn(usize) -> bool) -> Self {
        let mut batches = IndexMap::new();
        for posed in asset.posed(pose).filter(|posed| is_wanted(posed.placement.node)) {
            let material = posed.primitive.material();
            let topology = posed.primitive.topology();
            let streams = [
                Semantic::Normal,
                Semantic::Tangent,
                Semantic::Uv(0),
                Semantic::Uv(1),
                Semantic::Color(0),
                Semantic::Color(1),
            ];
            let key = (material, topology, streams.map(|semantic| posed.primitive.stream(&semantic).is_some()));
            batches.entry(key).or_insert_with(|| DrawBatch::new(material, topology)).append(&posed, origin);
        }
        Self { batches: batches.into_values().collect() }
    }

    /// One batch for each placed primitive, so that the faces are in the order of [`Asset::surface`].
    pub fn by_primitive(asset: &Asset, pose: &Pose, origin: DVec3) -> Self {
        Self::of_posed(asset.posed(pose), origin)
    }

    /// One batch for each primitive.
    pub fn of_posed<'a>(primitives: impl Iterator<Item = Posed<'a>>, origin: DVec3) -> Self {
        let batch = |posed: Posed| {
            let mut batch = DrawBatch::new(posed.primitive.material(), posed.primitive.topology());
            batch.append(&posed, origin);
            batch
        };
        Self { batches: primitives.map(batch).collect() }
    }

    /// A mesh of one batch, or of none if the batch draws nothing.
    pub fn of(batch: DrawBatch) -> Self {
        Self { batches: Vec::from_iter((!batch.indices.is_empty()).then_some(batch)) }
    }

    /// The faces and points of all batches, in order.
    pub fn surface(&self) -> Surface {
        let mut surface = Surface::default();
        for batch in &self.batches {
            let first = surface.points.len() as u32;
            surface.faces.extend(batch.faces().iter().map(|face| face.map(|vertex| first + vertex)));
            surface.points.extend(batch.positions.iter().map(|point| point.as_dvec3()));
        }
        surface
    }
}

/// An image's mipmaps down to one texel, or why it does not decode.
type Decoded = Result<Vec<RgbaImage>, String>;

type SharedImage = (Image, Arc<OnceLock<Decoded>>);

/// An asset's materials, with their images decoded when they are first needed. All its baked levels share them.
#[derive(Debug, Default)]
pub struct MaterialSet {
    materials: Vec<ResolvedMaterial>,
    clay: ResolvedMaterial,
    images: Arc<[SharedImage]>,
}

impl MaterialSet {
    pub fn new(asset: &Asset) -> Self {
        Self::default().shared_with(asset)
    }

    /// The materials of another asset. Images that both assets have are decoded once.
    pub fn shared_with(&self, asset: &Asset) -> Self {
        let shared = |image: &Image| {
            let known = self.images.iter().find(|known| known.0.key() == image.key());
            (image.clone(), known.map(|known| known.1.clone()).unwrap_or_default())
        };
        let images = asset.scene().images.iter().map(shared).collect();
        Self { materials: asset.resolved_materials().to_vec(), clay: ResolvedMaterial::default(), images }
    }

    /// A copy whose cut-outs have coverage-preserving mipmaps, as they do once compressed. `self` must be the materials
    /// of `asset`.
    pub fn keeping_coverage(&self, asset: &Asset) -> Self {
        let mut images = self.images.to_vec();
        for (index, usage) in image_uses(asset).into_iter().enumerate() {
            let Some((cutoff, sizes)) =
                usage.compressed_cutoff().and_then(|cutoff| Some((cutoff, self.mipmaps(index)?)))
            else {
                continue;
            };
            let (mut sizes, wanted) = (sizes.to_vec(), coverage(&sizes[0], cutoff));
            sizes[1..].iter_mut().for_each(|size| set_coverage(size, cutoff, wanted));
            images[index].1 = Arc::new(Ok(sizes).into());
        }
        Self { materials: self.materials.clone(), clay: self.clay.clone(), images: images.into() }
    }

    /// A set of one cut-out material, for measuring the coverage of an alpha channel that is not yet in any file.
    pub fn stencil([width_px, height_px]: [u32; 2], alphas: &[u8], cutoff: f32, double_sided: bool) -> Self {
        let image = RgbaImage::from_fn(width_px, height_px, |x, y| [alphas[(y * width_px + x) as usize]; 4].into());
        let sampled = SampledImage { image: 0, wrap: [Wrap::Clamp; 2], nearest: false };
        let material = ResolvedMaterial {
            base_color_map: Some(TextureMap { sampled, uv_set: 0, transform: glam::Affine2::IDENTITY }),
            alpha: Alpha::Mask { cutoff },
            double_sided,
            ..ResolvedMaterial::default()
        };
        let images = [(Image::embedded("", Vec::new()), Arc::new(Ok(mipmaps(image)).into()))].into();
        Self {
            materials: vec![material],
            clay: ResolvedMaterial { double_sided: true, ..ResolvedMaterial::default() },
            images,
        }
    }

    /// A brightness multiplier. Above 1 if even the lightest colour is too dark to show the asset's shape.
    pub fn exposure(&self) -> f32 {
        let lightest =
            self.materials.iter().map(|material| material.base_color.truncate().max_element()).reduce(f32::max);
        lightest.map_or(1.0, |lightest| (0.2 / lightest).clamp(1.0, 5.0))
    }

    pub fn has_materials_of(&self, asset: &Asset) -> bool {
        self.materials == asset.resolved_materials()
    }

    /// A copy that draws geometry with no material white and matt, so that its vertex colours show as painted.
    pub fn without_clay(&self) -> Self {
        let clay = ResolvedMaterial { base_color: Vec4::ONE, roughness: 1.0, ..ResolvedMaterial::default() };
        Self { materials: self.materials.clone(), clay, images: self.images.clone() }
    }

    pub fn without_occlusion(&self) -> Self {
        let plain = |material: &ResolvedMaterial| ResolvedMaterial { occlusion_strength: 0.0, ..material.clone() };
        Self {
            materials: self.materials.iter().map(plain).collect(),
            clay: self.clay.clone(),
            images: self.images.clone(),
        }
    }

    /// Multiplies the clay into materials that were baked from a mesh with no material, so that both are drawn alike.
    pub fn in_clay(mut self) -> Self {
        for material in &mut self.materials {
            material.base_color *= self.clay.base_color;
            material.roughness *= self.clay.roughness;
        }
        self
    }

    #[inline]
    fn decoded(&self, index: usize) -> Option<&Decoded> {
        let (image, decoded) = &self.images[index];
        let bytes = image.bytes()?;
        Some(decoded.get_or_init(|| {
            // Use the file's stored mipmaps, with their compression loss, since an engine draws those.
            if let Some(mut stored) = basis_mipmaps(bytes) {
                stored.retain(|size| size.width().max(size.height()) <= MAX_TEXTURE_PX);
                return Ok(stored);
            }
            let fitted = |image: image::DynamicImage| match image.width().max(image.height()) {
                ..=MAX_TEXTURE_PX => image.into_rgba8(),
                _ => image.thumbnail(MAX_TEXTURE_PX, MAX_TEXTURE_PX).into_rgba8(),
            };
            let largest = images::decode(bytes, fitted)
                .map_err(|error| format!("Texture \"{}\" does not decode: {error}", image.name()))?;
            Ok(mipmaps(largest))
        }))
    }

    /// An image's mipmaps, largest first. None if the image is missing or cannot be decoded.
    #[inline]
    pub fn mipmaps(&self, index: usize) -> Option<&[RgbaImage]> {
        self.decoded(index)?.as_deref().ok().filter(|sizes| !sizes.is_empty())
    }

    #[inline]
    pub fn image(&self, index: usize) -> Option<&RgbaImage> {
        self.mipmaps(index)?.first()
    }

    /// Decodes every image, so that the window need not. Returns a warning for each that fails.
    pub fn decode_all(&self) -> Vec<String> {
        (0..self.images.len())
            .into_par_iter()
            .filter_map(|index| self.decoded(index)?.as_ref().err().cloned())
            .collect()
    }

    #[inline]
    pub fn material(&self, index: Option<usize>) -> &ResolvedMaterial {
        index.and_then(|index| self.materials.get(index)).unwrap_or(&self.clay)
    }
}
