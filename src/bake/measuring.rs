//! Measures a level against the source as it was read, before any repair.

use glam::DVec3;
use rayon::prelude::*;

use super::{Level, Source};
use crate::asset::{Asset, Stance};
use crate::cancel::{Cancelled, Task, once, try_once};
use crate::flat::{Finishes, Flat};
use crate::geometry::TriangleTree;
use crate::measure::{
    Fidelity, Hausdorff, Subject, Views, appearance_error, at_vertices, fidelity, hausdorff, hausdorff_above,
};
use crate::raster::Silhouette;
use crate::settings::ErrorMetric;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measured {
    /// A certified bound on the two-way distance to the source, in the rest pose.
    pub surface_error: f64,
    /// Where that distance is largest.
    pub worst_at: DVec3,
    /// The same bound over the rest pose, the sampled animation poses and the morph targets, if there are any.
    pub posed_error: Option<f64>,
    /// The bounding diameter, over the largest size in pixels at which it looks like the source.
    pub appearance_error: f64,
    /// The area of its silhouettes, as a share of the source's.
    pub coverage: f64,
    /// How many of its faces lie on each pixel that it covers.
    pub overdraw: f64,
}

impl Measured {
    /// What selection goes by.
    pub fn error(&self, metric: ErrorMetric) -> f64 {
        match metric {
            ErrorMetric::Worst => self.posed_error.unwrap_or(self.surface_error).max(self.appearance_error),
            ErrorMetric::Appearance => self.appearance_error,
        }
    }
}

/// The part of [`Measured`] that needs no picture.
#[derive(Debug, Clone, Copy)]
pub struct Distance {
    at_rest: Hausdorff,
    posed: Option<f64>,
}

impl Source {
    /// None until a level has been measured.
    pub fn known_silhouette(&self) -> Option<Silhouette> {
        self.silhouette.get().copied()
    }

    pub fn silhouette(&self) -> Silhouette {
        *once(&self.silhouette, || Silhouette::new(&self.flat, &self.finishes, self.bounds.radius))
    }

    fn distance(&self, level: &Level, task: &Task) -> Result<Distance, Cancelled> {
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
        Ok(Distance { at_rest, posed: posed_errors.into_iter().reduce(f64::max).map(|posed| posed.max(at_rest.upper)) })
    }

    /// The certified distance, in the worst pose.
    pub(super) fn distance_error(&self, level: &Level, task: &Task) -> Result<f64, Cancelled> {
        try_once(&level.distance, || self.distance(level, task)).map(|found| found.posed.unwrap_or(found.at_rest.upper))
    }

    pub(super) fn measure_level(&self, level: &Level, task: &Task) -> Result<Measured, Cancelled> {
        let measure = || {
            let Distance { at_rest, posed } = *try_once(&level.distance, || self.distance(level, task))?;
            let flat = Flat::new(&level.asset, level.asset.rest_pose(), self.bounds.center);
            let silhouette = Silhouette::new(&flat, &level.finishes, self.bounds.radius);
            Ok(Measured {
                surface_error: at_rest.upper,
                worst_at: at_rest.worst_at,
                posed_error: posed,
                appearance_error: self.appearance_error(Subject { flat: &flat, finishes: &level.finishes }, task)?,
                coverage: silhouette.covered_px as f64 / self.silhouette().covered_px.max(1) as f64,
                overdraw: silhouette.overdraw(),
            })
        };
        try_once(&level.measured, measure).copied()
    }

    /// Of anything that is drawn about the centre of the source's bounds.
    pub fn appearance_error(&self, level: Subject, task: &Task) -> Result<f64, Cancelled> {
        let source = Subject { flat: &self.flat, finishes: &self.finishes };
        appearance_error(source, &self.portraits, level, self.bounds.radius, task)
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
