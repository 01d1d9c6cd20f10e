//! How much of the screen an asset covers, and how many times over.

use rayon::prelude::*;

use super::{RasterCamera, directions};
use crate::asset::draw_mesh::{DrawMesh, MaterialSet};

const SILHOUETTE_PX: usize = 192;
const SILHOUETTE_VIEWS: usize = 8;
/// In bounding diameters, with room for leaves that have been grown past the source's bounds.
const FRAME: f64 = 1.25;

/// Pixels, summed over views from all round.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Silhouette {
    pub covered_px: usize,
    /// Counts a pixel once for every face on it.
    pub drawn_px: usize,
}

impl Silhouette {
    /// `radius` is that of the source, about the origin of `draw_mesh`.
    pub(crate) fn new(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> Self {
        let view = |direction| {
            let camera = RasterCamera::new(direction, radius * FRAME, SILHOUETTE_PX);
            let mut layers = vec![0u32; SILHOUETTE_PX * SILHOUETTE_PX];
            for batch in draw_mesh.batches.iter() {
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
    pub(crate) fn mean_area(&self) -> f64 {
        self.covered_px as f64 / SILHOUETTE_VIEWS as f64 / (SILHOUETTE_PX as f64 / FRAME).powi(2)
    }

    pub(crate) fn overdraw(&self) -> f64 {
        self.drawn_px as f64 / self.covered_px.max(1) as f64
    }
}
