//! Measures a level against the source as it was read, before any repair.

use glam::DVec3;
use rayon::prelude::*;

use super::{Level, Source};
use crate::asset::{Asset, Stance};
use crate::cancel::{Cancelled, Task, once, try_once};
use crate::flat::{Finishes, Flat};
use crate::geometry::TriangleTree;
use crate::measure::{Fidelity, Views, at_vertices, fidelity, hausdorff, hausdorff_above};
use crate::raster::Silhouette;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measured {
    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub surface_error: f64,
    /// Where that distance is largest.
    pub worst_at: DVec3,
    /// The same bound over the rest pose, the sampled animation poses and the morph targets, if there are any.
    pub posed_error: Option<f64>,
    /// The area of its silhouettes, as a share of the source's.
    pub coverage: f64,
    /// How many of its faces lie on each pixel that it covers.
    pub overdraw: f64,
}

impl Measured {
    pub fn error(&self) -> f64 {
        self.posed_error.unwrap_or(self.surface_error)
    }
}

impl Source {
    fn silhouette_of(&self, asset: &Asset, finishes: &Finishes) -> Silhouette {
        Silhouette::new(&Flat::new(asset, asset.rest_pose(), self.bounds.center), finishes, self.bounds.radius)
    }

    /// None until a level has been measured.
    pub fn known_silhouette(&self) -> Option<Silhouette> {
        self.silhouette.get().copied()
    }

    pub fn silhouette(&self) -> Silhouette {
        *once(&self.silhouette, || self.silhouette_of(self.asset(), &self.finishes))
    }

    pub(super) fn measure_level(&self, level: &Level, task: &Task) -> Result<Measured, Cancelled> {
        if let Some(measured) = level.measured() {
            return Ok(*measured);
        }
        let at_rest = hausdorff(&self.tree, &TriangleTree::new(level.asset.rest_surface()), task)?;
        let posed = |stance: &Stance| {
            let [source, level] = [self.asset(), &level.asset]
                .map(|asset| TriangleTree::new(asset.surface(&stance.pose(self.asset(), asset))));
            // An animation can scale a thing to nothing, or to more than a number holds.
            let is_sound = [&source, &level].iter().all(|tree| (1e-30..1e30).contains(&tree.aabb().diagonal()));
            if is_sound {
                hausdorff_above(&source, &level, at_rest.lower, task).map(|found| found.upper)
            } else {
                Ok(0.0)
            }
        };
        let posed_errors: Vec<_> = self.stances.par_iter().map(posed).collect::<Result<_, _>>()?;
        let silhouette = self.silhouette_of(&level.asset, &level.finishes);
        let measured = Measured {
            surface_error: at_rest.upper,
            worst_at: at_rest.worst_at,
            posed_error: posed_errors.into_iter().reduce(f64::max).map(|posed| posed.max(at_rest.upper)),
            coverage: silhouette.covered_px as f64 / self.silhouette().covered_px.max(1) as f64,
            overdraw: silhouette.overdraw(),
        };
        Ok(*level.measured.get_or_init(|| measured))
    }

    /// What a level's surface error is at the least. It takes a tenth of the time of certifying it.
    pub(super) fn least_error(&self, level: &Level, task: &Task) -> Result<f64, Cancelled> {
        try_once(&level.least_error, || at_vertices(&self.tree, &TriangleTree::new(level.asset.rest_surface()), task))
            .copied()
    }

    pub fn fidelity(&self, level: &Level) -> Fidelity {
        *once(&level.fidelity, || self.fidelity_of(&level.asset, &level.finishes))
    }

    /// Of any mesh with at least one face, in the source's space.
    pub fn fidelity_of(&self, asset: &Asset, finishes: &Finishes) -> Fidelity {
        let own = once(&self.views, || Views::new(self.asset(), &self.finishes, self.bounds));
        fidelity([
            (&self.tree, own),
            (&TriangleTree::new(asset.rest_surface()), &Views::new(asset, finishes, self.bounds)),
        ])
    }
}
