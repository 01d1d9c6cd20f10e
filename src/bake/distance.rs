//! The certified distances between a source and a level: over all faces, over those that are seen, and in poses.

use std::sync::OnceLock;

use glam::{DVec3, Vec4};
use lodscope_asset::{Asset, LocalPose};
use lodscope_base::cancel::{Cancelled, Task, once};
use lodscope_base::geometry::{Aabb, Bvh, Surface, WideVec3};
use lodscope_measure::{
    Faces, Hausdorff, Occlusion, ROUNDING, Ties, Visibility, faces_beyond, good_enough, hausdorff_above,
};
use rayon::prelude::*;

#[derive(Debug, Clone, Copy)]
pub(super) struct Distance {
    pub surface: Hausdorff,
    pub visible: Hausdorff,
    /// The largest distance over all poses, from the visible faces. None if there are no poses.
    pub posed: Option<f64>,
}

/// The source in one pose, cached since every level is measured against it.
#[derive(Default)]
pub(super) struct PosedSource {
    surface: OnceLock<(Surface, Aabb)>,
    bvh: OnceLock<Bvh>,
}

/// The source and a level in one pose.
struct PosedPair<'a> {
    source: &'a Surface,
    source_bvh: &'a OnceLock<Bvh>,
    level: Surface,
    /// The centre of the posed source's bounding box.
    center: DVec3,
    diagonals: [f64; 2],
}

impl PosedPair<'_> {
    /// False if an animation has scaled either mesh to nothing, or beyond the range of a float.
    fn is_measurable(&self) -> bool {
        self.diagonals.iter().all(|diagonal| (1e-30..1e30).contains(diagonal))
    }

    fn diagonal(&self) -> f64 {
        self.diagonals[0].max(self.diagonals[1])
    }
}

/// The two meshes to compare. Each array has the source first, then the level.
pub(super) struct Pair<'a> {
    pub assets: [&'a Asset; 2],
    /// The BVHs of the rest poses.
    pub bvhs: [&'a Bvh; 2],
    pub source_visibility: &'a Visibility,
    /// None if all the level's faces count as visible.
    pub level_occlusion: Option<Occlusion>,
    /// Caches of the source in its first poses, as many as memory allows.
    pub posed_sources: &'a [PosedSource],
}

impl Pair<'_> {
    /// Measures the distances at rest and in `local_poses`, which are poses of the source.
    pub(super) fn distance(&self, local_poses: &[LocalPose], task: &Task) -> Result<Distance, Cancelled> {
        let is_seen = |&face: &u32| self.source_visibility.faces()[face as usize].is_seen();
        let (seen, unseen): (Vec<_>, Vec<_>) = self.bvhs[0].faces_by_place().iter().copied().partition(is_seen);
        let faces = [&seen, self.bvhs[1].faces_by_place()];
        let (visible, unseen_strays) = self.visible(self.bvhs, faces, 0.0, task)?;
        let surface = visible.max(between(self.bvhs, [&unseen, &unseen_strays], visible.lower, task)?);
        let posed = (!local_poses.is_empty()).then(|| self.posed(faces, visible, local_poses, task)).transpose()?;
        Ok(Distance { surface, visible, posed })
    }

    /// An upper bound on the distance over all poses, including the rest pose's bound `at_rest`.
    fn posed(
        &self,
        faces: [&[u32]; 2],
        at_rest: Hausdorff,
        local_poses: &[LocalPose],
        task: &Task,
    ) -> Result<f64, Cancelled> {
        let reach = good_enough(at_rest.lower, self.bvhs[0].diagonal());
        let tied = |side: usize| {
            Ties::new(Faces { bvh: self.bvhs[side], faces: faces[side] }, self.bvhs[1 - side], reach, task)
        };
        let ties = [tied(0)?, tied(1)?];
        let mut worst = at_rest;
        for (four, first) in local_poses.chunks(4).zip((0..).step_by(4)) {
            task.check()?;
            let unshared = <[PosedSource; 4]>::default();
            let in_pose = |(lane, local_pose): (usize, &LocalPose)| {
                self.in_pose(local_pose, self.posed_sources.get(first + lane).unwrap_or(&unshared[lane]))
            };
            let mut poses: Vec<_> = four.par_iter().enumerate().map(in_pose).collect();
            poses.retain(PosedPair::is_measurable);
            if !poses.is_empty() {
                worst = self.in_poses(poses, &ties, worst, task)?;
            }
        }
        Ok(worst.upper)
    }

    fn in_pose<'b>(&self, local_pose: &LocalPose, source: &'b PosedSource) -> PosedPair<'b> {
        let surface_of = |asset: &Asset| asset.surface(&local_pose.pose(self.assets[0], asset));
        let (surface, aabb) = once(&source.surface, || {
            let surface = surface_of(self.assets[0]);
            let aabb = surface.aabb();
            (surface, aabb)
        });
        let level = surface_of(self.assets[1]);
        let diagonals = [aabb.diagonal(), level.aabb().diagonal()];
        PosedPair { source: surface, source_bvh: &source.bvh, level, center: aabb.center(), diagonals }
    }

    /// Raises the bound `worst` to cover up to four more poses. Only faces whose ties have come loose are measured
    /// again.
    fn in_poses(
        &self,
        poses: Vec<PosedPair>,
        ties: &[Ties; 2],
        mut worst: Hausdorff,
        task: &Task,
    ) -> Result<Hausdorff, Cancelled> {
        let lanes = [0, 1, 2, 3].map(|lane| &poses[lane.min(poses.len() - 1)]);
        let limits = lanes.map(|pose| good_enough(worst.lower, pose.diagonal()));
        let wide = |surfaces: [&Surface; 4]| -> Vec<_> {
            let scales = lanes.map(|pose| pose.diagonal().recip());
            let local =
                |lane: usize, at: usize| ((surfaces[lane].points[at] - lanes[lane].center) * scales[lane]).as_vec3();
            let point = |at| WideVec3::new([local(0, at), local(1, at), local(2, at), local(3, at)]);
            (0..surfaces[0].points.len()).map(point).collect()
        };
        let points = [wide(lanes.map(|pose| pose.source)), wide(lanes.map(|pose| &pose.level))];
        let shares = Vec4::from([0, 1, 2, 3].map(|lane| (limits[lane] / lanes[lane].diagonal()) as f32));
        let loose = [0, 1].map(|side| ties[side].loose_faces([&points[side], &points[1 - side]], shares));
        let in_pose = |lane: usize, known: f64| {
            let pose = lanes[lane];
            // The rounding allowance is doubled, since the ties are checked in 32-bit floats too.
            let of_tied = Hausdorff { upper: limits[lane] + 2.0 * pose.diagonal() * ROUNDING, ..Hausdorff::default() };
            let loose = [&loose[0][lane][..], &loose[1][lane]];
            if loose.iter().all(|faces| faces.is_empty()) {
                return Ok(of_tied);
            }
            let source = once(pose.source_bvh, || self.bvhs[0].reposed_lightly(pose.source.clone()));
            Ok(self
                .visible([source, &self.bvhs[1].reposed_lightly(pose.level.clone())], loose, known, task)?
                .0
                .max(of_tied))
        };
        // Measure two poses at a time, since a pose ends early if it is within the worst distance found so far.
        for some in Vec::from_iter(0..poses.len()).chunks(2) {
            let found: Vec<_> = some.par_iter().map(|&lane| in_pose(lane, worst.lower)).collect::<Result<_, _>>()?;
            worst = found.into_iter().fold(worst, Hausdorff::max);
        }
        Ok(worst)
    }

    /// The distance in one pose, from the source's faces `seen` and the visible ones of the level's faces `all`. Also
    /// returns the level's hidden faces that lie farther from the source than the bound so far.
    fn visible(
        &self,
        bvhs: [&Bvh; 2],
        [seen, all]: [&[u32]; 2],
        known: f64,
        task: &Task,
    ) -> Result<(Hausdorff, Vec<u32>), Cancelled> {
        let Some(occlusion) = &self.level_occlusion else {
            return Ok((between(bvhs, [seen, all], known, task)?, Vec::new()));
        };
        // Rays cost more than distances, so they are cast only from the faces that would raise the bound.
        let mut found = between(bvhs, [seen, &[]], known, task)?;
        let known = known.max(found.lower);
        let (strays, bound) = faces_beyond(Faces { bvh: bvhs[1], faces: all }, bvhs[0], known, task)?;
        found.upper = found.upper.max(bound);
        let [seen_strays, unseen_strays] = occlusion.partition(bvhs[1], &strays, task)?;
        Ok((found.max(between(bvhs, [&[], &seen_strays], known, task)?), unseen_strays))
    }
}

fn between(bvhs: [&Bvh; 2], faces: [&[u32]; 2], known: f64, task: &Task) -> Result<Hausdorff, Cancelled> {
    hausdorff_above([0, 1].map(|side| Faces { bvh: bvhs[side], faces: faces[side] }), known, task)
}
