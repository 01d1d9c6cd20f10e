//! How large a face is to whatever reads its textures.

use glam::{Mat2, Vec2};
use lodscope_base::geometry::Triangle;

#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    /// Twice the face's area in pixels. It is positive for its back.
    pub(super) area_px: f32,
    /// None where textures are filtered by that area alone.
    pub(super) on_screen: Option<OnScreen>,
}

/// What a GPU goes by. It takes the mipmap that suits a pixel's longer side, so a slanted face is blurred both ways. And
/// it reads a texture at the pixel's centre, even where the face covers only a corner.
#[derive(Debug, Clone, Copy)]
pub(super) struct OnScreen {
    /// From a step in pixels to the change in the weights of the face's second and third corners.
    pub weights_per_px: Mat2,
    /// From the point that is shaded.
    pub to_center_px: Vec2,
}

impl Footprint {
    /// `area_px` is twice the face's area in pixels, and is positive for its back.
    #[inline(always)]
    pub fn of_area(area_px: f32) -> Self {
        Self { area_px, on_screen: None }
    }

    /// Of a face that is seen head on, with so many pixels to a unit.
    pub fn head_on(Triangle([a, b, c]): Triangle, px_per_unit: f64, is_back: bool) -> Self {
        let [first, second] = [b - a, c - a].map(|side| (side * px_per_unit).as_vec3());
        let along = first.normalize_or_zero();
        let across = along.cross(second).length().max(1e-6) * if is_back { 1.0 } else { -1.0 };
        Self::on_screen([Vec2::X * first.length().max(1e-6), Vec2::new(second.dot(along), across)], Vec2::ZERO)
    }

    /// The sides run from the face's first corner to its other two.
    #[inline(always)]
    pub(super) fn on_screen([first, second]: [Vec2; 2], to_center_px: Vec2) -> Self {
        let area_px = first.perp_dot(second);
        let weights_per_px = Mat2::from_cols_array(&[second.y, -first.y, -second.x, first.x]) * area_px.recip();
        Self { area_px, on_screen: Some(OnScreen { weights_per_px, to_center_px }) }
    }
}
