//! Which of the source's creases or seams a level has kept, and which it has lost.

use std::sync::Arc;

use glam::DVec3;
use lodscope_asset::Topology;
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh};
use lodscope_base::geometry::{Bvh, Surface};
use rayon::prelude::*;

/// A level's edge stands for one of the source's if the two are within 45° of parallel.
const LEAST_ALIGNMENT: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// A level's edge stands for a crease if it bends by at least this share of the crease's angle.
const LEAST_SHARPNESS: f32 = 0.5;

/// A crease or a seam, between two vertices.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Segment {
    pub ends: [DVec3; 2],
    /// The angle between its two faces' normals. It is 0 for a seam.
    pub angle_deg: f32,
}

impl Segment {
    pub fn middle(&self) -> DVec3 {
        self.ends[0].midpoint(self.ends[1])
    }

    fn vector(&self) -> DVec3 {
        self.ends[1] - self.ends[0]
    }

    fn stands_for(&self, feature: &Self) -> bool {
        let alignment = self.vector().normalize_or_zero().dot(feature.vector().normalize_or_zero()).abs();
        alignment >= LEAST_ALIGNMENT && self.angle_deg >= feature.angle_deg * LEAST_SHARPNESS
    }
}

/// For each of the source's `features`, whether one of a level's `edges` stands for it within `tolerance`.
pub fn kept_features(features: &[Segment], edges: &[Segment], tolerance: f64) -> Vec<bool> {
    if edges.is_empty() {
        return vec![false; features.len()];
    }
    // A triangle with two equal corners is a segment, so the tree of triangles finds edges too.
    let points = edges.iter().flat_map(|edge| edge.ends).collect();
    let faces = (0..edges.len() as u32).map(|edge| [2 * edge, 2 * edge + 1, 2 * edge + 1]).collect();
    let tree = Bvh::new(Surface { points, faces });
    let is_kept = |feature: &Segment| {
        tree.nearest_where(feature.middle(), 0, tolerance, |edge| edges[edge as usize].stands_for(feature)).is_some()
    };
    features.par_iter().map(is_kept).collect()
}

/// The source's creases or seams on one level.
pub struct FeatureLines {
    pub kept: Arc<DrawMesh>,
    pub lost: Arc<DrawMesh>,
    /// By length.
    pub kept_share: f64,
}

impl FeatureLines {
    /// The lines are laid on `surface`, or a level that has moved outward would hide them.
    pub fn new(features: &[Segment], is_kept: &[bool], surface: Option<&Bvh>, origin: DVec3) -> Self {
        let onto = |hint: &mut u32, point: DVec3| {
            let Some(surface) = surface else { return point };
            *hint = surface.near_enough(point, *hint, 0.0).face;
            let triangle = surface.triangle(*hint);
            triangle.at(triangle.closest_weights(point))
        };
        let with_fate =
            |fate: bool| features.iter().zip(is_kept).filter(move |pair| *pair.1 == fate).map(|pair| pair.0);
        let lines = |fate: bool| {
            let ends = Vec::from_iter(with_fate(fate).flat_map(|feature| feature.ends));
            let mut batch = DrawBatch::new(None, Topology::Lines);
            batch.positions =
                ends.par_iter().map_init(|| 0, |hint, &end| (onto(hint, end) - origin).as_vec3()).collect();
            batch.indices.extend(0..ends.len() as u32);
            Arc::new(DrawMesh::of(batch))
        };
        let [kept, lost] =
            [true, false].map(|fate| with_fate(fate).map(|feature| feature.vector().length()).sum::<f64>());
        Self { kept: lines(true), lost: lines(false), kept_share: kept / (kept + lost).max(f64::MIN_POSITIVE) }
    }
}
