//! How well a level keeps its source's shape, shading and texture mapping, on average.
//!
//! Shading and mapping are compared in pictures from all round. Comparing nearest points instead would count the hidden
//! insides of overlapping parts, and would often pair a face with the back of its neighbour.

use glam::{DVec3, Vec2, Vec3};
use lodscope_asset::Asset;
use lodscope_asset::draw_mesh::{DrawMesh, MaterialSet};
use lodscope_base::geometry::{Bvh, Sphere};
use rayon::prelude::*;
use serde::Serialize;

use super::statistics::distances;
use crate::raster::{RasterCamera, directions};

const SAMPLES_PER_SURFACE: usize = 10_000;
const VIEWS: usize = 8;
const VIEW_PX: usize = 160;
/// The caps on one pixel's normal and UV errors, which are also the errors of a pixel that only one mesh covers. UVs
/// need a cap since, beside a seam, the other mesh's may lie anywhere in the texture.
const MAX_ANGLE_DEG: f32 = 90.0;
const MAX_UV_DRIFT: f32 = 0.02;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Fidelity {
    pub rms: f64,
    /// The mean angle between the shading normals.
    pub normal_deg: f64,
    /// The mean distance between the first UV sets, in which a texture is 1 across.
    pub uv_drift: f64,
}

/// The normal and the UVs at each pixel of each view.
struct AttributeImages(Vec<Option<(Vec3, Option<Vec2>)>>);

impl AttributeImages {
    /// `radius` is the source's, and `draw_mesh` is drawn about the centre of the source's bounds.
    fn new(draw_mesh: &DrawMesh, materials: &MaterialSet, radius: f64) -> Self {
        let view = |direction| {
            let seen = RasterCamera::new(direction, radius, VIEW_PX).nearest(draw_mesh, materials).into_iter();
            seen.map(|seen| seen.map(|(batch, fragment)| (fragment.normal(batch), fragment.blend(&batch.uvs[0]))))
        };
        Self(directions(VIEWS).flat_map_iter(view).collect())
    }
}

/// Compares a level with its source. Both must have at least one face.
pub fn fidelity(source: &Asset, level: &Asset) -> Fidelity {
    let Sphere { center, radius } = source.bounds().1;
    let [a, b] = [source, level].map(|asset| {
        let draw_mesh = DrawMesh::new(asset, asset.rest_pose(), center);
        (Bvh::new(asset.rest_surface()), AttributeImages::new(&draw_mesh, &MaterialSet::new(asset), radius))
    });
    let distances = [(&a.0, &b.0), (&b.0, &a.0)].map(|(from, to)| distances(from, to, SAMPLES_PER_SURFACE)).concat();
    let compare = |pair: (&Option<(Vec3, Option<Vec2>)>, &Option<_>)| match pair {
        (Some((normal, uv)), Some((other_normal, other_uv))) => {
            let angle = normal.cross(*other_normal).length().atan2(normal.dot(*other_normal)).to_degrees();
            let drift = uv.zip(*other_uv).map_or(0.0, |(uv, other): (Vec2, Vec2)| uv.distance(other));
            DVec3::new(angle.min(MAX_ANGLE_DEG).into(), drift.min(MAX_UV_DRIFT).into(), 1.0)
        }
        (Some((_, uv)), None) | (None, Some((_, uv))) => {
            DVec3::new(MAX_ANGLE_DEG.into(), uv.map_or(0.0, |_| MAX_UV_DRIFT.into()), 1.0)
        }
        (None, None) => DVec3::ZERO,
    };
    let sums: DVec3 = a.1.0.iter().zip(&b.1.0).map(compare).sum();
    Fidelity {
        rms: (distances.iter().map(|distance| distance * distance).sum::<f64>() / distances.len() as f64).sqrt(),
        normal_deg: sums.x / sums.z.max(1.0),
        uv_drift: sums.y / sums.z.max(1.0),
    }
}
