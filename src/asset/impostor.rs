//! The layout of an octahedral impostor: which view of an asset each cell of its textures holds.
//!
//! Impostor space has Y up and a bounding sphere of radius 1. `impostor.glsl` repeats this layout in GLSL.

use glam::{UVec2, Vec2, Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};

use super::Material;

/// The key in a material's `extras` that marks an impostor.
const KEY: &str = "lodscope_impostor";
/// The shader code that all engines share.
pub const GLSL: &str = include_str!("impostor.glsl");
/// The alpha range that stores heights from -1 to 1. It avoids 0, since engines change the colour of transparent
/// texels.
pub const HEIGHT_ALPHAS: [f32; 2] = [0.2, 1.0];

/// An impostor's material has colour and coverage in its base colour map, and normal and height in its occlusion map,
/// at strength 0. In that slot no engine compresses the map to two channels, or draws it without the shader.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Impostor {
    /// The number of views along each side of the textures.
    pub frames: u32,
    /// Whether the views cover only the upper hemisphere.
    pub is_half: bool,
}

impl Impostor {
    pub const FRAMES: std::ops::RangeInclusive<u32> = 4..=32;

    pub(super) fn of(material: &Material) -> Option<Self> {
        Self::deserialize(material.passthrough.extra(KEY)?)
            .ok()
            .filter(|impostor| Self::FRAMES.contains(&impostor.frames))
    }

    pub fn mark(self, material: &mut Material) {
        material.passthrough.set_extra(KEY, serde_json::json!(self));
    }

    /// The direction that a cell was seen from.
    pub fn direction(self, cell: UVec2) -> Vec3 {
        let place = cell.as_vec2() / (self.frames - 1) as f32 * 2.0 - 1.0;
        let flat = if self.is_half { Vec2::new(place.x - place.y, place.x + place.y) / 2.0 } else { place };
        let height = 1.0 - flat.abs().element_sum();
        let flat = if height < 0.0 { folded(flat) } else { flat };
        Vec3::new(flat.x, height, flat.y).normalize()
    }

    /// The right and up axes of the view from a direction.
    pub fn axes(direction: Vec3) -> [Vec3; 2] {
        let right = Vec3::new(direction.z + 1e-4, 0.0, -direction.x).normalize();
        [right, direction.cross(right)]
    }

    /// The view direction to draw with. A hemisphere impostor seen from below is drawn as from the horizon.
    pub fn clamped(self, toward_viewer: Vec3) -> Vec3 {
        if self.is_half {
            Vec3::new(toward_viewer.x, toward_viewer.y.max(1e-3), toward_viewer.z)
        } else {
            toward_viewer
        }
        .normalize()
    }

    /// The three cells round a direction, each with its weight.
    pub fn views(self, direction: Vec3) -> [(UVec2, f32); 3] {
        let flat = direction.xz() / direction.abs().element_sum();
        let place = match direction.y {
            _ if self.is_half => Vec2::new(flat.x + flat.y, flat.y - flat.x),
            ..0.0 => folded(flat),
            _ => flat,
        };
        let last = (self.frames - 1) as f32;
        let place = (place * 0.5 + 0.5) * last;
        let first = place.floor().clamp(Vec2::ZERO, Vec2::splat(last - 1.0));
        let along = place - first;
        let side = if along.x > along.y { UVec2::X } else { UVec2::Y };
        let first = first.as_uvec2();
        [
            (first, 1.0 - along.max_element()),
            (first + side, (along.x - along.y).abs()),
            (first + 1, along.min_element()),
        ]
    }
}

/// Unfolds the lower half of an octahedron into the square's corners. It is its own inverse.
fn folded(flat: Vec2) -> Vec2 {
    (1.0 - Vec2::new(flat.y, flat.x).abs()) * Vec2::select(flat.cmpge(Vec2::ZERO), Vec2::ONE, Vec2::NEG_ONE)
}
