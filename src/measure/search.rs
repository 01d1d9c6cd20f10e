//! Bounds the distance from one triangle to a surface, by branch and bound.
//!
//! The distance at any point is a lower bound. Distance to one fixed triangle is convex, so over a convex piece of
//! the other surface it is largest at a corner, which bounds the piece from above. Pieces that could still hold the
//! maximum are cut smaller.

use glam::DVec3;
use lodscope_base::geometry::{Bvh, Triangle};

use super::cover::Flood;
use super::polygon::{ConvexPolygon, Plane};

/// The search ends when the upper bound is within this share of the lower.
pub(super) const GAP: f64 = 0.018;
/// Cuts allowed to one chunk of triangles. Past them the bound is still true, only looser.
const CUTS_PER_CHUNK: usize = 2_000_000;

pub(crate) struct Search<'a> {
    to: &'a Bvh,
    pub found: Hausdorff,
    floor: f64,
    gap: f64,
    /// Whether the search gives up at the first point that is over its limit.
    is_gauge: bool,
    cuts_left: usize,
    /// The pieces still to bound, each with a nearby face of the other surface.
    pieces: Vec<(ConvexPolygon, u32)>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(to: &'a Bvh, found: Hausdorff, floor: f64, gap: f64) -> Self {
        Self { to, found, floor, gap, is_gauge: false, cuts_left: CUTS_PER_CHUNK, pieces: Vec::new() }
    }

    /// Restarts as a pass or fail test. The upper bound becomes infinite if a point is found at about `limit` or
    /// farther.
    pub(crate) fn stop_over(&mut self, limit: f64) {
        self.found = Hausdorff { lower: limit / (1.0 + self.gap * 1.001), ..Hausdorff::default() };
        self.is_gauge = true;
    }

    /// The largest upper bound that is tight enough.
    pub(crate) fn limit(&self) -> f64 {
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

    /// Adds a triangle to the bound. `hints` has a nearby face of the other surface for each corner.
    pub(crate) fn bound(&mut self, triangle: Triangle, hints @ [a, b, c]: [u32; 3], flood: &mut Flood) {
        if let Some(upper) = flood.bound(triangle, Some(a), [self.found.lower, self.limit()]) {
            self.found.upper = self.found.upper.max(upper);
            return;
        }
        let to = self.to;
        let limit = self.limit().powi(2);
        // Many triangles that the flood does not settle are settled by the nearest face of one of their corners.
        for (corner, is_new) in [true, b != a, c != a && c != b].into_iter().enumerate() {
            let within = |worst: f64, step: usize| {
                Some(worst.max(to.triangle(hints[corner]).distance_squared(triangle.0[(corner + step) % 3])))
                    .filter(|&worst| worst <= limit)
            };
            if is_new && let Some(worst) = (1..=3).try_fold(0.0, within) {
                self.found.upper = self.found.upper.max(worst.sqrt());
                return;
            }
        }
        self.bound_piece(ConvexPolygon::new(&triangle.0), a, |_, _| ());
    }

    /// Adds a piece to the bound, cutting it as needed. `settled` gets each convex part, with the face that bounds it.
    pub(crate) fn bound_piece(&mut self, piece: ConvexPolygon, hint: u32, mut settled: impl FnMut(&[DVec3], u32)) {
        let to = self.to;
        self.pieces.push((piece, hint));
        while let Some((piece, hint)) = self.pieces.pop() {
            let center = piece.center();
            // The face beneath a piece bounds it about as well as the nearest, and is found much sooner.
            let near = to.below(center, hint, self.found.lower.max(self.floor) * 0.2, self.found.lower * 0.98);
            if near.distance > self.found.lower.max(self.floor * 0.2) {
                self.found.lower = near.distance;
                self.found.worst_at = center;
                if self.is_gauge {
                    self.found.upper = f64::INFINITY;
                    self.pieces.clear();
                    return;
                }
            }
            let target = to.triangle(near.face);
            let (far_corner, upper) = piece.farthest_from(&target);
            if self.accept(upper) {
                settled(piece.corners(), near.face);
            } else {
                self.cuts_left -= 1;
                let cut = cut_at_edge(&target, &piece, far_corner, upper).unwrap_or_else(|| piece.halving_cut());
                piece.split(cut, |half| self.pieces.push((half, near.face)));
            }
        }
    }
}

/// Where a piece's bound is high only because it overhangs its target, the cut that takes the overhang off.
///
/// Halving alone would have to trace every edge of a flat region down to the floor size, at thousands of cuts each.
fn cut_at_edge(target: &Triangle, piece: &ConvexPolygon, far_corner: DVec3, upper: f64) -> Option<Plane> {
    let corners = target.0;
    let normal = target.normal();
    (0..3)
        .map(|i| Plane {
            point: corners[i],
            normal: (corners[(i + 1) % 3] - corners[i]).cross(normal).normalize_or_zero(),
        })
        .filter(|side| side.height(far_corner) > 0.7 * upper)
        .find(|side| piece.corners().iter().any(|&corner| side.height(corner) < -0.02 * upper))
}

/// The true distance lies between `lower` and `upper`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Hausdorff {
    pub lower: f64,
    pub upper: f64,
    /// The point, on either surface, at which `lower` was found.
    pub worst_at: DVec3,
}

impl Hausdorff {
    pub fn max(self, other: Self) -> Self {
        Self { upper: self.upper.max(other.upper), ..if other.lower > self.lower { other } else { self } }
    }
}
