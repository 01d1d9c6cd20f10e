//! One point of a face, as a pixel sees it.

use glam::{Vec2, Vec3, Vec4};
use lodscope_asset::draw_mesh::{DrawBatch, MaterialSet};
use lodscope_asset::{Alpha, ResolvedMaterial, TextureMap};

use super::material_sample::MaterialSample;
use super::texture::{linear, trilinear};

#[derive(Debug, Clone, Copy)]
pub struct Fragment {
    pub pixel: usize,
    /// Of the face, in its batch.
    pub index: u32,
    pub face: [u32; 3],
    pub weights: Vec3,
    /// Away from the viewer.
    pub depth: f32,
    /// Twice the face's area in the pixels that a cut-out's mipmap is chosen for. Infinite for its full size.
    pub(super) cut_area_px: f32,
}

impl Fragment {
    /// A point of a face that is in no picture.
    pub fn on(batch: &DrawBatch, index: u32, weights: Vec3) -> Self {
        Self { pixel: 0, index, face: batch.faces()[index as usize], weights, depth: 0.0, cut_area_px: f32::INFINITY }
    }

    /// None if the stream is empty.
    #[inline]
    pub(crate) fn blend<T: Copy + std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>>(
        &self,
        stream: &[T],
    ) -> Option<T> {
        let [a, b, c] = self.face;
        let weights = self.weights;
        Some(*stream.get(a as usize)? * weights.x + stream[b as usize] * weights.y + stream[c as usize] * weights.z)
    }

    /// As it is shaded: the face's own, where the batch has none.
    #[inline]
    pub fn normal(&self, batch: &DrawBatch) -> Vec3 {
        self.blend(&batch.normals).and_then(Vec3::try_normalize).unwrap_or_else(|| {
            let [a, b, c] = self.face.map(|vertex| batch.positions[vertex as usize].as_dvec3());
            (b - a).cross(c - a).normalize_or_zero().as_vec3()
        })
    }

    #[inline]
    pub(crate) fn is_solid(&self, batch: &DrawBatch, material: &ResolvedMaterial, materials: &MaterialSet) -> bool {
        let cutoff = match material.alpha {
            Alpha::Opaque => return true,
            Alpha::Mask { cutoff } => cutoff * material.base_color.w.recip(),
            // Glass covers what is behind it however clear it is, and a leaf only where its texture has it.
            Alpha::Blend => 0.5,
        };
        let painted = self.blend(&batch.colors).map_or(1.0, |color| color.w);
        let area_px = if material.alpha == Alpha::Blend { f32::INFINITY } else { self.cut_area_px };
        painted * self.texel(batch, material.base_color_map, materials, area_px).map_or(1.0, |texel| texel.w) >= cutoff
    }

    /// How much of what is behind it a blended material hides.
    #[inline]
    pub fn opacity(&self, batch: &DrawBatch, material: &ResolvedMaterial, materials: &MaterialSet) -> f32 {
        let alpha = if material.alpha == Alpha::Blend {
            let painted = self.blend(&batch.colors).map_or(1.0, |color| color.w);
            material.base_color.w
                * painted
                * self.texel(batch, material.base_color_map, materials, f32::INFINITY).map_or(1.0, |texel| texel.w)
        } else {
            f32::from(self.is_solid(batch, material, materials))
        };
        (alpha * material.glass_opacity()).clamp(0.0, 1.0)
    }

    #[inline]
    fn uvs(&self, batch: &DrawBatch, map: TextureMap) -> Option<[Vec2; 3]> {
        let uvs = batch.uvs.get(map.uv_set as usize).filter(|uvs| !uvs.is_empty())?;
        let uv = |corner: usize| map.transform.transform_point2(uvs[self.face[corner] as usize]);
        Some([uv(0), uv(1), uv(2)])
    }

    /// As it is stored, from 0 to 1. `area_px` is twice the face's area in the picture.
    #[inline]
    pub(super) fn texel(
        &self,
        batch: &DrawBatch,
        map: Option<TextureMap>,
        materials: &MaterialSet,
        area_px: f32,
    ) -> Option<Vec4> {
        let map = map?;
        let sizes = materials.mipmaps(map.sampled.image)?;
        let [a, b, c] = self.uvs(batch, map)?;
        let uv = a * self.weights.x + b * self.weights.y + c * self.weights.z;
        let texels_per_px = ((b - a).perp_dot(c - a) * (sizes[0].width() * sizes[0].height()) as f32 / area_px).abs();
        // A float's bits are its logarithm, near enough, and the same on every machine.
        let level = (texels_per_px.max(1.0).to_bits() - 1f32.to_bits()) as f32 / (2 << 23) as f32;
        Some(trilinear(sizes, map.sampled, uv, level))
    }

    /// The normal of the face's front, tilted by a normal map. With no tangents, they come from how the UVs run.
    #[inline]
    fn bumped(&self, batch: &DrawBatch, map: TextureMap, normal: Vec3, bump: Vec3) -> Option<Vec3> {
        let tangent = self.blend(&batch.tangents).or_else(|| {
            let [p, q, r] = self.face.map(|vertex| batch.positions[vertex as usize]);
            let [a, b, c] = self.uvs(batch, map)?;
            let reach = (q - p).abs().max_element().recip();
            let turn = (b - a).perp_dot(c - a).signum();
            let along_u = ((q - p) * (c - a).y - (r - p) * (b - a).y) * (reach * turn);
            // V runs down an image, and a normal map's green points up it.
            Some(along_u.extend(-turn * ((q - p) * reach).cross((r - p) * reach).dot(normal).signum()))
        })?;
        let across = tangent.truncate().reject_from_normalized(normal).try_normalize()?;
        (across * bump.x + normal.cross(across) * (bump.y * tangent.w.signum()) + normal * bump.z.max(0.01))
            .try_normalize()
    }

    /// `area_px` is twice the face's area in the picture, and is positive for its back.
    #[inline(always)]
    pub fn material_sample(&self, batch: &DrawBatch, materials: &MaterialSet, area_px: f32) -> MaterialSample {
        let material = materials.material(batch.material);
        let texel = |map| self.texel(batch, map, materials, area_px);
        let tint = material.base_color * self.blend(&batch.colors).unwrap_or(Vec4::ONE);
        let surface = texel(material.metallic_roughness_map).unwrap_or(Vec4::ONE);
        let plain = self.normal(batch);
        let bumped = material.normal_map.zip(texel(material.normal_map)).and_then(|(map, stored)| {
            let scale = Vec3::new(material.normal_scale, material.normal_scale, 1.0);
            self.bumped(batch, map, plain, (stored.truncate() * 2.0 - 1.0) * scale)
        });
        MaterialSample {
            albedo: tint.truncate() * texel(material.base_color_map).map_or(Vec3::ONE, linear),
            normal: bumped.unwrap_or(plain) * -area_px.signum(),
            metal: material.metallic * surface.z,
            rough: material.roughness * surface.y,
            occlusion: texel(material.occlusion_map)
                .map_or(1.0, |own| 1.0 + (own.x - 1.0) * material.occlusion_strength),
            emissive: material.emissive * texel(material.emissive_map).map_or(Vec3::ONE, linear),
        }
    }
}
