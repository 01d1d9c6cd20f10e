//! How well a level keeps its source's shape, shading and texture mapping, on average over both surfaces.

use glam::{DVec3, Vec2, Vec3};
use serde::Serialize;

use super::statistics::{Match, matches};
use crate::asset::{Asset, Semantic};
use crate::geometry::TriangleTree;

const SAMPLES_PER_SURFACE: usize = 20_000;
/// Beside a seam the nearest point may lie in another island, anywhere in the texture. That counts as this much.
const MAX_UV_DRIFT: f32 = 0.02;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Fidelity {
    pub rms: f64,
    /// The mean angle between the shading normals.
    pub normal_deg: f64,
    /// The mean distance between the first UV sets, in which a texture is 1 across.
    pub uv_drift: f64,
}

/// An asset's rest surface, with what is drawn on it.
pub struct Dressed {
    pub tree: TriangleTree,
    /// For each of the surface's points. Zero where there are none.
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
}

impl Dressed {
    pub fn new(asset: &Asset) -> Self {
        let (mut normals, mut uvs) = (Vec::new(), Vec::new());
        for posed in asset.posed(asset.rest_pose()).filter(|posed| !posed.primitive.faces().is_empty()) {
            let (count, given) = (posed.primitive.vertex_count(), posed.primitive.stream(&Semantic::Uv(0)));
            normals.extend(posed.normals().unwrap_or_else(|| vec![Vec3::ZERO; count]));
            uvs.extend((0..count).map(|vertex| given.map_or(Vec2::ZERO, |uvs| uvs.vec2(vertex))));
        }
        Self { tree: TriangleTree::new(asset.rest_surface()), normals, uvs }
    }

    fn at(&self, face: u32, weights: DVec3) -> (Vec3, Vec2) {
        let corners = self.tree.surface().faces[face as usize].into_iter().zip(weights.as_vec3().to_array());
        let blend = |(normal, uv): (Vec3, Vec2), (point, weight): (u32, f32)| (normal + self.normals[point as usize] * weight, uv + self.uvs[point as usize] * weight);
        let (normal, uv) = corners.fold((Vec3::ZERO, Vec2::ZERO), blend);
        (normal.try_normalize().unwrap_or_else(|| self.tree.triangle(face).normal().as_vec3()), uv)
    }
}

/// Both must have at least one face.
pub fn fidelity(a: &Dressed, b: &Dressed) -> Fidelity {
    let compare = |from: &Dressed, to: &Dressed| {
        matches(&from.tree, &to.tree, SAMPLES_PER_SURFACE, |Match { face, weights, point, nearest }| {
            let (own, other) = (from.at(face, weights), to.at(nearest.face, to.tree.triangle(nearest.face).closest_weights(point)));
            let angle = own.0.cross(other.0).length().atan2(own.0.dot(other.0));
            DVec3::new(nearest.distance.powi(2), angle.to_degrees().into(), own.1.distance(other.1).min(MAX_UV_DRIFT).into())
        })
    };
    let mean = compare(a, b).iter().chain(&compare(b, a)).sum::<DVec3>() / (2 * SAMPLES_PER_SURFACE) as f64;
    Fidelity { rms: mean.x.sqrt(), normal_deg: mean.y, uv_drift: mean.z }
}
