//! The baker's options and errors.

use std::ops::RangeInclusive;

use glam::UVec2;
use lodscope_base::cancel::Cancelled;
use lodscope_base::error::{Invalid, invalid};

use crate::simplify::Quality;

/// The widest that a page grows to fit its charts.
const WIDEST_PX: u32 = 4096;
/// A chain's source has its textures filtered as if drawn at this share of the level's size: halfway to the next level,
/// on a slant. From afar an engine reads them in small mipmaps, where their charts run together, and a sharper level
/// would pop.
const SOURCE_SHARPNESS: f64 = 0.7;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RebakeError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    Failed(#[from] Invalid),
}

#[derive(Debug, Clone, Copy)]
pub struct BakerOptions {
    /// The source's bounding diameter on screen, where the level is to take over.
    pub size_px: f64,
    /// The share of `size_px` that the source's textures are filtered for.
    pub source_sharpness: f64,
    /// The width of the textures. If None, a texel is about a pixel.
    pub texture_px: Option<u32>,
    /// The upper limit on the width of the textures.
    pub most_texture_px: Option<u32>,
    /// Whether to bake ambient occlusion from the source's shape, for surfaces that have no occlusion map.
    pub adds_occlusion: bool,
    pub has_normal_map: bool,
    /// Whether a plant's trunk goes on its cards too, to save a draw call.
    pub has_one_draw: bool,
    /// Normals are split where charts meet at a sharper angle.
    pub feature_angle_deg: f64,
    pub quality: Quality,
}

/// The size of a page of 2^`power` texels. It is square, or twice as wide as it is high.
pub(super) fn page_px(power: u32) -> UVec2 {
    UVec2::new(1 << power.div_ceil(2), 1 << (power / 2))
}

pub(super) fn too_many_pieces(power: u32) -> Invalid {
    invalid!("it has too many pieces for a texture of {} px", page_px(power).x)
}

impl BakerOptions {
    /// Final quality, with a normal map, and a texel for about each pixel.
    pub fn for_size(size_px: f64, feature_angle_deg: f64) -> Self {
        Self {
            size_px,
            source_sharpness: SOURCE_SHARPNESS,
            texture_px: None,
            most_texture_px: None,
            adds_occlusion: false,
            has_normal_map: true,
            has_one_draw: false,
            feature_angle_deg,
            quality: Quality::Final,
        }
    }

    /// The power of the largest page that is allowed. See [`page_px`].
    pub(super) fn largest_power(&self) -> u32 {
        2 * self.most_texture_px.unwrap_or(WIDEST_PX).ilog2()
    }

    /// The powers of the pages to try: the set size or else `by_size`, and then the larger ones.
    pub(super) fn page_powers(&self, by_size: u32) -> RangeInclusive<u32> {
        self.texture_px.map_or(by_size, |width_px| 2 * width_px.ilog2()).min(self.largest_power())
            ..=self.largest_power()
    }

    /// The bounding diameter in pixels that the source's textures are filtered for. With a set width, only that width
    /// limits their sharpness.
    pub(super) fn source_px(&self) -> f64 {
        if self.texture_px.is_some() { f64::INFINITY } else { self.size_px * self.source_sharpness }
    }
}
