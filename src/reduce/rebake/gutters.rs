//! Fills the space between a page's charts, and makes its material.

use std::collections::VecDeque;

use glam::{IVec2, U8Vec3, UVec2, Vec3};
use lodscope_asset::{AssetBuilder, Material};
use lodscope_base::error::Invalid;

use super::options::BakerOptions;
use super::texels::Texels;
use crate::maps::{Maps, Texel, normal_bytes};

/// The gain on a normal's difference from the mean of the nine round it. Along each axis that mean has a variance of
/// 2/3 of a texel squared, and an engine's filter has about as much where it blends the first two mipmaps.
const NORMAL_SHARPENING: f32 = 1.0;

/// For each texel, the nearest one that `is_known`. Filling gutters from these keeps charts from bleeding into each
/// other.
fn nearest_known(width_px: usize, is_known: impl Iterator<Item = bool>) -> Vec<Option<u32>> {
    let mut nearest: Vec<_> = is_known.zip(0..).map(|(is_known, at)| is_known.then_some(at)).collect();
    let mut front: VecDeque<_> = nearest.iter().flatten().map(|&at| at as usize).collect();
    while let Some(at) = front.pop_front() {
        let x = at % width_px;
        let sides = [
            (x > 0).then(|| at - 1),
            (x + 1 < width_px).then_some(at + 1),
            at.checked_sub(width_px),
            Some(at + width_px),
        ];
        for next in sides.into_iter().flatten() {
            if nearest.get(next) == Some(&None) {
                nearest[next] = nearest[at];
                front.push_back(next);
            }
        }
    }
    nearest
}

/// Sharpens the normal map by as much as an engine's filter will blur it. It stands for edges that the source drew as
/// geometry, and so with no blur.
fn sharpen_normals(texels: &mut [Texel], size_px: UVec2) {
    let normals = Vec::from_iter(texels.iter().map(|texel| U8Vec3::from(texel.normal).as_vec3() / 127.5 - 1.0));
    let size_px = size_px.as_ivec2();
    let normal = |place: IVec2| {
        let place = place.clamp(IVec2::ZERO, size_px - 1);
        normals[(place.y * size_px.x + place.x) as usize]
    };
    for (texel, at) in texels.iter_mut().zip(0..) {
        let place = IVec2::new(at % size_px.x, at / size_px.x);
        let mean = (0..9).map(|step| normal(place + IVec2::new(step % 3, step / 3) - 1)).sum::<Vec3>() / 9.0;
        texel.normal = normal_bytes(normal(place) + (normal(place) - mean) * NORMAL_SHARPENING);
    }
}

/// Fills a page's gutters, and makes its material with [`Maps::material`].
pub(super) fn material(
    page: &Texels,
    builder: &mut AssetBuilder,
    is_lit: bool,
    size_px: [u32; 2],
    alphas: Option<&[u8]>,
    options: BakerOptions,
) -> Result<Material, Invalid> {
    let width_px = size_px[0] as usize;
    let is_seen = |slot: &Option<(u32, Texel)>| slot.is_some_and(|entry| entry.1.opacities[0] > 0);
    let filled = |(nearest, at): (Option<u32>, u32)| {
        let texel = nearest.and_then(|index| page.list[index as usize]).unwrap_or_default().1;
        if nearest == Some(at) { texel } else { Texel { opacities: [0; 2], ..texel } }
    };
    let mut texels =
        Vec::from_iter(nearest_known(width_px, page.list.iter().map(is_seen)).into_iter().zip(0..).map(filled));
    // With a set width a texel may be seen magnified, where sharpening would show as a rim.
    if options.texture_px.is_none() {
        sharpen_normals(&mut texels, size_px.into());
    }
    let alphas = alphas.map(|alphas| {
        let owned = nearest_known(width_px, page.list.iter().map(Option::is_some));
        Vec::from_iter(owned.into_iter().map(|nearest| nearest.map_or(255, |at| alphas[at as usize])))
    });
    let maps = Maps {
        name: "Baked",
        size_px,
        texels: &texels,
        brightest: page.brightest,
        may_halve: options.texture_px.is_none(),
    };
    maps.material(builder, is_lit, alphas.as_deref(), options.has_normal_map)
}
