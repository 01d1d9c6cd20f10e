//! A mesh that is ready to bake, and the measuring of levels against it as it was read, before any repair.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::cache::LevelCache;
use super::level::{Distance, Level, Measurements};
use crate::asset::flat::{DrawMesh, MaterialSet};
use crate::asset::{Asset, Counts, LocalPose};
use crate::base::cancel::{Cancelled, Task, once, try_once};
use crate::base::error::FileError;
use crate::base::geometry::{Aabb, Bvh, Sphere};
use crate::formats::Import;
use crate::measure::raster::Silhouette;
use crate::measure::{
    AttributeImages, Fidelity, ReferenceImages, Renderable, appearance_error, at_vertices, fidelity, hausdorff,
    hausdorff_above,
};
use crate::reduce::health;
use crate::reduce::health::HealthFinding;
use crate::reduce::simplify::Simplifier;
use crate::reduce::working::WeldedMesh;

/// Animation poses that errors are measured in. A large mesh gets fewer, down to the least.
const POSES: std::ops::RangeInclusive<usize> = 8..=32;
const POSED_TRIANGLES: usize = 2_000_000;

/// A mesh, with all that can be worked out before any setting is known.
pub struct Source {
    pub import: Import,
    pub counts: Counts,
    /// Of its vertices and indices.
    pub bytes: usize,
    /// Every level shares it.
    pub bounds: Sphere,
    pub aabb: Aabb,
    pub findings: Vec<HealthFinding>,
    pub finishes: Arc<MaterialSet>,
    /// Its rest pose, ready to draw about the centre of its bounds.
    pub flat: Arc<DrawMesh>,
    /// Of its rest pose, in asset space.
    pub tree: Bvh,
    portraits: ReferenceImages,
    views: OnceLock<AttributeImages>,
    /// Its animations at their extremes, and each morph target.
    stances: Vec<LocalPose>,
    silhouette: OnceLock<Silhouette>,
    /// None if there is no surface: only points and lines, or faces with no area.
    pub(super) simplifier: Option<Simplifier>,
    pub(super) cache: LevelCache,
}

impl Source {
    /// The least that a bake takes.
    pub fn require_memory(import: &Import) -> Result<(), FileError> {
        import.require_memory(150, 220)
    }

    /// Its box and its sphere, which are quick to find. Fails for a mesh that draws nothing.
    pub fn extent(import: &Import) -> Result<(Aabb, Sphere), FileError> {
        if import.asset.counts().draw_calls == 0 {
            return Err(FileError::new(&import.path, "it has no triangles, nor anything else to draw"));
        }
        let (aabb, mut bounds) = import.asset.bounds();
        // A lone point has no size, but must still be framed and selected.
        bounds.radius = if bounds.radius > 0.0 { bounds.radius } else { 1.0 };
        Ok((aabb, bounds))
    }

    pub fn new(import: Import) -> Result<Self, FileError> {
        Self::require_memory(&import)?;
        let (asset, counts, (aabb, bounds)) = (&import.asset, import.asset.counts(), Self::extent(&import)?);

        let poses = (POSED_TRIANGLES / counts.triangles.max(1)).clamp(*POSES.start(), *POSES.end());
        let stances = [LocalPose::extremes(asset, poses, bounds.radius), LocalPose::morphs(asset)];
        let prepare = || {
            let mut mesh = WeldedMesh::new(asset);
            let findings = health::check_and_repair(asset, import.stray_vertices, &mut mesh);
            let has_surface = mesh.faces.iter().any(|face| mesh.triangle(face).area() > 0.0);
            (findings, has_surface.then(|| Simplifier::new(asset.clone(), mesh, [&stances[0], &stances[1]])))
        };
        let (tree, (findings, simplifier)) = rayon::join(|| Bvh::new(asset.rest_surface()), prepare);
        let (finishes, silhouette, cache) =
            (Arc::new(MaterialSet::new(asset)), OnceLock::new(), LevelCache::new(counts.triangles));
        Ok(Self {
            bytes: asset.geometry_bytes(),
            flat: Arc::new(DrawMesh::new(asset, asset.rest_pose(), bounds.center)),
            portraits: ReferenceImages::default(),
            import,
            counts,
            bounds,
            aabb,
            findings,
            finishes,
            tree,
            views: OnceLock::new(),
            stances: stances.concat(),
            silhouette,
            simplifier,
            cache,
        })
    }

    /// Those of reading it, and one for each texture that does not decode.
    pub fn warnings(&self) -> Vec<String> {
        [&self.import.warnings[..], &self.finishes.decode_all()].concat()
    }

    pub fn asset(&self) -> &Asset {
        &self.import.asset
    }

    /// None until a level has been measured.
    pub fn known_silhouette(&self) -> Option<Silhouette> {
        self.silhouette.get().copied()
    }

    pub fn silhouette(&self) -> Silhouette {
        *once(&self.silhouette, || Silhouette::new(&self.flat, &self.finishes, self.bounds.radius))
    }

    fn distance(&self, level: &Level, task: &Task) -> Result<Distance, Cancelled> {
        let at_rest = hausdorff(&self.tree, &level.tree(), task)?;
        let posed = |stance: &LocalPose| {
            let [source, level] =
                [self.asset(), &level.asset].map(|asset| Bvh::new(asset.surface(&stance.pose(self.asset(), asset))));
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

    pub(super) fn measure(&self, level: &Level, task: &Task) -> Result<Measurements, Cancelled> {
        let measure = || {
            let Distance { at_rest, posed } = *try_once(&level.distance, || self.distance(level, task))?;
            let flat = level.flat(self.bounds.center);
            let silhouette = Silhouette::new(&flat, &level.finishes, self.bounds.radius);
            Ok(Measurements {
                surface_error: at_rest.upper,
                worst_at: at_rest.worst_at,
                posed_error: posed,
                appearance_error: self.appearance_error(Renderable { flat: &flat, finishes: &level.finishes }, task)?,
                coverage: silhouette.covered_px as f64 / self.silhouette().covered_px.max(1) as f64,
                overdraw: silhouette.overdraw(),
            })
        };
        try_once(&level.measured, measure).copied()
    }

    /// Of anything that is drawn about the centre of the source's bounds.
    pub fn appearance_error(&self, level: Renderable, task: &Task) -> Result<f64, Cancelled> {
        let source = Renderable { flat: &self.flat, finishes: &self.finishes };
        appearance_error(source, &self.portraits, level, self.bounds.radius, task)
    }

    /// What a level's surface error is at the least. It takes a tenth of the time of certifying it.
    pub(super) fn least_error(&self, level: &Level, task: &Task) -> Result<f64, Cancelled> {
        try_once(&level.least_error, || at_vertices(&self.tree, &level.tree(), task)).copied()
    }

    pub fn fidelity(&self, level: &Level) -> Fidelity {
        *once(&level.fidelity, || {
            let own = once(&self.views, || AttributeImages::new(&self.flat, &self.finishes, self.bounds.radius));
            let other = AttributeImages::new(&level.flat(self.bounds.center), &level.finishes, self.bounds.radius);
            fidelity([(&self.tree, own), (&level.tree(), &other)])
        })
    }
}
