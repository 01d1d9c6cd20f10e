//! Two levels as a player would see them at one distance, pixel for pixel, and what changes between them.

mod geomorph;
mod verdict;

use std::sync::LazyLock;

pub use geomorph::Geomorph;
use glam::{DQuat, DVec3, Vec2, Vec3, Vec4Swizzles};
use lodscope_asset::srgb_from_linear;
use rayon::prelude::*;
pub(crate) use verdict::LEAST_SEEN_FLIP;
pub use verdict::{SwitchScore, verdict_on_switches};

use crate::Renderable;
use crate::flip::flip_errors;
use crate::raster::{Daylight, RasterCamera};
use crate::select::Selector;

/// The background, in linear colour. It is the same in both themes, so that scores are too.
const BACKDROP: Vec3 = Vec3::new(0.105, 0.11, 0.122);
const SHADOW_DARKNESS: f32 = 0.55;
/// The sun's azimuth from the asset's diagonal, and its elevation. It stays fixed while the camera turns.
const SUN_TURN_RAD: f64 = -1.6;
const SUN_RISE_RAD: f64 = 0.9;
/// The picture's side, in bounding diameters: room for the shadow, and for what is nearer than the centre.
const ROOM: f64 = 1.7;
/// The turns about the up axis that a switch is judged from, in radians.
const TURNS_RAD: [f64; 3] = [0.6, 2.7, 4.8];
/// The largest side of the images of a switch.
const SHOWN_PX: usize = 384;
/// An asset larger than this is scored in a crop of this side, placed on a different part of it in each view.
const WINDOW_PX: usize = 144;
/// The side of the small image that is used to place those crops on the asset.
const FINDER_PX: usize = 24;

/// Where the player stands, in the asset's space about its centre.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PopCamera {
    pub toward_viewer: DVec3,
    pub up: DVec3,
    pub distance: f64,
    pub radius: f64,
    /// The pixels that one unit covers, one unit away.
    pub px_per_unit: f64,
    /// The largest image size. A larger asset is cropped, and never scaled.
    pub room_px: [usize; 2],
    pub shift_px: Vec2,
    /// How far below the centre the ground is. None for no shadow.
    pub ground: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Frame {
    pub size_px: [usize; 2],
    /// sRGB, row by row from the top.
    pub pixels: Vec<[u8; 3]>,
    /// Whether the asset or its shadow is on each pixel.
    covered: Vec<bool>,
}

fn shown(color: Vec3) -> [u8; 3] {
    // The steps are even in the square root, which is close to sRGB, so each is about a sixteenth of a byte's.
    const STEPS: usize = 4096;
    static BYTES: LazyLock<[u8; STEPS + 1]> = LazyLock::new(|| {
        std::array::from_fn(|step| (srgb_from_linear((step as f32 / STEPS as f32).powi(2)) * 255.0 + 0.5) as u8)
    });
    color.to_array().map(|linear| BYTES[((linear.sqrt() * STEPS as f32 + 0.5) as usize).min(STEPS)])
}

pub fn backdrop() -> [u8; 3] {
    shown(BACKDROP)
}

impl PopCamera {
    /// Where a player stands when a level takes over.
    pub fn at_switch(selector: &Selector, level: usize, [toward_viewer, up]: [DVec3; 2], room_px: [usize; 2]) -> Self {
        Self {
            toward_viewer,
            up,
            distance: selector.switches()[level].refine_distance.max(selector.radius() * 1.05),
            radius: selector.radius(),
            px_per_unit: selector.lens().px_per_unit(),
            room_px,
            shift_px: Vec2::ZERO,
            ground: None,
        }
    }

    /// The three cameras round the asset that a switch is judged from.
    pub fn around_switch(selector: &Selector, level: usize, asset_from_world: DQuat) -> [Self; 3] {
        TURNS_RAD.map(|turn| {
            let toward_viewer = DQuat::from_rotation_y(turn) * DVec3::new(0.0, 0.3, 1.0).normalize();
            Self::at_switch(
                selector,
                level,
                [toward_viewer, DVec3::Y].map(|axis| asset_from_world * axis),
                [SHOWN_PX; 2],
            )
        })
    }

    pub fn diameter_px(&self) -> f64 {
        2.0 * self.radius * self.px_per_unit / self.distance
    }

    /// The camera with an image just large enough for scoring. If the asset is larger than [`WINDOW_PX`], the crop is
    /// centred on the pixel that has `share` of the covered pixels before it.
    fn for_scoring(&self, Renderable { draw_mesh, materials }: Renderable, share: f64) -> Self {
        let needed_px = (self.diameter_px() * self.distance / (self.distance - self.radius / 2.0)) as usize + 6;
        if needed_px <= WINDOW_PX {
            return Self { room_px: [needed_px; 2], ..*self };
        }
        let scale = self.diameter_px() / FINDER_PX as f64;
        let px_per_unit = self.px_per_unit / self.distance / scale;
        let finder = RasterCamera::from_afar(self.toward_viewer, self.up, px_per_unit, [FINDER_PX; 2])
            .at_distance(self.distance, Vec2::ZERO);
        let seen = finder.nearest(draw_mesh, materials).into_iter().flatten();
        let covered = Vec::from_iter(seen.map(|(_, fragment)| fragment.pixel));
        let shift_px = covered.get((covered.len() as f64 * share) as usize).map_or(Vec2::ZERO, |&pixel| {
            let place = Vec2::new((pixel % FINDER_PX) as f32, (pixel / FINDER_PX) as f32) + 0.5;
            (FINDER_PX as f32 / 2.0 - place) * scale as f32
        });
        Self { room_px: [WINDOW_PX; 2], shift_px, ..*self }
    }

    pub fn draw(&self, Renderable { draw_mesh, materials }: Renderable) -> Frame {
        let size_px = [0, 1].map(|axis| {
            let needed = self.diameter_px() * ROOM + f64::from(self.shift_px[axis].abs()) * 2.0 + 24.0;
            (needed as usize).min(self.room_px[axis]).max(2) / 2 * 2
        });
        let camera = RasterCamera::from_afar(self.toward_viewer, self.up, self.px_per_unit / self.distance, size_px)
            .at_distance(self.distance, self.shift_px);
        let daylight = Daylight::new(self.up, DVec3::ONE, SUN_TURN_RAD, SUN_RISE_RAD);
        let up = self.up.as_vec3();
        let slant = (-daylight.to_sun / daylight.to_sun.dot(self.up)).as_vec3();
        // From under the ground there is no shadow to see.
        let ground = self.ground.filter(|below| self.toward_viewer.dot(self.up) * self.distance > -below);
        let shadow = || {
            ground.map(|below| {
                super::raster::shadow(&camera, draw_mesh, materials, -slant * self.distance as f32, |point| {
                    point + slant * (point.dot(up) + below as f32).max(0.0)
                })
            })
        };
        let (picture, shadow) = rayon::join(|| super::raster::picture(&camera, daylight, draw_mesh, materials), shadow);
        let plain = backdrop();
        let pixel = |(index, color): (usize, &glam::Vec4)| match shadow.as_ref().map_or(0.0, |shadow| shadow[index]) {
            0.0 if color.w == 0.0 => (plain, false),
            shade => (shown(color.xyz() + BACKDROP * (1.0 - SHADOW_DARKNESS * shade) * (1.0 - color.w)), true),
        };
        let (pixels, covered) = picture.pixels.iter().enumerate().map(pixel).unzip();
        Frame { size_px, pixels, covered }
    }
}

impl Frame {
    /// Takes `share` of the pixels from `other`, in an ordered dither as engines use. The frames must be of one size.
    pub fn dithered(&self, other: &Self, share: f32) -> Self {
        let threshold = |x: usize, y: usize| {
            let pair = |bit: usize| ((x ^ y) >> bit & 1) * 2 + (y >> bit & 1);
            (pair(0) * 4 + pair(1)) as f32 / 16.0
        };
        let pick = |index: usize| {
            if threshold(index % self.size_px[0], index / self.size_px[0]) < share { other } else { self }
        };
        let (pixels, covered) =
            (0..self.pixels.len()).map(|index| (pick(index).pixels[index], pick(index).covered[index])).unzip();
        Self { size_px: self.size_px, pixels, covered }
    }
}

/// The difference between two frames by FLIP (Andersson and others, 2020), which models flipping between two images. It
/// runs from 0 for none to 1.
#[derive(Debug, Clone)]
pub struct Difference {
    pub map: Frame,
    /// The mean over the pixels that either frame covers.
    pub score: f64,
    pub peak: f64,
    pub peak_at_px: [usize; 2],
}

/// The mean FLIP score of a switch over the cameras from [`PopCamera::around_switch`], rounded to the three decimals
/// that are shown.
pub fn switch_flip([finer, coarser]: [Renderable; 2], cameras: &[PopCamera]) -> f64 {
    let of_view = |(view, camera): (usize, &PopCamera)| {
        let camera = camera.for_scoring(coarser, (view as f64 + 0.5) / cameras.len() as f64);
        let [a, b] = [finer, coarser].map(|level| camera.draw(level));
        mean_where_covered(&flip_errors([&a.pixels, &b.pixels], a.size_px), [&a, &b])
    };
    let scores: Vec<_> = cameras.par_iter().enumerate().map(of_view).collect();
    (scores.iter().sum::<f64>() / scores.len() as f64 * 1000.0).round() / 1000.0
}

/// The mean error over the pixels that either frame covers.
fn mean_where_covered(errors: &[f32], [a, b]: [&Frame; 2]) -> f64 {
    let on_asset = errors.iter().zip(a.covered.iter().zip(&b.covered)).filter(|(_, (a, b))| **a || **b);
    let (sum, count) = on_asset.fold((0.0, 0), |(sum, count), (&error, _)| (sum + f64::from(error), count + 1));
    sum / f64::from(count.max(1))
}

/// None unless the frames are of one size.
pub fn difference(a: &Frame, b: &Frame) -> Option<Difference> {
    let errors = (a.size_px == b.size_px).then(|| flip_errors([&a.pixels, &b.pixels], a.size_px))?;
    let covered: Vec<_> = a.covered.iter().zip(&b.covered).map(|(a, b)| *a || *b).collect();
    let (at, &peak) = errors.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
    Some(Difference {
        map: Frame {
            size_px: a.size_px,
            pixels: errors.iter().map(|&error| difference_color(error)).collect(),
            covered,
        },
        score: mean_where_covered(&errors, [a, b]),
        peak: peak.into(),
        peak_at_px: [at % a.size_px[0], at / a.size_px[0]],
    })
}

/// The colour of an error in FLIP's magma colour map, in sRGB.
pub fn difference_color(error: f32) -> [u8; 3] {
    flip_rs::MAGMA[(error.clamp(0.0, 1.0) * 255.0 + 0.5) as usize].map(|channel| (channel * 255.0 + 0.5) as u8)
}
