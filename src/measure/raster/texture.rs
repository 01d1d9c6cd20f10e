//! Samples textures as a GPU does, with trilinear filtering.

use std::sync::LazyLock;

use glam::{Mat2, Vec2, Vec3, Vec4};
use image::RgbaImage;
use lodscope_asset::draw_mesh::{MaterialSet, UV_SETS};
use lodscope_asset::{SampledImage, TextureMap, Wrap, linear_from_srgb};

use super::footprint::{Footprint, OnScreen};
use super::grid::floor_to_uint;

/// A map on the UVs of a mesh, with its image decoded.
#[derive(Clone, Copy)]
pub(super) struct BoundMap<'a> {
    map: TextureMap,
    mipmaps: &'a [RgbaImage],
    uvs: &'a [Vec2],
}

/// A point of a map, after its transform.
#[derive(Clone, Copy, Default)]
pub(super) struct MapPlace {
    uv: Vec2,
    /// The share of the map that a pixel covers there.
    share: f32,
    /// The squared UV derivatives for one pixel across and one down. Zero if the map is filtered by `share` instead.
    squared_steps: [Vec2; 2],
}

impl<'a> BoundMap<'a> {
    /// None if there is no map, no image or no UVs.
    #[inline]
    pub(super) fn new(
        map: Option<TextureMap>,
        uv_sets: [&'a [Vec2]; UV_SETS],
        materials: &'a MaterialSet,
    ) -> Option<Self> {
        let map = map?;
        let uvs = uv_sets.get(map.uv_set as usize).filter(|uvs| !uvs.is_empty())?;
        Some(Self { map, mipmaps: materials.mipmaps(map.sampled.image)?, uvs })
    }

    pub(super) fn has_same_uvs(&self, other: &Self) -> bool {
        (self.map.uv_set, self.map.transform) == (other.map.uv_set, other.map.transform)
    }

    #[inline(always)]
    pub(super) fn uvs(&self, [a, b, c]: [u32; 3]) -> [Vec2; 3] {
        let uv = |vertex: u32| self.map.transform.transform_point2(self.uvs[vertex as usize]);
        [uv(a), uv(b), uv(c)]
    }

    #[inline(always)]
    pub(super) fn place(&self, face: [u32; 3], weights: Vec3, footprint: Footprint) -> MapPlace {
        let [a, b, c] = self.uvs(face);
        let uv = a * weights.x + b * weights.y + c * weights.z;
        let Some(OnScreen { weights_per_px, to_center_px }) = footprint.on_screen else {
            return MapPlace { uv, share: ((b - a).perp_dot(c - a) / footprint.area_px).abs(), ..MapPlace::default() };
        };
        let steps = Mat2::from_cols(b - a, c - a) * weights_per_px;
        let squared_steps = [steps.x_axis * steps.x_axis, steps.y_axis * steps.y_axis];
        MapPlace { uv: uv + steps * to_center_px, share: 0.0, squared_steps }
    }

    /// The place `shift` away from a point of a face, blurred over `blur`. Both are in UV units, before the transform.
    pub(super) fn shifted_place(&self, face: [u32; 3], weights: Vec3, shift: Vec2, blur: f32) -> MapPlace {
        let ([a, b, c], turn) = (self.uvs(face), self.map.transform.matrix2);
        let uv = a * weights.x + b * weights.y + c * weights.z + turn * shift;
        // The sharper of the two nearest mipmaps alone, since blending them would blur twice and hide fine cut-outs.
        let (width_px, height_px) = (self.mipmaps[0].width() as f32, self.mipmaps[0].height() as f32);
        let texels = (1u32 << ((turn.x_axis.length() * blur * width_px) as u32).max(1).ilog2()) as f32;
        MapPlace { uv, share: texels * texels / (width_px * height_px), ..MapPlace::default() }
    }

    /// The map's stored value, from 0 to 1, blended between the two mipmaps whose texels are nearest to a pixel in
    /// size.
    #[inline(always)]
    pub(super) fn texel(&self, MapPlace { uv, share, squared_steps: [across, down] }: MapPlace) -> Vec4 {
        let Self { mipmaps, map: TextureMap { sampled, .. }, .. } = *self;
        let size = Vec2::new(mipmaps[0].width() as f32, mipmaps[0].height() as f32);
        let texels_per_px = (share * size.x * size.y).max(across.dot(size * size)).max(down.dot(size * size));
        // A float's bits are its logarithm, near enough, and the same on every machine.
        trilinear(mipmaps, sampled, uv, (texels_per_px.max(1.0).to_bits() - 1f32.to_bits()) >> 16)
    }
}

/// Samples between two mipmaps. `level` is the mipmap level in 256ths.
#[inline(always)]
pub(super) fn trilinear(mipmaps: &[RgbaImage], sampled: SampledImage, uv: Vec2, level: u32) -> Vec4 {
    let level = level.min((mipmaps.len() as u32 - 1) << 8);
    let (finer, share) = (level as usize >> 8, level % 256);
    let sharp = sample(&mipmaps[finer], SampledImage { nearest: sampled.nearest && level == 0, ..sampled }, uv);
    if share == 0 {
        return sharp.into();
    }
    sharp.lerp(sample(&mipmaps[finer + 1], SampledImage { nearest: false, ..sampled }, uv), share).into()
}

/// Four bytes, each in 16 bits of its own, so that one multiplication weighs them all.
#[derive(Clone, Copy)]
struct Texel(u64);

impl Texel {
    const BYTES: u64 = 0x00ff_00ff_00ff_00ff;

    #[inline(always)]
    fn new(bytes: [u8; 4]) -> Self {
        let bits = u64::from(u32::from_le_bytes(bytes));
        Self((bits | bits << 24) & Self::BYTES)
    }

    /// Blends towards `other` by `share` 256ths, as a GPU does.
    #[inline(always)]
    fn lerp(self, other: Self, share: u32) -> Self {
        let share = u64::from(share);
        Self((self.0 * (256 - share) + other.0 * share + 0x0080_0080_0080_0080) >> 8 & Self::BYTES)
    }
}

impl From<Texel> for Vec4 {
    #[inline(always)]
    fn from(Texel(bits): Texel) -> Self {
        let [red, blue, green, alpha] = [0, 16, 32, 48].map(|shift| i32::from((bits >> shift) as u8));
        glam::IVec4::new(red, green, blue, alpha).as_vec4() * (1.0 / 255.0)
    }
}

#[inline(always)]
fn wrapped(wrap: Wrap, at: i64, size: u32) -> usize {
    let size = i64::from(size);
    (match wrap {
        _ if (0..size).contains(&at) => at,
        Wrap::Repeat if size & (size - 1) == 0 => at & (size - 1),
        Wrap::Repeat => at.rem_euclid(size),
        Wrap::Mirror => at.rem_euclid(2 * size).min(2 * size - 1 - at.rem_euclid(2 * size)),
        Wrap::Clamp => at.clamp(0, size - 1),
    }) as usize
}

/// The two texels along an axis, and how many 256ths of the second to take.
#[inline(always)]
fn between(uv: f32, size: u32, wrap: Wrap, is_nearest: bool) -> (usize, usize, u32) {
    let place = (uv * (size * 256) as f32 - 128.0) as i64;
    let share = if is_nearest { (place as u32 & 128) * 2 } else { place as u32 % 256 };
    (wrapped(wrap, place >> 8, size), wrapped(wrap, (place >> 8) + 1, size), share)
}

#[inline(always)]
fn sample(image: &RgbaImage, sampled: SampledImage, uv: Vec2) -> Texel {
    let texels = image.as_raw().as_chunks::<4>().0;
    let (left, right, across) = between(uv.x, image.width(), sampled.wrap[0], sampled.nearest);
    let (upper, lower, down) = between(uv.y, image.height(), sampled.wrap[1], sampled.nearest);
    let [upper, lower] = [upper * image.width() as usize, lower * image.width() as usize];
    let above = Texel::new(texels[upper + left]).lerp(Texel::new(texels[upper + right]), across);
    above.lerp(Texel::new(texels[lower + left]).lerp(Texel::new(texels[lower + right]), across), down)
}

/// The linear colour of an sRGB texel, from 0 to 1.
#[inline]
pub(super) fn linear(stored: Vec4) -> Vec3 {
    static TABLE: LazyLock<[f32; 1024]> =
        LazyLock::new(|| std::array::from_fn(|step| linear_from_srgb(step as f32 / 1020.0)));
    let table = &*TABLE;
    let steps = floor_to_uint((stored * 1020.0 + 0.5).max(Vec4::ZERO).min(Vec4::splat(1023.0))) % 1024;
    Vec3::new(table[steps.x as usize], table[steps.y as usize], table[steps.z as usize])
}
