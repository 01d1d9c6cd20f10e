//! The viewport's studio lights (`mesh.frag`), fixed to the camera so that every side is judged in the same light.

use glam::{Mat3, Vec3};
use lodscope_asset::draw_mesh::{DrawBatch, MaterialSet};

use super::{Fragment, MaterialSample};

/// Where each is in the view, and its power.
const LIGHTS: [(Vec3, Vec3); 3] = [
    (Vec3::new(-0.55, -0.55, 0.7), Vec3::new(0.85, 0.82, 0.76)),
    (Vec3::new(0.8, 0.15, 0.55), Vec3::new(0.17, 0.19, 0.22)),
    (Vec3::new(0.5, -0.6, -0.6), Vec3::splat(0.4)),
];

/// The mean light of the panels that a metal reflects.
const PANELS: f32 = 0.42;

pub(crate) struct Lighting {
    view_from_asset: Mat3,
    /// The directions to the lights, and those halfway to the eye, a row for each.
    to_lights: Mat3,
    halfways: Mat3,
    /// Kelemen's cheap stand-in for GGX's shadowing term.
    shadowing: Vec3,
    powers: Mat3,
}

impl Lighting {
    pub(crate) fn new(view_from_asset: Mat3) -> Self {
        let columns = |[a, b, c]: [Vec3; 3]| Mat3::from_cols(a, b, c);
        let directions = LIGHTS.map(|light| light.0.normalize());
        let halfways = directions.map(|direction| (direction + Vec3::Z).normalize());
        Self {
            view_from_asset,
            to_lights: columns(directions).transpose(),
            halfways: columns(halfways).transpose(),
            shadowing: Vec3::from(halfways.map(|halfway| 0.25 / halfway.z.max(0.32).powi(2))),
            powers: columns(LIGHTS.map(|light| light.1)),
        }
    }

    /// Linear, from 0 to 1. `area_px` is twice the face's area in the picture, and is positive for its back.
    #[inline]
    pub(crate) fn color(&self, fragment: &Fragment, batch: &DrawBatch, materials: &MaterialSet, area_px: f32) -> Vec3 {
        self.lit(fragment.material_sample(batch, materials, area_px))
    }

    #[inline(always)]
    pub(super) fn lit(
        &self,
        MaterialSample { albedo, normal, metal, rough, occlusion, emissive }: MaterialSample,
    ) -> Vec3 {
        let normal = self.view_from_asset * normal;
        let rough = rough.clamp(0.2, 1.0);

        let diffuse = albedo * (1.0 - metal);
        let specular = Vec3::splat(0.04).lerp(albedo, metal);
        let incidence = (self.to_lights * normal).max(Vec3::ZERO);
        let facing = (self.halfways * normal).max(Vec3::ZERO);
        let a2 = rough * rough * rough * rough;
        let lobes = facing * facing * (a2 - 1.0) + 1.0;
        let edge_on = 1.0 - normal.z.clamp(0.0, 1.0);
        let grazing = edge_on * edge_on * edge_on * edge_on * edge_on * (1.0 - rough);
        let color = diffuse * (surroundings(-normal.y, 1.0) * (0.75 * occlusion) + self.powers * incidence)
            + specular * (self.powers * (incidence * self.shadowing * a2 / (lobes * lobes)))
            + specular.lerp(Vec3::ONE, grazing * 0.6)
                * (surroundings(-2.0 * normal.z * normal.y, rough) + metal * PANELS)
                * occlusion
            + emissive;
        let highlight = (color - 0.8).max(Vec3::ZERO).min(Vec3::splat(1e6));
        color.max(Vec3::ZERO).min(Vec3::splat(0.8)) + highlight * 0.2 / (highlight + 0.2)
    }
}

/// A bright ceiling over a dark floor, with a horizon that blurs as the surface gets rougher.
#[inline]
fn surroundings(upward: f32, blur: f32) -> Vec3 {
    let step = (upward / (0.1 + blur) * 0.5 + 0.5).clamp(0.0, 1.0);
    Vec3::new(0.13, 0.125, 0.12).lerp(Vec3::new(0.5, 0.52, 0.56), step * step * (3.0 - 2.0 * step))
}
