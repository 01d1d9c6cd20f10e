//! The objective: the terms of an error, and their weights.
//!
//! A level is shown where its tolerance is about a pixel. There an error in colour or shading counts by its area, a
//! line that has moved by the area that it sweeps, and a surface that has moved by its area times the squared distance.
//! A collapse's cost is the least tolerance at which the sum is worth the triangles saved, and no point is farther from
//! the source than the tolerance.

use glam::Vec3;
use lodscope_base::simd::greater;

/// The weights of the terms of [`FaceError`].
const COLOR_WEIGHT: f32 = 0.75;
const SURFACE_WEIGHT: f32 = 0.0003;
/// The weight of the distances' eighth powers, a smooth stand-in for the worst distance when points are fitted.
const PEAK_WEIGHT: f32 = 6.0;

/// The weight of a squared error in shading, relative to textures and vertex colours.
pub(super) const SHADING_WEIGHT: f32 = 1.0;
/// The cap on the squared colour difference that a UV slide causes, however long it is.
pub(super) const MOST_TEXTURE_CONTRAST: f32 = 0.2;
/// The difference in colour that is assumed between the background and the area that a part gains or loses.
pub(super) const SWELLING_CONTRAST: f32 = 0.65;
pub(super) const WASTING_CONTRAST: f32 = 0.13;
/// The weight of a UV slide within the surface term, relative to a move off the surface.
pub(super) const SLIDE_WEIGHT: f32 = 10.0;

/// Sums over the samples of some faces. Lengths are shares of the diagonal, and black to white is 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct FaceError {
    /// Area times how noticeable its wrong colour is: from shading, textures, vertex colours, moved lines and crossed
    /// layers.
    pub color: f32,
    /// Area times squared distance, off the surface or along it.
    pub surface: f32,
    /// The largest squared distance, at rest and in motion.
    pub worst_squared: f32,
    /// The sum of the distances' eighth powers.
    pub peak: f64,
}

impl std::ops::Add for FaceError {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            color: self.color + other.color,
            surface: self.surface + other.surface,
            worst_squared: greater(other.worst_squared, self.worst_squared),
            peak: self.peak + other.peak,
        }
    }
}

impl std::iter::Sum for FaceError {
    fn sum<I: Iterator<Item = Self>>(errors: I) -> Self {
        errors.fold(Self::default(), |sum, error| sum + error)
    }
}

impl FaceError {
    #[inline]
    pub(super) fn add_distance(&mut self, weighted_squared: f32) {
        self.worst_squared = greater(weighted_squared, self.worst_squared);
        self.peak += f64::from(weighted_squared).powi(4);
    }

    /// The least tolerance at which going from the error `before` to this one is worth `triangles_saved`.
    pub fn cost(&self, before: &Self, triangles_saved: usize) -> f32 {
        let rise = |after: f32, before: f32, weight: f32| {
            f64::from((after - before).max(0.0) * weight) * 2.0 / triangles_saved.max(1) as f64
        };
        let color = rise(self.color, before.color, COLOR_WEIGHT);
        let surface = rise(self.surface, before.surface, SURFACE_WEIGHT);
        // The root of t⁴ = color t² + surface.
        let tolerance = color.midpoint((color * color + 4.0 * surface).sqrt()).sqrt().max(1e-6);
        (tolerance as f32).max(self.worst_squared.sqrt())
    }
}

/// The objective as one smooth sum, for fitting a level at the tolerance that it has reached.
#[derive(Clone, Copy)]
pub(super) struct Energy {
    pub color: f64,
    pub surface: f64,
    pub peak: f64,
}

impl Energy {
    /// `worst` is the level's largest distance.
    pub(super) fn new(tolerance: f32, worst: f32) -> Self {
        let per = |weight: f32, length: f32, power: i32| f64::from(weight) / f64::from(length).powi(power);
        Self {
            color: per(COLOR_WEIGHT, tolerance, 2),
            surface: per(SURFACE_WEIGHT, tolerance, 4),
            peak: per(PEAK_WEIGHT, worst, 8),
        }
    }

    pub(super) fn of(&self, error: &FaceError) -> f64 {
        f64::from(error.color) * self.color + f64::from(error.surface) * self.surface + error.peak * self.peak
    }
}

/// Points on a face that measure its distance to the source. Samples measure the other way, from the source to the
/// level.
#[derive(Debug, Clone, Copy)]
pub(super) struct Probes {
    /// Not a `Vec4`, whose alignment would make every face larger.
    pub distances: [f32; 4],
    /// The source face that was nearest to each probe.
    pub hints: [u32; 4],
    /// The barycentric weights of the last probe: the centroid, until a worse point is found.
    pub movable_weights: Vec3,
}

impl Probes {
    pub(super) const MIDDLE: Vec3 = Vec3::splat(1.0 / 3.0);
    /// Distances under this share of the tolerance need not be exact.
    pub(super) const NEAR: f32 = 0.5;

    /// The probes' barycentric weights. The edge probes are off centre, so that an edge's two faces probe different
    /// points.
    #[inline]
    pub(super) fn weights(&self) -> [Vec3; 4] {
        [Vec3::new(0.6, 0.4, 0.0), Vec3::new(0.0, 0.6, 0.4), Vec3::new(0.4, 0.0, 0.6), self.movable_weights]
    }

    /// The probes' error, with their distances multiplied by `weight`.
    pub(super) fn error(&self, weight: f32) -> FaceError {
        let mut error = FaceError::default();
        for distance in self.distances.map(|distance| distance * weight) {
            error.add_distance(distance * distance);
        }
        error
    }
}
