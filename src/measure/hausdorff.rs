//! A certified bound on the two-way Hausdorff distance, by branch and bound.
//!
//! The distance at any point is a lower bound. Distance to one fixed triangle is convex, so over a convex piece of
//! the other surface it is largest at a corner, which bounds the piece from above. Pieces that could still hold the
//! maximum are cut smaller.

use glam::DVec3;
use rayon::prelude::*;

use super::CHUNK;
use crate::cancel::{Cancelled, Task};
use crate::geometry::{Nearest, Surface, Triangle, TriangleTree};

/// The search ends when the upper bound is within this share of the lower.
const GAP: f64 = 0.018;
/// Distances under this share of the diagonal are not told apart.
const FLOOR: f64 = 5e-5;
/// Covers the rounding of coordinates to 32 bits on the way in and out, as a share of the diagonal.
const ROUNDING: f64 = 1e-6;
/// Cuts allowed to one chunk of triangles. Past them the bound is still true, only looser.
const CUTS_PER_CHUNK: usize = 2_000_000;

/// The true distance lies between `lower` and `upper`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Hausdorff {
    pub lower: f64,
    pub upper: f64,
    /// The point, on either surface, at which `lower` was found.
    pub worst_at: DVec3,
}

impl Hausdorff {
    fn max(self, other: Self) -> Self {
        Self { upper: self.upper.max(other.upper), ..if other.lower > self.lower { other } else { self } }
    }
}

/// Both surfaces must have at least one face.
pub fn hausdorff(a: &TriangleTree, b: &TriangleTree, task: &Task) -> Result<Hausdorff, Cancelled> {
    hausdorff_above(a, b, 0.0, task)
}

/// Faster where the distance matters only if it is over `known`. If it is not, `upper` is about `known` or less.
pub fn hausdorff_above(a: &TriangleTree, b: &TriangleTree, known: f64, task: &Task) -> Result<Hausdorff, Cancelled> {
    let diagonal = a.aabb().diagonal().max(b.aabb().diagonal());
    let floor = known.max(diagonal * FLOOR);
    let directions = [Direction::probe(a, b, known, task)?, Direction::probe(b, a, known, task)?];
    let mut found = directions[0].farthest_corner().max(directions[1].farthest_corner());
    for direction in &directions {
        let search = |faces: &[u32]| {
            let (mut search, points) = (Search::new(direction.to, found, floor, GAP), &direction.from.surface().points);
            for [a, b, c] in faces.iter().map(|&face| direction.from.surface().faces[face as usize]) {
                task.check()?;
                let [a, b, c] = [a as usize, b as usize, c as usize];
                let hints = [direction.nearest[a].face, direction.nearest[b].face, direction.nearest[c].face];
                search.bound(Triangle([points[a], points[b], points[c]]), hints);
            }
            Ok(search.found)
        };
        let chunks: Vec<_> = direction.from.faces_by_place().par_chunks(CHUNK).map(search).collect::<Result<_, _>>()?;
        found = chunks.into_iter().fold(found, Hausdorff::max);
    }
    let rounding = diagonal * ROUNDING;
    Ok(Hausdorff { lower: (found.lower - rounding).max(0.0), upper: found.upper.max(found.lower) + rounding, ..found })
}

/// The distance at the farthest vertex of either surface, which the Hausdorff distance is never under.
pub fn at_vertices(a: &TriangleTree, b: &TriangleTree, task: &Task) -> Result<f64, Cancelled> {
    let farthest = |from, to| Direction::probe(from, to, 0.0, task).map(|direction| direction.farthest_corner().lower);
    Ok((farthest(a, b)?.max(farthest(b, a)?) - a.aabb().diagonal().max(b.aabb().diagonal()) * ROUNDING).max(0.0))
}

/// Of some faces of `from`, those that stray more than `threshold` from `to`, and about where they stray most. Each
/// comes with three faces of `to` that are near it.
pub fn far_points(
    from: &TriangleTree,
    to: &TriangleTree,
    faces: &[(u32, [u32; 3])],
    threshold: f64,
    task: &Task,
) -> Result<Vec<(u32, DVec3)>, Cancelled> {
    let start = Hausdorff { lower: threshold, ..Hausdorff::default() };
    let search = |faces: &[(u32, [u32; 3])]| {
        let mut search = Search::new(to, start, 0.0, 0.15);
        let far_point = |&(face, hints): &(u32, [u32; 3])| {
            search.found = start;
            search.bound(from.triangle(face), hints);
            (search.found.lower > threshold).then_some((face, search.found.worst_at))
        };
        task.check().map(|()| faces.iter().filter_map(far_point).collect::<Vec<_>>())
    };
    Ok(faces.par_chunks(CHUNK).map(search).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The distance from one surface to the other.
struct Direction<'a> {
    from: &'a TriangleTree,
    to: &'a TriangleTree,
    /// For each point of `from`.
    nearest: Vec<Nearest>,
    /// Distances up to this are of a face that is near enough, which may not be the nearest.
    enough: f64,
}

impl<'a> Direction<'a> {
    fn probe(from: &'a TriangleTree, to: &'a TriangleTree, enough: f64, task: &Task) -> Result<Self, Cancelled> {
        let Surface { points, faces } = from.surface();
        // In this order each point's answer is a good hint for the next.
        let mut is_listed = vec![false; points.len()];
        let corners = from.faces_by_place().iter().flat_map(|&face| faces[face as usize]);
        let order: Vec<_> = corners.filter(|&point| !std::mem::replace(&mut is_listed[point as usize], true)).collect();
        let chunk = |chunk: &[u32]| {
            let mut last = Nearest { face: 0, distance: 0.0 };
            let next = |&point: &u32| {
                last = to.near_enough(points[point as usize], last.face, enough);
                last
            };
            task.check().map(|()| chunk.iter().map(next).collect::<Vec<_>>())
        };
        let found: Vec<_> = order.par_chunks(CHUNK).map(chunk).collect::<Result<_, _>>()?;
        let mut nearest = vec![Nearest { face: 0, distance: 0.0 }; points.len()];
        order.iter().zip(found.into_iter().flatten()).for_each(|(&point, found)| nearest[point as usize] = found);
        Ok(Self { from, to, nearest, enough })
    }

    fn farthest_corner(&self) -> Hausdorff {
        let surface = self.from.surface();
        let at = |&point: &u32| Hausdorff {
            lower: self.nearest[point as usize].distance,
            upper: 0.0,
            worst_at: surface.points[point as usize],
        };
        surface
            .faces
            .as_flattened()
            .iter()
            .map(at)
            .filter(|found| found.lower > self.enough)
            .fold(Hausdorff::default(), Hausdorff::max)
    }
}

struct Search<'a> {
    to: &'a TriangleTree,
    found: Hausdorff,
    floor: f64,
    gap: f64,
    cuts_left: usize,
    /// Each with a face of the other surface that is close to it.
    pieces: Vec<(Piece, u32)>,
}

impl<'a> Search<'a> {
    fn new(to: &'a TriangleTree, found: Hausdorff, floor: f64, gap: f64) -> Self {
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

    /// `hints` has a face of the other surface for each corner.
    fn bound(&mut self, triangle: Triangle, hints @ [a, b, c]: [u32; 3]) {
        let (to, limit) = (self.to, self.limit().powi(2));
        // Most triangles are settled by a face that one of their corners has already found.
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
            if !self.accept(upper) {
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
