//! Ambient occlusion, for a source that has none of its own, such as a scan.

use glam::{DVec3, Vec3};
use lodscope_base::geometry::{Bvh, Ray};
use lodscope_measure::raster::directions;
use rayon::prelude::*;

/// Ray directions over the whole sphere. Every point uses the same ones, so neighbours agree and there is no noise.
const DIRECTIONS: usize = 64;
/// A ray's length, and how far above the surface it starts, as shares of the diagonal.
const REACH: f64 = 0.25;
const LIFT: f64 = 2e-4;

/// For each of a surface's points, the share of the sky's light that reaches it.
pub(super) fn openness(bvh: &Bvh) -> Vec<f32> {
    let surface = bvh.surface();
    // Each point's normal, and one of its faces.
    let mut points = vec![(DVec3::ZERO, 0); surface.points.len()];
    for (corners, face) in surface.faces.iter().zip(0..) {
        for &corner in corners {
            points[corner as usize] = (points[corner as usize].0 + bvh.triangle(face).area_normal(), face);
        }
    }
    let directions: Vec<Vec3> = directions(DIRECTIONS).map(|direction| direction.as_vec3()).collect();
    let of_point = |(&(normal, face), &point): (&(DVec3, u32), &DVec3)| {
        let normal = normal.normalize_or_zero();
        let origin = point + normal * (LIFT * bvh.diagonal());
        let (mut open, mut all) = (0.0, 0.0);
        for &direction in &directions {
            let incidence = direction.dot(normal.as_vec3());
            if incidence > 0.0 {
                let hit = bvh.first_hit(Ray { origin, direction }, face, REACH * bvh.diagonal(), |_| true);
                open += if hit.is_none() { incidence } else { 0.0 };
                all += incidence;
            }
        }
        if all > 0.0 { open / all } else { 1.0 }
    };
    points.par_iter().zip(&surface.points).map(of_point).collect()
}
