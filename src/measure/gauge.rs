//! Tells whether single triangles are within a distance of a surface.

use glam::DVec3;
use lodscope_base::geometry::{Bvh, Triangle};

use super::cover::Flood;
use super::polygon::ConvexPolygon;
use super::search::{GAP, Hausdorff, Search};

/// A pass or fail test of triangles against one surface. A triangle that passes is within the limit. One that fails is
/// over the limit, or within [`GAP`] of it.
pub struct Gauge<'a> {
    to: &'a Bvh,
    flood: Flood<'a>,
    search: Search<'a>,
    last_face: u32,
}

impl<'a> Gauge<'a> {
    pub fn new(to: &'a Bvh) -> Self {
        let search = Search::new(to, Hausdorff::default(), 0.0, GAP);
        Self { to, flood: Flood::new(to, to.neighbours()), search, last_face: 0 }
    }

    /// Whether a triangle is within `limit` of the surface. The search starts where the last triangle lay.
    pub fn is_within(&mut self, triangle: Triangle, limit: f64) -> bool {
        let is_covered = self.flood.bound(triangle, None, [limit; 2]).is_some();
        self.last_face = self.flood.seed;
        is_covered || self.cut(triangle, limit, |_, _| ())
    }

    /// The triangle's farthest point, and the surface's nearest point to that. None if the triangle is within the
    /// limit. Another point may be farther by the share `gap`.
    pub fn farthest_over(&mut self, triangle: Triangle, limit: f64, gap: f64) -> Option<[DVec3; 2]> {
        if self.is_within(triangle, limit) || self.search.found.upper.is_finite() {
            return None;
        }
        let mut search = Search::new(self.to, self.search.found, 0.0, gap);
        search.bound_piece(ConvexPolygon::new(&triangle.0), self.last_face, |_, _| ());
        let farthest = search.found.worst_at;
        self.last_face = self.to.nearest(farthest, self.last_face).face;
        let nearest = self.to.triangle(self.last_face);
        Some([farthest, nearest.at(nearest.closest_weights(farthest))])
    }

    /// A face that the last triangle lay on.
    pub fn last_face(&self) -> u32 {
        self.last_face
    }

    /// Like [`Self::is_within`] but slower, as it cuts the triangle up. `settled` gets each convex piece, with a face
    /// that the whole piece is within the limit of.
    pub(super) fn cut(&mut self, triangle: Triangle, limit: f64, mut settled: impl FnMut(&[DVec3], u32)) -> bool {
        self.search.stop_over(limit);
        self.search.bound_piece(ConvexPolygon::new(&triangle.0), self.last_face, |corners, face| {
            self.last_face = face;
            settled(corners, face);
        });
        self.search.found.upper <= limit
    }
}
