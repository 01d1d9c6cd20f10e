//! How much of the screen an asset covers, and how many times over.

use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use rayon::prelude::*;

use super::{DrawnImpostor, RasterCamera, directions};

const SILHOUETTE_PX: usize = 192;
const SILHOUETTE_VIEWS: usize = 8;
/// In bounding diameters, with room for leaves that have been grown past the source's bounds.
const FRAME: f64 = 1.25;

/// Engines differ: some keep a cut-out's coverage in its mipmaps, and some filter it along the surface. Between those
/// and one that does neither, it is taken to be read this many times finer than the screen.
const CUT_OUT_SHARPNESS: f64 = 4.0;
/// Under this size a source's leaves may fade out altogether, and no level is to follow them there.
const SMALLEST_PX: f64 = 32.0;

/// For [`RasterCamera::with_cut_outs_at`], where a sphere is so large on screen.
pub fn cut_px_per_unit(size_px: f64, radius: f64) -> f64 {
    CUT_OUT_SHARPNESS * size_px.max(SMALLEST_PX) / (2.0 * radius)
}

/// Pixels, summed over views from all round.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Silhouette {
    pub covered_px: usize,
    /// Counts a pixel once for every face on it.
    pub drawn_px: usize,
}

impl Silhouette {
    /// `radius` is that of the source, about the origin of `draw_mesh`.
    pub fn new(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> Self {
        Self::at_size(draw_mesh, materials, radius, f64::INFINITY)
    }

    /// With its cut-outs as they are when the bounding diameter is so large on screen.
    pub fn at_size(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64, size_px: f64) -> Self {
        let impostor = DrawnImpostor::of(draw_mesh, materials);
        let view = |direction: glam::DVec3| {
            // An outline is the same from the far side.
            let is_turned = impostor.as_ref().is_some_and(|own| !own.has_view_from(direction));
            let camera =
                RasterCamera::new(if is_turned { -direction } else { direction }, radius * FRAME, SILHOUETTE_PX)
                    .with_cut_outs_at(cut_px_per_unit(size_px, radius));
            let mut layers = vec![0u32; SILHOUETTE_PX * SILHOUETTE_PX];
            if let Some(impostor) = &impostor {
                impostor.draw(&camera, 1.0, |pixel, _| layers[pixel] = 1);
            }
            for batch in draw_mesh.batches.iter().filter(|_| impostor.is_none()) {
                camera.fragments(batch, &camera.project(batch), materials, |fragment| layers[fragment.pixel] += 1);
            }
            (
                layers.iter().filter(|&&count| count > 0).count(),
                layers.iter().map(|&count| count as usize).sum::<usize>(),
            )
        };
        let (covered_px, drawn_px) =
            directions(SILHOUETTE_VIEWS).map(view).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        Self { covered_px, drawn_px }
    }

    /// The mean area of one view, where the bounding diameter is 1.
    pub fn mean_area(&self) -> f64 {
        self.covered_px as f64 / SILHOUETTE_VIEWS as f64 / (SILHOUETTE_PX as f64 / FRAME).powi(2)
    }

    pub fn overdraw(&self) -> f64 {
        self.drawn_px as f64 / self.covered_px.max(1) as f64
    }
}
