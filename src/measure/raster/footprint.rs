//! A face's size on screen, which decides how its textures are filtered.

use glam::{Mat2, Vec2};
use lodscope_base::geometry::Triangle;

#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    /// Twice the face's area in pixels. It is positive if the face is seen from behind.
    pub(super) area_px: f32,
    /// None if textures are filtered by the area alone.
    pub(super) on_screen: Option<OnScreen>,
}

/// The screen derivatives that a GPU filters by. It picks the mipmap for a pixel's longer side, so a slanted face is
/// blurred both ways. It also reads a texture at the pixel's centre, even if the face covers only a corner.
#[derive(Debug, Clone, Copy)]
pub(super) struct OnScreen {
    /// From a step in pixels to the change in the weights of the face's second and third corners.
    pub weights_per_px: Mat2,
    /// The offset from the shaded point to the pixel's centre.
    pub to_center_px: Vec2,
}

impl Footprint {
    /// `area_px` is twice the face's area in pixels, and is positive if the face is seen from behind.
    #[inline(always)]
    pub fn of_area(area_px: f32) -> Self {
        Self { area_px, on_screen: None }
    }

    /// The footprint of a face that is seen head on, at the scale `px_per_unit`.
    pub fn head_on(Triangle([a, b, c]): Triangle, px_per_unit: f64, is_back: bool) -> Self {
        let [first, second] = [b - a, c - a].map(|side| (side * px_per_unit).as_vec3());
        let along = first.normalize_or_zero();
        let across = along.cross(second).length().max(1e-6) * if is_back { 1.0 } else { -1.0 };
        Self::on_screen([Vec2::X * first.length().max(1e-6), Vec2::new(second.dot(along), across)], Vec2::ZERO)
    }

    /// The footprint of a projected face, from the two sides that leave its first corner, in pixels.
    #[inline(always)]
    pub(super) fn on_screen([first, second]: [Vec2; 2], to_center_px: Vec2) -> Self {
        let area_px = first.perp_dot(second);
        let weights_per_px = Mat2::from_cols_array(&[second.y, -first.y, -second.x, first.x]) * area_px.recip();
        Self { area_px, on_screen: Some(OnScreen { weights_per_px, to_center_px }) }
    }
}
