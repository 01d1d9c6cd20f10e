//! Light as a game has it out of doors: a sun, and a sky and a ground that every surface reflects.

use glam::{DVec3, Vec3A, Vec4};

use super::MaterialSample;

const SUN: Vec3A = Vec3A::new(0.95, 0.92, 0.85);
const ZENITH: Vec3A = Vec3A::new(0.24, 0.3, 0.42);
const HORIZON: Vec3A = Vec3A::new(0.5, 0.52, 0.55);
const GROUND: Vec3A = Vec3A::new(0.1, 0.09, 0.08);
/// The floor on roughness. The sun's highlight on a smoother surface falls between the pixels, and would score as
/// noise.
const LEAST_ROUGHNESS: f32 = 0.2;

/// The directions of the sky and the sun, as unit vectors in the asset's space.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Daylight {
    pub up: DVec3,
    pub to_sun: DVec3,
}

impl Daylight {
    /// The sun stands `rise_rad` above the horizon, and `turn_rad` round from the direction `from`.
    pub fn new(up: DVec3, from: DVec3, turn_rad: f64, rise_rad: f64) -> Self {
        let ahead = from.reject_from_normalized(up).normalize_or(up.any_orthonormal_vector());
        let along_ground = ahead * turn_rad.cos() + up.cross(ahead) * turn_rad.sin();
        Self { up, to_sun: along_ground * rise_rad.cos() + up * rise_rad.sin() }
    }

    /// A different time of day for each of a series of views, with the sun behind the viewer, beside them or a little
    /// ahead. An asset that is seen from below is lit as if turned over, since no file says which way up a game will
    /// stand it.
    pub fn of_view(toward_viewer: DVec3, view: usize) -> Self {
        // Two irrational steps, so that any few views in a row are spread out.
        let [turn, rise] = [0.618_034, 0.414_214].map(|step: f64| (0.3 + view as f64 * step).fract());
        Self::new(DVec3::Y * toward_viewer.y.signum(), toward_viewer, (turn - 0.5) * 3.6, 0.3 + 0.8 * rise)
    }
}

pub(super) struct Lighting {
    up: Vec3A,
    to_sun: Vec3A,
    to_eye: Vec3A,
    halfway: Vec3A,
    /// Kelemen's cheap stand-in for GGX's shadowing term.
    shadowing: f32,
}

impl Lighting {
    pub(super) fn new(Daylight { up, to_sun }: Daylight, to_eye: Vec3A) -> Self {
        let to_sun = to_sun.as_vec3a();
        let halfway = (to_sun + to_eye).normalize_or(to_eye);
        Self { up: up.as_vec3a(), to_sun, to_eye, halfway, shadowing: 0.25 / halfway.dot(to_eye).max(0.32).powi(2) }
    }

    /// The lit colour of a sample: linear, from 0 to 1, and opaque.
    #[inline(always)]
    pub(super) fn lit(
        &self,
        MaterialSample { albedo, normal, metal, rough, occlusion, emissive }: MaterialSample,
    ) -> Vec4 {
        let [albedo, normal, emissive] = [albedo, normal, emissive].map(Vec3A::from);
        let diffuse = albedo * (1.0 - metal);
        let specular = Vec3A::splat(0.04).lerp(albedo, metal);

        let sunlight = SUN * normal.dot(self.to_sun).max(0.0);
        let width = rough.clamp(LEAST_ROUGHNESS, 1.0).powi(4);
        let lobe = normal.dot(self.halfway).max(0.0).powi(2) * (width - 1.0) + 1.0;
        let highlight = self.shadowing * width / (lobe * lobe);

        let (facing, upward) = (normal.dot(self.to_eye), normal.dot(self.up));
        let reflected = environment(2.0 * facing * upward - self.to_eye.dot(self.up), rough);
        let grazing = (1.0 - facing.clamp(0.0, 1.0)).powi(5) * (1.0 - rough);
        let ambient = diffuse * environment(upward, 1.0) + specular.lerp(Vec3A::ONE, grazing) * reflected;

        let color = (diffuse + specular * highlight) * sunlight + ambient * occlusion + emissive;
        // Tone-map like an engine's film curve, which lifts the darks and rolls off towards white.
        let color = color.max(Vec3A::ZERO).min(Vec3A::ONE);
        (2.0 * color / (1.0 + color)).extend(1.0)
    }
}

/// The colour of the sky or ground in a direction whose up component is `upward`. The horizon blurs as the surface gets
/// rougher.
#[inline(always)]
fn environment(upward: f32, rough: f32) -> Vec3A {
    let sky = HORIZON.lerp(ZENITH, upward.clamp(0.0, 1.0) * (1.0 - rough) + 0.6 * rough);
    let step = (upward / (0.1 + rough) * 0.5 + 0.5).clamp(0.0, 1.0);
    GROUND.lerp(sky, step * step * (3.0 - 2.0 * step))
}
