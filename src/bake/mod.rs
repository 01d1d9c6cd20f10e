//! From a mesh file to a measured chain: check, repair, simplify, measure.

mod billboard;
mod chain;
mod choice;
mod cuts;
mod flags;
mod level;
mod measuring;
mod series;

use std::sync::{Arc, OnceLock};

pub use chain::{BakeError, Chain, Link, Skipped};
pub use flags::Flag;
pub use level::{Goal, Level, Made, Missed};
pub use measuring::Measured;
use series::Cache;

use crate::asset::{Asset, Counts, Stance};
use crate::error::FileError;
use crate::flat::{Finishes, Flat};
use crate::formats::Import;
use crate::geometry::{Aabb, Sphere, TriangleTree};
use crate::health::{self, Finding};
use crate::measure::{Portraits, Views};
use crate::raster::Silhouette;
use crate::simplify::Simplifier;
use crate::working::WorkingMesh;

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
    pub findings: Vec<Finding>,
    pub finishes: Arc<Finishes>,
    /// Its rest pose, ready to draw about the centre of its bounds.
    pub flat: Arc<Flat>,
    /// Of its rest pose, in asset space.
    pub tree: TriangleTree,
    portraits: Portraits,
    views: OnceLock<Views>,
    /// Its animations at their extremes, and each morph target.
    stances: Vec<Stance>,
    silhouette: OnceLock<Silhouette>,
    /// None if there is no surface: only points and lines, or faces with no area.
    simplifier: Option<Simplifier>,
    cache: Cache,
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
        let stances = [asset.extreme_stances(poses, bounds.radius), asset.morph_stances()];
        let prepare = || {
            let mut mesh = WorkingMesh::new(asset);
            let findings = health::check_and_repair(asset, import.stray_vertices, &mut mesh);
            let has_surface = mesh.faces.iter().any(|face| mesh.triangle(face).area() > 0.0);
            (findings, has_surface.then(|| Simplifier::new(asset.clone(), mesh, [&stances[0], &stances[1]])))
        };
        let (tree, (findings, simplifier)) = rayon::join(|| TriangleTree::new(asset.rest_surface()), prepare);
        let (finishes, silhouette, cache) = (Arc::new(Finishes::new(asset)), OnceLock::new(), Cache::default());
        Ok(Self {
            bytes: asset.geometry_bytes(),
            flat: Arc::new(Flat::new(asset, asset.rest_pose(), bounds.center)),
            portraits: Portraits::default(),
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
}
