//! The certified distances between a source and a level: over all faces, over those that are seen, and in poses.

use std::sync::OnceLock;

use lodscope_asset::{Asset, LocalPose};
use lodscope_base::cancel::{Cancelled, Task, once};
use lodscope_base::geometry::{Bvh, Surface};
use lodscope_measure::{
    Faces, Hausdorff, Occlusion, ROUNDING, Ties, Visibility, good_enough, hausdorff_above, stray_faces,
};
use rayon::prelude::*;

#[derive(Debug, Clone, Copy)]
pub(super) struct Distance {
    pub surface: Hausdorff,
    pub visible: Hausdorff,
    /// Over the faces that are seen.
    pub posed: Option<f64>,
}

/// The source in one of its poses, which all its levels are measured against.
#[derive(Default)]
pub(super) struct PosedSource {
    surface: OnceLock<Surface>,
    bvh: OnceLock<Bvh>,
}

/// The source, and then the level.
pub(super) struct Pair<'a> {
    pub assets: [&'a Asset; 2],
    /// Of their rest poses.
    pub bvhs: [&'a Bvh; 2],
    pub source_visibility: &'a Visibility,
    /// None if all the level's faces count as seen.
    pub level_occlusion: Option<Occlusion>,
    /// For the first poses, as many as there is room to keep.
    pub posed_sources: &'a [PosedSource],
}

impl Pair<'_> {
    /// `local_poses` are the source's.
    pub(super) fn distance(&self, local_poses: &[LocalPose], task: &Task) -> Result<Distance, Cancelled> {
        let is_seen = |&face: &u32| self.source_visibility.faces()[face as usize].is_seen();
        let (seen, unseen): (Vec<_>, Vec<_>) = self.bvhs[0].faces_by_place().iter().copied().partition(is_seen);
        let faces = [&seen, self.bvhs[1].faces_by_place()];
        let (visible, unseen_strays) = self.visible(self.bvhs, faces, 0.0, task)?;
        let surface = visible.max(between(self.bvhs, [&unseen, &unseen_strays], visible.lower, task)?);
        let posed = (!local_poses.is_empty()).then(|| self.posed(faces, visible, local_poses, task)).transpose()?;
        Ok(Distance { surface, visible, posed })
    }

    /// The bound over all poses, with `at_rest`.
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
        let in_pose = |pose: usize, known: f64| {
            let surface_of = |asset: &Asset| asset.surface(&local_poses[pose].pose(self.assets[0], asset));
            let unshared = PosedSource::default();
            let source = self.posed_sources.get(pose).unwrap_or(&unshared);
            let level = surface_of(self.assets[1]);
            let surfaces = [once(&source.surface, || surface_of(self.assets[0])), &level];
            let diagonals = surfaces.map(|surface| surface.aabb().diagonal());
            // An animation can scale a thing to nothing, or to more than a number holds.
            if !diagonals.iter().all(|diagonal| (1e-30..1e30).contains(diagonal)) {
                return Ok(Hausdorff::default());
            }
            let diagonal = diagonals[0].max(diagonals[1]);
            let limit = good_enough(known, diagonal);
            let loose =
                [0, 1].map(|side| ties[side].loose_faces([&surfaces[side].points, &surfaces[1 - side].points], limit));
            let of_tied = Hausdorff { upper: limit + diagonal * ROUNDING, ..Hausdorff::default() };
            if loose.iter().all(Vec::is_empty) {
                return Ok(of_tied);
            }
            let source = once(&source.bvh, || self.bvhs[0].reposed(surfaces[0].clone()));
            Ok(self
                .visible([source, &self.bvhs[1].reposed(level)], [&loose[0], &loose[1]], known, task)?
                .0
                .max(of_tied))
        };
        // A few at a time, since a pose is soon done with if it is within the worst that is known.
        let mut worst = at_rest;
        for some in Vec::from_iter(0..local_poses.len()).chunks(2) {
            task.check()?;
            let found: Vec<_> = some.par_iter().map(|&own| in_pose(own, worst.lower)).collect::<Result<_, _>>()?;
            worst = found.into_iter().fold(worst, Hausdorff::max);
        }
        Ok(worst.upper)
    }

    /// In one pose, from some seen faces of the source and some of the level. With it come the level's faces that are farther still, but are not seen.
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
        let (strays, bound) = stray_faces(Faces { bvh: bvhs[1], faces: all }, bvhs[0], known, task)?;
        found.upper = found.upper.max(bound);
        let [seen_strays, unseen_strays] = occlusion.partition(bvhs[1], &strays, task)?;
        Ok((found.max(between(bvhs, [&[], &seen_strays], known, task)?), unseen_strays))
    }
}

fn between(bvhs: [&Bvh; 2], faces: [&[u32]; 2], known: f64, task: &Task) -> Result<Hausdorff, Cancelled> {
    hausdorff_above([0, 1].map(|side| Faces { bvh: bvhs[side], faces: faces[side] }), known, task)
}
