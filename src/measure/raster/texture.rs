//! Reads textures as a GPU does, blended between texels and between sizes.

use std::sync::LazyLock;

use glam::{Vec2, Vec3, Vec4};
use image::RgbaImage;
use lodscope_asset::draw_mesh::MaterialSet;
use lodscope_asset::{SampledImage, TextureMap, Wrap, linear_from_srgb};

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
pub(super) fn sample(image: &RgbaImage, sampled: SampledImage, uv: Vec2) -> Vec4 {
    let texels = image.as_raw().as_chunks::<4>().0;
    let size = [image.width(), image.height()];
    // The two texels along an axis, and how much of the second to take.
    let between = |axis: usize| {
        let place = uv[axis] * size[axis] as f32 - 0.5;
        let first = floor(place);
        let wrap = sampled.wrap[axis];
        let share = (place - first as f32).clamp(0.0, 1.0);
        (
            wrapped(wrap, first, size[axis]),
            wrapped(wrap, first + 1, size[axis]),
            if sampled.nearest { f32::from(share >= 0.5) } else { share },
        )
    };
    let (left, right, across) = between(0);
    let (upper, lower, down) = between(1);
    let texel = |at: usize| glam::U8Vec4::from(texels[at]).as_vec4();
    let row = |row: usize| texel(row * size[0] as usize + left).lerp(texel(row * size[0] as usize + right), across);
    row(upper).lerp(row(lower), down) * (1.0 / 255.0)
}

/// Between two of an image's sizes. `level` counts halvings.
#[inline]
pub(super) fn trilinear(sizes: &[RgbaImage], sampled: SampledImage, uv: Vec2, level: f32) -> Vec4 {
    let level = level.min((sizes.len() - 1) as f32);
    let finer = level as usize;
    let share = level - finer as f32;
    let sharp = sample(&sizes[finer], SampledImage { nearest: sampled.nearest && level == 0.0, ..sampled }, uv);
    if share > 0.0 {
        sharp.lerp(sample(&sizes[finer + 1], SampledImage { nearest: false, ..sampled }, uv), share)
    } else {
        sharp
    }
}

/// A map's value, from the mipmap whose texels are about `blur` across. Both `uv` and `blur` are before its transform.
pub fn filtered_texel(materials: &MaterialSet, map: TextureMap, uv: Vec2, blur: f32) -> Option<Vec4> {
    let sizes = materials.mipmaps(map.sampled.image)?;
    let texels = map.transform.transform_vector2(Vec2::X * blur).length() * sizes[0].width() as f32;
    let level = ((texels as u32).max(1).ilog2() as usize).min(sizes.len() - 1);
    Some(sample(&sizes[level], map.sampled, map.transform.transform_point2(uv)))
}

/// The colour of an sRGB texel, from 0 to 1.
#[inline]
pub(super) fn linear(stored: Vec4) -> Vec3 {
    static TABLE: LazyLock<[f32; 1024]> =
        LazyLock::new(|| std::array::from_fn(|step| linear_from_srgb(step as f32 / 1020.0)));
    let table = &*TABLE;
    (stored.truncate() * 1020.0 + 0.5).map(|step| table[(step as usize).min(1023)])
}
