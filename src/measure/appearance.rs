//! The largest size on screen at which a level looks like its source, give or take a pixel.
//!
//! Both are drawn from all round, as an engine would draw them. Where a pixel of one image lies outside the range of
//! the nine around it in the other, no one-pixel shift explains it, and the excess counts as visible. A difference that
//! is faint but everywhere passes that test, so the images are scored by FLIP too.

use std::f64::consts::SQRT_2;
use std::sync::OnceLock;

use glam::{DVec2, DVec3, Vec3};
use lodscope_base::cancel::{Cancelled, Task, try_once};
use rayon::prelude::*;

use crate::display_image::Shift;
use crate::raster::{DrawnImpostor, directions};
use crate::views::{Drawing, ReferenceImages, Renderable, SIZES_PX, VIEWS, Viewpoint};

/// The largest excess that goes unseen, where black to white is 1. It is a fourth-power mean over the covered pixels,
/// so a small strong difference counts like a wide faint one.
const UNSEEN: f64 = 0.05;
/// A level's FLIP score may be this many times that of shifting the source's image by half a pixel. A moving camera
/// causes such shifts all the time, and nobody takes them for pops.
const MOST_SHIFTS: f64 = 1.2;
/// The same multiple for a baked level, whose texture filtering alone softens every edge as much as the shift does. Two
/// independent differences add in quadrature, hence √2. Foliage gets it too, since no level matches it leaf for leaf.
const MOST_SHIFTS_IF_BAKED: f64 = SQRT_2;
/// A baked level must pass by this factor where it takes over, since that is where a pop is seen, and its score varies
/// with the view and the light more than a reduced level's does.
const MARGIN_AT_SWITCH: f64 = 1.05;
/// Up to this size on screen a plant's leaves are smaller than pixels. They are then noise that masks more, which
/// counts as one more independent difference.
pub const LEAVES_ARE_NOISE_PX: usize = 32;
/// The cap on the FLIP limit: however much a busy asset changes when shifted, no level may score as a visible switch.
/// Foliage has no cap, since no level of it would meet one.
const MOST_FLIP_LIMIT: f64 = crate::pop::LEAST_SEEN_FLIP;
/// The floor of the FLIP limit. A plain shape hardly changes when shifted, and a score this low is not seen on
/// anything.
const LEAST_FLIP_LIMIT: f64 = 0.035;
/// If no two rendered sizes bracket the limit, the size is extrapolated as the score to minus this power.
const SIZE_PER_FLIP: f64 = 2.5;
/// Above the largest rendered size, a level is not shown where a baked texel is wider than this many pixels.
const MOST_TEXEL_PX: f64 = 1.25;
/// The search starts near this many pixels times the square root of the level's triangles, where most levels end up.
const PX_PER_ROOT: f64 = 3.0;
/// Under this size on screen an asset covers only a few dozen pixels, and its score means nothing.
pub const LEAST_JUDGED_PX: f64 = SIZES_PX[0] as f64;
const LAST_SIZE: usize = SIZES_PX.len() - 1;

/// What a level must meet to look like its source.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Likeness {
    WithinAPixel,
    /// Within a pixel, and also with a low FLIP score at the sizes where it is shown by default: from twice the
    /// within-a-pixel size down.
    WithLowFlip {
        /// The size on screen at which one of the level's texels covers a pixel. It is needed since no rendered image
        /// is large enough to show blur far above it. None if the level has the source's textures.
        sharp_px: Option<f64>,
        is_foliage: bool,
    },
}

impl Likeness {
    /// The highest FLIP score that passes at a size, given the source's score against itself half a pixel to the side.
    /// `margin` tightens it for a baked solid.
    fn flip_limit(self, of_shift: f64, size_px: usize, margin: f64) -> f64 {
        let (most_shifts, most_flip) = match self {
            Self::WithLowFlip { is_foliage: true, .. } if size_px <= LEAVES_ARE_NOISE_PX => {
                (MOST_SHIFTS * SQRT_2, f64::INFINITY)
            }
            // Chips have flat colours, so no filtering excuses them.
            Self::WithLowFlip { is_foliage: true, sharp_px: Some(f64::INFINITY) } => (MOST_SHIFTS, f64::INFINITY),
            Self::WithLowFlip { is_foliage: true, .. } => (MOST_SHIFTS_IF_BAKED, f64::INFINITY),
            Self::WithLowFlip { sharp_px: Some(_), .. } => (MOST_SHIFTS_IF_BAKED / margin, MOST_FLIP_LIMIT / margin),
            _ => (MOST_SHIFTS, MOST_FLIP_LIMIT),
        };
        (of_shift * most_shifts).clamp(LEAST_FLIP_LIMIT, most_flip)
    }
}

/// Spheres that are rendered in place of a whole asset that is too large on screen to draw. The views are divided among
/// them.
#[derive(Clone, Copy)]
pub struct Windows<'a> {
    pub centers: &'a [Vec3],
    pub radius: f64,
}

impl Windows<'_> {
    /// One window on the whole asset, from its bounding radius.
    fn whole(radius: f64) -> Self {
        Self { centers: &[Vec3::ZERO], radius }
    }
}

/// Compares a level's images with the source's. A `size` is an index into [`SIZES_PX`].
struct Comparison<'a> {
    sources: &'a [Renderable<'a>],
    reference_images: &'a ReferenceImages,
    levels: &'a [Renderable<'a>],
    level_images: ReferenceImages,
    likeness: Likeness,
    /// For each size: the level's FLIP score, and that of the source against itself half a pixel to the side.
    flips: [OnceLock<[f64; 2]>; SIZES_PX.len()],
    windows: Windows<'a>,
    task: &'a Task,
}

/// The index of the rendered size that is nearest to `size_px`.
fn nearest_size(size_px: f64) -> usize {
    SIZES_PX[..LAST_SIZE].partition_point(|&drawn_px| (drawn_px as f64) * SQRT_2 < size_px)
}

impl<'a> Comparison<'a> {
    fn new(
        sources: &'a [Renderable<'a>],
        reference_images: &'a ReferenceImages,
        levels: &'a [Renderable<'a>],
        windows: Windows<'a>,
        likeness: Likeness,
        task: &'a Task,
    ) -> Self {
        let (level_images, flips) = Default::default();
        Self { sources, reference_images, levels, level_images, likeness, flips, windows, task }
    }

    /// Applies `compare` to the source's and the level's images at one size, for every `stride`th view. With several
    /// windows the stride is ignored, since each needs its own view.
    fn of_views<T: Send>(
        &self,
        size: usize,
        stride: usize,
        compare: impl Fn(&Drawing, &Drawing) -> T + Sync,
    ) -> Result<Vec<T>, Cancelled> {
        let Windows { centers, radius } = self.windows;
        let view = |(number, toward_viewer): (usize, DVec3)| {
            self.task.check()?;
            let [source, level] = [self.sources, self.levels].map(|poses| poses[number % poses.len()]);
            let viewpoint = Viewpoint { number, toward_viewer, center: centers[number % centers.len()], radius };
            let reference = self.reference_images.get(source, viewpoint, size);
            Ok(compare(reference, self.level_images.get(level, viewpoint, size)))
        };
        let impostor = DrawnImpostor::of(self.levels[0].draw_mesh, self.levels[0].materials);
        let is_shown = |view: &(usize, DVec3)| impostor.as_ref().is_none_or(|impostor| impostor.has_view_from(view.1));
        let stride = if centers.len() == 1 { stride } else { 1 };
        directions(VIEWS).enumerate().step_by(stride).filter(is_shown).map(view).collect()
    }

    /// The difference that no one-pixel shift explains at half of a size, as a share of [`UNSEEN`]. The two sizes above
    /// the largest rendered one are judged from its images.
    fn seen(&self, size: usize) -> Result<f64, Cancelled> {
        let is_halved = size < LAST_SIZE;
        let shift = if size > LAST_SIZE + 1 { Shift::HalfPixel } else { Shift::OnePixel };
        let drawn = if is_halved { size } else { (size - 1).min(LAST_SIZE) };
        // A large image has so many more pixels that every other view is enough.
        let views = self.of_views(drawn, if is_halved { 1 } else { 2 }, |source, level| {
            let [a, b] =
                [source, level].map(|drawing| drawing.halved.as_ref().filter(|_| is_halved).unwrap_or(&drawing.shown));
            let [a, b] = a.cropped_with(b, 2);
            [a.unexplained_by(&b, shift), b.unexplained_by(&a, shift)]
        })?;
        let [sum, covered] = [0, 1].map(|part| views.iter().flatten().map(|sums| sums[part]).sum::<u64>());
        Ok((sum as f64 / covered.max(1) as f64).sqrt().sqrt() / 255.0 / UNSEEN)
    }

    fn size_within_a_pixel(&self) -> Result<f64, Cancelled> {
        let judged_px = |size: usize| (SIZES_PX[0] << size) as f64 / 2.0;
        let between =
            |size: usize, passed: f64, failed: f64| judged_px(size) * (1.0 + (1.0 - passed) / (failed - passed));
        let triangles: usize = self.levels[0].draw_mesh.batches.iter().map(|batch| batch.faces().len()).sum();
        // Start an octave above the expected size, and above the smallest sizes, which may fail by chance where a
        // pattern aliases.
        let first = (nearest_size(PX_PER_ROOT * (triangles as f64).sqrt()) + 1).clamp(2, LAST_SIZE);
        let mut seen = self.seen(first)?;
        if seen > 1.0 {
            for size in (0..first).rev() {
                let failed = std::mem::replace(&mut seen, self.seen(size)?);
                if seen <= 1.0 {
                    return Ok(between(size, seen, failed));
                }
            }
            return Ok(judged_px(0) / seen);
        }
        for size in first..LAST_SIZE + 2 {
            let passed = std::mem::replace(&mut seen, self.seen(size + 1)?);
            if seen > 1.0 {
                return Ok(between(size, passed, seen));
            }
        }
        // Above the largest size, extrapolate from how near the limit that size came.
        Ok(judged_px(LAST_SIZE + 2) / seen.powi(2))
    }

    /// The mean FLIP score over all views, as a share of the limit. See [`Likeness::flip_limit`] for `margin`.
    fn flip(&self, size: usize, margin: f64) -> Result<f64, Cancelled> {
        let [flip, of_shift] = *try_once(&self.flips[size], || self.compute_flips(size))?;
        Ok(flip / self.likeness.flip_limit(of_shift, SIZES_PX[size], margin))
    }

    fn compute_flips(&self, size: usize) -> Result<[f64; 2], Cancelled> {
        let stride = [1, 1, 1, 2, 4][size];
        let views =
            self.of_views(size, stride, |source, level| [source.shown.flip(&level.shown), source.shift_flip()])?;
        Ok([0, 1].map(|part| {
            let sums: DVec2 = views.iter().map(|view| view[part]).sum();
            sums.x / sums.y.max(1.0)
        }))
    }

    /// The largest size in pixels, up to `most_px`, at which the level's FLIP score is within the limit, and the
    /// rendered size that it was found from. If every score is too high, the second is None and the first is
    /// extrapolated from the best score.
    fn size_with_low_flip(&self, most_px: f64) -> Result<(f64, Option<usize>), Cancelled> {
        // The largest images are slow, and are drawn only if the smaller ones leave a doubt.
        let mut size = nearest_size(most_px).min(LAST_SIZE - 1);
        let flip_at = |size: usize| self.flip(size, MARGIN_AT_SWITCH);
        let mut flip = flip_at(size)?;
        let mut failed = None;
        if size == LAST_SIZE - 1 && most_px > SIZES_PX[size] as f64 && flip * most_px > SIZES_PX[size] as f64 {
            match flip_at(LAST_SIZE)? {
                above if above <= flip.max(1.0) => (size, flip) = (LAST_SIZE, above),
                above => failed = Some(above),
            }
        } else if flip * most_px <= SIZES_PX[size] as f64 && flip <= 1.0 {
            // A score grows no faster than the size does.
            return Ok((most_px, Some(size)));
        }
        while flip > 1.0 && size > 0 {
            let below = flip_at(size - 1)?;
            if below >= flip {
                break;
            }
            (size, failed) = (size - 1, Some(std::mem::replace(&mut flip, below)));
        }
        let growth = match failed {
            Some(failed) if flip <= 1.0 => f64::exp2((1.0 - flip) / (failed - flip)),
            _ if size == 0 => flip.recip(),
            _ => flip.powf(-SIZE_PER_FLIP),
        };
        Ok(((SIZES_PX[size] as f64 * growth).min(most_px), (flip <= 1.0).then_some(size)))
    }

    /// The size in pixels under which the FLIP score exceeds the limit again, searching down from the size `passed`.
    /// Zero if it never does.
    fn least_px_with_low_flip(&self, passed: usize) -> Result<f64, Cancelled> {
        let mut above = self.flip(passed, 1.0)?;
        for size in (0..passed).rev() {
            let flip = self.flip(size, 1.0)?;
            if flip > 1.0 {
                return Ok(SIZES_PX[size] as f64 * f64::exp2((flip - 1.0) / (flip - above)));
            }
            above = flip;
        }
        Ok(0.0)
    }

    /// The level's [`Appearance::error`], and the rendered size at which its FLIP score passed, if there is one.
    fn error(&self) -> Result<(f64, Option<usize>), Cancelled> {
        let diameter = 2.0 * self.windows.radius;
        let size_px = self.size_within_a_pixel()?;
        let Likeness::WithLowFlip { sharp_px, .. } = self.likeness else { return Ok((diameter / size_px, None)) };
        let largest_drawn_px = SIZES_PX[LAST_SIZE] as f64;
        let blurred_px = sharp_px.map_or(f64::INFINITY, |sharp_px| (sharp_px * MOST_TEXEL_PX).max(largest_drawn_px));
        let (shown_px, passed) = self.size_with_low_flip(blurred_px.min(2.0 * size_px))?;
        Ok((diameter / (shown_px / 2.0), passed))
    }
}

/// The sizes on screen at which a level looks like its source.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Appearance {
    /// The bounding diameter divided by the largest such size in pixels, which gives a length.
    pub error: f64,
    /// The smallest such size, at the default tolerance. A baked texture is right for one size only, while the source's
    /// textures change with their mipmaps. Zero if the level looks right down to [`LEAST_JUDGED_PX`], and infinite if
    /// it does at no size.
    pub least_px: f64,
}

/// Finds the sizes at which a level looks like its source. `sources` and `levels` have one entry for each pose, and the
/// views are divided among the poses. `reference_images` must be the cache for `sources`.
pub fn appearance(
    sources: &[Renderable],
    reference_images: &ReferenceImages,
    levels: &[Renderable],
    radius: f64,
    likeness: Likeness,
    task: &Task,
) -> Result<Appearance, Cancelled> {
    let comparison = Comparison::new(sources, reference_images, levels, Windows::whole(radius), likeness, task);
    let (error, passed) = comparison.error()?;
    // Only baked textures have a smallest size. A level with the source's textures changes with size as the source
    // does.
    let least_px = match likeness {
        Likeness::WithLowFlip { sharp_px: Some(_), .. } => {
            passed.map_or(Ok(f64::INFINITY), |passed| comparison.least_px_with_low_flip(passed))?
        }
        _ => 0.0,
    };
    Ok(Appearance { error, least_px })
}

/// The [`Appearance::error`] of a level that may be too large on screen to draw whole.
pub fn error_in_windows(
    [source, level]: [Renderable; 2],
    windows: Windows,
    likeness: Likeness,
    task: &Task,
) -> Result<f64, Cancelled> {
    Ok(Comparison::new(&[source], &ReferenceImages::default(), &[level], windows, likeness, task).error()?.0)
}
