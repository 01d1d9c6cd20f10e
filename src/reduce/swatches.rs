//! Swatches: flat colours that whole faces are painted with.
//!
//! All corners of such a face have one UV, so a GPU reads the largest mipmap at any distance. A swatch needs no gutter,
//! never bleeds into a neighbour, and has edges as sharp as the source's.

use std::collections::BinaryHeap;
use std::ops::Range;

use glam::{UVec2, Vec2};

use crate::maps::Texel;

/// A swatch's width, which lets it survive one halving of its map.
const SWATCH_PX: u32 = 2;
/// The most swatches along a block's side. With more faces than swatches, faces of similar colours share one.
const MOST_ACROSS: u32 = 16;
/// Texels whose bytes differ by no more than this share one swatch.
const SAME: u8 = 1;

/// A square of swatches on a page.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Block {
    pub corner_px: UVec2,
    pub side_px: u32,
}

impl Block {
    pub(crate) fn side_px_for(colors: usize) -> u32 {
        ((colors as f64).sqrt().ceil() as u32).min(MOST_ACROSS) * SWATCH_PX
    }

    /// A block for a page that holds nothing else.
    pub(crate) fn filling_page(colors: usize) -> Self {
        Self { corner_px: UVec2::ZERO, side_px: Self::side_px_for(colors).next_power_of_two().max(2 * SWATCH_PX) }
    }

    pub(crate) fn capacity(&self) -> usize {
        (self.side_px / SWATCH_PX).pow(2) as usize
    }

    fn corner_of(&self, swatch: usize) -> UVec2 {
        let across = self.side_px / SWATCH_PX;
        self.corner_px + UVec2::new(swatch as u32 % across, swatch as u32 / across) * SWATCH_PX
    }

    pub(crate) fn uv(&self, swatch: usize, page_px: UVec2) -> Vec2 {
        (self.corner_of(swatch) + SWATCH_PX / 2).as_vec2() / page_px.as_vec2()
    }

    /// The indices of a swatch's texels in a page that is `width_px` wide.
    pub(crate) fn texels(&self, swatch: usize, width_px: u32) -> impl Iterator<Item = usize> + use<> {
        let corner = self.corner_of(swatch);
        (0..SWATCH_PX * SWATCH_PX)
            .map(move |at| ((corner.y + at / SWATCH_PX) * width_px + corner.x + at % SWATCH_PX) as usize)
    }
}

/// Sorts `painted` so that similar texels lie together, and returns at most `most` runs of them. The run with the
/// widest range in any channel is always split next.
pub(crate) fn alike<T>(painted: &mut [(T, Texel)], most: usize) -> Vec<Range<usize>> {
    let entry = |painted: &[(T, Texel)], run: Range<usize>| {
        let spread = |channel: usize| {
            let values = painted[run.clone()].iter().map(|(_, texel)| texel.channels()[channel]);
            let [least, most] = values.fold([u8::MAX, 0], |[least, most], value| [least.min(value), most.max(value)]);
            (most.saturating_sub(least), channel, least.midpoint(most))
        };
        ((0..Texel::CHANNELS).map(spread).max().unwrap_or_default(), run.start, run.end)
    };
    let mut runs = BinaryHeap::from_iter((!painted.is_empty()).then(|| entry(painted, 0..painted.len())));
    while runs.len() < most
        && let Some(&((spread, channel, middle), start, end)) = runs.peek()
        && spread > SAME
    {
        runs.pop();
        let is_above = |(_, texel): &(T, Texel)| texel.channels()[channel] > middle;
        painted[start..end].sort_by_key(is_above);
        let cut = start + painted[start..end].partition_point(|item| !is_above(item));
        runs.extend([entry(painted, start..cut), entry(painted, cut..end)]);
    }
    let mut runs = Vec::from_iter(runs.into_iter().map(|(_, start, end)| start..end));
    runs.sort_by_key(|run| run.start);
    runs
}
