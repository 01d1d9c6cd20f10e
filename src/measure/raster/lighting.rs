//! Light as a game has it out of doors: a sun, and a sky and a ground that every surface reflects.

use glam::{DVec3, Vec3, Vec4};
use lodscope_base::simd::{clamped, greater, vectorized};

use super::MaterialSample;

const SUN: Vec3 = Vec3::new(0.95, 0.92, 0.85);
const ZENITH: Vec3 = Vec3::new(0.24, 0.3, 0.42);
const HORIZON: Vec3 = Vec3::new(0.5, 0.52, 0.55);
const GROUND: Vec3 = Vec3::new(0.1, 0.09, 0.08);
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

#[derive(Clone, Copy)]
pub(super) struct Lighting {
    up: Vec3,
    to_sun: Vec3,
    to_eye: Vec3,
    halfway: Vec3,
    /// Kelemen's cheap stand-in for GGX's shadowing term.
    shadowing: f32,
}

impl Lighting {
    pub(super) fn new(Daylight { up, to_sun }: Daylight, to_eye: Vec3) -> Self {
        let to_sun = to_sun.as_vec3();
        let halfway = (to_sun + to_eye).normalize_or(to_eye);
        Self { up: up.as_vec3(), to_sun, to_eye, halfway, shadowing: 0.25 / halfway.dot(to_eye).max(0.32).powi(2) }
    }

    /// The lit colour of a sample: linear, and from 0 to 1.
    #[inline(always)]
    fn lit(&self, MaterialSample { albedo, normal, metal, rough, occlusion, emissive }: MaterialSample) -> Vec3 {
        let diffuse = albedo * (1.0 - metal);
        let specular = Vec3::splat(0.04).lerp(albedo, metal);

        let sunlight = SUN * greater(normal.dot(self.to_sun), 0.0);
        let width = clamped(rough, LEAST_ROUGHNESS, 1.0).powi(4);
        let lobe = greater(normal.dot(self.halfway), 0.0).powi(2) * (width - 1.0) + 1.0;
        let highlight = self.shadowing * width / (lobe * lobe);

        let (facing, upward) = (normal.dot(self.to_eye), normal.dot(self.up));
        let reflected = environment(2.0 * facing * upward - self.to_eye.dot(self.up), rough);
        let grazing = (1.0 - clamped(facing, 0.0, 1.0)).powi(5) * (1.0 - rough);
        let ambient = diffuse * environment(upward, 1.0) + specular.lerp(Vec3::ONE, grazing) * reflected;

        let color = (diffuse + specular * highlight) * sunlight + ambient * occlusion + emissive;
        // Tone-map like an engine's film curve, which lifts the darks and rolls off towards white.
        let color = color.max(Vec3::ZERO).min(Vec3::ONE);
        2.0 * color / (1.0 + color)
    }
}

const QUEUED: usize = 64;

/// Samples that wait to be lit. Lighting many at once fills the lanes of a vector.
pub(super) struct LightQueue<'a> {
    lighting: &'a Lighting,
    /// What the lit samples are added to.
    sums: &'a mut [Vec4],
    /// For each sample: its place in `sums`, and the share of it that is added there.
    targets: [(usize, f32); QUEUED],
    /// The numbers of a [`MaterialSample`], each for all samples.
    columns: [[f32; QUEUED]; 12],
    count: usize,
}

impl<'a> LightQueue<'a> {
    pub(super) fn new(lighting: &'a Lighting, sums: &'a mut [Vec4]) -> Self {
        Self { lighting, sums, targets: [(0, 0.0); QUEUED], columns: [[0.0; QUEUED]; 12], count: 0 }
    }

    /// Adds `share` of a sample's lit, opaque colour to the sum at `place`, by the next [`Self::flush`] at the latest.
    #[inline(always)]
    pub(super) fn push(&mut self, sample: MaterialSample, place: usize, share: f32) {
        let MaterialSample { albedo, normal, metal, rough, occlusion, emissive } = sample;
        let slot = self.count % QUEUED;
        let numbers = [albedo, normal, emissive, Vec3::new(metal, rough, occlusion)];
        for (columns, three) in self.columns.as_chunks_mut().0.iter_mut().zip(numbers) {
            let [x, y, z] = columns;
            (x[slot], y[slot], z[slot]) = three.into();
        }
        self.targets[slot] = (place, share);
        self.count += 1;
        if self.count == QUEUED {
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        vectorized(
            #[inline(always)]
            || self.light_all(),
        );
        self.count = 0;
    }

    #[inline(always)]
    fn light_all(&mut self) {
        let (lighting, columns) = (*self.lighting, &self.columns);
        let [mut red, mut green, mut blue] = [[0.0; QUEUED]; 3];
        for slot in 0..QUEUED {
            let three =
                |first: usize| Vec3::new(columns[first][slot], columns[first + 1][slot], columns[first + 2][slot]);
            let (metal, rough, occlusion) = three(9).into();
            let sample =
                MaterialSample { albedo: three(0), normal: three(3), metal, rough, occlusion, emissive: three(6) };
            (red[slot], green[slot], blue[slot]) = lighting.lit(sample).into();
        }
        for (slot, &(place, share)) in self.targets.iter().enumerate().take(self.count) {
            self.sums[place] += Vec4::new(red[slot], green[slot], blue[slot], 1.0) * share;
        }
    }
}

/// The colour of the sky or ground in a direction whose up component is `upward`. The horizon blurs as the surface gets
/// rougher.
#[inline(always)]
fn environment(upward: f32, rough: f32) -> Vec3 {
    let sky = HORIZON.lerp(ZENITH, clamped(upward, 0.0, 1.0) * (1.0 - rough) + 0.6 * rough);
    let step = clamped(upward / (0.1 + rough) * 0.5 + 0.5, 0.0, 1.0);
    GROUND.lerp(sky, step * step * (3.0 - 2.0 * step))
}
