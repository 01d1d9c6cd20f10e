//! The window's icon: one shape at three levels, nested, in the levels' colours.

use std::f32::consts::TAU;

use eframe::egui::IconData;
use glam::{U8Vec3, Vec2, Vec4};
use lodscope_base::palette;

const SIZE_PX: u32 = 128;
/// Antialiasing samples along each side of a pixel.
const SAMPLES: u32 = 3;
/// Each polygon's corner count, radius and level, from the inside out.
const SHAPES: [(f32, f32, usize); 3] = [(3.0, 0.62, 4), (6.0, 0.8, 3), (12.0, 0.98, 1)];

fn color(place: Vec2) -> Vec4 {
    let holds = |&(corners, radius, _): &(f32, f32, usize)| {
        let step = TAU / corners;
        let from_side = place.x.atan2(-place.y).rem_euclid(step) - step / 2.0;
        place.length() * from_side.cos() <= radius * (step / 2.0).cos()
    };
    SHAPES
        .iter()
        .find(|shape| holds(shape))
        .map_or(Vec4::ZERO, |shape| U8Vec3::from(palette::level(shape.2)).as_vec3().extend(1.0))
}

pub(crate) fn icon() -> IconData {
    let pixel = |at: u32| {
        let sample = |sample: u32| {
            let within = (Vec2::new((sample % SAMPLES) as f32, (sample / SAMPLES) as f32) + 0.5) / SAMPLES as f32;
            color((Vec2::new((at % SIZE_PX) as f32, (at / SIZE_PX) as f32) + within) / SIZE_PX as f32 * 2.0 - 1.0)
        };
        let sum: Vec4 = (0..SAMPLES * SAMPLES).map(sample).sum();
        (sum.truncate() / sum.w).extend(255.0 * sum.w / (SAMPLES * SAMPLES) as f32).as_u8vec4().to_array()
    };
    IconData { rgba: (0..SIZE_PX * SIZE_PX).flat_map(pixel).collect(), width: SIZE_PX, height: SIZE_PX }
}
