//! A perspective camera that orbits a target or flies, in a Y-up world.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DMat4, DVec2, DVec3, DVec4};

use super::Sphere;

/// Just short of straight up or down, where the yaw would lose its meaning.
const PITCH_LIMIT_RAD: f64 = FRAC_PI_2 - 0.01;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ViewCamera {
    pub eye: DVec3,
    /// Zero looks along -Z; positive turns left.
    pub yaw_rad: f64,
    /// Positive looks up.
    pub pitch_rad: f64,
    pub fov_y_rad: f64,
}

impl ViewCamera {
    /// A camera at `eye` that looks at `target`, with no roll. A target at the eye gives the view along -Z.
    pub fn looking_at(eye: DVec3, target: DVec3, fov_y_rad: f64) -> Self {
        let ahead = (target - eye).normalize_or(DVec3::NEG_Z);
        Self {
            eye,
            yaw_rad: (0.0 - ahead.x).atan2(0.0 - ahead.z),
            pitch_rad: ahead.y.clamp(-1.0, 1.0).asin(),
            fov_y_rad,
        }
    }

    pub fn forward(&self) -> DVec3 {
        let level = self.pitch_rad.cos();
        DVec3::new(-self.yaw_rad.sin() * level, self.pitch_rad.sin(), -self.yaw_rad.cos() * level)
    }

    pub fn right(&self) -> DVec3 {
        DVec3::new(self.yaw_rad.cos(), 0.0, -self.yaw_rad.sin())
    }

    pub fn up(&self) -> DVec3 {
        self.right().cross(self.forward())
    }

    /// Turns on the spot: `x` to the right, `y` downward, as a mouse moves.
    pub fn turn(&mut self, angles_rad: DVec2) {
        self.yaw_rad -= angles_rad.x;
        self.pitch_rad = (self.pitch_rad - angles_rad.y).clamp(-PITCH_LIMIT_RAD, PITCH_LIMIT_RAD);
    }

    /// The matrix to OpenGL's clip space from eye-relative coordinates, which stay precise in 32 bits.
    pub fn clip_from_eye(&self, aspect: f64, near: f64, far: f64) -> DMat4 {
        let focal = 1.0 / (self.fov_y_rad / 2.0).tan();
        let depth = (far + near) / (far - near);
        DMat4::from_cols(
            (self.right() * focal / aspect).extend(0.0),
            (self.up() * focal).extend(0.0),
            (self.forward() * depth).extend(-2.0 * far * near / (far - near)),
            DVec4::from((self.forward(), 0.0)),
        )
        .transpose()
    }

    /// The direction through a place in the view, given in half heights from its middle, with Y up.
    pub fn ray(&self, place: DVec2) -> DVec3 {
        (self.forward() + (self.right() * place.x + self.up() * place.y) * (self.fov_y_rad / 2.0).tan()).normalize()
    }

    /// Where a point is in the view, in the coordinates that [`Self::ray`] takes. None behind the camera.
    pub fn place(&self, point: DVec3) -> Option<DVec2> {
        let offset = point - self.eye;
        let depth = (point - self.eye).dot(self.forward());
        (depth > 0.0).then(|| {
            DVec2::new(offset.dot(self.right()), offset.dot(self.up())) / (depth * (self.fov_y_rad / 2.0).tan())
        })
    }

    /// A test of whether any of a sphere lies inside the four sides of the view.
    pub fn frustum(&self, aspect: f64) -> impl Fn(Sphere) -> bool + use<> {
        let eye = self.eye;
        let half_height = (self.fov_y_rad / 2.0).tan();
        let sides = [(self.right(), half_height * aspect), (self.up(), half_height)];
        let inward = sides.map(|(side, slope)| [side, -side].map(|side| (self.forward() * slope + side).normalize()));
        move |sphere| inward.as_flattened().iter().all(|normal| normal.dot(sphere.center - eye) > -sphere.radius)
    }
}

/// A camera on a boom, as in a modelling tool.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Orbit {
    /// The camera, which is `distance` behind the target.
    camera: ViewCamera,
    distance: f64,
}

impl Orbit {
    /// A three-quarter view from above, with a long lens.
    pub fn new(subject: Sphere) -> Self {
        let camera = ViewCamera { eye: DVec3::ZERO, yaw_rad: 0.6, pitch_rad: -0.3, fov_y_rad: 30f64.to_radians() };
        let mut orbit = Self { camera, distance: 0.0 };
        orbit.frame(subject);
        orbit
    }

    pub fn camera(&self) -> ViewCamera {
        self.camera
    }

    pub fn distance(&self) -> f64 {
        self.distance
    }

    pub fn target(&self) -> DVec3 {
        self.camera.eye + self.camera.forward() * self.distance
    }

    fn aim(&mut self, target: DVec3, distance: f64) {
        self.distance = distance;
        self.camera.eye = target - self.camera.forward() * distance;
    }

    /// Fits the sphere to the view's height, from the present direction.
    pub fn frame(&mut self, subject: Sphere) {
        self.aim(subject.center, subject.radius / (self.camera.fov_y_rad / 2.0).sin());
    }

    pub fn turn(&mut self, angles_rad: DVec2) {
        let target = self.target();
        self.camera.turn(angles_rad);
        self.aim(target, self.distance);
    }

    /// Drags the target across the view, by fractions of the view's height.
    pub fn pan(&mut self, heights: DVec2) {
        let height = 2.0 * self.distance * (self.camera.fov_y_rad / 2.0).tan();
        self.camera.eye += (self.camera.up() * heights.y - self.camera.right() * heights.x) * height;
    }

    /// The orbit with the same lens, looking at `target` from a direction.
    pub fn aimed(mut self, target: DVec3, toward_viewer: DVec3, distance: f64) -> Self {
        self.camera.yaw_rad = toward_viewer.x.atan2(toward_viewer.z);
        self.camera.pitch_rad = (-toward_viewer.y.asin()).clamp(-PITCH_LIMIT_RAD, PITCH_LIMIT_RAD);
        self.aim(target, distance);
        self
    }

    /// Interpolates `share` of the way to `other`, by the shorter turn.
    pub fn toward(mut self, other: &Self, share: f64) -> Self {
        let target = self.target().lerp(other.target(), share);
        self.camera.yaw_rad += ((other.camera.yaw_rad - self.camera.yaw_rad + PI).rem_euclid(2.0 * PI) - PI) * share;
        self.camera.pitch_rad += (other.camera.pitch_rad - self.camera.pitch_rad) * share;
        self.aim(target, self.distance * (other.distance / self.distance).powf(share));
        self
    }

    pub fn set_distance(&mut self, distance: f64) {
        self.aim(self.target(), distance);
    }
}
