//! How much of the screen an asset covers, and how many times over.

use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use rayon::prelude::*;

use super::{DrawnImpostor, Opacity, RasterCamera, directions};

const SILHOUETTE_PX: usize = 192;
const SILHOUETTE_VIEWS: usize = 8;
/// The picture's side, in bounding diameters. It leaves room for leaves that were enlarged past the source's bounds.
const FRAME: f64 = 1.25;

/// Cut-outs are read this many times finer than the screen. It is a compromise between engines that keep coverage in
/// their mipmaps, those that filter anisotropically, and those that do neither.
const CUT_OUT_SHARPNESS: f64 = 4.0;
/// Cut-outs are never read for a smaller size on screen. The source's leaves may fade out altogether there, and no
/// level should copy that.
const SMALLEST_PX: f64 = 32.0;

/// The scale to give [`RasterCamera::with_cut_outs_at`], for a sphere of `radius` that is `size_px` across on screen.
pub fn cut_px_per_unit(size_px: f64, radius: f64) -> f64 {
    CUT_OUT_SHARPNESS * size_px.max(SMALLEST_PX) / (2.0 * radius)
}

/// An asset's pixel counts, summed over views from all round.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Silhouette {
    pub covered_px: usize,
    /// Counts a pixel once for every face on it.
    pub drawn_px: usize,
}

impl Silhouette {
    /// The silhouette with full-resolution cut-outs. `radius` is the source's, about the origin of `draw_mesh`.
    pub fn new(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> Self {
        Self::at_size(draw_mesh, materials, radius, f64::INFINITY)
    }

    /// The silhouette with cut-outs as they look when the bounding diameter is `size_px` on screen.
    pub fn at_size(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64, size_px: f64) -> Self {
        Self::counting::<{ u32::MAX }>(draw_mesh, materials, radius, size_px)
    }

    /// The `covered_px` of [`Self::at_size`] alone, which is much quicker for a dense crown.
    pub fn covered_px_at_size(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64, size_px: f64) -> usize {
        Self::counting::<1>(draw_mesh, materials, radius, size_px).covered_px
    }

    fn counting<const MOST_LAYERS: u32>(
        draw_mesh: &DrawMesh,
        materials: &MaterialSet,
        radius: f64,
        size_px: f64,
    ) -> Self {
        let impostor = DrawnImpostor::of(draw_mesh, materials);
        let view = |direction: glam::DVec3| {
            // If an impostor has no view from this side, use the far side, whose outline is the same.
            let is_turned = impostor.as_ref().is_some_and(|impostor| !impostor.has_view_from(direction));
            let camera =
                RasterCamera::new(if is_turned { -direction } else { direction }, radius * FRAME, SILHOUETTE_PX)
                    .with_cut_outs_at(cut_px_per_unit(size_px, radius));
            let mut layers = vec![0u32; SILHOUETTE_PX * SILHOUETTE_PX];
            if let Some(impostor) = &impostor {
                impostor.draw(&camera, 1.0, |pixel, _| layers[pixel] = 1);
            }
            for batch in draw_mesh.batches.iter().filter(|_| impostor.is_none()) {
                let opacity = Opacity::new(batch, materials);
                let both_sides = materials.material(batch.material).double_sided;
                camera.scan(batch, &camera.project(batch), both_sides, |fragment| {
                    if layers[fragment.pixel] < MOST_LAYERS && opacity.is_solid(&fragment) {
                        layers[fragment.pixel] += 1;
                    }
                });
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
