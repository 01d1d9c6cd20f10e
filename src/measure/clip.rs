//! A quicker way to bound a triangle that lies close along a surface, as a piece of a hierarchy does.
//!
//! Whatever overhangs the face beneath the triangle is clipped off along that face's edges. Over the face, the distance
//! is just a height. Pieces that this does not settle go to the general search.

use glam::{DMat3, DVec3};
use lodscope_base::geometry::{Bvh, Neighbours, Surface, Triangle};
use rayon::prelude::*;

use super::CHUNK;
use super::cover::Flood;
use super::polygon::ConvexPolygon;
use super::search::Search;

/// A surface with its face adjacency, so that it can be walked over.
pub struct ConnectedSurface {
    pub bvh: Bvh,
    pub(super) neighbours: Neighbours,
}

impl ConnectedSurface {
    /// `places` has the BVH's faces again, with vertices welded by position.
    pub fn new(bvh: Bvh, places: &[[u32; 3]]) -> Self {
        Self { bvh, neighbours: Neighbours::new(places) }
    }
}

/// The faces of `from` that could not be shown to be within `limit` of `to`. Some of them may still be.
pub fn uncovered(from: &Surface, to: &ConnectedSurface, limit: f64) -> Vec<u32> {
    let chunk = |faces: Vec<u32>| {
        let mut flood = Flood::new(&to.bvh, &to.neighbours);
        faces.into_iter().filter(move |&face| flood.bound(from.triangle(face as usize), None, [limit; 2]).is_none())
    };
    (0..from.faces.len() as u32).into_par_iter().chunks(CHUNK).flat_map_iter(chunk).collect()
}

/// An overhang under this share of the limit costs less to measure than to clip off.
const OVERHANG: f64 = 0.7;
/// The most steps in a walk between neighbouring faces. Any farther, the BVH is quicker.
const MOST_STEPS: usize = 6;
/// The most clips of one triangle. It is reached only where a large triangle lies over very many small ones.
const MOST_CLIPS: usize = 4096;

/// A face, with the planes that bound the space over it.
struct Prism {
    face: u32,
    triangle: Triangle,
    normal: DVec3,
    /// A row for each edge: its outward normal.
    outward: DMat3,
    /// How far out each edge is from the first corner.
    offsets: DVec3,
    longest_edge: f64,
}

impl Prism {
    #[inline]
    fn new(to: &Bvh, face: u32) -> Self {
        let triangle = to.triangle(face);
        let [a, b, c] = triangle.0;
        let normal = triangle.area_normal();
        let edges = [b - a, c - b, a - c];
        let lengths = DVec3::new(edges[0].length(), edges[1].length(), edges[2].length());
        // A sliver's planes are mostly rounding error. It gets a `longest_edge` of zero, which leaves it to the general
        // search.
        let twice_area = normal.length();
        let longest = lengths.max_element();
        let normal = normal * twice_area.recip();
        let is_sound = twice_area > longest * longest * 1e-4;
        let outward = |edge: usize| edges[edge].cross(normal) * lengths[edge].recip();
        let x = outward(0);
        let y = outward(1);
        let z = outward(2);
        let outward = DMat3::from_cols(x, y, z).transpose();
        let offsets = DVec3::Y * y.dot(edges[0]);
        Self { face, triangle, normal, outward, offsets, longest_edge: if is_sound { longest } else { 0.0 } }
    }

    /// How far a point is outside each edge.
    #[inline(always)]
    fn outside(&self, point: DVec3) -> DVec3 {
        self.outward * (point - self.triangle.0[0]) - self.offsets
    }

    /// The largest distance from any of `corners` to the face. None if that is over `limit`.
    #[inline]
    fn farthest(&self, corners: &[DVec3], limit: f64) -> Option<f64> {
        let mut squared = 0f64;
        for &corner in corners {
            let outside = if self.longest_edge > 0.0 { self.outside(corner).max_element() } else { limit };
            squared = squared.max(match outside {
                _ if outside > limit => return None,
                // A corner that clipping left on an edge counts as inside: it is off by far less than the rounding
                // allowance.
                _ if outside <= self.longest_edge * 1e-12 => self.normal.dot(corner - self.triangle.0[0]).powi(2),
                _ => self.triangle.distance_squared(corner),
            });
        }
        Some(squared.sqrt()).filter(|&distance| distance <= limit)
    }
}

pub(crate) struct Clipper<'a> {
    pub search: Search<'a>,
    to: &'a ConnectedSurface,
    /// The last face that was used. The next triangle is often over it too.
    prism: Prism,
    clips: Vec<(ConvexPolygon, u32)>,
}

impl<'a> Clipper<'a> {
    pub(crate) fn new(search: Search<'a>, to: &'a ConnectedSurface) -> Self {
        Self { search, to, prism: Prism::new(&to.bvh, 0), clips: Vec::new() }
    }

    #[inline]
    fn accept(&mut self, corners: &[DVec3]) -> bool {
        let upper = self.prism.farthest(corners, self.search.limit());
        if let Some(upper) = upper {
            self.search.found.upper = self.search.found.upper.max(upper);
        }
        upper.is_some()
    }

    /// Returns the last face used, if the whole triangle is within the limit of it.
    #[inline]
    pub(crate) fn bound_whole(&mut self, triangle: &Triangle) -> Option<u32> {
        self.accept(&triangle.0).then_some(self.prism.face)
    }

    #[inline]
    fn go_to(&mut self, face: u32) {
        if face != self.prism.face {
            self.prism = Prism::new(&self.to.bvh, face);
        }
    }

    /// Moves to the face that a point lies over, by walking from `hint` if that is near.
    #[inline]
    fn go_below(&mut self, point: DVec3, hint: u32, limit: f64) -> u32 {
        self.go_to(hint);
        for _ in 0..MOST_STEPS {
            let Prism { face, normal, triangle, longest_edge, .. } = self.prism;
            let outside = self.prism.outside(point);
            if longest_edge == 0.0 {
                break;
            } else if outside.max_element() > limit * 0.1 {
                self.go_to(self.to.neighbours.beyond(face, outside.max_position()));
            } else if normal.dot(point - triangle.0[0]).abs() <= limit {
                return face;
            } else {
                break;
            }
        }
        self.go_to(self.to.bvh.below(point, self.prism.face, limit * 0.1, limit).face);
        self.prism.face
    }

    /// Bounds a triangle's distance, like [`Search::bound_piece`].
    pub(crate) fn bound(&mut self, triangle: &Triangle, mut settled: impl FnMut(&[DVec3], u32)) {
        let mut next = Some((ConvexPolygon::new(&triangle.0), self.prism.face));
        let mut clips_left = MOST_CLIPS;
        while let Some((mut piece, hint)) = next.take().or_else(|| self.clips.pop()) {
            let limit = self.search.limit();
            let face = self.go_below(piece.center(), hint, limit);
            // If the face is small compared with the limit, skip clipping: halving settles the piece sooner.
            for edge in (0..3).filter(|_| self.prism.longest_edge > limit * 2.0) {
                let mut heights = [0.0; ConvexPolygon::CAPACITY];
                let mut lowest = 0f64;
                let mut highest = 0f64;
                let outward = self.prism.outward.row(edge);
                let start = self.prism.triangle.0[edge];
                for (height, corner) in heights.iter_mut().zip(piece.corners()) {
                    *height = outward.dot(corner - start);
                    lowest = lowest.min(*height);
                    highest = highest.max(*height);
                }
                if highest > limit * OVERHANG && lowest < -limit * 0.01 && clips_left > 0 {
                    clips_left -= 1;
                    self.clips.extend(piece.trim(&heights).map(|clip| (clip, self.to.neighbours.beyond(face, edge))));
                }
            }
            if self.accept(piece.corners()) {
                settled(piece.corners(), face);
            } else {
                self.search.bound_piece(piece, face, &mut settled);
            }
        }
    }
}
