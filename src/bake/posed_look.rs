//! How unlike its source a level looks in a few extreme poses.

use glam::DVec3;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_asset::{Asset, LocalPose};
use lodscope_base::cancel::{Cancelled, Task};
use lodscope_base::geometry::Sphere;
use lodscope_measure::{Likeness, ReferenceImages, Renderable, appearance};

use super::level::Level;

/// The number of poses, among which the views are divided. A source with over `MOST_TRIANGLES` gets one pose, to save
/// memory.
const POSES: usize = 3;
const MOST_TRIANGLES: usize = 300_000;
/// A pose this many times larger or smaller than the asset is skipped: its parts have flown apart or vanished.
const MOST_GROWTH: f64 = 1.5;

/// The source in a few extreme poses, ready to compare levels with.
pub(super) struct PosedLook {
    /// Each pose is drawn about its own centre, since a clip may move the whole asset.
    poses: Vec<(LocalPose, DVec3, DrawMesh)>,
    radius: f64,
    reference_images: ReferenceImages,
}

impl PosedLook {
    /// `local_poses` must be sorted with the most extreme first.
    pub(super) fn new(source: &Asset, local_poses: &[LocalPose], radius: f64) -> Self {
        let mut look = Self { poses: Vec::new(), radius, reference_images: ReferenceImages::default() };
        let count = if source.counts().triangles > MOST_TRIANGLES { 1 } else { POSES };
        for local_pose in local_poses.iter().take(2 * count) {
            let pose = local_pose.pose(source, source);
            let surface = source.surface(&pose);
            let bounds = Sphere::around(surface.aabb(), surface.triangles().flat_map(|face| face.0));
            if look.poses.len() < count && (radius / MOST_GROWTH..radius * MOST_GROWTH).contains(&bounds.radius) {
                look.radius = look.radius.max(bounds.radius);
                look.poses.push((local_pose.clone(), bounds.center, DrawMesh::new(source, &pose, bounds.center)));
            }
        }
        look
    }

    /// A level's appearance error in the poses. Zero if there is no pose.
    pub(super) fn error(
        &self,
        (source, materials): (&Asset, &MaterialSet),
        level: &Level,
        task: &Task,
    ) -> Result<f64, Cancelled> {
        if self.poses.is_empty() {
            return Ok(0.0);
        }
        let posed = |(local_pose, center, _): &(LocalPose, DVec3, DrawMesh)| {
            DrawMesh::new(&level.asset, &local_pose.pose(source, &level.asset), *center)
        };
        let draw_meshes: Vec<_> = self.poses.iter().map(posed).collect();
        let sources: Vec<_> = self.poses.iter().map(|(.., draw_mesh)| Renderable { draw_mesh, materials }).collect();
        let levels: Vec<_> =
            draw_meshes.iter().map(|draw_mesh| Renderable { draw_mesh, materials: &level.materials }).collect();
        Ok(appearance(&sources, &self.reference_images, &levels, self.radius, Likeness::WithinAPixel, task)?.error)
    }
}
