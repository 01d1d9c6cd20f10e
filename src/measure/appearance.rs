//! The largest size on screen at which a level looks like its source, give or take a pixel.
//!
//! Both are drawn from all round, small at first and then larger. Where a pixel of either lies outside the range of the
//! nine around it in the other, no shift of one pixel explains it, and what is left over counts as seen.

use std::ops::Range;
use std::sync::OnceLock;

use glam::{Vec3, Vec4};
use lodscope_asset::Alpha;
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh, MaterialSet};
use lodscope_base::cancel::{Cancelled, Task, once};
use rayon::prelude::*;

use crate::raster::{DrawnImpostor, Picture, RasterCamera, directions, whole};

const VIEWS: usize = 12;
/// The bounding diameter in each drawing. The first is halved for the sizes below it.
const DRAWN_PX: [usize; 2] = [128, 256];
const SMALLEST_PX: usize = 8;
/// Cut-outs change in their mipmaps, so the sizes under this one are halved from a drawing of their own.
const REDRAWN_PX: usize = 64;
/// A picture is this many eighths of the diameter, for leaves that have been grown past the source's bounds.
const FRAME_EIGHTHS: usize = 9;
/// The most that may be left over, on a scale of black to white. It is the fourth-power mean over the covered pixels,
/// so a small strong difference counts like a wide faint one.
const UNSEEN: f64 = 0.05;
/// The most that a mean FLIP score may be, where it counts. Past the size after it, a level is too fine for it to.
const MOST_FLIP: f64 = 0.107;
/// Foliage is a noise of leaves, which masks more, and which no level matches leaf for leaf.
const MOST_FLIP_IN_FOLIAGE: f64 = 0.135;
const LARGEST_WITH_FLIP_PX: f64 = 400.0;
/// Beyond the sizes that are drawn, the size is taken to go with this power of the score.
const SIZE_PER_FLIP: f64 = 2.5;
/// Past the sizes that are drawn, a level is not shown where a baked texel is wider than this.
const MOST_TEXEL_PX: f64 = 1.25;
const BACKDROP: f32 = 0.18;
/// Coverage is a channel too, since the asset may be as grey as the backdrop. This is its contrast.
const COVERAGE_CONTRAST: f32 = 0.5;

/// A picture as a screen shows it: red, green, blue and coverage.
struct DisplayImage {
    size_px: [usize; 2],
    /// The columns and the rows that have anything.
    covered: [Range<usize>; 2],
    bytes: Vec<u8>,
}

impl DisplayImage {
    fn new(picture: &Picture) -> Self {
        let shown = |pixel: Vec4| {
            let color = (pixel + BACKDROP * (1.0 - pixel.w)).sqrt().with_w(pixel.w * COVERAGE_CONTRAST);
            whole((color * 255.0 + 0.5).max(Vec4::ZERO).min(Vec4::splat(255.0))).to_array().map(|own| own as u8)
        };
        let empty = shown(Vec4::ZERO);
        let pixels: Vec<_> =
            picture.pixels.iter().map(|&pixel| if pixel.w == 0.0 { empty } else { shown(pixel) }).collect();
        let [mut columns, mut rows] = picture.size_px.map(|side| Range { start: side, end: 0 });
        for (y, row) in picture.pixels.chunks(picture.size_px[0]).enumerate() {
            let is_covered = |pixel: &Vec4| pixel.w != 0.0;
            let Some(first) = row.iter().position(is_covered) else { continue };
            let last = row.iter().rposition(is_covered).unwrap_or(first);
            columns = columns.start.min(first)..columns.end.max(last + 1);
            rows = rows.start.min(y)..y + 1;
        }
        Self { size_px: picture.size_px, covered: [columns, rows], bytes: pixels.into_flattened() }
    }

    /// The part of it and of another that either covers, with a margin.
    fn cropped_with(&self, other: &Self, margin_px: usize) -> [Self; 2] {
        let ends = |axis: usize| {
            let [own, other] = [self, other].map(|image| &image.covered[axis]);
            let start = own.start.min(other.start).saturating_sub(margin_px);
            let end = (own.end.max(other.end) + margin_px).max(start + 3).min(self.size_px[axis]);
            start.min(end - 3)..end
        };
        let is_empty = self.covered[0].is_empty() && other.covered[0].is_empty();
        let [columns, rows] = [0, 1].map(|axis| if is_empty { 0..3 } else { ends(axis) });
        [self, other].map(|image| {
            let row = |y: usize| &image.bytes[4 * y * self.size_px[0]..][4 * columns.start..4 * columns.end];
            let size_px = [columns.len(), rows.len()];
            Self {
                size_px,
                covered: size_px.map(|side| 0..side),
                bytes: Vec::from_iter(rows.clone().map(row)).concat(),
            }
        })
    }

    /// The sum of FLIP's scores over what either covers, and that area.
    fn flip(&self, other: &Self) -> glam::DVec2 {
        // FLIP repeats the edge of a picture, so one pixel of the backdrop stands for all of it.
        let cropped = self.cropped_with(other, 1);
        let [width, height] = cropped[0].size_px;
        let [own, other] = cropped.each_ref().map(|image| image.bytes.as_chunks::<4>().0);
        let colors = |pixels: &[[u8; 4]]| {
            let bytes = Vec::from_iter(pixels.iter().map(|&[red, green, blue, _]| [red, green, blue]));
            flip_rs::RgbImage::new(width, height, bytes.into_flattened()).expect("it has all its pixels")
        };
        let scores =
            flip_rs::ldr_flip(&colors(own), &colors(other), flip_rs::DEFAULT_PPD).expect("they are of one size");
        let coverages = own.iter().zip(other).map(|(a, b)| f64::from(a[3].max(b[3])));
        scores
            .into_pixels()
            .into_iter()
            .zip(coverages)
            .map(|(score, covered)| glam::dvec2(score.into(), 1.0) * covered)
            .sum()
    }

    /// For each pixel but those round the edge, the least or the most of the nine around it.
    fn spread(&self, pick: impl Fn(u8, u8) -> u8) -> Vec<u8> {
        let of_three = |bytes: &[u8], step: usize| -> Vec<u8> {
            let threes = bytes.iter().zip(&bytes[step..]).zip(&bytes[2 * step..]);
            threes.map(|((&a, &b), &c)| pick(pick(a, b), c)).collect()
        };
        of_three(&of_three(&self.bytes, 4), 4 * self.size_px[0])
    }

    /// The sum of the fourth powers of what `other` does not explain, and the count of covered pixels.
    fn unexplained_by(&self, other: &Self, shift: Shift) -> [u64; 2] {
        let [own, middle] = [self, other].map(|screen| &screen.bytes[4 * (self.size_px[0] + 1)..]);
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
        let seen = outside.as_chunks::<4>().0.iter().filter(|&&channels| u32::from_ne_bytes(channels) != 0);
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
pub struct Renderable<'a> {
    pub draw_mesh: &'a DrawMesh,
    pub materials: &'a MaterialSet,
}

/// One view at each size that a drawing gives, the smallest first.
fn screens(
    subject: Renderable,
    toward_viewer: glam::DVec3,
    (focus, radius): (Vec3, f64),
    drawing: usize,
) -> Vec<DisplayImage> {
    let drawn = |size_px: usize| {
        let camera = RasterCamera::new(toward_viewer, radius * FRAME_EIGHTHS as f64 / 8.0, size_px * FRAME_EIGHTHS / 8);
        super::raster::picture(&camera.looking_at(focus), subject.draw_mesh, subject.materials)
    };
    let is_cut_out = |batch: &DrawBatch| matches!(subject.materials.material(batch.material).alpha, Alpha::Mask { .. });
    let has_cut_outs = subject.draw_mesh.batches.iter().any(is_cut_out);
    let smaller = |picture: &Picture| match picture.size_px[0] * 8 / FRAME_EIGHTHS {
        _ if drawing > 0 || picture.size_px[0] < 2 * SMALLEST_PX => None,
        REDRAWN_PX if has_cut_outs => Some(drawn(REDRAWN_PX).halved()),
        _ => Some(picture.halved()),
    };
    let pictures = std::iter::successors(Some(drawn(DRAWN_PX[drawing])), smaller);
    let mut screens: Vec<_> = pictures.map(|picture| DisplayImage::new(&picture)).collect();
    screens.reverse();
    screens
}

/// An asset's pictures from some directions, at one small size.
pub struct Thumbnails(Vec<DisplayImage>);

impl Thumbnails {
    const SIZE_PX: usize = 32;

    pub fn new(subject: Renderable, directions: &[glam::DVec3], radius: f64) -> Self {
        let size = (Self::SIZE_PX / SMALLEST_PX).ilog2() as usize;
        Self(
            directions
                .par_iter()
                .map(|&direction| screens(subject, direction, (Vec3::ZERO, radius), 0).swap_remove(size))
                .collect(),
        )
    }

    /// The mean FLIP score of another asset's from the same directions, and its coverage as a share of this one's.
    pub fn flip_and_coverage(&self, other: &Self) -> [f64; 2] {
        let sums: glam::DVec2 = self.0.iter().zip(&other.0).map(|(own, other)| own.flip(other)).sum();
        let covered = |all: &Self| {
            all.0.iter().flat_map(|image| image.bytes.as_chunks::<4>().0).map(|pixel| f64::from(pixel[3])).sum::<f64>()
        };
        [sums.x / sums.y.max(1.0), covered(other) / covered(self).max(1.0)]
    }
}

/// An asset's pictures, each drawn when it is first needed.
#[derive(Default)]
pub struct ReferenceImages([[OnceLock<Vec<DisplayImage>>; VIEWS]; DRAWN_PX.len()]);

/// What a level must meet to look like its source.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Likeness {
    WithinAPixel,
    /// And at twice the size, where it is shown by default, its FLIP score is low too. Shifts of a pixel explain any
    /// difference that is faint but everywhere, and that is the kind which a baked texture or a very small level has.
    WithLowFlip {
        /// Where a texel of its own is a pixel. No picture is large enough to show its blur at a size far past that.
        sharp_px: Option<f64>,
        is_foliage: bool,
    },
}

/// Spheres that are looked at in place of the whole, which may be too large on screen to draw. The views are shared
/// out among them.
#[derive(Clone, Copy)]
pub struct Windows<'a> {
    pub centers: &'a [Vec3],
    pub radius: f64,
}

impl From<f64> for Windows<'_> {
    /// The whole, from its bounding radius.
    fn from(radius: f64) -> Self {
        Self { centers: &[Vec3::ZERO], radius }
    }
}

struct Comparison<'a> {
    sources: &'a [Renderable<'a>],
    reference_images: &'a ReferenceImages,
    levels: &'a [Renderable<'a>],
    most_flip: f64,
    level_images: ReferenceImages,
    windows: Windows<'a>,
    task: &'a Task,
}

/// Sizes are numbered from [`SMALLEST_PX`], each twice the last. This is the largest that is drawn.
const LAST_SIZE: usize = (DRAWN_PX[1] / SMALLEST_PX).ilog2() as usize;

impl Comparison<'_> {
    /// Something of the source's and the level's pictures at one size, for every `stride`th view.
    fn of_views<T: Send>(
        &self,
        size: usize,
        stride: usize,
        compare: impl Fn(&DisplayImage, &DisplayImage) -> T + Sync,
    ) -> Result<Vec<T>, Cancelled> {
        let (drawing, index) = if size == LAST_SIZE { (1, 0) } else { (0, size) };
        let view = |(view, direction): (usize, glam::DVec3)| {
            self.task.check()?;
            let [source, level] = [self.sources, self.levels].map(|poses| poses[view % poses.len()]);
            let window = (self.windows.centers[view % self.windows.centers.len()], self.windows.radius);
            let own = once(&self.reference_images.0[drawing][view], || screens(source, direction, window, drawing));
            let other = once(&self.level_images.0[drawing][view], || screens(level, direction, window, drawing));
            Ok(compare(&own[index], &other[index]))
        };
        let impostor = DrawnImpostor::of(self.levels[0].draw_mesh, self.levels[0].materials);
        let is_shown =
            |own: &(usize, glam::DVec3)| impostor.as_ref().is_none_or(|impostor| impostor.has_view_from(own.1));
        directions(VIEWS).enumerate().step_by(stride).filter(is_shown).map(view).collect()
    }

    /// A large picture has so many more pixels to judge by that every other view will do. Each window needs its own.
    fn stride(&self, size: usize) -> usize {
        if SMALLEST_PX << size >= DRAWN_PX[0] && self.windows.centers.len() == 1 { 2 } else { 1 }
    }

    /// What no shift explains, as a share of the most that goes unseen.
    fn seen(&self, size: usize, shift: Shift) -> Result<f64, Cancelled> {
        let views = self.of_views(size, self.stride(size), |a, b| {
            let [a, b] = a.cropped_with(b, 2);
            [a.unexplained_by(&b, shift), b.unexplained_by(&a, shift)]
        })?;
        let [sum, covered] = [0, 1].map(|part| views.iter().flatten().map(|sums| sums[part]).sum::<u64>());
        Ok((sum as f64 / covered.max(1) as f64).sqrt().sqrt() / 255.0 / UNSEEN)
    }

    fn size_within_a_pixel(&self) -> Result<f64, Cancelled> {
        let between = |size: usize, passed: f64, failed: f64| {
            (SMALLEST_PX << size) as f64 * (1.0 + (1.0 - passed) / (failed - passed))
        };
        // From the top down, since a smaller size may fail too, where a fine pattern beats against the pixels.
        let mut seen = self.seen(LAST_SIZE - 1, Shift::OnePixel)?;
        if seen > 1.0 {
            for size in (0..LAST_SIZE - 1).rev() {
                let failed = std::mem::replace(&mut seen, self.seen(size, Shift::OnePixel)?);
                if seen <= 1.0 {
                    return Ok(between(size, seen, failed));
                }
            }
            return Ok(SMALLEST_PX as f64 / seen);
        }
        for (size, shift) in [(LAST_SIZE - 1, Shift::OnePixel), (LAST_SIZE, Shift::HalfPixel)] {
            let passed = std::mem::replace(&mut seen, self.seen(LAST_SIZE, shift)?);
            if seen > 1.0 {
                return Ok(between(size, passed, seen));
            }
        }
        // Past the largest size, it is judged from how near the limit that came.
        Ok((2 * DRAWN_PX[1]) as f64 / seen.powi(2))
    }

    /// The mean FLIP score of the worse two thirds of the views, as a share of the most that is allowed.
    fn flip(&self, size: usize) -> Result<f64, Cancelled> {
        let mut views =
            self.of_views(size, self.stride(size) * if size == LAST_SIZE { 2 } else { 1 }, DisplayImage::flip)?;
        // A plain underside is not to make up for the sides that are looked at.
        views.sort_by(|a, b| (b.x / b.y.max(1.0)).total_cmp(&(a.x / a.y.max(1.0))));
        let sums: glam::DVec2 = views[..(views.len() * 2).div_ceil(3)].iter().sum();
        Ok(sums.x / sums.y.max(1.0) / self.most_flip)
    }

    /// The largest size with a low FLIP score, looked for from about `most_px` down.
    fn size_with_low_flip(&self, most_px: f64) -> Result<f64, Cancelled> {
        let first = ((most_px / SMALLEST_PX as f64).log2().round() as usize).clamp(1, LAST_SIZE);
        let mut failed = None;
        for size in (1..=first).rev() {
            let flip = self.flip(size)?;
            if flip <= 1.0 || size == 1 {
                let growth = match failed {
                    Some(failed) if flip <= 1.0 => f64::exp2((1.0 - flip) / (failed - flip)),
                    _ => flip.powf(-SIZE_PER_FLIP),
                };
                return Ok((SMALLEST_PX << size) as f64 * growth);
            }
            failed = Some(flip);
        }
        unreachable!("the smallest size ends the loop")
    }
}

/// The bounding diameter over that size, which is a length. `sources` and `levels` are the two in each pose, and the
/// views are shared out among those. `reference_images` must be those of `sources`.
pub fn appearance_error<'a>(
    sources: &[Renderable],
    reference_images: &ReferenceImages,
    levels: &[Renderable],
    windows: impl Into<Windows<'a>>,
    likeness: Likeness,
    task: &Task,
) -> Result<f64, Cancelled> {
    let is_foliage = matches!(likeness, Likeness::WithLowFlip { is_foliage: true, .. });
    let most_flip = if is_foliage { MOST_FLIP_IN_FOLIAGE } else { MOST_FLIP };
    let (level_images, windows) = (ReferenceImages::default(), windows.into());
    let comparison = Comparison { sources, reference_images, levels, most_flip, level_images, windows, task };
    let mut size_px = comparison.size_within_a_pixel()?;
    if let Likeness::WithLowFlip { sharp_px, .. } = likeness {
        size_px =
            sharp_px.map_or(size_px, |sharp_px| size_px.min((sharp_px * MOST_TEXEL_PX).max(DRAWN_PX[1] as f64) / 2.0));
        if size_px < LARGEST_WITH_FLIP_PX {
            size_px = size_px.min(comparison.size_with_low_flip(2.0 * size_px)? / 2.0);
        }
    }
    Ok(2.0 * windows.radius / size_px)
}
