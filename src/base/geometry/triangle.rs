use glam::{DVec3, Vec3};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Triangle(pub [DVec3; 3]);

impl Triangle {
    /// The normal, twice as long as the area.
    #[inline]
    pub fn area_normal(&self) -> DVec3 {
        let [a, b, c] = self.0;
        (b - a).cross(c - a)
    }

    /// The unit normal, or zero for a triangle with no area.
    #[inline]
    pub fn normal(&self) -> DVec3 {
        self.area_normal().normalize_or_zero()
    }

    #[inline]
    pub fn area(&self) -> f64 {
        self.area_normal().length() / 2.0
    }

    /// Whether the triangle is so thin that its plane is mostly rounding error.
    #[inline]
    pub fn is_sliver(&self) -> bool {
        let [a, b, c] = self.0;
        self.area_normal().length_squared() <= (a.distance_squared(b).max(a.distance_squared(c)) * 1e-4).powi(2)
    }

    #[inline]
    pub fn centroid(&self) -> DVec3 {
        self.at(DVec3::splat(1.0 / 3.0))
    }

    #[inline]
    pub fn at(&self, weights: DVec3) -> DVec3 {
        let [a, b, c] = self.0;
        a + (b - a) * weights.y + (c - a) * weights.z
    }

    #[inline]
    pub fn distance_squared(&self, point: DVec3) -> f64 {
        self.at(self.closest_weights(point)).distance_squared(point)
    }

    /// The barycentric weights of the triangle's point nearest to `point`.
    ///
    /// Projects on the plane, then on the edges that the projection lies outside of. Unlike the usual test of
    /// Voronoi regions, this also holds for triangles with no area, which real meshes are full of.
    #[inline]
    pub fn closest_weights(&self, point: DVec3) -> DVec3 {
        let [a, b, c] = self.0;
        let ab = b - a;
        let ac = c - a;
        let ap = point - a;
        let bb = ab.dot(ab);
        let bc = ab.dot(ac);
        let cc = ac.dot(ac);
        let pb = ap.dot(ab);
        let pc = ap.dot(ac);
        let determinant = bb * cc - bc * bc;
        let has_plane = determinant > 1e-14 * bb * cc;
        let v = cc * pb - bc * pc;
        let w = bb * pc - bc * pb;
        let u = determinant - v - w;
        if has_plane && u >= 0.0 && v >= 0.0 && w >= 0.0 {
            return DVec3::new(u, v, w) / determinant;
        }
        let along = |reach: f64, length_squared: f64| {
            if length_squared > 0.0 { (reach / length_squared).clamp(0.0, 1.0) } else { 0.0 }
        };
        // Squared distances, less the `ap.length_squared()` that they all share.
        let mut best = f64::INFINITY;
        let mut best_v = 0.0;
        let mut best_w = 0.0;
        let mut offer = |v: f64, w: f64| {
            let distance = v * (v * bb + 2.0 * (w * bc - pb)) + w * (w * cc - 2.0 * pc);
            if distance < best {
                best = distance;
                best_v = v;
                best_w = w;
            }
        };
        if !has_plane || w < 0.0 {
            offer(along(pb, bb), 0.0);
        }
        if !has_plane || v < 0.0 {
            offer(0.0, along(pc, cc));
        }
        if !has_plane || u < 0.0 {
            let t = along((point - b).dot(c - b), b.distance_squared(c));
            offer(1.0 - t, t);
        }
        DVec3::new(1.0 - best_v - best_w, best_v, best_w)
    }
}

/// [`Triangle::closest_weights`], for callers that keep their points in 32 bits.
#[inline]
pub fn closest_weights([a, b, c]: [Vec3; 3], point: Vec3) -> Vec3 {
    Triangle([a.as_dvec3(), b.as_dvec3(), c.as_dvec3()]).closest_weights(point.as_dvec3()).as_vec3()
}
