//! The convex pieces that a triangle is cut into.

use glam::DVec3;
use lodscope_base::geometry::Triangle;

#[derive(Clone, Copy)]
pub(crate) struct Plane {
    pub point: DVec3,
    pub normal: DVec3,
}

impl Plane {
    pub(crate) fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point - self.point)
    }
}

/// A convex polygon.
#[derive(Clone, Copy)]
pub(crate) struct ConvexPolygon {
    corners: [DVec3; Self::CAPACITY],
    len: usize,
}

impl ConvexPolygon {
    pub(crate) const CAPACITY: usize = 8;

    pub(crate) fn new(corners: &[DVec3]) -> Self {
        let mut piece = Self { corners: [DVec3::ZERO; Self::CAPACITY], len: corners.len() };
        piece.corners[..corners.len()].copy_from_slice(corners);
        piece
    }

    pub(crate) fn corners(&self) -> &[DVec3] {
        &self.corners[..self.len]
    }

    pub(crate) fn center(&self) -> DVec3 {
        self.corners().iter().sum::<DVec3>() / self.len as f64
    }

    pub(crate) fn farthest_from(&self, target: &Triangle) -> (DVec3, f64) {
        let distances = self.corners().iter().map(|&corner| (corner, target.distance_squared(corner)));
        let (corner, squared) =
            distances.fold((DVec3::ZERO, -1.0), |far, next| if next.1 > far.1 { next } else { far });
        (corner, squared.sqrt())
    }

    /// The plane across the middle of the piece's longest extent.
    pub(crate) fn halving_cut(&self) -> Plane {
        let corners = self.corners();
        let mut longest = Plane { point: corners[0], normal: DVec3::ZERO };
        for (i, &a) in corners.iter().enumerate() {
            for &b in &corners[..i] {
                if a.distance_squared(b) > longest.normal.length_squared() {
                    longest = Plane { point: a.midpoint(b), normal: a - b };
                }
            }
        }
        longest
    }

    /// Keeps the part below a plane, and returns the part above it. `heights` has each corner's height above the plane,
    /// and must have both signs. Returns None and changes nothing if a part would have too many corners.
    #[inline]
    pub(crate) fn trim(&mut self, heights: &[f64; Self::CAPACITY]) -> Option<Self> {
        let uncut = *self;
        let mut above = Self::new(&[]);
        let mut last = self.len - 1;
        // Only rounding makes a convex piece cross a plane more than twice.
        let crossings =
            (0..uncut.len).filter(|&at| (heights[at] > 0.0) != (heights[if at == 0 { last } else { at - 1 }] > 0.0));
        if uncut.len == Self::CAPACITY || crossings.count() != 2 {
            return None;
        }
        self.len = 0;
        for (next, &corner) in uncut.corners().iter().enumerate() {
            let is_above = heights[next] > 0.0;
            if is_above != (heights[last] > 0.0) {
                let crossing = uncut.corners[last].lerp(corner, heights[last] / (heights[last] - heights[next]));
                self.push(crossing);
                above.push(crossing);
            }
            if is_above {
                above.push(corner)
            } else {
                self.push(corner)
            }
            last = next;
        }
        Some(above)
    }

    #[inline]
    fn push(&mut self, corner: DVec3) {
        self.corners[self.len] = corner;
        self.len += 1;
    }

    /// Emits pieces that together cover this one.
    pub(crate) fn split(&self, plane: Plane, mut emit: impl FnMut(Self)) {
        let corners = self.corners();
        for sign in [1.0, -1.0] {
            // Twice the capacity, since rounding can make a sliver cross the plane at every edge.
            let mut kept = [DVec3::ZERO; 2 * Self::CAPACITY];
            let mut len = 0;
            for (i, &a) in corners.iter().enumerate() {
                let b = corners[(i + 1) % corners.len()];
                let height_a = sign * plane.height(a);
                let height_b = sign * plane.height(b);
                if height_a >= 0.0 {
                    kept[len] = a;
                    len += 1;
                }
                if height_a * height_b < 0.0 {
                    kept[len] = a.lerp(b, height_a / (height_a - height_b));
                    len += 1;
                }
            }
            while len > Self::CAPACITY {
                emit(Self::new(&[kept[0], kept[len - 2], kept[len - 1]]));
                len -= 1;
            }
            if len > 0 {
                emit(Self::new(&kept[..len]));
            }
        }
    }
}
