//! Fills the space between a page's charts, and makes its material.

use std::collections::VecDeque;

use lodscope_asset::{AssetBuilder, Material};
use lodscope_base::error::Invalid;

use super::options::BakerOptions;
use super::texels::Texels;
use crate::maps::{Maps, Texel};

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
    let texels =
        Vec::from_iter(nearest_known(width_px, page.list.iter().map(is_seen)).into_iter().zip(0..).map(filled));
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
