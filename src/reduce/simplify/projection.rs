//! Finds where on a level the source's samples lie.

use lodscope_base::geometry::Bvh;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::PreparedMesh;
use super::samples::Sample;
use super::simplified_mesh::SimplifiedMesh;

/// A chart with up to this many faces is searched face by face. The tree would meet many other charts on the way.
const MOST_LISTED_FACES: usize = 24;
/// The reach is about twice a level's largest distance, and most samples lie within half of that distance.
const CLOSE_PER_REACH: f64 = 0.25;

pub(super) struct Projection {
    bvh: Bvh,
    /// For each face, its chart and its normal.
    sides: Vec<(u32, glam::Vec3)>,
    /// For each chart, the level's faces in it, up to one more than [`MOST_LISTED_FACES`].
    faces_of: Vec<SmallVec<[u32; 4]>>,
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
        let mut faces_of = vec![SmallVec::new(); charts.list.len()];
        for (&(chart, _), face) in sides.iter().zip(0..) {
            let faces = &mut faces_of[chart as usize];
            faces.extend((faces.len() <= MOST_LISTED_FACES).then_some(face));
        }
        Self { bvh: Bvh::new(mesh.surface()), sides, faces_of, reach: reach.into() }
    }

    /// For each item's sample, the nearest face on its own side of every seam and wall.
    pub(super) fn owners<T: Sync>(
        &self,
        items: &[T],
        sample_of: impl Fn(&T) -> Option<&Sample> + Sync,
    ) -> Vec<Option<u32>> {
        self.search(items, 0.0, sample_of)
    }

    /// Like [`Self::owners`], but any such face will do if the sample lies close over it. That ends most searches at the
    /// first faces that they try.
    pub(super) fn faces_beneath(&self, samples: &[&Sample]) -> Vec<Option<u32>> {
        self.search(samples, self.reach * CLOSE_PER_REACH, |sample| Some(sample))
    }

    fn search<T: Sync>(
        &self,
        items: &[T],
        enough_below: f64,
        sample_of: impl Fn(&T) -> Option<&Sample> + Sync,
    ) -> Vec<Option<u32>> {
        let chunk = |items: &[T]| {
            let mut hint = 0;
            let owner = |item: &T| {
                let sample = sample_of(item)?;
                let (position, reach) = (sample.position.as_dvec3(), self.reach / f64::from(sample.weight.min(1.0)));
                let is_on_same_side = |face: u32| {
                    let (chart, facing) = self.sides[face as usize];
                    chart == sample.chart && facing.dot(sample.facing) > 0.0
                };
                let listed = &self.faces_of[sample.chart as usize];
                hint = if listed.len() > MOST_LISTED_FACES {
                    self.bvh.below_where(position, hint, [enough_below, reach], is_on_same_side)?.face
                } else {
                    let measured = |face: u32| (self.bvh.triangle(face).distance_squared(position), face);
                    let faces = listed.iter().copied().filter(|&face| is_on_same_side(face)).map(measured);
                    faces.filter(|found| found.0 < reach * reach).min_by(|a, b| a.0.total_cmp(&b.0))?.1
                };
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
