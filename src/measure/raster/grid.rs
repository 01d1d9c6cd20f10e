//! From places in a picture to its pixels.

use glam::{UVec4, Vec3, Vec4};

/// Rounds down numbers from 0 to 2²². Adding 2²³ leaves the nearest whole number in a float's last bits, and takes one
/// instruction where a cast takes a dozen.
#[inline(always)]
pub(crate) fn floor_to_uint(values: Vec4) -> UVec4 {
    const SHIFT: f32 = (1 << 23) as f32;
    let nearest = values + SHIFT;
    let floor = nearest - Vec4::select((nearest - SHIFT).cmpgt(values), Vec4::ONE, Vec4::ZERO);
    bytemuck::cast::<_, UVec4>(floor) & UVec4::splat((1 << 23) - 1)
}

/// The pixels of a row that a face can cover. A long thin face fills little of its box.
#[inline(always)]
pub(super) fn span([a, b, c]: [Vec3; 3], y: f32) -> [u32; 2] {
    let mut left = f32::MAX;
    let mut right = 0f32;
    for (from, to) in [(a, b), (b, c), (c, a)] {
        if from.y != to.y && (from.y - y) * (to.y - y) <= 0.0 {
            let x = from.x + (to.x - from.x) * (y - from.y) / (to.y - from.y);
            left = left.min(x);
            right = right.max(x);
        }
    }
    [(left + 0.4) as u32, (right + 0.6) as u32]
}
