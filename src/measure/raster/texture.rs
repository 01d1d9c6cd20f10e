//! Reads textures as a GPU does, blended between texels and between sizes.

use glam::{Vec2, Vec3, Vec4};
use image::RgbaImage;

use super::Fragment;
use crate::asset::flat::{Batch, Finishes};
use crate::asset::{SampledImage, TextureMap, Wrap};

impl Fragment {
    #[inline]
    fn uvs(&self, batch: &Batch, map: TextureMap) -> Option<[Vec2; 3]> {
        let uvs = batch.uvs.get(map.uv_set as usize).filter(|uvs| !uvs.is_empty())?;
        let uv = |corner: usize| map.transform.transform_point2(uvs[self.face[corner] as usize]);
        Some([uv(0), uv(1), uv(2)])
    }

    /// As it is stored, from 0 to 1. `area_px` is twice the face's area in the picture.
    #[inline]
    pub(super) fn texel(
        &self,
        batch: &Batch,
        map: Option<TextureMap>,
        finishes: &Finishes,
        area_px: f32,
    ) -> Option<Vec4> {
        let map = map?;
        let (sizes, [a, b, c]) = (finishes.mipmaps(map.sampled.image)?, self.uvs(batch, map)?);
        let uv = a * self.weights.x + b * self.weights.y + c * self.weights.z;
        let texels_per_px = ((b - a).perp_dot(c - a) * (sizes[0].width() * sizes[0].height()) as f32 / area_px).abs();
        // A float's bits are its logarithm, near enough, and the same on every machine.
        let level = ((texels_per_px.max(1.0).to_bits() - 1f32.to_bits()) as f32 / (2 << 23) as f32)
            .min((sizes.len() - 1) as f32);
        let (finer, share) = (level as usize, level - level as usize as f32);
        let sharp =
            sample(&sizes[finer], SampledImage { nearest: map.sampled.nearest && level == 0.0, ..map.sampled }, uv);
        Some(if share > 0.0 {
            sharp.lerp(sample(&sizes[finer + 1], SampledImage { nearest: false, ..map.sampled }, uv), share)
        } else {
            sharp
        })
    }

    /// Of the nearest texel at full size, since the smaller copies of a texture lose its thin leaves.
    #[inline]
    pub(super) fn alpha(&self, batch: &Batch, map: Option<TextureMap>, finishes: &Finishes) -> Option<f32> {
        let map = map?;
        let (image, uv) = (
            finishes.image(map.sampled.image)?,
            map.transform.transform_point2(self.blend(batch.uvs.get(map.uv_set as usize)?)?),
        );
        let place = |axis: usize, size: u32| wrapped(map.sampled.wrap[axis], floor(uv[axis] * size as f32), size);
        Some(
            f32::from(
                image.as_raw()[(place(1, image.height()) * image.width() as usize + place(0, image.width())) * 4 + 3],
            ) / 255.0,
        )
    }

    /// A normal, tilted by a normal map. The tangents come from how the UVs run over the face.
    #[inline]
    pub(super) fn bumped(&self, batch: &Batch, map: TextureMap, normal: Vec3, bump: Vec3) -> Option<Vec3> {
        let ([p, q, r], [a, b, c]) = (self.face.map(|vertex| batch.positions[vertex as usize]), self.uvs(batch, map)?);
        let reach = (q - p).abs().max_element().recip();
        let (first, second) = ((q - p) * reach, (r - p) * reach);
        let (across_second, across_first) = (second.cross(normal), normal.cross(first));
        let [tangent, bitangent] = [0, 1].map(|axis| across_second * (b - a)[axis] + across_first * (c - a)[axis]);
        let scale = tangent.length().max(bitangent.length()).recip().copysign(first.cross(second).dot(normal));
        // V runs down an image, and a normal map's green points up it.
        ((tangent * bump.x - bitangent * bump.y) * scale + normal * bump.z.max(0.01)).try_normalize()
    }
}

/// `f32::floor` is a call into the C library on the oldest processors that are built for.
#[inline(always)]
fn floor(value: f32) -> i32 {
    let whole = value.clamp(-1e9, 1e9) as i32;
    whole - i32::from(whole as f32 > value)
}

#[inline(always)]
fn wrapped(wrap: Wrap, at: i32, size: u32) -> usize {
    let size = size as i32;
    (match wrap {
        _ if (0..size).contains(&at) => at,
        Wrap::Repeat => at.rem_euclid(size),
        Wrap::Mirror => at.rem_euclid(2 * size).min(2 * size - 1 - at.rem_euclid(2 * size)),
        Wrap::Clamp => at.clamp(0, size - 1),
    }) as usize
}

#[inline]
fn sample(image: &RgbaImage, sampled: SampledImage, uv: Vec2) -> Vec4 {
    let (texels, size) = (image.as_raw().as_chunks::<4>().0, [image.width(), image.height()]);
    // The two texels along an axis, and how much of the second to take.
    let between = |axis: usize| {
        let place = uv[axis] * size[axis] as f32 - 0.5;
        let (first, wrap) = (floor(place), sampled.wrap[axis]);
        let share = (place - first as f32).clamp(0.0, 1.0);
        (
            wrapped(wrap, first, size[axis]),
            wrapped(wrap, first + 1, size[axis]),
            if sampled.nearest { f32::from(share >= 0.5) } else { share },
        )
    };
    let ((left, right, across), (upper, lower, down)) = (between(0), between(1));
    let texel = |at: usize| glam::U8Vec4::from(texels[at]).as_vec4();
    let row = |row: usize| texel(row * size[0] as usize + left).lerp(texel(row * size[0] as usize + right), across);
    row(upper).lerp(row(lower), down) * (1.0 / 255.0)
}
