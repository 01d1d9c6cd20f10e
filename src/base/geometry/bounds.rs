use glam::DVec3;

/// An axis-aligned box.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Aabb {
    pub min: DVec3,
    pub max: DVec3,
}

impl Aabb {
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    /// The box around some points, or the origin if there are none.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Self {
        let found = points.into_iter().fold(Self::EMPTY, Self::with);
        if found == Self::EMPTY { Self { min: DVec3::ZERO, max: DVec3::ZERO } } else { found }
    }

    #[inline]
    pub fn with(self, point: DVec3) -> Self {
        Self { min: self.min.min(point), max: self.max.max(point) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn center(&self) -> DVec3 {
        (self.min + self.max) / 2.0
    }

    pub fn size(&self) -> DVec3 {
        self.max - self.min
    }

    pub fn diagonal(&self) -> f64 {
        self.size().length()
    }

    pub fn distance_squared(&self, point: DVec3) -> f64 {
        (self.min - point).max(point - self.max).max(DVec3::ZERO).length_squared()
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sphere {
    pub center: DVec3,
    pub radius: f64,
}

impl Sphere {
    /// The sphere around some points, centred on their box, which is the centre that engines measure LOD distances to.
    pub fn around(aabb: Aabb, points: impl Iterator<Item = DVec3>) -> Self {
        let center = aabb.center();
        Self { center, radius: points.map(|point| point.distance_squared(center)).fold(0.0, f64::max).sqrt() }
    }
}
