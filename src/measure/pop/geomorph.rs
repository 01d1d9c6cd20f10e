//! A finer level whose vertices slide on to a coarser one, so that the swap itself moves little.

use glam::Vec3;
use lodscope_asset::draw_mesh::DrawMesh;
use lodscope_base::geometry::Bvh;
use rayon::prelude::*;

/// For each vertex of each of the finer level's batches, its position and normal on the coarser level.
pub struct Geomorph(Vec<Vec<(Vec3, Option<Vec3>)>>);

impl Geomorph {
    /// The coarser level must have a face.
    pub fn new(finer: &DrawMesh, coarser: &DrawMesh) -> Self {
        let bvh = Bvh::new(coarser.surface());
        let padded = |batch: &lodscope_asset::draw_mesh::DrawBatch| {
            batch
                .normals
                .iter()
                .copied()
                .chain(std::iter::repeat(Vec3::ZERO))
                .take(batch.positions.len())
                .collect::<Vec<_>>()
        };
        let normals: Vec<_> = coarser.batches.iter().flat_map(padded).collect();
        let end = |hint: &mut u32, position: &Vec3| {
            *hint = bvh.nearest(position.as_dvec3(), *hint).face;
            let triangle = bvh.triangle(*hint);
            let corners = bvh.surface().faces[*hint as usize];
            let weights = triangle.closest_weights(position.as_dvec3());
            let normal: Vec3 = (0..3).map(|corner| normals[corners[corner] as usize] * weights[corner] as f32).sum();
            (triangle.at(weights).as_vec3(), normal.try_normalize())
        };
        let of_chunk =
            |chunk: &[Vec3]| chunk.iter().scan(0, |hint, position| Some(end(hint, position))).collect::<Vec<_>>();
        Self(
            finer
                .batches
                .iter()
                .map(|batch| batch.positions.par_chunks(1024).flat_map_iter(of_chunk).collect())
                .collect(),
        )
    }

    /// The mesh part way through the morph: `share` is 0 for the finer level and 1 for the coarser. `finer` must be the
    /// mesh given to [`Self::new`].
    pub fn at(&self, finer: &DrawMesh, share: f32) -> DrawMesh {
        let mut between = finer.clone();
        for (batch, ends) in between.batches.iter_mut().zip(&self.0) {
            for (position, end) in batch.positions.iter_mut().zip(ends) {
                *position = position.lerp(end.0, share);
            }
            for (normal, end) in batch.normals.iter_mut().zip(ends) {
                // At a hard edge the nearest face may be the one round the corner.
                *normal = normal.lerp(end.1.filter(|end| end.dot(*normal) > 0.5).unwrap_or(*normal), share);
            }
        }
        between
    }
}
