//! Bounds the distance from one triangle to a surface, by branch and bound.
//!
//! The distance at any point is a lower bound. Distance to one fixed triangle is convex, so over a convex piece of
//! the other surface it is largest at a corner, which bounds the piece from above. Pieces that could still hold the
//! maximum are cut smaller.

use glam::DVec3;

use super::Hausdorff;
use crate::geometry::{Triangle, TriangleTree};

/// Cuts allowed to one chunk of triangles. Past them the bound is still true, only looser.
const CUTS_PER_CHUNK: usize = 2_000_000;

pub struct Search<'a> {
    to: &'a TriangleTree,
    pub found: Hausdorff,
    floor: f64,
    gap: f64,
    cuts_left: usize,
    /// Each with a face of the other surface that is close to it.
    pieces: Vec<(Piece, u32)>,
}

impl<'a> Search<'a> {
    pub fn new(to: &'a TriangleTree, found: Hausdorff, floor: f64, gap: f64) -> Self {
        Self { to, found, floor, gap, cuts_left: CUTS_PER_CHUNK, pieces: Vec::new() }
    }

    fn limit(&self) -> f64 {
        self.floor.max(self.found.lower * (1.0 + self.gap))
    }

    /// Takes `upper` as a piece's bound if no cut could improve the result enough to matter.
    fn accept(&mut self, upper: f64) -> bool {
        let settled = upper <= self.limit() || self.cuts_left == 0;
        if settled {
            self.found.upper = self.found.upper.max(upper);
        }
        settled
    }

    /// `hints` has a face of the other surface for each corner. `settled` gets each convex piece of the triangle, with
    /// the face that bounds it.
    pub fn bound(&mut self, triangle: Triangle, hints @ [a, b, c]: [u32; 3], mut settled: impl FnMut(&[DVec3], u32)) {
        let (to, limit) = (self.to, self.limit().powi(2));
        // Most triangles are settled by a face that one of their corners has already found.
        for (corner, is_new) in [true, b != a, c != a && c != b].into_iter().enumerate() {
            let within = |worst: f64, step: usize| {
                Some(worst.max(to.triangle(hints[corner]).distance_squared(triangle.0[(corner + step) % 3])))
                    .filter(|&worst| worst <= limit)
            };
            if is_new && let Some(worst) = (1..=3).try_fold(0.0, within) {
                self.found.upper = self.found.upper.max(worst.sqrt());
                return settled(&triangle.0, hints[corner]);
            }
        }
        self.pieces.push((Piece::new(&triangle.0), a));
        while let Some((piece, hint)) = self.pieces.pop() {
            let center = piece.center();
            // The face beneath a piece bounds it about as well as the nearest, and is found much sooner.
            let near = to.below(center, hint, self.found.lower.max(self.floor) * 0.2, self.found.lower * 0.98);
            if near.distance > self.found.lower.max(self.floor * 0.2) {
                (self.found.lower, self.found.worst_at) = (near.distance, center);
            }
            let target = to.triangle(near.face);
            let (far_corner, upper) = piece.farthest_from(&target);
            if self.accept(upper) {
                settled(piece.corners(), near.face);
            } else {
                self.cuts_left -= 1;
                let cut = cut_at_edge(&target, center, far_corner, upper).unwrap_or_else(|| piece.halving_cut());
                piece.split(cut, |half| self.pieces.push((half, near.face)));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Plane {
    point: DVec3,
    normal: DVec3,
}

impl Plane {
    fn height(&self, point: DVec3) -> f64 {
        self.normal.dot(point - self.point)
    }
}

/// Where a piece's bound is high only because it overhangs its target, the cut that takes the overhang off.
///
/// Halving alone would have to trace every edge of a flat region down to the floor size, at thousands of cuts each.
fn cut_at_edge(target: &Triangle, center: DVec3, far_corner: DVec3, upper: f64) -> Option<Plane> {
    let (corners, normal) = (target.0, target.normal());
    (0..3)
        .map(|i| Plane {
            point: corners[i],
            normal: (corners[(i + 1) % 3] - corners[i]).cross(normal).normalize_or_zero(),
        })
        .find(|side| side.height(far_corner) > 0.7 * upper && side.height(center) < -0.01 * upper)
}

/// A convex polygon.
#[derive(Clone, Copy)]
struct Piece {
    corners: [DVec3; Self::CAPACITY],
    len: usize,
}

impl Piece {
    const CAPACITY: usize = 8;

    fn new(corners: &[DVec3]) -> Self {
        let mut piece = Self { corners: [DVec3::ZERO; Self::CAPACITY], len: corners.len() };
        piece.corners[..corners.len()].copy_from_slice(corners);
        piece
    }

    fn corners(&self) -> &[DVec3] {
        &self.corners[..self.len]
    }

    fn center(&self) -> DVec3 {
        self.corners().iter().sum::<DVec3>() / self.len as f64
    }

    fn farthest_from(&self, target: &Triangle) -> (DVec3, f64) {
        let distances = self.corners().iter().map(|&corner| (corner, target.distance_squared(corner)));
        let (corner, squared) =
            distances.fold((DVec3::ZERO, -1.0), |far, next| if next.1 > far.1 { next } else { far });
        (corner, squared.sqrt())
    }

    /// Across the middle of the piece's longest extent.
    fn halving_cut(&self) -> Plane {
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

    /// Emits pieces that together cover this one.
    fn split(&self, plane: Plane, mut emit: impl FnMut(Self)) {
        let corners = self.corners();
        for sign in [1.0, -1.0] {
            // Rounding can make a sliver cross the plane at every edge, hence the room.
            let (mut kept, mut len) = ([DVec3::ZERO; 2 * Self::CAPACITY], 0);
            for (i, &a) in corners.iter().enumerate() {
                let b = corners[(i + 1) % corners.len()];
                let (height_a, height_b) = (sign * plane.height(a), sign * plane.height(b));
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
