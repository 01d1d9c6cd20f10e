//! What the baker is told, and how it can fail.

use std::ops::RangeInclusive;

use glam::UVec2;
use lodscope_base::cancel::Cancelled;
use lodscope_base::error::{Invalid, invalid};

use crate::simplify::Quality;

/// No page grows past this to fit its charts.
const WIDEST_PX: u32 = 4096;
/// From afar an engine reads the source's textures in small mipmaps, where their own charts run together, and a level
/// that did not would pop. They are read as at this share of the level's size: halfway to the next level, on a slant.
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
    /// The width of the textures. If None, a texel is about a pixel.
    pub texture_px: Option<u32>,
    /// No texture is wider.
    pub most_texture_px: Option<u32>,
    /// A surface that has no occlusion map is given what the source's own shape hides of the sky.
    pub adds_occlusion: bool,
    pub has_normal_map: bool,
    /// A plant's trunk goes on its cards too, where a draw call of its own would be one too many.
    pub has_one_draw: bool,
    /// Normals are split where charts meet at a sharper angle.
    pub feature_angle_deg: f64,
    pub quality: Quality,
}

/// A page of 2 to a power of texels, which is square or twice as wide as it is high.
pub(super) fn page_px(power: u32) -> UVec2 {
    UVec2::new(1 << power.div_ceil(2), 1 << (power / 2))
}

pub(super) fn too_many_pieces(power: u32) -> Invalid {
    invalid!("it has too many pieces for a texture of {} px", page_px(power).x)
}

impl BakerOptions {
    /// That of the largest page that is allowed. See [`page_px`].
    pub(super) fn largest_power(&self) -> u32 {
        2 * self.most_texture_px.unwrap_or(WIDEST_PX).ilog2()
    }

    /// The pages to try: the one that is set, or else the one that its size on screen needs, and then the larger ones.
    pub(super) fn page_powers(&self, by_size: u32) -> RangeInclusive<u32> {
        self.texture_px.map_or(by_size, |width_px| 2 * width_px.ilog2()).min(self.largest_power())
            ..=self.largest_power()
    }

    /// The bounding diameter in pixels at which the source's textures are read. With a set width, as sharply as that allows.
    pub(super) fn source_px(&self) -> f64 {
        if self.texture_px.is_some() { f64::INFINITY } else { self.size_px * SOURCE_SHARPNESS }
    }
}
