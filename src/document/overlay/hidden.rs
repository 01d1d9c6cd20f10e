//! A level split into the faces that can be seen from outside and those that cannot.

use std::sync::Arc;

use glam::{DVec3, Vec4};
use lodscope_asset::Topology;
use lodscope_asset::draw_mesh::{DrawBatch, DrawMesh};
use lodscope_base::geometry::Surface;
use lodscope_measure::{Exposure, Visibility};

/// Faint enough that a few layers of it still show what is inside.
pub(super) const GHOST_OPACITY: f32 = 0.25;

pub struct HiddenFaces {
    /// The visible faces, made see-through by their vertex alpha.
    pub seen: Arc<DrawMesh>,
    /// `coarse` has the hidden faces that levels keep roughly, and `removed` those that they drop. Both are two-sided.
    pub coarse: Arc<DrawMesh>,
    pub removed: Arc<DrawMesh>,
}

impl HiddenFaces {
    /// Only the source has `removed` faces: any face that a level has was kept.
    pub(crate) fn new(surface: &Surface, visibility: &Visibility, is_source: bool, origin: DVec3) -> Self {
        let batch = |is_wanted: &dyn Fn(Exposure) -> bool| {
            let mut batch = DrawBatch::new(None, Topology::Triangles);
            let faces = surface.faces.iter().zip(visibility.faces()).filter(|face| is_wanted(*face.1));
            batch.indices.extend(faces.flat_map(|face| face.0));
            batch.positions.extend(surface.points.iter().map(|point| (point - origin).as_vec3()));
            batch
        };
        let both_sides = |mut batch: DrawBatch| {
            batch.indices.extend(Vec::from_iter(batch.indices.iter().rev().copied()));
            Arc::new(DrawMesh::of(batch))
        };
        let is_removed = |exposure| is_source && exposure == Exposure::Hidden;
        let colors = vec![Vec4::ONE.with_w(GHOST_OPACITY); surface.points.len()];
        Self {
            seen: Arc::new(DrawMesh::of(DrawBatch { colors, ..batch(&Exposure::is_seen) })),
            coarse: both_sides(batch(&|exposure| !exposure.is_seen() && !is_removed(exposure))),
            removed: both_sides(batch(&is_removed)),
        }
    }
}
