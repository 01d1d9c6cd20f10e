//! The largest size on screen at which a level looks like its source, give or take a pixel.
//!
//! Both are drawn from all round, small at first and then larger. Where a pixel of either lies outside the range of the
//! nine around it in the other, no shift of one pixel explains it, and what is left over counts as seen.

use std::sync::OnceLock;

use glam::Vec4;
use rayon::prelude::*;

use crate::asset::draw_mesh::{DrawMesh, MaterialSet};
use crate::base::cancel::{Cancelled, Task, once};
use crate::measure::raster::{Picture, RasterCamera, directions};

const VIEWS: usize = 12;
/// The bounding diameter in each drawing. The first is halved for the sizes below it.
const DRAWN_PX: [usize; 2] = [128, 256];
const SMALLEST_PX: usize = 8;
/// A picture is this many eighths of the diameter, for leaves that have been grown past the source's bounds.
const FRAME_EIGHTHS: usize = 9;
/// The most that may be left over, on a scale of black to white. It is the fourth-power mean over the covered pixels,
/// so a small strong difference counts like a wide faint one.
const UNSEEN: f64 = 0.05;
const BACKDROP: f32 = 0.18;
/// Coverage is a channel too, since the asset may be as grey as the backdrop. This is its contrast.
const COVERAGE_CONTRAST: f32 = 0.5;

/// A square picture as a screen shows it: red, green, blue and coverage.
struct DisplayImage {
    side_px: usize,
    bytes: Vec<u8>,
}

impl DisplayImage {
    fn new(picture: &Picture) -> Self {
        let shown = |pixel: Vec4| {
            let color = (pixel + BACKDROP * (1.0 - pixel.w)).sqrt().with_w(pixel.w * COVERAGE_CONTRAST);
            (color * 255.0 + 0.5).as_u8vec4().to_array()
        };
        let empty = shown(Vec4::ZERO);
        let pixels: Vec<_> =
            picture.pixels.iter().map(|&pixel| if pixel.w == 0.0 { empty } else { shown(pixel) }).collect();
        Self { side_px: picture.size_px[0], bytes: pixels.into_flattened() }
    }

    /// For each pixel but those round the edge, the least or the most of the nine around it.
    fn spread(&self, pick: impl Fn(u8, u8) -> u8) -> Vec<u8> {
        let of_three = |bytes: &[u8], step: usize| -> Vec<u8> {
            let threes = bytes.iter().zip(&bytes[step..]).zip(&bytes[2 * step..]);
            threes.map(|((&a, &b), &c)| pick(pick(a, b), c)).collect()
        };
        of_three(&of_three(&self.bytes, 4), 4 * self.side_px)
    }

    /// The sum of the fourth powers of what `other` does not explain, and the count of covered pixels.
    fn unexplained_by(&self, other: &Self, shift: Shift) -> [u64; 2] {
        let [own, middle] = [self, other].map(|screen| &screen.bytes[4 * (self.side_px + 1)..]);
        let mut low = other.spread(u8::min);
        let mut high = other.spread(u8::max);
        for ends in [&mut low, &mut high].into_iter().filter(|_| shift == Shift::HalfPixel) {
            for (end, &middle) in ends.iter_mut().zip(middle) {
                *end = end.midpoint(middle);
            }
        }
        let outside = own
            .iter()
            .zip(&low)
            .zip(&high)
            .map(|((&own, &low), &high)| low.saturating_sub(own).max(own.saturating_sub(high)));
        let outside: Vec<_> = outside.collect();
        let seen = outside.as_chunks::<4>().0.iter().filter(|channels| **channels != [0; 4]);
        let sum =
            seen.map(|&[red, green, blue, coverage]| u64::from(red.max(green).max(blue).max(coverage)).pow(4)).sum();
        [sum, own.as_chunks::<4>().0.iter().filter(|pixel| pixel[3] > 0).count() as u64]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Shift {
    OnePixel,
    /// It stands for one pixel at twice the size, which would take three times as long to draw as all the rest.
    HalfPixel,
}

/// An asset to be drawn, about the centre of the source's bounding sphere.
#[derive(Clone, Copy)]
pub(crate) struct Renderable<'a> {
    pub draw_mesh: &'a DrawMesh,
    pub materials: &'a MaterialSet,
}

/// One view at each size that a drawing gives, the smallest first.
fn screens(subject: Renderable, toward_viewer: glam::DVec3, radius: f64, drawing: usize) -> Vec<DisplayImage> {
    let camera =
        RasterCamera::new(toward_viewer, radius * FRAME_EIGHTHS as f64 / 8.0, DRAWN_PX[drawing] * FRAME_EIGHTHS / 8);
    let smaller = |picture: &Picture| (drawing == 0 && picture.size_px[0] >= 2 * SMALLEST_PX).then(|| picture.halved());
    let pictures =
        std::iter::successors(Some(super::raster::picture(&camera, subject.draw_mesh, subject.materials)), smaller);
    let mut screens: Vec<_> = pictures.map(|picture| DisplayImage::new(&picture)).collect();
    screens.reverse();
    screens
}

/// The source's pictures, each drawn when it is first needed.
#[derive(Default)]
pub(crate) struct ReferenceImages([[OnceLock<Vec<DisplayImage>>; VIEWS]; DRAWN_PX.len()]);

/// The bounding diameter over that size, which is a length. `reference_images` must be those of `source`.
pub(crate) fn appearance_error(
    source: Renderable,
    reference_images: &ReferenceImages,
    level: Renderable,
    radius: f64,
    task: &Task,
) -> Result<f64, Cancelled> {
    // At each size, as a share of the most that goes unseen.
    let mut seen = Vec::new();

    for (drawing, reference_images) in reference_images.0.iter().enumerate() {
        let view = |(direction, portrait)| {
            task.check()?;
            let own = once(portrait, || screens(source, direction, radius, drawing));
            let other = screens(level, direction, radius, drawing);
            let last = own.iter().zip(&other).next_back().filter(|_| drawing == DRAWN_PX.len() - 1);
            let sizes = own
                .iter()
                .zip(&other)
                .map(|pair| (pair, Shift::OnePixel))
                .chain(last.map(|pair| (pair, Shift::HalfPixel)));
            Ok(sizes
                .map(|((a, b), shift)| [a.unexplained_by(b, shift), b.unexplained_by(a, shift)])
                .collect::<Vec<_>>())
        };
        let views: Vec<_> = directions(VIEWS).zip(reference_images).map(view).collect::<Result<_, _>>()?;
        for size in 0..views[0].len() {
            let [sum, covered] =
                [0, 1].map(|part| views.iter().flat_map(|view| view[size]).map(|sums| sums[part]).sum::<u64>());
            seen.push((sum as f64 / covered.max(1) as f64).sqrt().sqrt() / 255.0 / UNSEEN);
        }
        if seen.last().is_some_and(|&seen| seen > 1.0) {
            break;
        }
    }
    // A smaller size may fail too, where a fine pattern beats against the pixels.
    let size_px = match seen.iter().rposition(|&seen| seen <= 1.0).map(|at| ((SMALLEST_PX << at) as f64, &seen[at..])) {
        Some((size_px, [passed, failed, ..])) => size_px * (1.0 + (1.0 - passed) / (failed - passed)),
        // Past the largest size, it is judged from how near the limit that came.
        Some((size_px, last)) => size_px / last[0].powi(2),
        None => SMALLEST_PX as f64 / seen[0],
    };
    Ok(2.0 * radius / size_px)
}
