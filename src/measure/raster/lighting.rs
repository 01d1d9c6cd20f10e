//! The viewport's studio lights (`mesh.frag`), fixed to the camera so that every side is judged in the same light.

use glam::{Mat3, Mat3A, Vec3A, Vec4};

use super::MaterialSample;

/// Where each is in the view, and its power.
const LIGHTS: [(Vec3A, Vec3A); 3] = [
    (Vec3A::new(-0.55, -0.55, 0.7), Vec3A::new(0.85, 0.82, 0.76)),
    (Vec3A::new(0.8, 0.15, 0.55), Vec3A::new(0.17, 0.19, 0.22)),
    (Vec3A::new(0.5, -0.6, -0.6), Vec3A::splat(0.4)),
];

/// The mean light of the panels that a metal reflects.
const PANELS: f32 = 0.42;

pub(crate) struct Lighting {
    view_from_asset: Mat3A,
    /// The directions to the lights, and those halfway to the eye, a row for each.
    to_lights: Mat3A,
    halfways: Mat3A,
    /// Kelemen's cheap stand-in for GGX's shadowing term.
    shadowing: Vec3A,
    powers: Mat3A,
}

impl Lighting {
    pub(crate) fn new(view_from_asset: Mat3) -> Self {
        let columns = |[a, b, c]: [Vec3A; 3]| Mat3A::from_cols(a, b, c);
        let directions = LIGHTS.map(|light| light.0.normalize());
        let halfways = directions.map(|direction| (direction + Vec3A::Z).normalize());
        Self {
            view_from_asset: view_from_asset.into(),
            to_lights: columns(directions).transpose(),
            halfways: columns(halfways).transpose(),
            shadowing: Vec3A::from(halfways.map(|halfway| 0.25 / halfway.z.max(0.32).powi(2))),
            powers: columns(LIGHTS.map(|light| light.1)),
        }
    }

    /// Linear, from 0 to 1, and opaque.
    #[inline(always)]
    pub(super) fn lit(
        &self,
        MaterialSample { albedo, normal, metal, rough, occlusion, emissive }: MaterialSample,
    ) -> Vec4 {
        let [albedo, normal, emissive] = [albedo, normal, emissive].map(Vec3A::from);
        let normal = self.view_from_asset * normal;
        let rough = rough.clamp(0.2, 1.0);

        let diffuse = albedo * (1.0 - metal);
        let specular = Vec3A::splat(0.04).lerp(albedo, metal);
        let incidence = (self.to_lights * normal).max(Vec3A::ZERO);
        let facing = (self.halfways * normal).max(Vec3A::ZERO);
        let a2 = rough * rough * rough * rough;
        let lobes = facing * facing * (a2 - 1.0) + 1.0;
        let edge_on = 1.0 - normal.z.clamp(0.0, 1.0);
        let grazing = edge_on * edge_on * edge_on * edge_on * edge_on * (1.0 - rough);
        let color = diffuse * (surroundings(-normal.y, 1.0) * (0.75 * occlusion) + self.powers * incidence)
            + specular * (self.powers * (incidence * self.shadowing * a2 / (lobes * lobes)))
            + specular.lerp(Vec3A::ONE, grazing * 0.6)
                * (surroundings(-2.0 * normal.z * normal.y, rough) + metal * PANELS)
                * occlusion
            + emissive;
        let highlight = (color - 0.8).max(Vec3A::ZERO).min(Vec3A::splat(1e6));
        (color.max(Vec3A::ZERO).min(Vec3A::splat(0.8)) + highlight * 0.2 / (highlight + 0.2)).extend(1.0)
    }
}

/// A bright ceiling over a dark floor, with a horizon that blurs as the surface gets rougher.
#[inline]
fn surroundings(upward: f32, blur: f32) -> Vec3A {
    let step = (upward / (0.1 + blur) * 0.5 + 0.5).clamp(0.0, 1.0);
    Vec3A::new(0.13, 0.125, 0.12).lerp(Vec3A::new(0.5, 0.52, 0.56), step * step * (3.0 - 2.0 * step))
}
