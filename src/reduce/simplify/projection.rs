//! Finds where on a level the source's samples lie.

use lodscope_base::geometry::Bvh;
use rayon::prelude::*;

use super::PreparedMesh;
use super::samples::Sample;
use super::simplified_mesh::SimplifiedMesh;

pub(super) struct Projection {
    bvh: Bvh,
    /// For each face, its chart and its normal.
    sides: Vec<(u32, glam::Vec3)>,
    /// For each chart, whether the level has any face in it.
    has_chart: Vec<bool>,
    reach: f64,
}

impl Projection {
    /// A sample projects only onto faces within `reach`, or farther if its weight is under 1.
    pub(super) fn new(prepared: &PreparedMesh, mesh: &SimplifiedMesh, reach: f32) -> Self {
        let charts = prepared.charts();
        let side = |&face: &[u32; 3]| {
            let chart = charts.of_face[mesh.corners[face[0] as usize].source_point.face as usize];
            (chart, mesh.triangle(face).normal().as_vec3())
        };
        let sides: Vec<_> = mesh.faces.iter().map(side).collect();
        let mut has_chart = vec![false; charts.list.len()];
        for &(chart, _) in &sides {
            has_chart[chart as usize] = true;
        }
        Self { bvh: Bvh::new(mesh.surface()), sides, has_chart, reach: reach.into() }
    }

    /// For each item's sample, the nearest face on its own side of every seam and wall.
    pub(super) fn owners<T: Sync>(
        &self,
        items: &[T],
        sample_of: impl Fn(&T) -> Option<&Sample> + Sync,
    ) -> Vec<Option<u32>> {
        let chunk = |items: &[T]| {
            let mut hint = 0;
            let owner = |item: &T| {
                let sample = sample_of(item).filter(|sample| self.has_chart[sample.chart as usize])?;
                let is_on_same_side = |face: u32| {
                    let (chart, facing) = self.sides[face as usize];
                    chart == sample.chart && facing.dot(sample.facing) > 0.0
                };
                hint = self
                    .bvh
                    .nearest_where(
                        sample.position.as_dvec3(),
                        hint,
                        self.reach / f64::from(sample.weight.min(1.0)),
                        is_on_same_side,
                    )?
                    .face;
                Some(hint)
            };
            items.iter().map(owner).collect::<Vec<_>>()
        };
        items.par_chunks(1024).flat_map_iter(chunk).collect()
    }
}

/// Keeps about `most` items, evenly through the list, so that a small level's time does not grow with its source.
pub(super) fn thin_out<T>(items: &mut Vec<T>, most: usize) {
    let all = items.len();
    let mut due = 0;
    items.retain(|_| {
        due += most;
        let is_kept = due >= all;
        due %= all;
        is_kept
    });
}
