//! Garland and Heckbert's error quadric: the sum of squared distances to some planes.

use glam::{DMat3, DVec3};

#[derive(Debug, Clone, Copy, Default)]
pub struct Quadric {
    diagonal: DVec3,
    /// The off-diagonal terms: XY, YZ and ZX.
    mixed: DVec3,
    linear: DVec3,
    constant: f64,
    weight: f64,
}

impl Quadric {
    pub fn of_plane(point: DVec3, normal: DVec3, weight: f64) -> Self {
        let offset = -normal.dot(point);
        let scaled = normal * weight;
        let mixed = scaled * DVec3::new(normal.y, normal.z, normal.x);
        Self { diagonal: scaled * normal, mixed, linear: scaled * offset, constant: weight * offset * offset, weight }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self {
            diagonal: self.diagonal + other.diagonal,
            mixed: self.mixed + other.mixed,
            linear: self.linear + other.linear,
            constant: self.constant + other.constant,
            weight: self.weight + other.weight,
        }
    }

    fn matrix(&self) -> DMat3 {
        let d = self.diagonal;
        let m = self.mixed;
        DMat3::from_cols(DVec3::new(d.x, m.x, m.z), DVec3::new(m.x, d.y, m.y), DVec3::new(m.z, m.y, d.z))
    }

    /// The weighted RMS distance from `point` to the planes.
    pub fn rms(&self, point: DVec3) -> f64 {
        let sum = point.dot(self.matrix() * point + 2.0 * self.linear) + self.constant;
        (sum.max(0.0) / self.weight.max(1e-30)).sqrt()
    }

    /// The point of least error, pulled slightly towards `near`, since on a flat area or a straight ridge many are as
    /// good.
    pub fn minimum(&self, near: DVec3) -> DVec3 {
        let damped = self.matrix() + DMat3::IDENTITY * (self.weight * 1e-4 + 1e-30);
        near - damped.inverse() * (self.matrix() * near + self.linear)
    }
}
