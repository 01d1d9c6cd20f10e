//! An asset's pictures from all round, each drawn at the size that it is judged at.

use std::sync::OnceLock;

use glam::{DVec2, DVec3, Vec3};
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_base::cancel::{Cancelled, Task, once};
use rayon::prelude::*;

use crate::display_image::DisplayImage;
use crate::raster::{Daylight, Picture, RasterCamera, directions, picture};

pub(crate) const VIEWS: usize = 12;
/// The sizes that are rendered, as the bounding diameter in pixels.
pub(crate) const SIZES_PX: [usize; 5] = [16, 32, 64, 128, 256];
/// A picture's side, in eighths of the diameter. It leaves room for leaves that were enlarged past the source's bounds.
const FRAME_EIGHTHS: usize = 9;

/// An asset to be drawn, about the centre of the source's bounding sphere.
#[derive(Clone, Copy)]
pub struct Renderable<'a> {
    pub draw_mesh: &'a DrawMesh,
    pub materials: &'a MaterialSet,
}

/// Where one picture is taken from, and the sphere that it shows.
#[derive(Clone, Copy)]
pub(crate) struct Viewpoint {
    pub number: usize,
    pub toward_viewer: DVec3,
    pub center: Vec3,
    pub radius: f64,
}

impl Viewpoint {
    fn picture(self, subject: Renderable, size_px: usize) -> Picture {
        let Self { number, toward_viewer, center, radius } = self;
        let camera = RasterCamera::new(toward_viewer, radius * FRAME_EIGHTHS as f64 / 8.0, size_px * FRAME_EIGHTHS / 8);
        let daylight = Daylight::of_view(toward_viewer, number);
        picture(&camera.looking_at(center), daylight, subject.draw_mesh, subject.materials)
    }
}

pub(crate) struct Drawing {
    pub shown: DisplayImage,
    /// The image at half size. None for the largest size, where it is never needed.
    pub halved: Option<DisplayImage>,
    shift_flip: OnceLock<DVec2>,
}

impl Drawing {
    pub(crate) fn new(subject: Renderable, viewpoint: Viewpoint, size_px: usize) -> Self {
        let picture = viewpoint.picture(subject, size_px);
        let halved = (size_px < SIZES_PX[SIZES_PX.len() - 1]).then(|| DisplayImage::new(&picture.halved()));
        Self { shown: DisplayImage::new(&picture), halved, shift_flip: OnceLock::new() }
    }

    /// The FLIP score of the image against itself, shifted by half a pixel. See [`DisplayImage::flip`].
    pub(crate) fn shift_flip(&self) -> DVec2 {
        *once(&self.shift_flip, || self.shown.flip(&self.shown.shifted()))
    }
}

/// An asset's pictures, by size and by view. Each is drawn when it is first needed.
#[derive(Default)]
pub struct ReferenceImages([[OnceLock<Drawing>; VIEWS]; SIZES_PX.len()]);

impl ReferenceImages {
    /// Draws the small pictures, which nearly every chain is compared with, ahead of their use.
    pub fn draw_ahead(&self, subject: Renderable, radius: f64, task: &Task) -> Result<(), Cancelled> {
        directions(VIEWS).enumerate().try_for_each(|(number, toward_viewer)| {
            let viewpoint = Viewpoint { number, toward_viewer, center: Vec3::ZERO, radius };
            (1..SIZES_PX.len() - 1).try_for_each(|size| task.check().map(|()| _ = self.get(subject, viewpoint, size)))
        })
    }

    /// `size` is an index into [`SIZES_PX`].
    pub(crate) fn get(&self, subject: Renderable, viewpoint: Viewpoint, size: usize) -> &Drawing {
        once(&self.0[size][viewpoint.number], || Drawing::new(subject, viewpoint, SIZES_PX[size]))
    }
}

/// An asset's pictures from some directions, at one small size.
pub struct Thumbnails(Vec<DisplayImage>);

impl Thumbnails {
    const SIZE_PX: usize = 32;

    pub fn new(subject: Renderable, directions: &[DVec3], radius: f64) -> Self {
        let thumbnail = |(number, &toward_viewer): (usize, &DVec3)| {
            let viewpoint = Viewpoint { number, toward_viewer, center: Vec3::ZERO, radius };
            Drawing::new(subject, viewpoint, 2 * Self::SIZE_PX).halved
        };
        Self(directions.par_iter().enumerate().filter_map(thumbnail).collect())
    }

    /// The mean FLIP score against another asset's thumbnails from the same directions, and that asset's coverage as a
    /// share of this one's.
    pub fn flip_and_coverage(&self, other: &Self) -> [f64; 2] {
        let sums: DVec2 = self.0.iter().zip(&other.0).map(|(image, other)| image.flip(other)).sum();
        let covered = |all: &Self| all.0.iter().map(DisplayImage::covered_area).sum::<f64>();
        [sums.x / sums.y.max(1.0), covered(other) / covered(self).max(1.0)]
    }
}

/// How much of the screen an asset covers in an engine, at `size_px`. It is a sum over views, useful only in ratios.
pub fn covered_area(subject: Renderable, radius: f64, size_px: f64) -> f64 {
    let size_px = (size_px as usize).clamp(SIZES_PX[0], SIZES_PX[SIZES_PX.len() - 2]);
    let view = |(number, toward_viewer)| {
        let picture = Viewpoint { number, toward_viewer, center: Vec3::ZERO, radius }.picture(subject, size_px);
        picture.pixels.iter().map(|pixel| f64::from(pixel.w)).sum::<f64>()
    };
    directions(VIEWS).enumerate().map(view).collect::<Vec<_>>().iter().sum()
}
