//! Shows, without cutting it, that a triangle is near a finer surface: that lies over all of it, and nowhere high.
//!
//! Seen along the triangle's normal, one face holds its centre. If every edge that meets the triangle has a face beyond
//! it that is turned the same way, no path from the centre can leave the surface.

use foldhash::HashSet;
use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::CHUNK;
use super::clip::ConnectedSurface;
use super::polygon::ConvexPolygon;
use crate::base::geometry::{Surface, Triangle};

/// The faces of `from` that are not shown to be within `limit` of `to`. They may still be.
pub(crate) fn uncovered(from: &Surface, to: &ConnectedSurface, limit: f64) -> Vec<u32> {
    let chunk = |faces: Vec<u32>| {
        let mut flood = Flood { to, limit, seed: 0, seen: HashSet::default(), open: Vec::new() };
        faces.into_iter().filter(move |&face| !flood.covers(from.triangle(face as usize)))
    };
    (0..from.faces.len() as u32).into_par_iter().chunks(CHUNK).flat_map_iter(chunk).collect()
}

struct Flood<'a> {
    to: &'a ConnectedSurface,
    limit: f64,
    seed: u32,
    seen: HashSet<u32>,
    open: Vec<u32>,
}

/// A point's barycentric weights, from a space in which the triangle has X and Y for sides and Z is the height.
fn weights(point: DVec3) -> DVec3 {
    point.with_z(1.0 - point.x - point.y)
}

impl Flood<'_> {
    fn covers(&mut self, triangle: Triangle) -> bool {
        let [a, b, c] = triangle.0;
        // A sliver's space is mostly rounding.
        if triangle.area() <= (b - a).length_squared().max((c - a).length_squared()) * 1e-4 {
            return false;
        }
        let own_from_asset = DMat3::from_cols(b - a, c - a, triangle.normal()).inverse();
        self.seed = self.to.bvh.below(triangle.centroid(), self.seed, self.limit * 0.1, self.limit).face;
        self.seen.clear();
        self.seen.insert(self.seed);
        self.open.clear();
        self.open.push(self.seed);
        let mut holds_center = false;
        while let Some(face) = self.open.pop() {
            let [p, q, r] = self.to.bvh.triangle(face).0;
            let corners = [own_from_asset * (p - a), own_from_asset * (q - a), own_from_asset * (r - a)];
            let turn = |edge: usize| {
                (corners[edge].truncate() - 1.0 / 3.0).perp_dot(corners[(edge + 1) % 3].truncate() - 1.0 / 3.0)
            };
            let turns = DVec3::new(turn(0), turn(1), turn(2));
            if turns.element_sum() <= 0.0 || !self.is_low(&corners) {
                return false;
            }
            holds_center |= turns.min_element() >= 0.0;
            // An edge along a side need not be crossed. The strip that this leaves out is far thinner than rounding.
            let outside = |corner: usize| weights(corners[corner]).cmplt(DVec3::splat(1e-9)).bitmask();
            let outside = [outside(0), outside(1), outside(2)];
            for edge in (0..3).filter(|&edge| outside[edge] & outside[(edge + 1) % 3] == 0) {
                match self.to.neighbours[face as usize][edge] {
                    next if next == face => return false,
                    next if self.seen.insert(next) => self.open.push(next),
                    _ => {}
                }
            }
        }
        holds_center
    }

    /// Of the part of a face that is over the triangle.
    #[inline]
    fn is_low(&self, corners: &[DVec3; 3]) -> bool {
        let are_low = |corners: &[DVec3]| corners.iter().all(|corner| corner.z.abs() <= self.limit);
        are_low(corners) || {
            let mut piece = ConvexPolygon::new(corners);
            for side in 0..3 {
                let mut beyond = [0.0; ConvexPolygon::CAPACITY];
                for (beyond, &corner) in beyond.iter_mut().zip(piece.corners()) {
                    *beyond = -weights(corner)[side];
                }
                if beyond[..piece.corners().len()].iter().all(|&beyond| beyond > 0.0) {
                    return true;
                }
                piece.trim(&beyond);
            }
            are_low(piece.corners())
        }
    }
}
