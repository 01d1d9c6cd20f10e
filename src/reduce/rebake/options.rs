//! What the baker is told, and how it can fail.

use lodscope_base::cancel::Cancelled;
use lodscope_base::error::Invalid;

use crate::simplify::Quality;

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
    pub has_normal_map: bool,
    /// A plant's trunk goes on its cards too, where a draw call of its own would be one too many.
    pub has_one_draw: bool,
    /// Normals are split where charts meet at a sharper angle.
    pub feature_angle_deg: f64,
    pub quality: Quality,
}
