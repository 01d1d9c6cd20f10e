//! Level of detail piece by piece, for a mesh that is too large to switch as a whole: tiles, or clusters.
//!
//! Both are one structure. A group of pieces is simplified with its border locked, and gives coarser pieces that fit
//! the same hole. Errors and boxes only grow on the way up, so any eye gets each part of the surface exactly once.

mod clusters;
mod drift;
mod errors;
mod merged;
mod pieces;
mod tiles;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use clusters::CLUSTER_TRIANGLES;
use glam::DVec3;
use lodscope_asset::{Asset, Mesh};
use lodscope_base::cancel::Task;
use lodscope_base::error::{FileError, InFile};
use lodscope_formats::Import;
use lodscope_measure::select::ErrorProjection;
use merged::MergedMesh;
use pieces::PieceGraph;
pub use pieces::{Group, Piece, TriangleRange};
use rayon::prelude::*;

pub const TILE_TRIANGLES: RangeInclusive<usize> = 64..=4_000_000;
pub const DEFAULT_TILE_TRIANGLES: usize = 8192;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HierarchyKind {
    /// A quadtree, whose finest tiles have at most this many triangles.
    Tiles(usize),
    Clusters,
}

pub struct Hierarchy {
    pub kind: HierarchyKind,
    /// What the source has that the pieces do not.
    pub warnings: Vec<String>,
    merged: MergedMesh,
    graph: PieceGraph,
}

impl std::fmt::Debug for Hierarchy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}, in {} pieces", self.kind, self.pieces().len())
    }
}

impl Hierarchy {
    pub fn build(import: &Import, kind: HierarchyKind, task: &Task) -> Result<Self, FileError> {
        task.report(0.0, "Joining the parts");
        import.require_memory(300, 0)?;
        import.require_surface()?;
        let merged = MergedMesh::new(&import.asset, &lodscope_base::files::name(&import.path)).in_file(&import.path)?;
        task.report(0.1, "Simplifying");
        let split = || match kind {
            HierarchyKind::Tiles(triangles) => tiles::build(&merged, triangles, task),
            HierarchyKind::Clusters => clusters::build(&merged, task),
        };
        let (graph, source) = rayon::join(split, || errors::Reference::new(&merged));
        let mut graph = graph.in_file(&import.path)?;
        errors::measure(&mut graph, &merged, &source, task).in_file(&import.path)?;
        Ok(Self { kind, warnings: Vec::from_iter(merged::losses(&import.asset)), merged, graph })
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.graph.pieces
    }

    pub fn groups(&self) -> &[Group] {
        &self.graph.groups
    }

    /// The pieces to draw for an eye in asset space: each one's error is within the tolerance, and its parent group's
    /// is not.
    pub fn cut(&self, eye: DVec3, projection: ErrorProjection) -> Vec<usize> {
        let is_fine: Vec<_> =
            self.groups().iter().map(|group| projection.tolerates(group.error, group.bounds, eye)).collect();
        self.pieces_where(|piece| {
            piece.made_from.is_none_or(|origin| is_fine[origin]) && !piece.group.is_some_and(|parent| is_fine[parent])
        })
    }

    /// The cut for an eye that is infinitely far away.
    pub fn coarsest(&self) -> Vec<usize> {
        self.pieces_where(|piece| piece.group.is_none())
    }

    fn pieces_where(&self, holds: impl Fn(&Piece) -> bool) -> Vec<usize> {
        (0..self.pieces().len()).filter(|&piece| holds(&self.pieces()[piece])).collect()
    }

    pub fn triangles(&self, pieces: &[usize]) -> usize {
        pieces.iter().map(|&piece| self.pieces()[piece].triangles()).sum()
    }

    /// Groups `pieces` by their depth.
    pub fn by_depth(&self, pieces: &[usize]) -> BTreeMap<usize, Vec<usize>> {
        let mut sorted = BTreeMap::<_, Vec<_>>::new();
        for &piece in pieces.iter() {
            sorted.entry(self.pieces()[piece].depth).or_default().push(piece);
        }
        sorted
    }

    /// The group that a piece was made from, which has its error. None for a piece of the source.
    pub fn origin(&self, piece: usize) -> Option<&Group> {
        self.pieces()[piece].made_from.map(|group| &self.groups()[group])
    }

    /// The largest error of a cut on the screen.
    pub fn error_px(&self, cut: &[usize], eye: DVec3, projection: ErrorProjection) -> f64 {
        let px_per_unit = projection.lens.px_per_unit();
        let on_screen = |group: &Group| group.error * px_per_unit / group.bounds.distance_squared(eye).sqrt();
        cut.iter().filter_map(|&piece| self.origin(piece)).map(on_screen).fold(0.0, f64::max)
    }

    /// The mean triangle count of the cuts for eyes all round `center`, at `distance`.
    pub fn triangles_at(&self, center: DVec3, distance: f64, projection: ErrorProjection) -> f64 {
        const VIEWS: usize = 12;
        let of_view = |direction: DVec3| self.triangles(&self.cut(center + direction * distance, projection));
        lodscope_measure::raster::directions(VIEWS).map(of_view).sum::<usize>() as f64 / VIEWS as f64
    }

    /// Joins `pieces` into one mesh, in the source's space and with its materials.
    pub fn asset(&self, pieces: &[usize]) -> Asset {
        let faces: Vec<_> = pieces.iter().flat_map(|&piece| self.graph.faces_of(piece)).copied().collect();
        self.merged.asset(self.merged.mesh([faces.as_slice()], None))
    }

    /// Like [`Self::asset`], but each piece's first vertex colours are replaced by one linear colour.
    pub fn colored_asset(&self, pieces: &[usize], color: impl Fn(usize) -> [f32; 3]) -> Asset {
        let colors: Vec<_> = pieces.iter().map(|&piece| color(piece)).collect();
        self.merged.asset(self.merged.mesh(pieces.iter().map(|&piece| self.graph.faces_of(piece)), Some(&colors)))
    }

    /// Every piece in one mesh, and each piece's triangle ranges in that mesh.
    pub fn all(&self) -> (Mesh, Vec<Vec<TriangleRange>>) {
        let mut ends = vec![0; self.merged.primitives()];
        let runs = |piece: usize| {
            let mut counts = BTreeMap::new();
            for face in self.graph.faces_of(piece) {
                *counts.entry(self.merged.primitive_of(face[0])).or_insert(0) += 1;
            }
            let run = |(primitive, count): (usize, usize)| {
                ends[primitive] += count;
                TriangleRange { primitive, triangles: ends[primitive] - count..ends[primitive] }
            };
            counts.into_iter().map(run).collect()
        };
        (self.merged.mesh([self.graph.faces.as_slice()], None), (0..self.pieces().len()).map(runs).collect())
    }
}
