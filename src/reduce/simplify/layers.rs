//! Surfaces that lie close together, as a shirt does over skin. Each may stay near its source, and the two can still
//! cross, so that the wrong one is seen.

use glam::Vec3;
use lodscope_base::geometry::{Ray, RayHit};
use lodscope_measure::Exposure;

use super::PreparedMesh;
use super::wedge_mesh::SurfacePoint;

/// A surface within this share of the diagonal beneath another is a layer under it.
const REACH: f64 = 0.02;
/// The cosine of the largest angle between two layers.
const ALIGNED: f32 = 0.3;
/// Layers that are closer than this share of the diagonal count as this far apart.
const LEAST_GAP: f32 = 1e-4;
/// A layer may move this share of the gap towards the other for free. From there a crossing gets likelier, since the
/// other layer moves too.
const FREE_SHARE: f32 = 0.25;

/// What happens if a point of a surface moves towards a layer next to it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Layer {
    /// The area that would show the wrong layer, times how noticeable that is. Zero if there is no other layer.
    pub harm: f32,
    /// The reciprocal of the distance to the other layer, along the point's normal. Negative if that lies behind.
    per_gap: f32,
}

impl Layer {
    /// `facing` is the point's normal, and `to_other` leads from it to the other layer.
    pub(super) fn new(harm: f32, facing: Vec3, to_other: Vec3) -> Self {
        Self { harm, per_gap: to_other.length().max(LEAST_GAP).recip().copysign(facing.dot(to_other)) }
    }

    /// The part of a move along the normal that is not free, as a share of the gap.
    #[inline]
    fn excess_share(self, rise: f32) -> f32 {
        (rise * self.per_gap - FREE_SHARE).max(0.0)
    }

    /// That part as a length along the normal.
    pub(super) fn excess(self, rise: f32) -> f32 {
        self.excess_share(rise) / self.per_gap
    }

    /// The harm that is to be expected from a move along the normal.
    #[inline]
    pub(super) fn error(self, rise: f32) -> f32 {
        self.harm * self.excess_share(rise).min(1.0)
    }
}

/// The point on the next layer under a point of the face `outer`, if a level keeps that layer and would draw it.
pub(super) fn beneath(
    PreparedMesh { source, mesh, wedge_mesh, .. }: &PreparedMesh,
    exposures: &[Exposure],
    outer: u32,
    [position, facing]: [Vec3; 2],
) -> Option<SurfacePoint> {
    let is_double_sided = |face: u32| {
        let material = mesh.parts[mesh.faces[face as usize].part as usize].primitive_of(source).material();
        material.is_some_and(|material| source.resolved_materials()[material].double_sided)
    };
    let is_layer = |hit: RayHit| {
        let would_show = hit.facing < -ALIGNED || (hit.facing > ALIGNED && is_double_sided(hit.face));
        would_show && hit.face != outer && exposures[hit.face as usize] != Exposure::Hidden
    };
    // Start the ray just under the surface, past its rounding error.
    let ray = Ray { origin: (position - facing * 2e-6).as_dvec3(), direction: -facing };
    let hit = wedge_mesh.bvh().first_hit(ray, outer, REACH, is_layer)?;
    let weights = wedge_mesh.bvh().triangle(hit.face).closest_weights(ray.at(hit.distance)).as_vec3();
    Some(SurfacePoint { face: hit.face, weights })
}
